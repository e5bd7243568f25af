"""Section 4.5.2 and Figure 4.6: what reweighing costs on samples of Adult with a chosen skew."""

import pandas as pd

from reproduction.chester import runs
from reproduction.chester.bias import K
from reproduction.chester.rules import ACCURACY, SHARE, finding, near, positive, slight
from reproduction.chester.runs import NONE, REWEIGH
from reproduction.findings import Section, spread

# The thesis counts 70 samples. Its six ratios and these ten pairs make 60, so we add 10:1.
IMBALANCES = (1, 2, 5, 10, 20, 50, 100)
RATES = [
    (high, low) for high in (0.5, 0.4, 0.2, 0.1) for low in (0.4, 0.2, 0.1, 0.05) if low < high
]
GRID = [(imbalance, *rates) for imbalance in IMBALANCES for rates in RATES]
WIDEST, MOST_IMBALANCED = (1, 0.5, 0.05), (100, 0.5, 0.05)
BOTH_LOW, BOTH_HIGH = (1, 0.1, 0.05), (1, 0.5, 0.4)
CORNERS = [WIDEST, MOST_IMBALANCED, BOTH_LOW, BOTH_HIGH]


def levels(skew, rows, seed):
    found = runs.results(runs.assess(*runs.skewed(skew, rows, seed), seed, k=K, fairness=[REWEIGH]))
    found = found[
        (found.group == "all") & ((found.tested_on == runs.CELLS) | (found.level == NONE))
    ]
    return found[found.metric.isin(["accuracy", "balanced_accuracy", "privacy_utility_loss"])]


def cost(frame, metric="accuracy"):
    """What reweighing loses, for each seed and level."""
    values = frame[frame.metric == metric].pivot(
        index="seed", columns=["fairness", "level"], values="value"
    )
    return values[NONE] - values[REWEIGH]


def over_the_grid(found):
    costs = pd.concat({skew: cost(frame) for skew, frame in found.items()}, axis=1)
    means, typical = costs.mean(), costs.mean(axis=1)
    everything = pd.concat(found.values())
    privacy = runs.by_seed(everything, "privacy_utility_loss", [f"k={k}" for k in K])
    return [
        finding(
            "k of up to 16 barely changes accuracy",
            "loss 0.005",
            spread(privacy, 3),
            slight(privacy),
        ),
        finding(
            "Reweighing lowers accuracy in most samples and levels",
            "240 of 280",
            f"{(means > 0).sum()} of {len(means)}",
            near(means > 0, 240 / 280, SHARE),
        ),
        finding(
            "Its mean cost over all of them",
            "0.019",
            spread(typical, 3),
            near(typical, 0.019, ACCURACY),
        ),
    ]


def at_the_corners(found):
    widest, imbalanced, low, high = (cost(found[skew])[NONE] for skew in CORNERS)
    balanced = cost(found[BOTH_LOW], "balanced_accuracy")[NONE]
    return [
        finding(
            "Its cost at rates of 50% and 5%: 1:1, then 100:1 (Figure 4.6a)",
            "0.15, 0.01",
            f"{spread(widest)}, {spread(imbalanced)}",
            near(widest, 0.15, ACCURACY) and near(imbalanced, 0.01, ACCURACY),
            f"At 1:1, single draws run from {widest.min():.2f} to {widest.max():.2f}.",
        ),
        finding(
            "At 10% and 5%, in accuracy and balanced accuracy (Figure 4.6b)",
            "0.00, 0.03",
            f"{spread(low)}, {spread(balanced)}",
            near(low, 0, ACCURACY) and near(balanced, 0.03, ACCURACY),
        ),
        finding(
            "It costs more at 50% and 5% than at 10% and 5%, or 50% and 40% (Figure 4.6b, c)",
            "more",
            f"by {spread(widest - low)}, {spread(widest - high)}",
            positive(widest - low) and positive(widest - high),
        ),
    ]


def sections(journal):
    rows, few, many = journal.size((8000, 3, 10), (2000, 1, 1))

    def measured(skews, seeds):
        return {
            skew: runs.over_seeds(journal, levels, seeds, skew=skew, rows=rows) for skew in skews
        }

    grid = measured(journal.size(GRID, CORNERS), few)
    method = (
        f"The same model on {len(grid)} samples of {rows:,} rows of Adult: imbalance from 1:1 to "
        "100:1, privileged favorable rates of 10–50% and lower unprivileged ones of 5–40%, each at "
        f"k = 1, 4, 8 and 16. There are {few} draws of each, and {many} for Figure 4.6. The "
        "published means pool the thesis's gains and losses over its 280 cases."
    )
    findings = over_the_grid(grid) + at_the_corners(measured(CORNERS, many))
    return [Section("Reweighing on skewed samples (4.5.2)", method, findings)]
