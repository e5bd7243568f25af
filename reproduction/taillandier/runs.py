"""Asks the journal for a measure over seeds, and holds the rules that the experiments share."""

import pandas as pd
from scipy.stats import spearmanr

from reproduction.findings import Finding, spread
from reproduction.taillandier.sanitizing import NETWORKS, REPAIR

SEEDS = 3
NEAR, NEAR_RATIO, STEADY = 0.03, 0.05, 0.8
# LAFTR's γ is 4 × strength², so these span the published 0.1 to 4.
STRENGTHS = (0.16, 0.5, 1.0)


def runs(journal, work, table, method, strength=1.0, **options):
    settings = {"table": table, "method": method, "strength": strength, **options}
    if journal.quick and method in NETWORKS:
        settings["epochs"] = 1
    rows, seeds = journal.size(full=(None, SEEDS), quick=(400, 1))
    measured = [journal.measure(work, rows=rows, seed=seed, **settings) for seed in range(seeds)]
    return pd.concat(measured, ignore_index=True)


def tables(journal):
    return journal.size(("Adult", "COMPAS"), ("Adult",))


def strengths(journal, method):
    """A quick run sweeps repair alone, since the others take seconds on however few rows."""
    return journal.size(STRENGTHS, STRENGTHS[-2:] if method == REPAIR else STRENGTHS[-1:])


def sweep(journal, work, table, method):
    measured = [runs(journal, work, table, method, each) for each in strengths(journal, method)]
    return pd.concat(measured, ignore_index=True)


def trend(swept, measure):
    """Spearman's correlation with strength, over every run. A constant has none."""
    if min(swept.strength.nunique(), swept[measure].nunique()) < 2:
        return 0.0
    return spearmanr(swept.strength, swept[measure]).statistic


def change(before, after, digits=2):
    return f"{spread(before, digits)} → {spread(after, digits)}"


def claim(text, published, ours, holds, why=""):
    """`why` explains a disagreement, so it is left out where there is none."""
    return Finding(text, published, ours, bool(holds), "" if holds else why)


def figure(text, published, values, why="", within=NEAR):
    holds = abs(values.mean() - published) <= within
    return claim(text, f"{published:g}", spread(values, 3), holds, why)
