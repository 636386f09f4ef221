"""Samples a CPU second of `estimate tail`, against numpy with the closed-form weight; and its memory.

    python benchmarks/tail.py [--binary target/release/reweight]

Our time is that of a whole process on one thread, with its error bar, both ESS figures and both Pareto fits. numpy's
is the estimate alone, in a process that has already started. Exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

SAMPLES = 10_000_000
ROUNDS = 5
LEAST_RATIO = 2.0
MOST_MEGABYTES = 100.0


def reweight(binary: Path, *arguments: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes of one run."""
    command = [str(binary), "estimate", "tail", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def numpy_seconds() -> float:
    start = time.process_time()
    x = np.random.default_rng(0).normal(3.0, 1.0, SAMPLES)
    estimate = float(np.mean(np.exp(4.5 - 3.0 * x) * (x > 3.0)))
    seconds = time.process_time() - start
    if abs(estimate / 0.0013499 - 1) > 0.01:
        sys.exit(f"numpy's estimate is {estimate}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    binary = parser.parse_args().binary

    # A child's peak memory starts at its parent's, so this comes before numpy allocates anything.
    _, megabytes = reweight(binary, "-n", "100000000")
    one_thread = ("-n", str(SAMPLES), "--method", "is", "--threads", "1")
    rounds = [(reweight(binary, *one_thread)[0], numpy_seconds()) for _ in range(ROUNDS)]
    ours, theirs = (min(times) for times in zip(*rounds, strict=True))

    print(f"{SAMPLES:,} samples: reweight {ours:.3f} s, numpy {theirs:.3f} s, {theirs / ours:.1f} times as fast")
    print(f"100,000,000 samples of each method: at most {megabytes:.0f} MB")
    return int(theirs / ours < LEAST_RATIO or megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
