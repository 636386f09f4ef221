"""Races `estimate anneal` against dynesty and nautilus on the hard problems that have bounded priors.

    pip install dynesty nautilus-sampler
    OMP_NUM_THREADS=1 python benchmarks/evidence.py [--binary target/release/reweight] [--seeds 10] [--peer-seeds 5]
        [--keep peers.json] [NAME...]

Our time is that of a whole process with all five methods, at its defaults; the peers' leaves out their imports. nautilus
gets a vectorised likelihood, which dynesty cannot use. At their defaults the peers take minutes on some of these, so
nautilus has half the live points and one network for four, and is taken at its word after two minutes; and dynesty
walks on the simplex, where its ellipsoids would not do.

Our error is the one observed. A peer's is the smaller of that and its own error bar if it ran under five seeds or more,
and else its error bar. Prints the better peer's squared error x CPU seconds, and its squared error x evaluations, over
ours. Exits 1 if a geometric mean misses its target.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import dynesty
import nautilus
import numpy as np
from hard import Run, estimate, mean, problems
from numpy.typing import NDArray

Array = NDArray[np.float64]
NAUTILUS = {"n_live": 1000, "n_networks": 1}
NAUTILUS_SECONDS = 120
LEAST_RATIOS = {"seconds": 100.0, "evaluations": 1.0}


@dataclass
class Model:
    """A density as a uniform prior, made from the unit cube, times a likelihood. Points lie along the last axis."""

    dimension: int
    prior: Callable[[Array], Array]
    log_likelihood: Callable[[Array], Array]
    log_volume: float
    dynesty_moves: str = "auto"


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
    "dirichlet-6": Model(6, simplex, dirichlet, -math.lgamma(7), "rwalk"),
    "shells-10": boxed([-6.0] * 10, [6.0] * 10, shells),
}


def run_dynesty(model: Model, truth: float, seed: int) -> Run:
    start, random = time.process_time(), np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(
        lambda x: float(model.log_likelihood(x)), model.prior, model.dimension, sample=model.dynesty_moves, rstate=random
    )
    sampler.run_nested(print_progress=False)
    error = sampler.results.logz[-1] + model.log_volume - truth
    return Run(error, sampler.results.logzerr[-1], int(sampler.ncall), time.process_time() - start)


def run_nautilus(model: Model, truth: float, seed: int) -> Run:
    start = time.process_time()
    sampler = nautilus.Sampler(model.prior, model.log_likelihood, n_dim=model.dimension, vectorized=True, seed=seed, **NAUTILUS)
    sampler.run(timeout=NAUTILUS_SECONDS)
    error = sampler.log_z + model.log_volume - truth
    return Run(error, sampler.n_eff**-0.5, int(sampler.n_like), time.process_time() - start)


PEERS = {"dynesty": run_dynesty, "nautilus": run_nautilus}


def run_peer(peer: str, name: str, seed: int, keep: Path | None) -> Run:
    kept, key = json.loads(keep.read_text()) if keep and keep.exists() else {}, f"{peer} {name} {seed}"
    if key not in kept:
        kept[key] = astuple(PEERS[peer](MODELS[name], problems()[name][1], seed))
        if keep:
            keep.write_text(json.dumps(kept))
    return Run(*kept[key])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, nargs="+", default=[5], help="one count, or dynesty's and nautilus's")
    parser.add_argument("--keep", type=Path, help="a file that keeps the peers' runs for the next time")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    ratios: dict[str, list[float]] = {cost: [] for cost in LEAST_RATIOS}
    for name in args.names or MODELS:
        programs = {"reweight": [estimate(args.binary, *problems()[name], seed + 1) for seed in range(args.seeds)]}
        for peer, count in zip(PEERS, 2 * args.peer_seeds, strict=False):
            programs[peer] = [run_peer(peer, name, seed + 1, args.keep) for seed in range(count)]
        losses: dict[str, list[float]] = {cost: [] for cost in LEAST_RATIOS}
        for program, runs in programs.items():
            observed, stated = mean(run.error**2 for run in runs), mean(run.std_error**2 for run in runs)
            square = observed if program == "reweight" else min(observed, stated) if len(runs) >= 5 else stated
            costs = {cost: mean(getattr(run, cost) for run in runs) for cost in LEAST_RATIOS}
            for cost, amount in costs.items():
                losses[cost].append(square * amount)
            spent = f"{costs['seconds']:.1f} s, {costs['evaluations']:,.0f} evaluations"
            print(f"{name}, {program}: error {square**0.5:.2g} (observed {observed**0.5:.2g}), {spent}", flush=True)
        for cost, (ours, *theirs) in losses.items():
            ratios[cost].append(min(theirs) / ours)
            print(f"{name}: {ratios[cost][-1]:.3g} times less squared error x {cost}", flush=True)
    means = {cost: math.exp(mean(map(math.log, values))) for cost, values in ratios.items()}
    print("geometric means:", ", ".join(f"{ratio:.3g} in {cost}" for cost, ratio in means.items()))
    return int(any(means[cost] < least for cost, least in LEAST_RATIOS.items()))


if __name__ == "__main__":
    sys.exit(main())
