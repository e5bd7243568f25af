"""How long a user waits, each time as a ratio to other work in the same run.

Usage: python benchmarks/waiting.py [--only ROW ...] [--keep FOLDER]
FAIRVEIL_DATA may name a folder with Adult and diabetes, as docs/datasets.md describes. Times are
CPU seconds, so that a busy machine moves them little. Rewrites the table of docs/figures.md.
"""

import argparse
import os
import pty
import statistics
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from measuring import ENVIRONMENT, cpu_seconds, hardware, write_row
from python_calamine import CalamineWorkbook

import fairveil

HEADER = ["| Work | Time | Beside | Ratio | Target | Method | Hardware |", "|---" * 7 + "|"]
PEOPLE = 5_000


def timed(work):
    start = cpu_seconds()
    work()
    return cpu_seconds() - start


def in_turns(ours, other, runs):
    """The median time of each."""
    times = [(timed(ours), timed(other)) for _ in range(runs)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def python(*arguments, **options):
    options = {"env": ENVIRONMENT, "capture_output": True} | options
    return lambda: subprocess.run([sys.executable, *arguments], check=True, **options)


def adult(folder):
    fairveil.dataset("adult", out=folder / "adult", force=True)
    return folder / "adult" / "adult.csv", folder / "adult" / "adult.toml"


def inspect(folder):
    table, _ = adult(folder)
    ours = python("-m", "fairveil", "inspect", table)
    other = python("-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", table)
    ours(), other()
    return *in_turns(ours, other, 7), "Whole processes, in turns; median of 7"


def generated(quasi, withheld):
    """Numbers and categories in turn, beside a protected column and an outcome."""
    rng = np.random.default_rng(0)
    names = [*(f"q{n}" for n in range(quasi)), *(f"w{n}" for n in range(withheld))]
    columns = {
        name: rng.choice(list("abcde"), PEOPLE) if place % 2 else rng.integers(18, 90, PEOPLE)
        for place, name in enumerate(names)
    }
    columns["sex"] = rng.choice(["F", "M"], PEOPLE)
    columns["hired"] = np.where(rng.random(PEOPLE) < columns["q0"] / 100, "yes", "no")
    plan = {"columns": {"quasi": names[:quasi]}, "privacy": {"method": "mondrian", "k": 10}}
    return pd.DataFrame(columns), plan


def releasing(folder, table, plan):
    return lambda: fairveil.release(table, plan, out=folder / "wide", seed=0, force=True)


def withheld(folder):
    few, many = (releasing(folder, *generated(4, count)) for count in (100, 1000))
    few()
    method = (
        f"A warm `release` of {PEOPLE:,} generated rows with four quasi-identifiers, attacked and "
        "written. It has no target, as the models' fixed cost would flatter the ratio; median of 3"
    )
    return *in_turns(many, few, 3), method


def quasi(folder):
    def with_groups(count):
        table, plan = generated(count, 0)
        return releasing(folder, table, plan | {"protected": {"sex": {"privileged": ["M"]}}})

    few, many = with_groups(10), with_groups(100)
    few()
    method = "The same with nothing withheld but a protected column, which is attacked; one run"
    return *in_turns(many, few, 1), method


def mondrian(_):
    from fairveil.privacy import Mondrian

    census, rng = fairveil.dataset("adult"), np.random.default_rng(0)
    few = census.table[list(census.plan.columns.quasi)]
    few = few.sample(100_000, replace=True, random_state=rng, ignore_index=True)
    few = few.astype(dict.fromkeys(few.select_dtypes(exclude="number"), "category"))
    for name, most in {"age": 2, "education-num": 1}.items():
        few[name] += rng.integers(-most, most + 1, len(few))
    copies = [few.sample(frac=1, random_state=rng, ignore_index=True) for _ in range(10)]
    many = pd.concat([copy.add_suffix(f"-{n}") for n, copy in enumerate(copies)], axis=1)
    cut = Mondrian(10).fit_transform
    cut(few)
    method = (
        "A warm `fit_transform` of 100,000 rows drawn from Adult with jitter, and of ten shuffled "
        "copies side by side; median of 3"
    )
    return *in_turns(lambda: cut(many), lambda: cut(few), 3), method


def diabetes_workbook(folder):
    if not (file := folder / "diabetes.xlsx").exists():
        table = fairveil.dataset("diabetes").table.astype(object)
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [list(table), *table.where(table.notna(), None).to_numpy().tolist()]:
            sheet.append(row)
        book.save(file)
    return file


def workbook(folder):
    file = diabetes_workbook(folder)
    times = in_turns(
        lambda: fairveil.read_table(file),
        lambda: CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python(),
        3,
    )
    return *times, "`read_table` on 101,766 rows of 50 columns, written by openpyxl; median of 3"


def on_a_terminal(arguments, environment):
    """What a command shows of its progress."""
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "fairveil", *arguments], b""
    with subprocess.Popen(command, env=environment, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        # Linux tells of a terminal's end by an error.
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while block := terminal.read(2**16):
                shown += block
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, shown)
    return shown.decode()


def first(folder):
    (table, plan), shown = adult(folder), []
    release = ["release", table, "--plan", plan, "--out", folder / "first", "--seed", "0"]
    with tempfile.TemporaryDirectory() as cache:
        environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": cache, "TERM": "xterm"}
        on_a_terminal(["inspect", table], environment)
        kernels = len(list(Path(cache).rglob("*.nbi")))
        times = [
            timed(lambda: shown.append(on_a_terminal([*release, "--force"], environment)))
            for _ in range(2)
        ]
    said = ["showed" if "Compiling" in text else "did not show" for text in shown]
    method = (
        f"The command on a terminal, with an empty cache. The first run {said[0]} a step for "
        f"compiling, and the second {said[1]} one. Before them, `inspect` compiled "
        f"{kernels} kernels"
    )
    return *times, method


ROWS = {
    inspect: ("`fairveil inspect` on Adult", "importing pandas and reading the file", "2"),
    withheld: ("1,000 withheld columns", "100 columns", "12"),
    quasi: ("100 quasi-identifiers, a release", "10 quasi-identifiers", "12"),
    mondrian: ("80 quasi-identifiers, Mondrian alone", "8 quasi-identifiers", "12"),
    workbook: ("Diabetes as xlsx", "calamine's own read", "2"),
    first: ("The first release of Adult", "the second", "–"),
}


def main():
    named = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=named, default=list(named))
    parser.add_argument("--keep", type=Path, help="a folder for the files, to write them once")
    asked = parser.parse_args()
    warnings.filterwarnings("ignore", "Column .* holds numbers")
    with tempfile.TemporaryDirectory() as place:
        (folder := asked.keep or Path(place)).mkdir(parents=True, exist_ok=True)
        for row in map(named.get, asked.only):
            (title, beside, target), (ours, other, method) = ROWS[row], row(folder)
            figures = [f"{ours:.3g} s", f"{beside}: {other:.3g} s", f"{ours / other:.2f}"]
            line = f"| {' | '.join([title, *figures, target, method, hardware()])} |"
            print(line, flush=True)
            write_row("waiting", line, HEADER, [title for title, *_ in ROWS.values()])


if __name__ == "__main__":
    main()
