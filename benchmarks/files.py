"""Whole-process time on users' files, against pandas with ArviZ, pymbar and obp; and growth to ten times the rows.

    pip install pandas "arviz<1" pymbar torch scikit-learn seaborn pyyaml tqdm mypy-extensions
    pip install --no-deps --ignore-requires-python obp==0.5.7
    python benchmarks/files.py [--binary target/release/reweight] [--rows 1000000] [--runs 3]

Each time is the best of several runs. A peer runs as a script would, imports included; its time without them is
shown too. Exits 1 if an answer differs from the peer's or a target is missed.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LEAST_SPEEDUP = 5.0
MOST_GROWTH = 1.5  # of the time and the memory a row, at ten times the rows


@dataclass
class Job:
    experiment: str
    method: str
    peer: str
    imports: str
    script: str  # sets `answer` from the data frame `rows`


JOBS = [
    Job(
        "weights",
        "psis",
        "ArviZ",
        "import arviz",
        "smooth, k = arviz.psislw(rows.log_weight.to_numpy(), reff=1)\nanswer = numpy.exp(smooth) @ rows.f.to_numpy()",
    ),
    Job(
        "bridge",
        "bridge",
        "pymbar",
        "from pymbar.other_estimators import bar",
        "work, first = (rows.log_p0 - rows.log_p1).to_numpy(), (rows.source == 0).to_numpy()\n"
        "answer = -bar(work[first], -work[~first])['Delta_f']",
    ),
    Job(
        "off-policy",
        "dr",
        "obp",
        "from obp import ope",
        # Action 0 is the logged one, and action 1 stands for all the others, with the rest of v_hat.
        "p, q, v = (rows[name].to_numpy() for name in ('target_prob', 'q_hat', 'v_hat'))\n"
        "log = dict(reward=rows.reward.to_numpy(), action=numpy.zeros(len(p), int),\n"
        "    pscore=rows.behavior_prob.to_numpy(), action_dist=numpy.stack([p, 1 - p], 1)[..., None],\n"
        "    estimated_rewards_by_reg_model=numpy.stack([q, (v - p * q) / (1 - p)], 1)[..., None])\n"
        "for kind in (ope.InverseProbabilityWeighting, ope.SelfNormalizedInverseProbabilityWeighting,\n"
        "        ope.DirectMethod, ope.SelfNormalizedDoublyRobust, ope.DoublyRobust):\n"
        "    kind().estimate_interval(**log, n_bootstrap_samples=100, random_state=0)\n"
        "    answer = kind().estimate_policy_value(**log)",
    ),
]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def best_of(runs: int, command: list[str]) -> Run:
    def once() -> Run:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            if status != 0:
                sys.exit(f"failed: {command[0]}\n{errors.read()}")
            unit = 1 if sys.platform == "darwin" else 1024
            return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output.read())

    return min((once() for _ in range(runs)), key=lambda run: run.seconds)


def write_rows(path: Path, experiment: str, count: int) -> None:
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for start in range(0, count, 100_000):
            n = min(100_000, count - start)
            x = random.standard_normal(n)
            if experiment == "weights":
                header, line, columns = "log_weight,f", "%.10f,%.10f\n", [0.8 * x - 0.32, x]
            elif experiment == "bridge":
                source = (random.random(n) < 0.3).astype(float)
                x += source
                header, line = "source,log_p0,log_p1", "%d,%.9f,%.9f\n"
                columns = [source, -(x**2) / 2, 3 - (x - 1) ** 2 / 2]
            else:
                behavior, q = random.uniform(0.1, 0.6, n), random.uniform(0.2, 0.8, n)
                reward = (random.random(n) < q).astype(float)
                header, line = "reward,behavior_prob,target_prob,q_hat,v_hat", "%d,%.4f,%.4f,%.4f,%.8f\n"
                columns = [reward, behavior, behavior * random.uniform(0.4, 1.6, n), q, q + 0.05 * x]
            file.write(header + "\n" if start == 0 else "")
            file.write(line * n % tuple(np.stack(columns, 1).ravel().tolist()))


def measure(binary: Path, job: Job, path: Path, count: int, runs: int) -> Run:
    # A child inherits its parent's peak memory, so the parent stays small.
    writer = multiprocessing.Process(target=write_rows, args=(path, job.experiment, count))
    writer.start()
    writer.join()
    return best_of(runs, [str(binary), "estimate", job.experiment, str(path), "--json"])


def compare(binary: Path, job: Job, path: Path, count: int, runs: int) -> bool:
    ours = measure(binary, job, path, count, runs)
    script = (
        f"import sys, time, numpy, pandas\n{job.imports}\nstart = time.perf_counter()\n"
        f"rows = pandas.read_csv(sys.argv[1])\n{job.script}\nprint(float(answer), time.perf_counter() - start)"
    )
    # An extra run fills the peer's caches of compiled code.
    peer = best_of(runs + 1, [sys.executable, "-c", script, str(path)])
    answer, working = map(float, peer.output.split()[-2:])
    [estimate] = [row["estimate"] for row in json.loads(ours.output)["results"] if row["method"] == job.method]
    large = measure(binary, job, path, 10 * count, runs)

    speedup, difference = peer.seconds / ours.seconds, abs(estimate / answer - 1)
    growth = large.seconds / ours.seconds / 10, large.megabytes / ours.megabytes / 10
    print(f"{job.experiment}, {count:,} rows: {speedup:.1f} times as fast as {job.peer}; they differ by {difference:.0e}")
    for name, run in (("reweight", ours), (job.peer, peer), ("reweight, 10 times the rows", large)):
        print(f"  {name:28}{run.seconds:8.3f} s{run.cpu_seconds:8.3f} CPU s{run.megabytes:7.0f} MB")
    print(f"  {job.peer + ' without its imports':28}{working:8.3f} s")
    print(f"  a row of the larger file takes {growth[0]:.2f} times the time and {growth[1]:.2f} times the memory")
    return speedup >= LEAST_SPEEDUP and difference < 1e-6 and max(growth) <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/reweight"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=[job.experiment for job in JOBS])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = [job for job in JOBS if args.only in (None, job.experiment)]
        met = [compare(args.binary, job, Path(folder) / "rows.csv", args.rows, args.runs) for job in jobs]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
