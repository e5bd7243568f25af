"""Figures 4.3 to 4.5: reweighing against k, and against the threshold."""

import pandas as pd

from reproduction.chester import runs
from reproduction.chester.protocol import ITS_WAY, Split
from reproduction.chester.rules import ACCURACY, RATIO, SHARE, finding, near, positive, slight
from reproduction.chester.runs import ADULT, GERMAN, GROUPS, MEPS_21, NONE, REWEIGH, by_seed
from reproduction.findings import Finding, Section, spread

K = (2, 4, 6, 8, 10, 12, 14, 16, 32, 64, 128, 256)
HIGHEST = f"k={K[-1]}"
MITIGATIONS = (NONE, REWEIGH)
MEASURES = {
    "accuracy": ("accuracy", "all", ACCURACY),
    "disparate impact": ("disparate_impact", "all", RATIO),
    "privileged selected": ("selection_rate", GROUPS[0], SHARE),
    "unprivileged selected": ("selection_rate", GROUPS[1], SHARE),
    "share selected": ("selection_rate", "all", SHARE),
    "recall": ("true_positive_rate", "all", SHARE),
    "recall ratio": ("recall_ratio", "all", RATIO),
}
# On Adult, before and after reweighing.
PUBLISHED = {
    NONE: {
        "accuracy": (0.69, 0.66),
        "disparate impact": (0.25, 0.87),
        "privileged selected": (0.59, 0.48),
        "unprivileged selected": (0.15, 0.42),
        "share selected": (0.44, 0.46),
        "recall": (0.79, 0.76),
        "recall ratio": (0.48, 0.99),
    },
    HIGHEST: {
        "disparate impact": (0.15 / 0.56, 0.31 / 0.47),
        "privileged selected": (0.56, 0.47),
        "unprivileged selected": (0.15, 0.31),
        "share selected": (0.43, 0.42),
        "recall": (0.78, 0.74),
        "recall ratio": (0.48, 0.83),
    },
}
BEST_THRESHOLD = {
    "recall": (0.77, 0.80),
    "share selected": (0.40, 0.46),
    "recall ratio": (0.55, 0.98),
}


def benchmark(name, rows):
    table, plan = runs.benchmark(name, rows)
    if name == GERMAN:
        # Only two of its features were quasi-identifiers (4.5.1).
        quasi = ["sex", "age"]
        keep = [column for column in plan.columns.quasi if column not in quasi]
        plan = plan.changed(columns={"quasi": quasi, "keep": keep})
    return table, plan


def levels(name, k, rows, seed):
    return runs.results(runs.assess(*benchmark(name, rows), seed, k=k, fairness=[REWEIGH]))


def curves(rows, seed):
    report = runs.assess(*runs.benchmark(ADULT, rows), seed, k=[], fairness=[REWEIGH]).report
    return pd.concat(
        pd.DataFrame(dict(one["curves"]), dtype=float).assign(
            threshold=report["thresholds"], fairness=one["fairness"]
        )
        for one in report["settings"]
    )


def in_its_order(rows, seed):
    """The unweighted model's threshold is kept for the weighted one (4.4.2)."""

    def judged(name, k, measure):
        split = Split(*benchmark(name, rows), seed, k)
        (plain, threshold), (weighted, _) = split.logistic(False), split.logistic(True)
        return [split.judged(one, threshold, *split.test)[measure] for one in (plain, weighted)]

    before, after = judged(GERMAN, K[-1], "accuracy")
    found = {"German cost": before - after}
    for level, k in ((NONE, None), (HIGHEST, K[-1])):
        before, after = judged(ADULT, k, "impact")
        found |= {f"after {level}": after, f"gain {level}": after - before}
    return [found]


def before_and_after(frame, metric, level, group="all"):
    return [by_seed(frame, metric, level, group=group, fairness=one) for one in MITIGATIONS]


def gain(frame, metric, level):
    before, after = before_and_after(frame, metric, level)
    return after - before


def arrow(pair):
    return " → ".join(f"{value:.2f}" for value in pair)


def figures(adult):
    rows = [["Adult", "Published, k=1", "Ours, k=1", "Published, k=250", f"Ours, {HIGHEST}"]]
    for title, (metric, group, _) in MEASURES.items():
        rows.append([title])
        for level, published in PUBLISHED.items():
            ours = " → ".join(map(spread, before_and_after(adult, metric, level, group)))
            rows[-1] += [arrow(published.get(title, ())), ours]
    return rows


def agreeing(published, measure):
    """Whether each figure agrees. `measure(metric, group)` gives ours, before and after."""
    return [
        near(own, theirs, MEASURES[title][2])
        for title, pair in published.items()
        for own, theirs in zip(measure(*MEASURES[title][:2]), pair, strict=True)
    ]


def agreement(claim, adult, level, published, why_not, shown="above"):
    agree = agreeing(published, lambda m, group: before_and_after(adult, m, level, group))
    return finding(claim, shown, f"{sum(agree)} of {len(agree)} agree", all(agree), why_not)


