"""Races `estimate anneal` against dynesty and nautilus on the hard problems that have bounded priors.

    pip install dynesty nautilus-sampler
    OMP_NUM_THREADS=1 python benchmarks/evidence.py [--binary target/release/reweight] [--seeds 10] [--stated] [NAME...]

All run at their defaults. Our time is that of a whole process with all five methods; the peers' leaves out their
imports. nautilus gets a vectorised likelihood, which dynesty cannot use. Prints the better peer's squared error x CPU
seconds, and its squared error x evaluations, over ours. Exits 1 if a geometric mean misses its target.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import dynesty
import nautilus
import numpy as np
from hard import Run, estimate, mean, problems
from numpy.typing import NDArray

Array = NDArray[np.float64]
LEAST_RATIOS = {"seconds": 100.0, "evaluations": 1.0}


@dataclass
class Model:
    """A density as a uniform prior, made from the unit cube, times a likelihood. Points lie along the last axis."""

    dimension: int
    prior: Callable[[Array], Array]
    log_likelihood: Callable[[Array], Array]
    log_volume: float


def boxed(low: list[float], high: list[float], log_density: Callable[[Array], Array]) -> Model:
    start, width = np.array(low), np.array(high) - np.array(low)
    return Model(len(low), lambda unit: start + width * unit, log_density, float(np.log(width).sum()))


def egg_box(x: Array) -> Array:
    return np.asarray((2 + np.cos(x / 2).prod(axis=-1)) ** 5 - 2 * math.log(10 * math.pi))


def star(x: Array) -> Array:
    return np.asarray(-0.5 * (((x - [5772, 4.44, 0]) / [50, 0.05, 0.05]) ** 2).sum(axis=-1))


def shells(x: Array) -> Array:
    rest = (x[..., 1:] ** 2).sum(axis=-1)
    first, second = (-((np.sqrt((x[..., 0] - centre) ** 2 + rest) - 2) ** 2) / 0.02 for centre in (3.5, -3.5))
    return np.asarray(np.logaddexp(first, second) - math.log(0.1 * math.sqrt(math.tau)) - 10 * math.log(12))


def simplex(unit: Array) -> Array:
    """Breaks a stick, so that the peers waste no draw outside."""
    left = np.cumprod((1 - unit) ** (1 / np.arange(6, 0, -1)), axis=-1)
    return np.asarray(-np.diff(left, axis=-1, prepend=1.0))


def dirichlet(x: Array) -> Array:
    return np.asarray(np.log(x) @ [-0.5, -0.5, 0, 1, 2, 7] + 19 * np.log1p(-x.sum(axis=-1)))


MODELS = {
    "egg-box": boxed([0.0] * 2, [10 * math.pi] * 2, egg_box),
    "far-box-3": boxed([5000, 3.5, -1], [7000, 5, 0.5], star),
    "dirichlet-6": Model(6, simplex, dirichlet, -math.lgamma(7)),
    "shells-10": boxed([-6.0] * 10, [6.0] * 10, shells),
}


def run_dynesty(model: Model, truth: float, seed: int) -> Run:
    start, random = time.process_time(), np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(lambda x: float(model.log_likelihood(x)), model.prior, model.dimension, rstate=random)
    sampler.run_nested(print_progress=False)
    error = sampler.results.logz[-1] + model.log_volume - truth
    return Run(error, sampler.results.logzerr[-1], sampler.ncall, time.process_time() - start)


def run_nautilus(model: Model, truth: float, seed: int) -> Run:
    start = time.process_time()
    sampler = nautilus.Sampler(model.prior, model.log_likelihood, n_dim=model.dimension, vectorized=True, seed=seed)
    sampler.run()
    error = sampler.log_z + model.log_volume - truth
    return Run(error, sampler.n_eff**-0.5, sampler.n_like, time.process_time() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--stated", action="store_true", help="take each program's own error bar, as few seeds need")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    ratios: dict[str, list[float]] = {cost: [] for cost in LEAST_RATIOS}
    for name in args.names or MODELS:
        (arguments, truth), seeds = problems()[name], range(1, args.seeds + 1)
        programs = {
            "reweight": [estimate(args.binary, arguments, truth, seed) for seed in seeds],
            "dynesty": [run_dynesty(MODELS[name], truth, seed) for seed in seeds],
            "nautilus": [run_nautilus(MODELS[name], truth, seed) for seed in seeds],
        }
        losses: dict[str, list[float]] = {cost: [] for cost in LEAST_RATIOS}
        for program, runs in programs.items():
            square = mean((run.std_error if args.stated else run.error) ** 2 for run in runs)
            costs = {cost: mean(getattr(run, cost) for run in runs) for cost in LEAST_RATIOS}
            for cost, amount in costs.items():
                losses[cost].append(square * amount)
            spent = f"{costs['seconds']:.1f} s, {costs['evaluations']:,.0f} evaluations"
            observed = math.sqrt(mean(run.error**2 for run in runs))
            print(f"{name}, {program}: error {math.sqrt(square):.2g} (observed {observed:.2g}), {spent}", flush=True)
        for cost, (ours, *theirs) in losses.items():
            ratios[cost].append(min(theirs) / ours)
            print(f"{name}: {ratios[cost][-1]:.3g} times less squared error x {cost}", flush=True)
    means = {cost: math.exp(mean(map(math.log, values))) for cost, values in ratios.items()}
    print("geometric means:", ", ".join(f"{ratio:.3g} in {cost}" for cost, ratio in means.items()))
    return int(any(means[cost] < least for cost, least in LEAST_RATIOS.items()))


if __name__ == "__main__":
    sys.exit(main())
