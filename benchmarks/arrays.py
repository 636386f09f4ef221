"""The Python package against ArviZ within one process, and its render against the command's.

    pip install . "arviz<1"
    python benchmarks/arrays.py [--runs 5] [--clock wall|cpu]

Each time is the best of several runs. Exits 1 if an answer differs from ArviZ's or a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import arviz
import numpy as np

import reweight


def cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    args = parser.parse_args()
    clock = time.perf_counter if args.clock == "wall" else cpu_seconds

    def best(work: Callable[[], float]) -> tuple[float, float]:
        runs = [(-clock(), work(), clock()) for _ in range(args.runs)]
        return min(start + end for start, _, end in runs), runs[0][1]

    def race(name: str, least: float, ours: Callable[[], float], theirs: Callable[[], float]) -> bool:
        (our_time, our_answer), (their_time, their_answer) = best(ours), best(theirs)
        print(f"{name:8}{our_time:8.3f} s against {their_time:.3f} s: {their_time / our_time:.2f}x, target {least}x")
        return their_time / our_time >= least and bool(np.isclose(our_answer, their_answer, rtol=1e-4))

    def command() -> float:
        with tempfile.TemporaryDirectory() as folder:
            words = ["render", "box", "--strategy=mis", "--spp=16", "-o", "box.png"]
            subprocess.run(
                [Path(sys.executable).with_name("reweight"), *words], cwd=folder, check=True, capture_output=True
            )
        return 16

    rng = np.random.default_rng(0)
    x, means = rng.normal(size=1_000_000), rng.normal(0, 0.1, size=(4, 1000, 1))
    log_lik = -0.5 * (rng.normal(size=1000) - means) ** 2
    fit = arviz.from_dict(posterior={"mean": means}, log_likelihood={"y": log_lik})
    passed = [
        race(
            "weights",
            2,
            lambda: float(reweight.estimate.weights(x, f=x)["psis"].estimate),
            lambda: float(np.exp(arviz.psislw(x, reff=1)[0]) @ x),
        ),
        race(
            "loo",
            10,
            lambda: float(reweight.estimate.loo(log_lik)["elpd_loo"].estimate),
            lambda: float(arviz.loo(fit).elpd_loo),
        ),
        race("render", 0.95, lambda: float(reweight.render("box", strategy="mis", spp=16).spp), command),
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
