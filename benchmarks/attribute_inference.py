"""Guessing sex on Adult, untouched and after Fairlearn's CorrelationRemover.

The attackers see every column but sex and income. CorrelationRemover takes numbers only, so it
is given the categories one-hot. Times are of the whole `attack` call.

One country occurs in a single row. Its column is zero elsewhere, so what CorrelationRemover
subtracts from it is sex itself, and even logistic regression reads that. The last run drops it.
"""

import time

import pandas as pd
from fairlearn.preprocessing import CorrelationRemover

import fairveil

SINGLE_ROW = "native-country_Holand-Netherlands"


def decorrelated(features, sex):
    numbers = pd.get_dummies(features, dtype=float)
    remover = CorrelationRemover(sensitive_feature_ids=["sex"])
    values = remover.fit_transform(numbers.assign(sex=(sex == "Male").astype(float)))
    return pd.DataFrame(values, columns=numbers.columns)


def main():
    adult = fairveil.dataset("adult").table
    features = adult.drop(columns=["sex", "income"])
    plan = fairveil.Plan.from_dict(
        {
            "columns": {"keep": list(features)},
            "target": {"column": "income", "favorable": [">50K"]},
            "protected": {"sex": {"privileged": ["Male"]}},
        }
    )
    removed = decorrelated(features, adult["sex"])
    files = {
        "untouched": features,
        "CorrelationRemover": removed,
        "CorrelationRemover, less that column": removed.drop(columns=SINGLE_ROW),
    }
    for title, file in files.items():
        start = time.perf_counter()
        report = fairveil.attack(file.assign(income=adult["income"]), plan, original=adult, seed=0)
        seconds = time.perf_counter() - start
        guess = report["attribute_inference"]["by_protected"]["sex"]["released"]
        print(f"{title}: {len(file):,} rows, {seconds:.0f} s; the best attacker is {guess['best']}")
        for attacker in guess["attackers"]:
            error = attacker["balanced_error"]
            print(
                f"  {attacker['name']:9} {error['value']:.3f} ({error['low']:.3f} to "
                f"{error['high']:.3f}), trained on {attacker['rows']:,} rows"
            )


if __name__ == "__main__":
    main()
