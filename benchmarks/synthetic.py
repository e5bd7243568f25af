"""Fidelity and speed of the synthetic table at ε = 1, δ = 1e-6.

Run: python benchmarks/synthetic.py, with FAIRVEIL_DATA naming the folder of the Adult and diabetes
files (UCI Machine Learning Repository, CC BY 4.0). Exits 1 if a target is missed.
The domains are read off the tables, which suits a benchmark and never a release.
"""

import argparse
import time
from itertools import combinations

import numpy as np
import pandas as pd

import fairveil
from fairveil.privacy import Synthetic

SEVEN = ["income", "age", "workclass", "education-num", "marital-status", "occupation", "race"]
MAX_DISTANCE, MAX_SECONDS = 0.042, 8


def domains_of(table):
    return {
        name: {"min": column.min().item(), "max": column.max().item()}
        if pd.api.types.is_numeric_dtype(column)
        else sorted(map(str, column.dropna().unique()))
        for name, column in table.items()
    }


def cells(real, made):
    """Codes for both tables' rows. A number with over 20 values is cut at the real deciles."""
    if pd.api.types.is_numeric_dtype(real) and real.nunique() > 20:
        edges = np.unique(real.quantile(np.arange(1, 10) / 10))
        real, made = (pd.Series(np.searchsorted(edges, c.astype(float))) for c in (real, made))
    both = pd.concat([real.astype(object), made.astype(object)])
    return pd.factorize(both.where(both.notna(), None), use_na_sentinel=False)[0]


def distance(real, made):
    """The total variation distance between two-way tables, averaged over all pairs of columns."""
    weights = np.repeat([1 / len(real), -1 / len(made)], [len(real), len(made)])
    pairs = combinations([cells(real[name], made[name]) for name in made], 2)
    return np.mean(
        [np.abs(np.bincount(a * (b.max() + 1) + b, weights)).sum() / 2 for a, b in pairs]
    )


def measure(title, table, runs, **options):
    real = table.drop(columns=options.get("person", []))
    distances, seconds = [], []
    for _ in range(runs):
        model = Synthetic(1, domains=domains_of(real), **options)
        start = time.perf_counter()
        made = model.fit_transform(table)
        seconds.append(time.perf_counter() - start)
        distances.append(distance(real, made))
    rng = np.random.default_rng(0)
    shuffled = pd.DataFrame({name: rng.permutation(column) for name, column in real.items()})
    print(
        f"{title}: distance {np.mean(distances):.4f} ({min(distances):.4f} to "
        f"{max(distances):.4f}), shuffled columns {distance(real, shuffled):.4f}, "
        f"{np.mean(seconds):.1f} s (at most {max(seconds):.1f}), {runs} runs"
    )
    return np.mean(distances), max(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="on the seven columns")
    runs = parser.parse_args().runs
    census = fairveil.dataset("adult").table
    seven = census[SEVEN].assign(age=census["age"] // 5)
    results = [
        measure("Adult, 7 columns", seven, runs),
        measure("Adult, 7 columns, with a target", seven, runs, target="income"),
    ]
    measure(f"Adult, {census.shape[1]} columns", census, 3, target="income")
    stays = fairveil.dataset("diabetes").table.drop(columns="encounter_id")
    forty = stays[[*stays.columns[:37], *stays.columns[-4:]]]
    measure("Diabetes, 40 columns, by stay", forty.drop(columns="patient_nbr"), 1)
    measure("Diabetes, 40 columns, by patient", forty, 1, person="patient_nbr", rows_per_person=2)
    return int(any(far > MAX_DISTANCE or slow > MAX_SECONDS for far, slow in results))


if __name__ == "__main__":
    raise SystemExit(main())
