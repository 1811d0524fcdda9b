"""Replays the calls of the installed NumPy's own tests and docstrings against tnp.

README.md has the rules. Run it from the top of the checkout.
"""

import argparse
import gc
import multiprocessing
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import judge
import numpy as np
import record
from excuses import EXCUSES
from spell import Speller

AGREE, MISSING, REFUSED, DIFFERS = "agree", "function missing", "refused", "differ silently"


class Verdict(NamedTuple):
    outcome: str
    function: str
    test: str
    detail: str = ""
    example: str = ""
    excuse: str = ""


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="folder that keeps the recording for next time")
    parser.add_argument("--only", default=".*", help="regular expression for function names")
    parser.add_argument("--sources", default=".*", help="likewise, for such as lib/histograms")
    parser.add_argument("--jobs", type=int, help="processes; one for each core by default")
    parser.add_argument("--show", type=int, default=0, help="classes of each failure to list")
    parser.add_argument("--least", type=float, default=0, help="percentage of calls to agree")
    parser.add_argument("--least-by-test", type=float, default=0, help="likewise, weighted by test")
    return parser.parse_args()


def calls_of(source, cache, folder):
    kept = cache and cache / f"{np.__version__}-{source.replace('/', '-')}.pickle"
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    calls = record.record(source, folder)
    if kept:
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(calls))
    return calls


def write_calls(calls, folder):
    """Gives those that could be written."""
    written = {}
    with open(folder / "arrays", "wb") as blob, open(folder / "calls", "w") as lines:
        speller = Speller(blob)
        for digest, call in calls.items():
            try:
                print(speller.call(call), file=lines)
                written[digest] = call
            except record.Unwritable:
                continue
    return written


def verdict_on(call, word, got):
    test = call.source.partition("[")[0]
    if word == "missing":
        return Verdict(MISSING, call.name, test)
    detail = got if word == "refused" else judge.difference(call, got)
    if not detail:
        return Verdict(AGREE, call.name, test)
    with np.printoptions(threshold=12, precision=17):
        example = f"{call.source}\n    {call.name}{call.arguments} {call.keywords}"[:700]
        if word == "refused":
            return Verdict(REFUSED, call.name, test, detail.partition("tnp.")[2][:200], example)
        example += f"\n    NumPy: {call.result!r}"[:400] + f"\n    tnp: {got!r}"[:400]
    excuse = next((reason for reason, applies in EXCUSES.items() if applies(call, got)), "")
    return Verdict(DIFFERS, call.name, test, detail, example, excuse)


def replay(source, options):
    """The verdict on each of a source's calls, by digest."""
    gc.disable()  # It would walk every recorded call, over and over.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calls = calls_of(source, options.cache, folder)
        wanted = re.compile(options.only).fullmatch
        warnings.simplefilter("ignore")
        np.seterr(all="ignore")
        calls = write_calls({key: c for key, c in calls.items() if wanted(c.name)}, folder)
        subprocess.run(["./dev", "run", "tests/replay/replay.lua", folder], check=True, timeout=600)
        with open(folder / "results", "rb") as file:
            return {key: verdict_on(call, *judge.read_outcome(file)) for key, call in calls.items()}


def print_classes(verdicts, most):
    classes = defaultdict(list)
    for verdict in verdicts:
        classes[verdict.function, re.sub(r"[-\d]+", "N", verdict.detail)].append(verdict)
    for members in sorted(classes.values(), key=len, reverse=True)[:most]:
        first = members[0]
        print(f"{len(members)} {first.outcome}: {first.function}: {first.detail} {first.example}")


def agreement_by_test(verdicts):
    """Each test's calls of one function count as one, so that no long loop carries the figure."""
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.test, verdict.function].append(verdict.outcome == AGREE)
    return 100 * np.mean([np.mean(group) for group in groups.values()])


def main():
    options, found = parse_options(), {}
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(options.jobs, context, max_tasks_per_child=1) as pool:
        sources = filter(re.compile(options.sources).fullmatch, record.SOURCES)
        for task in [pool.submit(replay, source, options) for source in sources]:
            found |= task.result()
    verdicts = list(found.values())

    faults = [v for v in verdicts if v.outcome == DIFFERS and not v.excuse]
    print_classes([v for v in verdicts if v.outcome == MISSING], options.show)
    print_classes([v for v in verdicts if v.outcome == REFUSED], options.show)
    print_classes(faults, max(options.show, 20))
    counts = Counter(verdict.outcome for verdict in verdicts)
    print(f"NumPy {np.__version__}, {len(verdicts)} distinct calls")
    for outcome in (AGREE, MISSING, REFUSED, DIFFERS):
        print(f"{counts[outcome]:8} {outcome}")
    for reason, count in Counter(v.excuse for v in verdicts if v.excuse).most_common():
        print(f"{count:12} {reason}")
    print(f"{len(faults):12} where NumPy is right")
    overall, by_test = 100 * counts[AGREE] / len(verdicts), agreement_by_test(verdicts)
    print(f"Agreement: {overall:.2f}% of calls, {by_test:.2f}% weighted by test")
    if faults or overall < options.least or by_test < options.least_by_test:
        sys.exit(1)


if __name__ == "__main__":
    main()
