"""Runs the commands in the manual, and can redraw its pictures.

    python scripts/docs.py BINARY [--redraw]

Each page's `sh` blocks run in order in a folder of their own, which holds `scenes/` and `examples/data/`. With
`--redraw`, a file that they leave replaces the picture of the same name that the page shows.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run_page(page: Path, binary: Path, redraw: bool) -> bool:
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("scenes", "examples/data"):
            shutil.copytree(ROOT / part, folder / part)
        path = f"{binary.resolve().parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "XDG_CACHE_HOME": str(folder / "cache"), "DISPLAY": ""}
        for block in re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            command = ["bash", "-euo", "pipefail", "-c", block]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                print(f"{page.name}: exit {done.returncode} from\n{block}{done.stdout}{done.stderr}")
                return False
        for picture in (page.parent / link for link in links if redraw and "images/" in link):
            if (folder / picture.name).exists():
                shutil.copyfile(folder / picture.name, picture)
    broken = [link for link in links if not (page.parent / link).exists()]
    print(f"{page.name}: {f'broken links {broken}' if broken else 'ok'}", flush=True)
    return not broken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--redraw", action="store_true")
    args = parser.parse_args()
    pages = [*sorted(ROOT.glob("docs/*.md")), ROOT / "README.md"]
    return sum(not run_page(page, args.binary, args.redraw) for page in pages)


if __name__ == "__main__":
    sys.exit(main())
