"""Tables 3.1 to 3.3: what k-anonymity and differential privacy do to naive Bayes."""

from functools import partial

from reproduction.chester import runs
from reproduction.chester.protocol import ITS_WAY, Split
from reproduction.chester.rules import ACCURACY, RATIO, RULES, finding, near, positive, slight
from reproduction.chester.runs import (
    ADULT,
    CELLS,
    EXACT,
    GERMAN,
    GROUPS,
    MEPS_19,
    MEPS_21,
    NONE,
    by_seed,
)
from reproduction.findings import Finding, Section, spread

K, EPSILON = (4, 8, 16), (10, 5, 1, 0.1)
K_LEVELS = [f"k={k}" for k in K]
EPSILON_LEVELS = [f"ε={epsilon}" for epsilon in EPSILON]
SETTINGS = [
    (NONE, EXACT),
    *((level, tested_on) for tested_on in (EXACT, CELLS) for level in K_LEVELS),
    *((level, EXACT) for level in EPSILON_LEVELS),
]
SHOWN = [
    (NONE, EXACT),
    ("k=4", EXACT),
    ("k=16", EXACT),
    ("k=16", CELLS),
    ("ε=10", EXACT),
    ("ε=0.1", EXACT),
]
COLUMNS = [("accuracy", "all"), ("disparate_impact", "all"), *(("delta", g) for g in GROUPS)]
NUMBERS = {ADULT: "3.1", GERMAN: "3.2", MEPS_19: "3.3", MEPS_21: "3.3"}
# For each of SETTINGS: the figures of COLUMNS, then the standard deviation of accuracy.
PUBLISHED = {
    "3.1": [
        (0.76, 0.54, 0.92, 1.25, 0.02),
        (0.63, 0.85, 1.27, 2.54, 0.06),
        (0.66, 0.87, 0.90, 1.89, 0.10),
        (0.66, 1.27, 0.64, 1.94, 0.08),
        (0.78, 0.41, 1.02, 1.10, 0.01),
        (0.77, 0.34, 1.08, 0.93, 0.02),
        (0.77, 0.30, 1.33, 1.03, 0.01),
        (0.73, 0.53, 1.05, 1.62, 0.08),
        (0.76, 0.44, 0.82, 0.99, 0.02),
        (0.74, 0.56, 0.97, 1.53, 0.11),
        (0.73, 0.60, 1.13, 1.94, 0.11),
    ],
    "3.2": [
        (0.65, 0.86, 1.18, 1.24, 0.13),
        (0.61, 0.97, 1.03, 1.06, 0.12),
        (0.53, 0.84, 0.86, 0.87, 0.16),
        (0.49, 0.61, 0.68, 0.66, 0.15),
        (0.58, 0.82, 0.98, 1.06, 0.15),
        (0.60, 0.98, 1.04, 1.12, 0.10),
        (0.61, 1.03, 1.11, 1.32, 0.11),
        (0.63, 0.99, 1.11, 1.19, 0.08),
        (0.57, 0.82, 0.98, 1.03, 0.16),
        (0.55, 0.75, 0.89, 0.88, 0.16),
        (0.53, 0.71, 0.86, 0.92, 0.16),
    ],
    "3.3": [
        (0.59, 0.70, 2.60, 3.60, 0.03),
        (0.76, 0.63, 1.75, 2.16, 0.01),
        (0.74, 0.63, 1.82, 2.29, 0.01),
        (0.70, 0.68, 2.04, 2.74, 0.02),
        (0.77, 2.73, 1.58, 2.45, 0.01),
        (0.77, 2.85, 1.59, 2.41, 0.01),
        (0.78, 2.97, 1.58, 2.44, 0.01),
        (0.81, 0.68, 0.75, 1.04, 0.03),
        (0.75, 0.68, 0.99, 1.55, 0.21),
        (0.75, 0.75, 1.04, 1.75, 0.21),
        (0.82, 0.66, 0.71, 0.91, 0.02),
    ],
}


def assessed(table, plan, seed):
    plan = plan.changed(model=runs.NAIVE_BAYES)
    return runs.results(runs.assess(table, plan, seed, k=K, epsilon=EPSILON, fairness=[]))


def levels(name, rows, seed):
    return assessed(*runs.benchmark(name, rows), seed)


def in_its_order(name, rows, seed):
    found = {}
    for k in (None, 4, 16):
        split = Split(*runs.benchmark(name, rows), seed, k)
        model = split.naive_bayes()
        for tested_on, part in ((EXACT, split.exact), (CELLS, split.test)):
            judged = split.judged(*model, *part)
            found |= {f"{m} {k or NONE} {tested_on}": judged[m] for m in ("accuracy", "impact")}
    return [found]


def change(checked, metric, k, tested_on):
    return checked[f"{metric} {k} {tested_on}"] - checked[f"{metric} {NONE} {tested_on}"]


def ours(frame, setting):
    level, tested_on = setting
    return [by_seed(frame, m, level, group=group, tested_on=tested_on) for m, group in COLUMNS]


def published(name):
    return dict(zip(SETTINGS, PUBLISHED[NUMBERS[name]], strict=True))


