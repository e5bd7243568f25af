"""The five attackers on each sanitizer (Sections 5.3 and 5.5)."""

from functools import partial

from reproduction.findings import Section, spread
from reproduction.taillandier.measures import PLAIN_ROWS, attackers, decisions, plain_attackers
from reproduction.taillandier.runs import NEAR, change, claim, figure, runs, sweep
from reproduction.taillandier.sanitizing import (
    GANSAN,
    LAFTR,
    METHODS,
    NOISY_LAFTR,
    NONE,
    RANDOM_REPAIR,
    REPAIR,
)

METHOD = f"""\
The table gives the balanced error of the class-balanced attackers of `attack`; a coin has 0.5.
"Best" is chosen on other rows, and may be logistic regression. "Plain" follows the thesis, and
decides the verdicts: the mean accuracy of scikit-learn's own five, with no class weights, trained
on at most {PLAIN_ROWS:,} rows (the SVM on half as many). "Target" is the accuracy of boosted trees
on the outcome."""

FIVE = {"mlp": "MLP", "svm": "SVM", "bagging": "Bagging", "boosting": "Boosting", "cart": "CART"}


def sections(journal):
    compared = {
        "Adult": journal.size(METHODS, [LAFTR, GANSAN]),
        "Adult numbers": journal.size([REPAIR, RANDOM_REPAIR], [REPAIR]),
        "COMPAS": journal.size([m for m in METHODS if m != NOISY_LAFTR], [REPAIR]),
    }
    figures = [["Table", "Method", *FIVE.values(), "Best", "Plain", "Target"]]
    for table, methods in compared.items():
        figures += [row(journal, table, method) for method in (NONE, *methods)]
    return [Section("Guessing the group", METHOD, list(findings(journal)), figures)]


def row(journal, table, method):
    errors, plain, models = (
        runs(journal, work, table, method) for work in (attackers, plain_attackers, decisions)
    )
    each = [f"{errors[name].mean():.2f}" for name in FIVE]
    overall = map(spread, (errors.best, plain.accuracy, models.boosting_accuracy))
    return [table, method, *each, *overall]


def findings(journal):
    plain = partial(runs, journal, plain_attackers)
    untouched, repaired = plain("Adult", NONE), plain("Adult numbers", REPAIR)
    yield figure("Accuracy on sex, untouched Adult (5.3)", 0.8488, untouched.accuracy)
    yield claim(
        "Repaired numbers give sex away better than all of untouched Adult (Figure 5.5)",
        "about 0.90",
        spread(repaired.accuracy, 3),
        abs(repaired.accuracy.mean() - 0.9) <= NEAR
        and repaired.accuracy.mean() > untouched.accuracy.mean(),
        f"Before repair the numbers give {spread(plain('Adult numbers', NONE).accuracy)}. AIF360's "
        "repair leaks more than ours: 0.80, and 0.90 to the best of the five.",
    )
    yield figure(
        "Accuracy on sex of a balanced logistic regression, on the same rows (5.5)",
        0.535,
        repaired.logistic_accuracy,
        "The repairs differ: on AIF360's it has 0.52.",
    )
    laftr = sweep(journal, plain_attackers, "Adult", LAFTR)
    yield figure(
        "Accuracy on sex after LAFTR, median over γ (Figure 5.6)",
        0.85,
        laftr.groupby("seed").accuracy.median(),
        "The cause is not known. The thesis's figure is near its untouched one. Adding LAFTR's "
        "decoder, tried once, gave 0.66.",
    )
    gansan = plain("Adult", GANSAN)
    yield figure(
        "The same after GANSan (Figure 5.7)",
        0.69,
        gansan.accuracy,
        f"The best of the five has {spread(gansan.top_accuracy)}, and always guessing male has "
        f"{spread(gansan.majority)}. The mean counts the weak attackers too.",
    )
    before, after = (plain("COMPAS numbers", method).accuracy for method in (NONE, REPAIR))
    yield claim(
        "Repair gives the group away on COMPAS's numbers too (5.3)",
        "0.69 → 0.8566",
        change(before, after),
        abs(before.mean() - 0.69) <= NEAR and abs(after.mean() - 0.8566) <= NEAR,
        "The cause is not known. AIF360's repair gives 0.67.",
    )
