"""Asks NumPy 2 for the answers to seeded random calls, and writes them as cases for tnp.

With no options, it rewrites the committed sample.
"""

import argparse
import importlib
import re
from pathlib import Path

import numpy as np
from generator.answers import case_lines
from generator.table import entries

HERE = Path(__file__).parent


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=HERE / "sample")
    parser.add_argument("--count", type=int, default=4, help="cases for each function")
    parser.add_argument("--longest", type=int, default=19, help="greatest length of an axis")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default=".*", help="regular expression for function names")
    return parser.parse_args()


def main():
    options = parse_options()
    if int(np.__version__.split(".")[0]) < 2:
        raise SystemExit(f"NumPy 2 is the judge, but this is {np.__version__}")

    options.folder.mkdir(parents=True, exist_ok=True)
    for topic in sorted(path.stem for path in (HERE / "topics").glob("*.py")):
        module = importlib.import_module(f"topics.{topic}")
        lines = [f"-- Written by generate.py with NumPy {np.__version__}, seed {options.seed}."]
        for entry in entries[module.__name__]:
            if re.fullmatch(options.only, entry.name):
                lines += case_lines(entry, options.count, options.seed, options.longest)
        (options.folder / f"{topic}.cases").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
