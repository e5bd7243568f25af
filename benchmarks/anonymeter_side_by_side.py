"""Singling out, linkage and inference beside Anonymeter, on a copy and a sample of Adult.

Run: python benchmarks/anonymeter_side_by_side.py FOLDER PYTHON. FOLDER holds adult.data and
adult.test (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0), and PYTHON is an
interpreter that has Anonymeter. Exits 1 if a target is missed.

The complete rows are cut in three: original, control and an independent sample. Both tools know
the same 14 columns, guess income, and make the same number of guesses for each variant. Times are
CPU seconds, with reading the files, and without imports or compilation. Anonymeter runs one
variant of each attack; fairveil runs all of its own, on the release and again on the original.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import fairveil

# As many as `fairveil attack` makes on a table of this size.
GUESSES = 2000
KNOWN = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "country"),
]
SECRET = "income"
ATTACKS = ["singling_out", "linkage", "inference"]
RELEASES = {"original": "copy", "independent": "sample"}
SPEEDUP = 10


def write_parts(source, folder):
    options = {"names": [*KNOWN, SECRET], "skipinitialspace": True, "comment": "|"}
    files = [
        pd.read_csv(source / f"adult.{end}", na_values="?", **options) for end in ("data", "test")
    ]
    table = pd.concat(files).dropna().sample(frac=1, random_state=0)
    # One person is alone in their country, and a category that the original lacks is refused.
    table = table[table.duplicated("country", keep=False)].copy()
    table[SECRET] = table[SECRET].str.removesuffix(".")
    for place, name in enumerate(["original", "control", "independent"]):
        table.iloc[place : len(table) // 3 * 3 : 3].to_csv(folder / f"{name}.csv", index=False)


def theirs(python, folder):
    settings = {"known": KNOWN, "secret": SECRET, "guesses": GUESSES}
    settings |= {"attacks": ATTACKS, "releases": list(RELEASES)}
    (folder / "settings.json").write_text(json.dumps(settings))
    command = [python, Path(__file__).with_name("anonymeter_peer.py"), folder]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ours(attack, release, folder):
    plan = {"columns": {"quasi": KNOWN, "sensitive": [SECRET]}, "attacks": {"run": [attack]}}
    file, original, control = (folder / f"{name}.csv" for name in (release, "original", "control"))
    start = time.process_time()
    risk = fairveil.attack(file, plan, original=original, control=control, seed=0)[attack]["risk"]
    return risk["value"], risk["low"], risk["high"], time.process_time() - start


def told(value, low, high, seconds):
    return f"{value:.3f} [{low:.3f}, {high:.3f}] {seconds:6.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python", type=Path)
    arguments = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_parts(arguments.folder, folder)
        ours(ATTACKS[-1], "independent", folder)
        peer = theirs(arguments.python, folder)
        print(f"{GUESSES:,} guesses        {'fairveil':31}Anonymeter")
        for attack in ATTACKS:
            for release, title in RELEASES.items():
                own, other = ours(attack, release, folder), peer[f"{attack} {release}"]
                right = own[0] >= other[0] if title == "copy" else own[1] == 0
                speedup = other[3] / own[3]
                faults = ["risk missed"] * (not right) + ["speed missed"] * (speedup < SPEEDUP)
                missed |= bool(faults)
                print(f"{attack:13}{title:8}{told(*own)}  {told(*other)}  {speedup:.1f}x", *faults)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
