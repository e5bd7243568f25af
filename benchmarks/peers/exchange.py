"""A peer's end of side_by_side.py: a table and settings come in a folder, and results go there."""

import json
import sys
import time
from pathlib import Path

import pandas as pd

FOLDER = Path(sys.argv[1])
SETTINGS = json.loads((FOLDER / "settings.json").read_text())


def table(**options):
    return pd.read_csv(FOLDER / "table.csv", **options)


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def answer(**results):
    (FOLDER / "answer.json").write_text(json.dumps(results))
