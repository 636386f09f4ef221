"""Noise a second against Mitsuba 3, on this machine.

    python benchmarks/race.py [SCENE.xml ...] [--binary target/release/reweight] [--ablate] [--scaling]

Mitsuba renders 144 samples a pixel with its vectorised variant and multijittered sampler, timed warm and without
loading. reweight gets as long, and is timed as a whole process. The cost of each is its relative variance between
seeds times its seconds. Scenes need a box filter. Needs `pip install mitsuba numpy OpenEXR`, and LLVM 19 or later.
Exits 1 if a target is missed, or if the two images differ in brightness.
"""

import argparse
import glob
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float64]

PEER_SAMPLES = 144
SEEDS = (1, 2, 3)
LEAST_RATIO = 6.0
LEAST_MEAN_RATIO = 20.0
MOST_BRIGHTNESS_GAP = 0.02
LEAST_THREAD_GAIN = 1.9
MOST_GIGABYTES = 2.0
ABLATIONS = {
    "guiding": ["--without", "guiding"],
    "splitting": ["--without", "splitting"],
    "allotment": ["--without", "allotment"],
    "light-paths": ["--without", "light-paths"],
    "reuse": ["--without", "reuse"],
    "highlights": ["--strategy", "auto:lights=tree"],
    "all adaptation": ["--strategy", "mis"],
    "lattice over Sobol": ["--sampler", "sobol"],
    "lattice over random": ["--sampler", "random"],
}


@dataclass
class Run:
    image: Image
    seconds: float
    paths_a_second: float = 0.0
    gigabytes: float = 0.0
    cpu_seconds: float = 0.0


def mitsuba() -> Any:  # noqa: ANN401
    # Dr.Jit takes the first LLVM that it finds, which may be too old for it.
    newest = max(glob.glob("/usr/lib/*/libLLVM.so.[12][0-9]*"), default=None)
    if newest:
        os.environ.setdefault("DRJIT_LIBLLVM_PATH", newest)
    package = importlib.import_module("mitsuba")
    package.set_variant("llvm_ad_rgb")
    package.set_log_level(package.LogLevel.Error)
    return package


class Peer:
    def __init__(self, scene: Path) -> None:
        self.mitsuba = mitsuba()
        self.mitsuba.file_resolver().prepend(str(scene.resolve().parent))
        tree = ElementTree.parse(scene)
        for sampler in tree.iter("sampler"):
            sampler.attrib["type"] = "multijitter"
        self.scene = self.mitsuba.load_string(ElementTree.tostring(tree.getroot(), encoding="unicode"))
        self.render(0)

    def render(self, seed: int) -> Run:
        start, cpu_start = time.perf_counter(), time.process_time()
        pixels = np.asarray(self.mitsuba.render(self.scene, seed=seed, spp=PEER_SAMPLES), dtype=np.float64)
        return Run(pixels[:, :, :3], time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)


def render(binary: Path, scene: Path | str, *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        output, summary = Path(folder, "image.exr"), Path(folder, "summary.json")
        command = [str(binary), "render", str(scene), "-o", str(output), "--json", *options]
        with summary.open("w") as file:
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL).pid, 0)
            seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        channels = importlib.import_module("OpenEXR").File(str(output), separate_channels=True).channels()
        image = np.dstack([channels[name].pixels for name in "RGB"]).astype(np.float64)
        figures = json.loads(summary.read_text())
    cpu_seconds = usage.ru_utime + usage.ru_stime
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(image, seconds, figures["paths"] / figures["seconds"], usage.ru_maxrss * unit / 1e9, cpu_seconds)


def cost(runs: list[Run], level: Image) -> float:
    """Three seeds say little of a firefly, so the noisiest pixel in a thousand is left out."""
    variance = np.stack([run.image for run in runs]).var(axis=0, ddof=1)
    noise = (variance / (level * level + 0.01)).mean(axis=2)
    return float(noise[noise <= np.quantile(noise, 0.999)].mean()) * statistics.median(run.seconds for run in runs)


def matched_samples(binary: Path, scene: Path, peer: Run) -> list[str]:
    """The sample budget that takes about as much CPU time as the peer did."""
    loading, short = (render(binary, scene, "--spp", spp).cpu_seconds for spp in ("1", "65"))
    return ["--spp", str(max(64, round(64 * (peer.cpu_seconds - loading) / (short - loading))))]


def race(binary: Path, scene: Path, ablations: dict[str, list[str]], cpu: bool) -> tuple[float, bool]:
    """Prints the scene's row. Returns the ratio, and whether the two images are equally bright."""
    peer = Peer(scene)
    theirs: list[Run] = []
    ours: dict[str, list[Run]] = {name: [] for name in ["", *ablations]}
    budget: list[str] = []
    # Taking turns shares out any drift in the machine's speed.
    for seed in SEEDS:
        theirs.append(peer.render(seed))
        budget = budget or (matched_samples(binary, scene, theirs[0]) if cpu else ["--time", f"{theirs[0].seconds}s"])
        for name, runs in ours.items():
            runs.append(render(binary, scene, "--seed", str(seed), *budget, *ablations.get(name, [])))
    for run in [*theirs, *(run for runs in ours.values() for run in runs)] if cpu else []:
        run.paths_a_second, run.seconds = run.paths_a_second * run.seconds / run.cpu_seconds, run.cpu_seconds
    level = np.mean([run.image for run in ours[""]], axis=0)
    gap = float(level.mean() / np.mean([run.image for run in theirs])) - 1
    ratio = cost(theirs, level) / cost(ours[""], level)
    speed = statistics.median(run.paths_a_second for run in ours[""]) / 1e6
    worth = "".join(f" {cost(ours[name], level) / cost(ours[''], level):.2f} |" for name in ablations)
    print(f"| {scene.stem} | {theirs[0].seconds:.1f} | {ratio:.1f} | {speed:.1f} | {gap:+.1%} |{worth}", flush=True)
    return ratio, abs(gap) <= MOST_BRIGHTNESS_GAP


def scaling(binary: Path) -> bool:
    gigabytes = render(binary, "box", "--size", "3840x2160", "--spp", "32").gigabytes
    pairs = [[render(binary, "box", "--spp", "256", "--threads", count).seconds for count in "12"] for _ in range(5)]
    gain = statistics.median(one / two for one, two in pairs)
    print(f"two threads are {gain:.2f} times as fast as one; a 4K render takes {gigabytes:.2f} GB")
    return gain >= LEAST_THREAD_GAIN and gigabytes <= MOST_GIGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, default=sorted(Path(__file__).parent.glob("scenes/*.xml")))
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--ablate", action="store_true", help="also give the cost without each technique, over with it")
    parser.add_argument("--cpu", action="store_true", help="go by CPU seconds, on a machine that does other work")
    parser.add_argument("--scaling", action="store_true", help="measure threads and memory, and do not race")
    args = parser.parse_args()
    if args.scaling:
        return int(not scaling(args.binary))

    ablations = ABLATIONS if args.ablate else {}
    headings = ["Scene", "Seconds", "Ratio", "Million paths a second", "Brightness", *ablations]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    ratios, agreed = zip(*(race(args.binary, scene, ablations, args.cpu) for scene in args.scenes), strict=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\ngeometric mean {mean:.1f}, least {min(ratios):.1f}")
    return int(mean < LEAST_MEAN_RATIO or min(ratios) < LEAST_RATIO or not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
