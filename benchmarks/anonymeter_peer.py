"""Anonymeter's side of anonymeter_side_by_side.py, which runs this in Anonymeter's own Python.

It reads the tables and settings.json from a folder, and prints risks and CPU seconds as JSON.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

folder = Path(sys.argv[1])
settings = json.loads((folder / "settings.json").read_text())
known, secret = settings["known"], settings["secret"]
halves = known[: len(known) // 2], known[len(known) // 2 :]


def evaluate(attack, release, guesses, rows=None):
    tables = {
        role: pd.read_csv(folder / f"{name}.csv", nrows=rows)
        for role, name in {"ori": "original", "syn": release, "control": "control"}.items()
    }
    if attack == "singling_out":
        # Five columns find predicates sooner than its default of three.
        return SinglingOutEvaluator(**tables, n_attacks=guesses, n_cols=5, seed=0).evaluate()
    if attack == "linkage":
        return LinkabilityEvaluator(**tables, n_attacks=guesses, aux_cols=halves).evaluate(n_jobs=1)
    evaluator = InferenceEvaluator(**tables, n_attacks=guesses, aux_cols=known, secret=secret)
    return evaluator.evaluate(n_jobs=1)


np.random.seed(0)
results = {}
for attack in settings["attacks"]:
    # Compilation is not counted.
    evaluate(attack, "original", 10, rows=200)
    for release in settings["releases"]:
        start = time.process_time()
        risk = evaluate(attack, release, settings["guesses"]).risk()
        results[f"{attack} {release}"] = [risk.value, *risk.ci, time.process_time() - start]
print(json.dumps(results))
