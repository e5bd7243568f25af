"""What counts as reproduced. Each rule takes one value for each seed."""

import pandas as pd

from reproduction.findings import Finding

ACCURACY, SHARE, RATIO = 0.03, 0.05, 0.10
# The thesis prints two decimals, so it cannot have seen less than this.
VISIBLE = 0.005
SLIGHT = 0.02

RULES = (
    f"a figure is reproduced if our mean is within {ACCURACY} for accuracy, {SHARE} for another "
    f"share and {RATIO:.2f} for a ratio; a direction, if the difference by seed averages at least "
    f"{VISIBLE} and two standard errors; “no change”, if it averages within {SLIGHT}"
)


def near(values, published, tolerance):
    return bool(abs(pd.Series(values).mean() - published) <= tolerance)


def positive(differences):
    differences = differences.dropna()
    return bool(len(differences) > 1 and differences.mean() >= max(VISIBLE, 2 * differences.sem()))


def slight(differences):
    return near(differences, 0, SLIGHT)


def finding(claim, published, ours, holds, why_not=""):
    """`why_not` is shown only beside a disagreement."""
    return Finding(claim, published, ours, bool(holds), "" if holds else why_not)
