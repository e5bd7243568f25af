"""The thesis's tables, and assessments of them in a shape that is easy to pick from."""

from functools import cache

import pandas as pd

import fairveil
from fairveil.datasets import subsample

ADULT, GERMAN, COMPAS = "Adult", "German", "COMPAS"
MEPS_19, MEPS_21 = "MEPS 19 stand-in", "MEPS 21 stand-in"
DATASETS = {
    ADULT: "adult-coarse",
    GERMAN: "german-coarse",
    COMPAS: "compas-coarse",
    MEPS_19: "meps-panel19-sample",
    MEPS_21: "meps-panel21",
}
NONE, REWEIGH = "none", "reweigh"
PRIVILEGED, UNPRIVILEGED = "privileged", "unprivileged"
GROUPS = (PRIVILEGED, UNPRIVILEGED)
EXACT, CELLS = "original", "deidentified"
NAIVE_BAYES = {"estimator": "naive_bayes", "threshold": 0.5}


@cache
def benchmark(name, rows=None):
    """A table of at most `rows` rows, and its plan."""
    found = fairveil.dataset(DATASETS[name])
    table, plan = found.table, found.plan
    if name == COMPAS:
        plan = plan.changed(protected=None).changed(
            protected={"race": {"privileged": ["Caucasian"]}}
        )
    if rows and rows < len(table):
        table = table.sample(rows, random_state=0, ignore_index=True)
    return table, plan


def skewed(skew, rows, seed):
    """`skew` is the imbalance, then the privileged and the unprivileged favorable rate."""
    table, plan = benchmark(ADULT)
    rates = {"imbalance": skew[0], "privileged_rate": skew[1], "unprivileged_rate": skew[2]}
    return subsample(table, plan, rows=rows, seed=seed, **rates), plan


def assess(table, plan, seed, **options):
    return fairveil.assess(table, plan, repeats=1, seed=seed, jobs=1, **options)


def results(assessment):
    """The results, with `level` as `none`, `k=4` or `ε=0.1`, and groups named by their standing."""
    found = assessment.results
    sides = {one["key"]: GROUPS[not one["privileged"]] for one in assessment.report["groups"]}
    letters = found.privacy.map({"mondrian": "k=", "dp": "ε="})
    return found.assign(
        level=(letters + found.level.map("{:g}".format)).fillna(NONE),
        group=found.group.replace(sides),
    ).drop(columns=["privacy", "strength"])


def over_seeds(journal, work, seeds, **settings):
    frames = [journal.measure(work, seed=seed, **settings) for seed in range(seeds)]
    return pd.concat(frames, ignore_index=True)


def by_seed(frame, metric, level=NONE, *, group="all", fairness=NONE, tested_on=CELLS):
    """A metric for each seed, averaged over whatever else varies. `level` may be a list.

    Only under k are there de-identified rows to test on.
    """
    levels = [level] if isinstance(level, str) else level
    rows = frame[(frame.metric == metric) & (frame.group == group) & (frame.fairness == fairness)]
    rows = rows[rows.level.isin(levels)]
    rows = rows[(rows.tested_on == tested_on) | ~rows.level.str.startswith("k=")]
    return rows.groupby("seed").value.mean()
