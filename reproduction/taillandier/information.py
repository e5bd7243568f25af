"""What each column tells of the group (Section 5.4)."""

from functools import partial

from reproduction.findings import Section, spread
from reproduction.taillandier.measures import attackers, information
from reproduction.taillandier.runs import NEAR, claim, figure, runs, tables
from reproduction.taillandier.sanitizing import (
    ADULT_CATEGORIES,
    GANSAN,
    LAFTR,
    NONE,
    RANDOM_REPAIR,
    REPAIR,
    TRANSPORT,
)

CLOSE = 0.01
METHOD = f"""\
Verdicts use the thesis's measure: normalized mutual information with sex, with every value as a
category. Its figures are small, so each column must be within {CLOSE}. The table sets that beside
`attack`'s measure, which bins numbers and subtracts what luck gives. A column tells nothing if the
latter is under {CLOSE}, and sex still shows if the best attacker is over {NEAR} from chance."""

# Figure 5.8.
UNTOUCHED = {
    "age": 0.004,
    "workclass": 0.014,
    "fnlwgt": 0.114,
    "education-num": 0.003,
    "marital-status": 0.121,
    "occupation": 0.070,
    "relationship": 0.258,
    "capital-gain": 0.018,
    "capital-loss": 0.013,
    "hours-per-week": 0.026,
    "native-country": 0.004,
}
REPAIRED = {
    "age": 0.004,
    "education-num": 0.004,
    "capital-gain": 0.019,
    "capital-loss": 0.018,
    "hours-per-week": 0.023,
}
GANSAN_NUMBERS = {"age": 0.107, "education-num": 0.111, "hours-per-week": 0.110}
GANSAN_CATEGORIES = dict(zip(ADULT_CATEGORIES, (0.002, 0.002, 0.001, 0.002, 0.001), strict=True))
SHOWN = {
    "Adult": ("age", "fnlwgt", "hours-per-week", "relationship"),
    "COMPAS": ("age", "priors_count"),
}


def sections(journal):
    methods = (NONE, REPAIR, RANDOM_REPAIR, GANSAN, TRANSPORT)
    figures = [["Thesis's / `attack`'s", *methods]]
    for table in tables(journal):
        found = (runs(journal, information, table, method) for method in methods)
        means = [each.groupby("column")[["raw", "binned"]].mean() for each in found]
        for name in SHOWN[table]:
            cells = (f"{mean.raw[name]:.3f} / {mean.binned[name]:.3f}" for mean in means)
            figures.append([f"{table}: {name}", *cells])
    return [Section("Mutual information", METHOD, list(findings(journal)), figures)]


def by_column(text, published, found, why=""):
    """Judged on the column that is furthest from its published figure."""
    mean = found.groupby("column").raw.mean()
    worst = max(published, key=lambda name: abs(mean[name] - published[name]))
    values = found.raw[found.column == worst]
    return figure(f"{text}; furthest: {worst}", published[worst], values, why, CLOSE)


def unrounded(found):
    return (
        f"Our values repeat. Made all different, they give {found.unrounded.mean():.3f}; pure "
        f"noise gives {found.noise.mean():.3f}, which rises as rows get fewer."
    )


def findings(journal):
    adult = partial(runs, journal, information, "Adult")
    gansan, laftr = adult(GANSAN), adult(LAFTR)
    yield by_column("Untouched Adult's eleven columns (Figure 5.8)", UNTOUCHED, adult(NONE))
    repaired = runs(journal, information, "Adult numbers", REPAIR)
    yield by_column(
        "Repair leaves the five numbers low",
        REPAIRED,
        repaired,
        "AIF360 gives 0.237 for hours and is near the other four, so a guess is a misprint.",
    )
    yield by_column("GANSan empties the five categories", GANSAN_CATEGORIES, gansan)
    yield by_column(
        "GANSan raises age, education and hours",
        GANSAN_NUMBERS,
        gansan,
        unrounded(gansan[gansan.column.isin(GANSAN_NUMBERS)]),
    )
    yield by_column(
        "Each of LAFTR's columns", dict.fromkeys(laftr.column, 0.128), laftr, unrounded(laftr)
    )
    largest = adult(RANDOM_REPAIR).groupby("seed").binned.max()
    error = runs(journal, attackers, "Adult", RANDOM_REPAIR).best
    yield claim(
        "Sex can show though no column tells it (chapter 6); tried on randomized repair",
        "it can",
        f"largest column {spread(largest, 3)}; balanced error {spread(error)}",
        largest.mean() < CLOSE and error.mean() < 0.5 - NEAR,
    )
