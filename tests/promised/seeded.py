"""Small releases that a seed decides: every method once, on the cells that versions differ over.

`python tests/promised/seeded.py` records their digests. Do that only for a new case, or for a
change that is meant to alter what a seed gives.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

import clinic
from support import people, plan

import fairveil

DIGESTS = Path(__file__).with_name("seeded.json")
DATED = ["age", "sex", "zip", "seen"]


def patients(rows=160):
    """Text, with gaps, words that look like gaps, and days that nanoseconds do not reach."""
    table, row = people(rows), np.arange(rows)
    seen = (np.datetime64("2021-01-01") + row * 37 % 400).astype(str)
    return table.assign(
        age=np.where(row % 23 == 0, "", (table["age"].astype(int) + 20).astype(str)),
        diagnosis=np.where(
            row % 9 == 0, np.array(["", "nan", "None"])[row % 4 % 3], table.diagnosis
        ),
        seen=np.where(row % 31 == 0, "", seen),
        ends=np.array(["9999-12-31", "1600-02-29", "2024-05-17", ""])[row % 7 % 4],
        cost=(row * 7 % 53 * 1.25).astype(str),
        w=(20 + row * 11 % 40).astype(str),
        home=[f"h{number // 3}" for number in row],
    )


def _keys(columns=(), **sections):
    roles = {"quasi": DATED, "keep": ["visits", "ends", "cost"], "categorical": ["zip"]}
    return plan(columns=roles | dict(columns), **sections)


def _untargeted(columns=(), **sections):
    return _keys(columns, target=None, fairness=None, **sections)


def _method(name, **options):
    return {"method": name, **options}


PLANS = {
    "mondrian-reweigh": _keys({"quasi": [*DATED, "ends"], "keep": ["cost"]}, privacy={"l": 2}),
    "refined": _untargeted(privacy={"refine": True, "importance": {"age": 3}}),
    "bands-resample": _keys(privacy=_method("bands", k=4), fairness=_method("resample")),
    "microaggregation-repair": _keys(
        privacy=_method("microaggregation", k=4), fairness=_method("repair")
    ),
    "anatomy-transport": _keys(privacy=_method("anatomy", l=2), fairness=_method("transport")),
    "trees": _untargeted(privacy=_method("trees", k=5)),
    "relabel": _keys(fairness=_method("relabel")),
    "survey": _untargeted({"survey_weight": "w", "household": "home", "keep": ["cost", "home"]}),
    "safe-harbor": _untargeted(
        {"keep": ["cost"]},
        safe_harbor={"zip": ["zip"], "dates": ["seen"], "ages": ["age"], "year": 2023},
    ),
    "treatments": _untargeted(
        {"keep": ["visits", "ends", "cost", "home"]},
        treatments={
            "seen": {"shift_days": 20, "unit": "week"},
            "ends": {"unit": "month"},
            "cost": {"noise": 2, "round": 1},
            "visits": {"swap": 0.2},
            "diagnosis": {"rare": 7, "pram": 0.1},
            "zip": {"prefix": 3},
            "home": {"pseudonym": True},
        },
    ),
}
CASES = [*PLANS, "later"]


def release(case, folder):
    """Into `folder / "out"`."""
    if case == "later":
        return _later(folder)
    patients().to_csv(folder / "people.csv", index=False)
    return fairveil.release(folder / "people.csv", PLANS[case], seed=0, out=folder / "out")


def _later(folder):
    """Related tables under a secret, released again after more people joined."""
    everyone, secret, previous = clinic.patients(200), folder / "secret", ()
    secret.write_bytes(bytes(range(32)).hex().encode())
    events = clinic.visits(everyone)
    events.assign(ward=events["ward"].replace("d", "")).to_csv(folder / "visits.csv", index=False)
    tables = {"visits": clinic.related(folder / "visits.csv", rows_per_person=2)}
    keys = clinic.plan(tables=tables) | {"sharing": clinic.sharing(1)}
    for table, out in ((everyone[:120], folder / "first"), (everyone, folder / "out")):
        made = fairveil.release(table, keys, seed=0, out=out, secret=secret, previous=previous)
        previous = out
    return made


def digests(folder):
    tables = sorted((folder / "out/public").glob("*.csv"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in tables}


if __name__ == "__main__":
    found = {}
    for name in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            release(name, Path(scratch))
            found[name] = digests(Path(scratch))
    DIGESTS.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
