"""How the recommended estimate fares over seeds on hard problems whose answers are known.

    python benchmarks/hard.py [--binary target/release/reweight] [--seeds 20] [NAME...]

Prints the manual's table. Exits 1 where an interval covers in under three quarters of the seeds, a run says `ok` while
over five errors off, or a run takes over 20 CPU seconds.
"""

import argparse
import json
import math
import random
import resource
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

LOG_ROOT_TAU = math.log(math.tau) / 2
MOST_SECONDS = 20.0


@dataclass
class Run:
    """The error is of a log normalizer or a mean, or relative to a probability."""

    error: float
    std_error: float
    evaluations: int
    seconds: float
    covers: bool = False
    is_ok: bool = False


def each(term: str, first: int, last: int, glue: str = " + ") -> str:
    """The term for each variable, in brackets: # stands for the variable, and @ for the one before."""
    return "(" + glue.join(term.replace("#", f"x{i}").replace("@", f"x{i - 1}") for i in range(first, last + 1)) + ")"


def tail(t: float) -> float:
    return math.erfc(t / math.sqrt(2)) / 2


def problems() -> dict[str, tuple[list[str], float]]:
    """The arguments of each, and its answer. Answers in figures are from quadrature in one or two dimensions."""

    def density(text: str, log_z: float) -> tuple[list[str], float]:
        return ["anneal", "--log-target", text], log_z

    def event(text: str, probability: float) -> tuple[list[str], float]:
        return ["rare", "--limit-state", text], probability

    def shell(centre: float) -> str:
        return f"-(sqrt((x1 - ({centre}))^2 + {each('#^2', 2, 10)}) - 2)^2/0.02"

    effects = enumerate(zip([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18], strict=True), 1)
    schools = (
        "-x9^2/50 + log(2/(25*pi)) - log1p(exp(2*x10)/25) - 7*x10 - 8.5*log(2*pi)"
        f" - exp(-2*x10)*{each('(# - x9)^2', 1, 8)}/2"
    ) + "".join(f" - ((x{i} - ({y}))/{sd})^2/2 - log({sd})" for i, (y, sd) in effects)
    # Twenty means x ~ N(0, t^2), each seen as 1 with a unit error, and t = exp(x21) ~ exponential(1).
    hierarchy = f"-19*x21 - exp(x21) - {each('(exp(-2*x21)*#^2 + (# - 1)^2)', 1, 20)}/2"
    scales = [(i + 0.5) / 1000 for i in range(10_000)]
    marginal = sum(math.exp(-t - 10 / (1 + t * t)) / (1 + t * t) ** 10 for t in scales) / 1000
    powers = [0.5, 0.5, 1, 2, 3, 8]
    dirichlet = " + ".join(f"({a - 1})*log(x{i})" for i, a in enumerate(powers, 1))
    pairs = ", ".join(f"max(3 - x{i}, 3 - x{j})" for i, j in combinations(range(1, 13), 2))
    places = random.Random(1)
    modes = ", ".join(
        f"-20*log({sd}) - ({' + '.join(f'(x{i} - ({places.gauss(0, 3):.2f}))^2' for i in range(1, 21))})/(2*{sd}^2)"
        for sd in [1, 0.9, 0.8, 0.7, 0.6, 0.5]
    )
    # A reflection, which keeps volumes and blends every variable into each.
    y = [f"(x{i} - {each('#', 1, 6)}/3)" for i in range(1, 7)]
    bananas = " + ".join(f"{y[i]}^2/8 + 2*({y[i + 1]} - {y[i]}^2)^2" for i in [0, 2, 4])
    return {
        "funnel-10": density(f"-x1^2/18 - 4.5*x1 - exp(-x1)*{each('#^2', 2, 10)}/2", 10 * LOG_ROOT_TAU + math.log(3)),
        "cauchy-5": density(f"-{each('log1p((# - 3)^2)', 1, 5)}", 5 * math.log(math.pi)),
        "rosenbrock-2": density("-(100*(x2 - x1^2)^2 + (1 - x1)^2)/20", 2 * LOG_ROOT_TAU),
        "mixture-10": density(
            f"if(x1 < 3, log(0.2) - {each('(# + 3)^2', 1, 10)}/2, log(0.8*5^10) - {each('(# - 6)^2', 1, 10)}/0.08)",
            10 * LOG_ROOT_TAU,
        ),
        "correlated-50": density(
            f"-(x1 - 5)^2/2 - {each('(# - 5 - 0.9*(@ - 5))^2', 2, 50)}/0.38", 50 * LOG_ROOT_TAU + 24.5 * math.log(0.19)
        ),
        "egg-box": density(
            f"if({each('(0 < # < 10*pi)', 1, 2, ' & ')}, (2 + cos(x1/2)*cos(x2/2))^5 - 2*log(10*pi), -inf)",
            235.855940332,
        ),
        "dirichlet-6": density(
            f"if({each('(# > 0)', 1, 6, ' & ')} & {each('#', 1, 6)} < 1,"
            f" {dirichlet} + 19*log(1 - {each('#', 1, 6)}), -inf)",
            sum(map(math.lgamma, [*powers, 20])) - math.lgamma(sum(powers) + 20),
        ),
        "far-box-3": density(
            "if(5000 < x1 < 7000 & 3.5 < x2 < 5 & -1 < x3 < 0.5,"
            " -((x1 - 5772)/50)^2/2 - ((x2 - 4.44)/0.05)^2/2 - (x3/0.05)^2/2, -inf)",
            3 * LOG_ROOT_TAU + math.log(50 * 0.05**2),
        ),
        "wells-12": density(f"-{each('(8*(#^2 - 1)^2 - #/2)', 1, 12)}", -3.881126246),
        "shells-10": density(
            f"if({each('(-6 < # < 6)', 1, 10, ' & ')},"
            f" logsumexp({shell(3.5)}, {shell(-3.5)}) - log(0.1*sqrt(2*pi)) - 10*log(12), -inf)",
            -14.590491074,
        ),
        "eight-schools": density(schools, -31.311347352),
        "hierarchy-21": density(hierarchy, math.log(marginal) + 20 * LOG_ROOT_TAU),
        "needle-2": density(
            "logsumexp(-(x1^2 + x2^2)/2, log(1e4) - ((x1 - 6)^2 + (x2 + 7)^2)/0.0002)", math.log(4 * math.pi)
        ),
        "six-modes-20": density(f"logsumexp({modes})", 20 * LOG_ROOT_TAU + math.log(6)),
        "askew-ridges-6": density(f"-({bananas})", 6 * LOG_ROOT_TAU),
        "schools-mean": (["snis", "--log-target", schools, "--f", "exp(x10)"], 3.597705484),
        "island-6": event(f"min(5 - x1, 20*(sqrt((x2 - 3.5)^2 + {each('#^2', 3, 6)}) - 1))", 1.792992491e-4),
        "parallel-10": event(f"max{each('1 - #', 1, 10, ', ')}", tail(1) ** 10),
        "two-of-12": event(f"min({pairs})", 1 - (1 - tail(3)) ** 11 * (1 + 11 * tail(3))),
    }


