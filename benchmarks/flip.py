"""Our FLIP against NVIDIA's, on renders of the built-in scenes.

    python benchmarks/flip.py [--binary target/release/reweight]

Needs flip-evaluator. Exits 1 if the two means differ by more than 1e-4.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_GAP = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--binary", default="target/release/reweight")
    binary = parser.parse_args().binary
    peer = importlib.import_module("flip_evaluator")
    gaps = []
    with tempfile.TemporaryDirectory() as folder:
        image, reference = (str(Path(folder, name)) for name in ("image", "reference"))
        for scene in ("glossy-floor", "box", "plates", "glass"):
            for stem, strategy in ((image, "lobe"), (reference, "mis")):
                options = ["--size", "160x120", "--spp", "16", "--strategy", strategy]
                outputs = ["-o", f"{stem}.exr", "-o", f"{stem}.png"]
                subprocess.run([binary, "render", scene, *options, *outputs], check=True, capture_output=True)
            for ending, dynamic_range in ((".exr", "HDR"), (".png", "LDR")):
                command = [binary, "diff", image + ending, reference + ending, "--json"]
                ours = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["flip"]
                theirs = peer.evaluate(reference + ending, image + ending, dynamic_range)[1]
                gaps.append(abs(ours - theirs))
                print(f"{scene:13} {dynamic_range}  ours {ours:.6f}  flip-evaluator {theirs:.6f}")
    print(f"largest gap {max(gaps):.1e}")
    sys.exit(max(gaps) > MOST_GAP)


if __name__ == "__main__":
    main()
