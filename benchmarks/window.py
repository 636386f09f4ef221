"""The window's delays and its idle load, on a virtual display.

    python benchmarks/window.py [HEAVY_SCENE] [--binary target/release/reweight]

The first picture is timed from the start of the process. A move is a notch of the wheel while the renders run at full
size, timed from just before xdotool starts to the moment that the window has shown it. Needs Linux, Xvfb and xdotool.
Exits 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FIRST_PICTURE_MS = 300
MOVE_MS = 100
PAUSED_PERCENT = 3


@contextmanager
def running(*command: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_until_shown(viewer: subprocess.Popen[str], start: float) -> float:
    assert viewer.stdout
    if not any(line.startswith("shown") for line in viewer.stdout):
        sys.exit("the window closed before it showed a picture")
    return 1000 * (time.perf_counter() - start)


def first_picture(binary: str) -> float:
    start = time.perf_counter()
    with running(binary, "view", "--timings") as viewer:
        return wait_until_shown(viewer, start)


def xdotool(commands: str) -> None:
    subprocess.run(["xdotool", *commands.split()], check=True, capture_output=True)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def moves_and_pause(binary: str, scene: str) -> tuple[list[float], float]:
    with running(binary, "view", scene, "--timings") as viewer:
        wait_until_shown(viewer, 0)
        xdotool("search --name reweight windowfocus --sync mousemove --window %1 400 400")
        moves = []
        for move in range(20):
            time.sleep(0.5 + 0.013 * move)
            start = time.perf_counter()
            xdotool(f"click --delay 0 {4 + move % 2}")
            moves.append(wait_until_shown(viewer, start))
        xdotool("key space sleep 4")
        before = cpu_seconds(viewer.pid)
        time.sleep(4)
        return moves, 100 * (cpu_seconds(viewer.pid) - before) / 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", default="next-room")
    parser.add_argument("--binary", default="target/release/reweight")
    args = parser.parse_args()
    with running("Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp", "-noreset") as server:
        assert server.stdout
        os.environ["DISPLAY"] = ":" + next(line.strip() for line in server.stdout if line.strip().isdigit())
        first = statistics.median(first_picture(args.binary) for _ in range(5))
        moves, paused = moves_and_pause(args.binary, args.scene)
    figures = [
        ("first picture of glossy-floor, median of 5", first, FIRST_PICTURE_MS, "ms"),
        ("a move, median of 20", statistics.median(moves), MOVE_MS, "ms"),
        ("a move, second slowest of 20", sorted(moves)[-2], MOVE_MS, "ms"),
        ("paused", paused, PAUSED_PERCENT, "% of a core"),
    ]
    for name, value, target, unit in figures:
        print(f"{'ok  ' if value <= target else 'MISS'} {name}: {value:.1f} {unit} (target {target})")
    sys.exit(any(value > target for _, value, target, _ in figures))


if __name__ == "__main__":
    main()
