"""Every command, on a small and a large input, through the command line, Python and the library.

    python benchmarks/wide.py [commands model budgets threads] [--binary target/release/reweight] [--long 60]

Each time stands beside a peer or a baseline from the same run. The inputs are made here, and nothing was tuned to them.
The Python column needs the installed package, and the library's runs `cargo bench`. Needs numpy, OpenEXR and pillow,
and for `model` mitsuba. Exits 1 if a target is missed. `window.py` times the window.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import race

SCENES = Path(__file__).resolve().parent / "scenes"
MOST_LOSS_TO_MIS = 1.05
MOST_TIME_OVER_MIS = 4.0
MOST_SERIAL_SHARE = 0.01
MOST_MEGABYTES_A_THREAD = 5.0


@dataclass
class Job:
    """A command, and one that does the work without which it could not be done."""

    name: str
    command: list[str]
    options: dict[str, str]
    baseline: str
    baseline_seconds: float


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(binary: Path, *arguments: str) -> float:
    return timed(lambda: subprocess.run([binary, *arguments], check=True, capture_output=True))


def in_python(job: Job) -> float | None:
    if not importlib.util.find_spec("reweight"):
        return None
    package, (name, *rest) = importlib.import_module("reweight"), job.command
    function = (
        getattr(package.estimate, rest.pop(0).replace("-", "_")) if name == "estimate" else getattr(package, name)
    )
    return timed(lambda: function(*rest, **{key.replace("-", "_"): value for key, value in job.options.items()}))


def rendering_jobs(binary: Path, size: str) -> list[Job]:
    scene, plain = str(SCENES / "attic.xml"), ["--size", size, "--spp", "8", "--strategy", "mis"]
    render = statistics.mean(run(binary, "render", scene, *plain, "--seed", seed, "-o", f"{seed}.exr") for seed in "12")
    sheet = {"size": size, "spp": "8", "strategies": "lobe,mis", "reference": "2.exr", "output": "sheet.png"}
    commands = [
        (["render", scene], {"size": size, "spp": "8", "output": "auto.exr"}),
        (["compare", scene], sheet),
        (["diff", "1.exr", "1.exr"], {}),
        (["merge", "1.exr", "2.exr"], {"output": "merged.exr"}),
    ]
    return [Job(f"{words[0]} {size}", words, options, "mis, 8 spp", render) for words, options in commands]


def estimating_jobs(rows: int) -> list[Job]:
    """The baseline is numpy, evaluating the same function as many times as the estimator may."""
    random, evaluations = np.random.default_rng(rows), 2_000_000
    x = random.normal(size=(4, evaluations))
    dose = random.normal(size=rows)
    cured = random.random(rows) < 1 / (1 + np.exp(-0.3 - dose))
    np.savetxt("trial.csv", np.c_[dose, cured], delimiter=",", header="dose,cured", comments="")
    np.save("weights.npy", random.normal(size=1000 * rows))
    np.save("loo.npy", -random.exponential(size=(4, 250, rows)))
    plain = timed(lambda: -((x[0] * x[1] - 1) ** 2) - (x**2).sum(axis=0) / 2)
    fit = 1000 * timed(lambda: np.log1p(np.exp(x[0, :2000, None] + x[1, :2000, None] * dose)).sum(axis=1))
    cap = {"evaluations": str(evaluations)}
    target = {"log-target": "-(x1*x2 - 1)^2 - (x1^2 + x2^2 + x3^2 + x4^2)/2", "dim": "4", **cap}
    likelihood = "cured*(a + b*dose) - log1p(exp(a + b*dose))"
    model = {"prior": "a ~ normal(0, 3); b ~ normal(0, 3)", "log-likelihood": likelihood, "data": "trial.csv", **cap}
    sort = {name: timed(lambda: np.sort(np.load(f"{name}.npy"), axis=None)) for name in ("weights", "loo")}  # noqa: B023
    return [
        Job("snis", ["estimate", "snis"], {**target, "f": "x1*x2"}, "numpy", plain),
        Job("anneal", ["estimate", "anneal"], target, "numpy", plain),
        Job("rare", ["estimate", "rare"], {"limit-state": "6 - x1*x2 - x3", "dim": "4", **cap}, "numpy", plain),
        Job(f"anneal {rows} rows", ["estimate", "anneal"], model, "numpy", fit),
        Job(f"weights {1000 * rows}", ["estimate", "weights", "weights.npy"], {}, "numpy's sort", sort["weights"]),
        Job(f"loo {rows}", ["estimate", "loo", "loo.npy"], {}, "numpy's sort", sort["loo"]),
    ]


def commands(binary: Path, library: dict[str, float]) -> bool:
    print("| Job | Command, s | Python, s | Library, s | Baseline | Command over baseline |\n" + "|---" * 6 + "|")
    for size, rows, draws in [("96x64", 30, "20000"), ("1920x1080", 3000, "400000")]:
        jobs = rendering_jobs(binary, size)
        jobs.append(Job(f"check {draws}", ["check", "glass"], {"n": draws}, "mis, 8 spp", jobs[0].baseline_seconds))
        for job in jobs + estimating_jobs(rows):
            flags = [f"-n{value}" if key == "n" else f"--{key}={value}" for key, value in job.options.items()]
            times = [run(binary, *job.command, *flags), in_python(job), library.get(job.name)]
            cells = " | ".join("" if seconds is None else f"{seconds:.2f}" for seconds in times)
            print(
                f"| {job.name} | {cells} | {job.baseline} | {(times[0] or 0) / job.baseline_seconds:.2g} |", flush=True
            )
    return True


def write_model(side: int) -> None:
    """Textured, rolling ground of 2 side² triangles under a sky: as glTF, and as the same mesh for Mitsuba."""
    u, v = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0, 1, side + 1)] * 2))
    positions = np.c_[2 * u - 1, 0.1 * np.sin(23 * u) * np.cos(17 * v), 2 * v - 1].astype("<f4")
    uvs, first = np.c_[u, v].astype("<f4"), np.arange(side * (side + 1)).reshape(side, -1)[:, :-1].ravel()
    faces = np.r_[np.c_[first, first + side + 1, first + 1], np.c_[first + 1, first + side + 1, first + side + 2]]
    texels = np.random.default_rng(0).integers(60, 220, (2048, 2048, 3), dtype=np.uint8)
    importlib.import_module("PIL.Image").fromarray(texels).save("ground.jpg")
    parts = [positions.tobytes(), uvs.tobytes(), faces.astype("<u4").tobytes()]
    Path("ground.bin").write_bytes(b"".join(parts))
    kinds = [(5126, "VEC3", len(u)), (5126, "VEC2", len(u)), (5125, "SCALAR", faces.size)]
    accessors = [{"bufferView": i, "componentType": c, "type": t, "count": n} for i, (c, t, n) in enumerate(kinds)]
    accessors[0] |= {"min": [-1, -0.1, -1], "max": [1, 0.1, 1]}
    views = [{"buffer": 0, "byteOffset": len(b"".join(parts[:i])), "byteLength": len(parts[i])} for i in range(3)]
    surface = {"baseColorTexture": {"index": 0}, "metallicFactor": 0, "roughnessFactor": 0.5}
    model = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"mesh": 0}, {"camera": 0, "translation": [0, 1, 1], "rotation": [-0.3826834, 0, 0, 0.9238795]}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 0.5236, "znear": 0.01}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": surface}],
        "textures": [{"source": 0}],
        "images": [{"uri": "ground.jpg"}],
        "buffers": [{"uri": "ground.bin", "byteLength": sum(map(len, parts))}],
        "bufferViews": views,
        "accessors": accessors,
    }
    Path("ground.gltf").write_text(json.dumps(model))
    properties = "".join(f"property float {name}\n" for name in "xyzuv")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(u)}\n{properties}"
    header += f"element face {len(faces)}\nproperty list uint uint vertex_indices\nend_header\n"
    lists = np.c_[np.full(len(faces), 3), faces].astype("<u4")
    Path("ground.ply").write_bytes(header.encode() + np.c_[positions, uvs].tobytes() + lists.tobytes())
    Path("sky.exr").write_bytes((SCENES / "sky.exr").read_bytes())
    Path("ground.xml").write_text("""<scene version="3.0.0"><integrator type="path"/>
      <emitter type="envmap"><string name="filename" value="sky.exr"/></emitter>
      <sensor type="perspective"><float name="fov" value="30"/><string name="fov_axis" value="y"/>
        <transform name="to_world"><lookat origin="0, 1, 1" target="0, 0, 0" up="0, 1, 0"/></transform>
        <film type="hdrfilm"><integer name="width" value="1920"/><integer name="height" value="1080"/>
          <rfilter type="box"/></film><sampler type="multijitter"/></sensor>
      <shape type="ply"><string name="filename" value="ground.ply"/><bsdf type="principled">
        <texture type="bitmap" name="base_color"><string name="filename" value="ground.jpg"/></texture>
      </bsdf></shape></scene>""")


def whole_mitsuba(seed: str) -> race.Run:
    program = f"m = race.mitsuba(); numpy.save('theirs', m.render(m.load_file('ground.xml'), seed={seed}, spp=16))"
    command = [sys.executable, "-c", f"import numpy, race; {program}"]
    seconds = timed(lambda: subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": str(SCENES.parent)}))
    return race.Run(np.load("theirs.npy").astype(np.float64), seconds)


def model(binary: Path) -> bool:
    write_model(708)
    options = ["--env", "sky.exr", "--size", "1920x1080", "--spp", "16"]
    theirs, met = [whole_mitsuba(seed) for seed in "12"], True
    print("| A million textured triangles at 1080p, 16 spp | Whole process, s | Efficiency over Mitsuba's |")
    print("|---" * 3 + "|")
    print(f"| Mitsuba | {theirs[0].seconds:.1f} | 1 |")
    for strategy in ["mis", "auto"]:
        ours = [race.render(binary, "ground.gltf", *options, "--strategy", strategy, "--seed", seed) for seed in "12"]
        level = np.mean([each.image for each in ours], axis=0)
        own_cost, peer_cost = race.cost(ours, level), race.cost(theirs, level)
        print(f"| {strategy} | {ours[0].seconds:.1f} | {peer_cost / own_cost:.1f} |", flush=True)
        met &= own_cost < peer_cost and ours[0].seconds < theirs[0].seconds
    return met


def budgets(binary: Path, long: float) -> bool:
    print("| Scene | Budget | Default's efficiency over that of mis | Its time over that of mis |\n" + "|---" * 4 + "|")
    met = True
    for name in ["box", "sunlit-knot", "showroom", "caustics"]:
        for budget in [["--time", "0.2s"], ["--time", f"{long}s"], ["--spp", "256"]]:
            default, mis = (
                [race.render(binary, SCENES / f"{name}.xml", *budget, "--seed", seed, *strategy) for seed in "123"]
                for strategy in ([], ["--strategy", "mis"])
            )
            level = np.mean([each.image for each in default], axis=0)
            gain, slower = race.cost(mis, level) / race.cost(default, level), default[0].seconds / mis[0].seconds
            print(f"| {name} | {' '.join(budget)} | {gain:.2f} | {slower:.1f} |", flush=True)
            met &= gain * MOST_LOSS_TO_MIS >= 1 and slower <= MOST_TIME_OVER_MIS
    return met


def idle_seconds() -> float:
    """Of all the cores of a Linux machine. Time that went to other programs is neither ours nor idle."""
    return float(Path("/proc/uptime").read_text().split()[1])


def threads(binary: Path) -> bool:
    """While one core works alone, the others are idle. The median of three renders counts."""
    scene, cores, shares = SCENES / "sunlit-knot.xml", os.cpu_count() or 1, []
    for _ in range(3):
        Path("whole.exr").unlink(missing_ok=True)
        before = idle_seconds()
        seconds = run(binary, "render", str(scene), "--time", "10s", "--threads", str(cores), "-o", "whole.exr")
        shares.append((idle_seconds() - before) / max(cores - 1, 1) / seconds)
    serial = statistics.median(shares)
    few, many = (race.render(binary, scene, "--spp", "512", "--threads", count) for count in ("2", "64"))
    megabytes, work = (many.gigabytes - few.gigabytes) * 1000 / 62, many.cpu_seconds / few.cpu_seconds
    print(
        f"{serial:.2%} of a 10 s render is serial; 64 threads take {megabytes:.1f} MB each and {work:.2f} times the CPU"
    )
    return serial <= MOST_SERIAL_SHARE and megabytes <= MOST_MEGABYTES_A_THREAD


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["commands", "model", "budgets", "threads"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--long", type=float, default=60, help="the long budget, in seconds")
    args = parser.parse_args()
    binary, library = args.binary.resolve(), {}
    if "commands" in args.parts:
        library = json.loads(subprocess.check_output(["cargo", "bench", "-q", "--bench", "library"], cwd=SCENES))
    parts: dict[str, Callable[[], bool]] = {
        "commands": lambda: commands(binary, library),
        "model": lambda: model(binary),
        "budgets": lambda: budgets(binary, args.long),
        "threads": lambda: threads(binary),
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        met = [parts[part]() for part in args.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
