"""Stores a release of made-up rows, as `version-X` for the version in this checkout.

`python tests/promised/stored.py` makes that folder again. Do that only until the version is out.
"""

import contextlib
import shutil
import sqlite3
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

import clinic

import fairveil

# A related table in a file would put its absolute path in the stored plan, so both are in one
# database.
SOURCE, SECRET, RELEASE = "clinic.sqlite", "secret.txt", "release"
PEOPLE = 80
ZIPS = ["02139", "02140", "10001", "10002"]

PLAN = {
    "input": {"table_name": "patients"},
    "columns": {
        "person": "id",
        "quasi": ["age", "sex", "zip"],
        "sensitive": ["diagnosis"],
        "keep": ["stays"],
        "identifiers": ["doctor"],
        "survey_weight": "stands_for",
        "categorical": ["zip"],
        "hierarchies": {"zip": "zips.csv"},
    },
    "target": {"column": "referred", "favorable": ["yes"]},
    "protected": {"sex": {"reference": "M"}},
    "treatments": {
        "age": {"top": 70},
        "stays": {"top": 3},
        "diagnosis": {"rare": 5},
        "doctor": {"pseudonym": True},
    },
    "privacy": {"method": "mondrian", "k": 5, "l": 2, "refine": True, "importance": {"age": 2}},
    "fairness": {"method": "reweigh", "weight_column": "training_weight"},
    "model": {"judge": "worst"},
    "limits": {"balanced_accuracy": [0.4, 1.0]},
    "attacks": {"run": []},
    "sharing": {
        "access": "controlled",
        "recipient": "A research team",
        "purpose": "To study referrals",
        "attempt": 0.1,
        "events_known": 1,
        "accept": {"attacks_not_run": "The rows are made up."},
    },
    "analyses": {
        "referrals": {"outcome": "referred", "on": ["sex", "stays"], "model": "logistic"},
        "by_sex": {"table": ["sex", "diagnosis"]},
    },
    "tables": {
        "visits": {
            "person": "patient",
            "quasi": ["ward"],
            "keep": ["seen", "cost"],
            "treatments": {"seen": {"shift_days": 30, "unit": "month"}, "cost": {"round": 20}},
            "rows_per_person": 2,
        }
    },
}


def write_source(file):
    people, random = clinic.patients(PEOPLE).drop(columns="serial"), np.random.default_rng(0)
    people = people.assign(
        zip=random.choice(ZIPS, PEOPLE),
        doctor=random.choice(["Dr A", "Dr B", "Dr C"], PEOPLE),
        stays=random.integers(0, 6, PEOPLE),
        stands_for=random.integers(20, 30, PEOPLE),
    )
    people["referred"] = np.where(people["stays"] + random.normal(size=PEOPLE) > 2, "yes", "no")
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA page_size = 512")
        people.to_sql("patients", database, index=False)
        clinic.visits(people, mean=1.5).round(2).to_sql("visits", database, index=False)


def store(folder):
    """By relative paths, so that nothing tells where it was made."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_source(SOURCE)
        Path(SECRET).write_text(bytes(range(32)).hex(), "ascii")
        Path(SECRET).chmod(0o600)
        Path("zips.csv").write_text("".join(f"{z};{z[:3]}xx;*\n" for z in ZIPS), "ascii")
        fairveil.release(SOURCE, PLAN, seed=0, out=RELEASE, secret=SECRET)
        shutil.rmtree(folder, ignore_errors=True)
        # No program reads these, and `ruff format` would rewrite the data card's code.
        shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns("report.html", "README.md"))


if __name__ == "__main__":
    if version("fairveil") != fairveil.__version__:
        sys.exit("Install this checkout first: a report records the installed version.")
    store(Path(__file__).resolve().with_name(f"version-{fairveil.__version__}"))