def estimate(binary: Path, arguments: list[str], truth: float, seed: int) -> Run:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, command = spent(), [str(binary), "estimate", *arguments, "--json", "--threads", "1", "--seed", str(seed)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    best = next(result for result in report["results"] if result["method"] == report["best"])
    unit = truth if arguments[0] == "rare" else 1.0
    error, (low, high) = (best["estimate"] - truth) / unit, best["ci95"]
    covers, is_ok = low <= truth <= high, best["verdict"] == "ok"
    return Run(error, best["std_error"] / unit, best["evaluations"], spent() - before, covers, is_ok)


def mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("names", nargs="*", metavar="NAME")
    args, known, failed = parser.parse_args(), problems(), False
    print("| Problem | RMSE | Covers | `ok` | Evaluations | CPU s |\n|---|---|---|---|---|---|")
    for name in args.names or known:
        runs = [estimate(args.binary, *known[name], seed) for seed in range(1, args.seeds + 1)]
        rmse, covered = math.sqrt(mean(run.error**2 for run in runs)), sum(run.covers for run in runs)
        print(
            f"| {name} | {rmse:.2g} | {covered} of {len(runs)} | {sum(run.is_ok for run in runs)} "
            f"| {mean(run.evaluations for run in runs):.2g} | {mean(run.seconds for run in runs):.1f} |",
            flush=True,
        )
        misled = any(run.is_ok and abs(run.error) > 5 * run.std_error for run in runs)
        failed |= misled or 4 * covered < 3 * len(runs) or any(run.seconds > MOST_SECONDS for run in runs)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
