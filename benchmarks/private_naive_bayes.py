"""Accuracy of the private naive Bayes on Adult's official split.

Run: python benchmarks/private_naive_bayes.py FOLDER, which holds adult.data and adult.test
(Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0). Exits 1 if a target is missed.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.privacy import PrivateNaiveBayes

RUNS = 30
FIELDS = {
    0: "age",
    4: "education-num",
    10: "capital-gain",
    11: "capital-loss",
    12: "hours-per-week",
}
BOUNDS = [(17, 90), (1, 16), (0, 99999), (0, 4356), (1, 99)]
DOMAINS = {
    name: {"min": low, "max": high}
    for name, (low, high) in zip(FIELDS.values(), BOUNDS, strict=True)
}
# diffprivlib's GaussianNB on the same split and columns, mean of 30 runs.
TARGETS = {0.1: 0.769, 1: 0.790, 5: 0.792, 10: 0.791}


def read(path):
    table = pd.read_csv(path, header=None, skipinitialspace=True, comment="|")
    return table[list(FIELDS)].rename(columns=FIELDS), table[14].str.removesuffix(".")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    train, test = read(folder / "adult.data"), read(folder / "adult.test")

    def accuracy(epsilon):
        return PrivateNaiveBayes(epsilon, DOMAINS, ["<=50K", ">50K"]).fit(*train).score(*test)

    missed = False
    for epsilon, target in TARGETS.items():
        runs = [accuracy(epsilon) for _ in range(RUNS)]
        missed |= np.mean(runs) < target
        print(
            f"ε {epsilon:<4} {np.mean(runs):.4f} ± {np.std(runs, ddof=1):.4f}  target {target:.3f}"
        )
    print(f"no noise {accuracy(float('inf')):.4f}")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
