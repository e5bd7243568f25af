"""Figures 3.3 and 3.4: de-identification on samples of Adult with a chosen skew."""

import pandas as pd

from reproduction.chester import runs
from reproduction.chester.bias import EPSILON, EPSILON_LEVELS, K_LEVELS, assessed
from reproduction.chester.protocol import Split
from reproduction.chester.rules import finding, positive
from reproduction.chester.runs import EXACT, GROUPS, by_seed
from reproduction.findings import Section, spread

# The thesis does not say where it held the other two settings. These rates are about Adult's own.
IMBALANCE = [(ratio, 0.3, 0.1) for ratio in (1, 5, 20, 100)]
PRIVILEGED_RATE = [(1, rate, 0.1) for rate in (0.01, 0.05, 0.2, 0.5)]
UNPRIVILEGED_RATE = [(1, 0.3, rate) for rate in (0.01, 0.05, 0.2, 0.4)]
SWEEPS = (IMBALANCE, PRIVILEGED_RATE, UNPRIVILEGED_RATE)


def levels(skew, rows, seed):
    return assessed(*runs.skewed(skew, rows, seed), seed)


def with_a_floor(skew, rows, seed):
    """What k=16 gains over k=4, as it is and where no column's variance can be 0."""
    splits = [Split(*runs.skewed(skew, rows, seed), seed, k) for k in (4, 16)]
    found = {}
    for name, options in {"plain": {}, "floored": {"var_smoothing": 0.01}}.items():
        low, high = (one.judged(*one.naive_bayes(**options), *one.exact) for one in splits)
        found[name] = high["accuracy"] - low["accuracy"]
    return [found]


def all_gaussian(skew, rows, seed):
    """The private model on one-hot numbers, as in the thesis."""
    table, plan = runs.skewed(skew, rows, seed)
    numbers = pd.get_dummies(table[list(plan.columns.quasi)], dtype=float)
    plan = plan.changed(
        columns={"quasi": [], "categorical": [], "keep": list(numbers)},
        privacy=None,
        fairness=None,
        model=runs.NAIVE_BAYES,
    )
    return runs.results(runs.assess(table.join(numbers), plan, seed, epsilon=EPSILON, fairness=[]))


def change(found, sweep, metric, level, group):
    """From a sweep's first sample to its last."""
    first, last = (
        by_seed(found[skew], metric, level, group=group, tested_on=EXACT)
        for skew in (sweep[0], sweep[-1])
    )
    return last - first


def falls_with_own_rate(found, metric, level):
    return [
        -change(found, sweep, metric, level, group)
        for sweep, group in zip(SWEEPS[1:], GROUPS, strict=True)
    ]


def by_group(frame, metric, level):
    return [by_seed(frame, metric, level, group=group, tested_on=EXACT) for group in GROUPS]


def pair(values, digits=2):
    return ", ".join(spread(one, digits) for one in values)


def under_k(found, checked):
    everything = pd.concat(found.values())
    low, high = (by_seed(everything, "accuracy", k, tested_on=EXACT) for k in ("k=4", "k=16"))
    privileged, unprivileged = by_group(everything, "privacy_utility_loss", K_LEVELS)
    deltas = by_group(everything, "delta", K_LEVELS)
    falls = falls_with_own_rate(found, "delta", K_LEVELS)
    rarest = by_group(found[UNPRIVILEGED_RATE[0]], "delta", K_LEVELS)[1]
    return [
        finding(
            "Accuracy changes from k=4 to k=16 (Figure 3.3)",
            "down",
            spread(high - low, 3),
            positive(low - high),
            "A one-hot column with no variance upsets Gaussian naive Bayes. On the first sample, "
            f"in the thesis's order, a floor under the variance takes {spread(checked.plain)} to "
            f"{spread(checked.floored)}.",
        ),
        finding(
            "k costs the unprivileged more accuracy",
            "more",
            f"by {spread(unprivileged - privileged, 3)}",
            positive(unprivileged - privileged),
            f"The losses are {pair([privileged, unprivileged])}; see above.",
        ),
        finding(
            "Under k, δ is over 1 in both groups, and falls as a group's favorable rate rises",
            "over 1; falls",
            f"{pair(deltas, 1)}; by {pair(falls, 1)}",
            all(positive(delta - 1) for delta in deltas) and all(map(positive, falls)),
            f"At an unprivileged rate of 1%, that group's δ is {spread(rarest)}.",
        ),
    ]


def under_epsilon(found, gaussian):
    def with_imbalance(frames):
        return [change(frames, IMBALANCE, "accuracy", EPSILON_LEVELS, group) for group in GROUPS]

    def delta_gap(frames):
        first, second = by_group(pd.concat(frames.values()), "delta", EPSILON_LEVELS)
        return second - first

    privileged, unprivileged = with_imbalance(found)
    falls = falls_with_own_rate(found, "accuracy", EPSILON_LEVELS)
    return [
        finding(
            "Under ε, each group's accuracy changes with imbalance (Figure 3.4)",
            "down, up",
            pair([privileged, unprivileged]),
            positive(-privileged) and positive(unprivileged),
            f"Gaussian in every column, as in the thesis: {pair(with_imbalance(gaussian))}.",
        ),
        finding(
            "Under ε, a group's accuracy falls as its favorable rate rises",
            "falls",
            f"by {pair(falls)}",
            all(map(positive, falls)),
        ),
        finding(
            "Under ε, δ is higher for the unprivileged",
            "higher",
            f"by {spread(delta_gap(found))}",
            positive(delta_gap(found)),
            f"Gaussian in every column: {spread(delta_gap(gaussian))}.",
        ),
    ]


def sections(journal):
    seeds, rows = journal.size((10, 8000), (1, 2000))
    skews = [skew for sweep in SWEEPS for skew in journal.size(sweep, [sweep[0], sweep[-1]])]
    found, gaussian = (
        {skew: runs.over_seeds(journal, work, seeds, skew=skew, rows=rows) for skew in skews}
        for work in (levels, all_gaussian)
    )
    checked = runs.over_seeds(journal, with_a_floor, seeds, skew=skews[0], rows=rows)
    method = (
        f"The same models and levels on {len(skews)} samples of {rows:,} rows of Adult, {seeds} "
        "draws each, tested on exact rows. From 1:1 with favorable rates of 30% (privileged) and "
        "10%, one setting moves: the imbalance to 100:1, the privileged rate over 1–50%, or the "
        "other over 1–40%. The thesis's text gives neither its starting point nor a figure, so "
        "only directions are judged: over all samples, or between a sweep's ends. Pairs are "
        "privileged, unprivileged."
    )
    findings = under_k(found, checked) + under_epsilon(found, gaussian)
    return [Section("Bias on skewed samples (3.5.1)", method, findings)]