def at_a_fixed_threshold(curve, published):
    """How near the published figures the kindest threshold comes, and what it would cost."""
    published = {title: pair for title, pair in published.items() if MEASURES[title][1] == "all"}
    means = curve.groupby(["threshold", "fairness"]).mean().unstack()

    def agree(at):
        return agreeing(published, lambda m, _: means.loc[at, m][list(MITIGATIONS)])

    at = max(means.index, key=lambda at: sum(agree(at)))
    cost = (means.balanced_accuracy.max() - means.balanced_accuracy.loc[at]).max()
    return (
        f"At threshold {at:.2f}, picked to fit, {sum(agree(at))} of {len(agree(at))} overall "
        f"figures agree, and balanced accuracy is {cost:.3f} under its best."
    )


def against_k(found, curve, checked):
    adult, meps = found[ADULT], found[MEPS_21]
    impact, recall = (
        gain(adult, metric, NONE) - gain(adult, metric, HIGHEST)
        for metric in ("disparate_impact", "recall_ratio")
    )
    cost = -gain(found[GERMAN], "accuracy", HIGHEST)
    gains = [gain(meps, "disparate_impact", level) for level in meps.level.unique()]
    widest = max((one - gains[0] for one in gains), key=lambda change: abs(change.mean()))
    shrunk = checked[f"gain {NONE}"] - checked[f"gain {HIGHEST}"]
    return [
        agreement(
            "Adult at k=1 (Figures 4.3, 4.4)",
            adult,
            NONE,
            PUBLISHED[NONE],
            at_a_fixed_threshold(curve, PUBLISHED[NONE]),
        ),
        agreement(
            "Adult at the highest k",
            adult,
            HIGHEST,
            PUBLISHED[HIGHEST],
            f"{ITS_WAY}, reweighed disparate impact is {spread(checked[f'after {HIGHEST}'])}.",
        ),
        finding(
            "Adult: that k shrinks the gain in disparate impact, and in recall ratio",
            "by 0.23, 0.16",
            f"{spread(impact)}, {spread(recall)}",
            positive(impact) and positive(recall),
            f"{ITS_WAY}, the first is {spread(shrunk)}. "
            f"Our NCP is {by_seed(adult, 'ncp', HIGHEST).mean():.2f}; a guess is that the thesis's "
            "Mondrian lost more.",
        ),
        Finding(
            "German: reweighing's cost in accuracy at the highest k",
            "0.01",
            spread(cost, 3),
            near(cost, 0.01, ACCURACY),
            "Too few women are left to train on for a class of their own, so nothing is reweighed. "
            f"{ITS_WAY}: {spread(checked['German cost'], 3)}.",
        ),
        finding(
            f"{MEPS_21}: the gain in disparate impact is the same at every k",
            "no change",
            f"furthest {spread(widest)}",
            slight(widest),
        ),
    ]


def against_threshold(adult, curve):
    plotted = curve[curve.threshold <= 0.8].set_index(["fairness", "seed", "threshold"])
    before, after = (plotted.loc[one] for one in MITIGATIONS)
    change = (after - before).groupby("seed").mean()
    costs = [-change.accuracy, -change.balanced_accuracy]
    ratios = after.recall_ratio.unstack().loc[:, :0.53].mean(axis=1)
    return [
        finding(
            "Over thresholds up to 0.8, reweighing raises disparate impact (Figure 4.5a)",
            "higher",
            f"by {spread(change.disparate_impact)}",
            positive(change.disparate_impact),
        ),
        finding(
            f"Over those, it costs a little (under {ACCURACY}) accuracy, and balanced accuracy",
            "lower",
            "by " + ", ".join(spread(cost, 3) for cost in costs),
            all(positive(cost) and near(cost, 0, ACCURACY) for cost in costs),
        ),
        finding(
            "Reweighed, the mean recall ratio up to threshold 0.53 (Figure 4.5b)",
            "1.0 or more",
            spread(ratios),
            ratios.mean() >= 1 - RATIO,
        ),
        agreement(
            "At the best threshold: recall, share selected, recall ratio",
            adult,
            NONE,
            BEST_THRESHOLD,
            at_a_fixed_threshold(curve, BEST_THRESHOLD),
            "; ".join(map(arrow, BEST_THRESHOLD.values())),
        ),
    ]


def sections(journal):
    seeds, rows, k = journal.size((10, None, K), (1, 1000, K[-1:]))
    found = {
        name: runs.over_seeds(journal, levels, seeds, name=name, k=k, rows=rows)
        for name in (ADULT, GERMAN, MEPS_21)
    }
    curve, checked = (
        runs.over_seeds(journal, work, seeds, rows=rows) for work in (curves, in_its_order)
    )
    curve = curve.drop(columns="rows")
    method = (
        f"Logistic regression over {seeds} splits and {len(k)} levels of k, tested on cells, at "
        "the threshold with the best balanced accuracy. Arrows read before → after reweighing. A "
        "set of figures is reproduced if all are. The thesis lists k=256 and reports k=250. It "
        "does not name Figure 4.5's table, so we use Adult."
    )
    findings = against_k(found, curve, checked) + against_threshold(found[ADULT], curve)
    title = "Reweighing against k and the threshold (4.5.1)"
    return [Section(title, method, findings, figures(found[ADULT]))]
