"""Paths a second of a sampler written as formulas, over those of its built-in twin.

    python benchmarks/samplers.py BINARY [SCENE...]

Each pair renders in turn on one thread, and the least CPU time of each counts. The target is a ratio of 0.7.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLERS = Path(__file__).resolve().parent.parent / "examples" / "samplers"
TWINS = {"normals.toml": "ndf", "caps.toml": "caps"}
TARGET = 0.7


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(command, check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def tracing_seconds(command: list[str], spp: int) -> float:
    """Without loading, the sampler's check and writing, which one sample a pixel costs too."""
    return cpu_seconds([*command, "--spp", str(spp + 1)]) - cpu_seconds([*command, "--spp", "1"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("scenes", nargs="*", default=["plates", "glossy-floor"])
    parser.add_argument("--spp", type=int, default=512)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    least = 1.0
    with tempfile.TemporaryDirectory() as folder:
        for scene in args.scenes:
            render = [args.binary, "render", scene, "--size", "150x100", "--threads", "1", "-o", f"{folder}/image.png"]
            for file, twin in TWINS.items():
                pair = [[*render, "--strategy", f"mis:directions={name}"] for name in (SAMPLERS / file, twin)]
                times = [[tracing_seconds(command, args.spp) for command in pair] for _ in range(args.repeat)]
                typed, built_in = (min(column) for column in zip(*times, strict=True))
                least = min(least, built_in / typed)
                print(f"{scene}: {file} runs at {built_in / typed:.2f} of {twin}", flush=True)
    return int(least < TARGET)


if __name__ == "__main__":
    sys.exit(main())
