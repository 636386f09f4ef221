"""Time to load and build scenes, against Mitsuba; and time and memory on very large meshes.

    python benchmarks/load.py [SCENE.xml ...] [--binary target/release/reweight] [--millions 1 10]

Our time is that of a whole process which renders one sample of one pixel. Mitsuba's is `load_file` alone, in a
process that has already started. Needs numpy, and mitsuba if scenes are named. Exits 1 if a target is missed.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MOST_GIGABYTES = 2.0
MOST_GROWTH = 1.5  # of the time a triangle, from the smallest mesh to the largest


@dataclass
class Run:
    seconds: float
    gigabytes: float


def render(binary: Path, scene: Path, size: str, folder: Path) -> Run:
    command = [str(binary), "render", str(scene), "--size", size, "--spp", "1", "-o", str(folder / "out.exr")]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - start, usage.ru_maxrss * unit / 1e9)


def mitsuba_seconds(scene: Path) -> float:
    mitsuba = importlib.import_module("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    mitsuba.set_log_level(mitsuba.LogLevel.Error)
    start = time.perf_counter()
    loaded = mitsuba.load_file(str(scene))
    seconds = time.perf_counter() - start
    del loaded
    return seconds


def write_terrain(path: Path, triangles: int) -> None:
    """A rippled square grid, as binary PLY or as OBJ."""
    cells = math.isqrt(triangles // 2)
    x, z = np.meshgrid(*[np.linspace(-1, 1, cells + 1, dtype="<f4")] * 2)
    vertices = np.stack([x, 0.1 * np.sin(9 * x) * np.cos(7 * z), z], -1).reshape(-1, 3)
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    faces = (first + np.array([0, cells + 1, 1, 1, cells + 1, cells + 2])).reshape(-1, 3)
    with path.open("wb") as file:
        if path.suffix == ".obj":
            for line, rows in (("v %.6f %.6f %.6f\n", vertices), ("f %d %d %d\n", faces + 1)):
                for block in np.array_split(rows, 100):
                    file.write((line * len(block) % tuple(block.ravel().tolist())).encode())
            return
        file.write(
            f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
            "property float x\nproperty float y\nproperty float z\n"
            f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n".encode()
        )
        records = np.empty(len(faces), dtype=[("count", "u1"), ("corners", "<i4", 3)])
        records["count"], records["corners"] = 3, faces
        file.write(vertices.astype("<f4").tobytes())
        file.write(records.tobytes())


def large_meshes(binary: Path, millions: list[float], folder: Path) -> bool:
    met = True
    print(f"{'mesh':24}{'seconds':>9}{'GB':>7}{'growth':>8}")
    for suffix in (".ply", ".obj"):
        smallest = None
        for count in sorted(millions):
            path = folder / f"{count:g}M-triangles{suffix}"
            # A child's peak memory starts from its parent's, so this process stays small.
            writer = multiprocessing.Process(target=write_terrain, args=(path, int(count * 1e6)))
            writer.start()
            writer.join()
            run = render(binary, path, "256x256", folder)
            path.unlink()
            smallest = smallest or run.seconds / count
            growth = run.seconds / count / smallest
            print(f"{path.name:24}{run.seconds:9.2f}{run.gigabytes:7.2f}{growth:8.2f}", flush=True)
            met &= run.gigabytes < MOST_GIGABYTES and growth < MOST_GROWTH
    return met


def against_mitsuba(binary: Path, scenes: list[Path], repeats: int, folder: Path) -> bool:
    met = True
    print(f"{'scene':24}{'seconds':>9}{'Mitsuba':>9}{'ratio':>7}")
    for scene in scenes:
        pairs = [(render(binary, scene, "1x1", folder).seconds, mitsuba_seconds(scene)) for _ in range(repeats)]
        ours, theirs = (min(times) for times in zip(*pairs, strict=True))
        print(f"{scene.stem:24}{ours:9.3f}{theirs:9.3f}{ours / theirs:7.2f}", flush=True)
        met &= ours <= theirs
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, help="scenes that Mitsuba 3 opens")
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--millions", nargs="*", type=float, default=[1, 10], help="mesh sizes; none skips them")
    parser.add_argument("--repeats", type=int, default=5, help="the fastest counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        met = not arguments.millions or large_meshes(arguments.binary, arguments.millions, Path(name))
        if arguments.scenes:
            met &= against_mitsuba(arguments.binary, arguments.scenes, arguments.repeats, Path(name))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