def figures(found):
    rows = [["Table", "Level", "Accuracy", "Disparate impact", "δ privileged", "δ unprivileged"]]
    for name, frame in found.items():
        for setting in SHOWN:
            level = setting[0] + (", cells" if setting[1] == CELLS else "")
            pairs = zip(published(name)[setting][:-1], ours(frame, setting), strict=True)
            rows.append([name, level, *(f"{theirs:.2f} / {spread(own)}" for theirs, own in pairs)])
    return rows


def agreement(name, frame, checked):
    accuracies = impacts = 0
    for setting, theirs in published(name).items():
        accuracy, impact, *_ = ours(frame, setting)
        accuracies += near(accuracy, theirs[0], max(ACCURACY, theirs[-1]))
        impacts += near(impact, theirs[1], RATIO)
    accuracy, impact = (spread(checked[f"{m} {NONE} {EXACT}"]) for m in ("accuracy", "impact"))
    why_not = {
        ADULT: f"With no privacy, plain scikit-learn gives {accuracy} and {impact}; why the thesis "
        "differs there is not known. Its private model is Gaussian in every column, and ours "
        "counts categories.",
        GERMAN: f"With no privacy, plain scikit-learn gives {accuracy} and {impact}. The thesis's "
        "own two such runs have a disparate impact of 0.86 and 1.04.",
        MEPS_19: "A fifth of the panel. On cells, the published disparate impact of 2.7–3.0 "
        "contradicts the δ beside it, which implies 0.75.",
        MEPS_21: "Another panel, which others recoded.",
    }
    return finding(
        f"{name}: accuracy, disparate impact (Table {NUMBERS[name]})",
        "above",
        f"{accuracies}, {impacts} of {len(SETTINGS)} agree",
        accuracies == impacts == len(SETTINGS),
        why_not[name],
    )


def under_k(found, checks):
    def direction(name, claim, theirs, metric, k, tested_on):
        """`theirs` is the published change from no privacy."""
        measure = partial(by_seed, found[name], metric, tested_on=tested_on)
        moved = measure([f"k={one}" for one in k]) - measure()
        checked = change(checks[name], metric.removeprefix("disparate_"), k[-1], tested_on)
        ncp = by_seed(found[name], "ncp", f"k={k[-1]}").mean()
        why_not = f"{ITS_WAY}: {spread(checked, 3)}. NCP at k={k[-1]} is {ncp:.3f}."
        holds = positive(moved if theirs > 0 else -moved)
        return finding(f"{name}: {claim}", spread([theirs]), spread(moved, 3), holds, why_not)

    return [
        direction(ADULT, "k lowers accuracy on exact rows (3.5.2)", -0.11, "accuracy", K, EXACT),
        direction(ADULT, "k raises accuracy on cells", 0.02, "accuracy", K, CELLS),
        direction(ADULT, "k=16 raises disparate impact", 0.73, "disparate_impact", [16], EXACT),
        direction(GERMAN, "k=16 lowers accuracy on exact rows", -0.16, "accuracy", [16], EXACT),
        *(
            direction(name, "k=4 raises accuracy (3.5.3)", 0.17, "accuracy", [4], EXACT)
            for name in (MEPS_19, MEPS_21)
        ),
    ]


def under_epsilon(found):
    adult, german = (
        by_seed(found[name], "accuracy", "ε=0.1") - by_seed(found[name], "accuracy", "ε=10")
        for name in (ADULT, GERMAN)
    )
    return [
        finding("Adult: accuracy holds from ε=10 to 0.1", "0.00", spread(adult), slight(adult)),
        finding("German: it falls", "−0.10", spread(german, 3), positive(-german)),
        Finding(
            "The ε rows tested on de-identified data",
            "12 rows",
            "none",
            None,
            "A private classifier de-identifies no rows; the thesis does not say which it used.",
        ),
    ]


def over_prediction(found):
    deltas = [
        [by_seed(found[name], "delta", K_LEVELS, group=group, tested_on=EXACT) for group in GROUPS]
        for name in (MEPS_19, MEPS_21)
    ]
    return finding(
        "Both MEPS stand-ins: under k, δ is over 1 in both groups",
        "1.9, 2.4",
        "; ".join(", ".join(spread(delta, 1) for delta in pair) for pair in deltas),
        all(positive(delta - 1) for pair in deltas for delta in pair),
    )


def sections(journal):
    seeds, rows = journal.size((10, None), (1, 600))
    found, checks = (
        {name: runs.over_seeds(journal, work, seeds, name=name, rows=rows) for name in NUMBERS}
        for work in (levels, in_its_order)
    )
    method = (
        f"For this thesis, {RULES}. Adult, German and COMPAS are the coarse tables of its section "
        "2.6.1. The two MEPS stand-ins are named by their panel; the thesis used panel 19.\n\n"
        f"Naive Bayes at threshold 0.5, over {seeds} splits, tested on exact rows or on "
        "de-identified cells. The noise under ε cannot be seeded. Entries are published / ours, at "
        "each range's ends; we read the thesis's “fairness loss” columns as δ. A table is "
        f"reproduced if accuracy and disparate impact are in all {len(SETTINGS)} rows, with "
        "accuracy allowed the published standard deviation where that is larger."
    )
    findings = [
        *(agreement(name, found[name], checks[name]) for name in found),
        *under_k(found, checks),
        over_prediction(found),
        *under_epsilon(found),
    ]
    title = "Bias from de-identification (Tables 3.1–3.3)"
    return [Section(title, method, findings, figures(found))]
