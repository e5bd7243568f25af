"""Does strength steer fairness and accuracy? (Section 5.1)"""

from itertools import product

from reproduction.findings import Section, spread
from reproduction.taillandier.measures import attackers, decisions, plain_attackers
from reproduction.taillandier.runs import (
    NEAR,
    NEAR_RATIO,
    STEADY,
    STRENGTHS,
    change,
    claim,
    figure,
    runs,
    sweep,
    tables,
    trend,
)
from reproduction.taillandier.sanitizing import GANSAN, LAFTR, NONE, REPAIR, TRANSPORT

METHOD = f"""\
Repair has the numbers. For repair, strength is the thesis's α; for LAFTR these strengths
are γ = 0.1, 1 and 4; for GANSan the scales differ. A measure follows strength if Spearman's ρ over
all runs is at least {STEADY} in the claimed direction. It hardly changes if its mean moves by at
most {NEAR}."""

CURVES = (
    (REPAIR, "disparate impact", decisions, "logistic_impact"),
    (REPAIR, "accuracy", decisions, "logistic_accuracy"),
    (LAFTR, "parity gap", decisions, "boosting_gap"),
    (LAFTR, "accuracy", decisions, "boosting_accuracy"),
    (GANSAN, "best attacker's error", attackers, "best"),
    (GANSAN, "accuracy", decisions, "boosting_accuracy"),
    (TRANSPORT, "best attacker's error", attackers, "best"),
    (TRANSPORT, "accuracy", decisions, "boosting_accuracy"),
)


def sections(journal):
    figures = [
        ["Table", "Method", "Measure", "Untouched", *(f"Strength {each:g}" for each in STRENGTHS)]
    ]
    for whole, (method, name, work, measure) in product(tables(journal), CURVES):
        table = f"{whole} numbers" if method == REPAIR else whole
        swept = sweep(journal, work, table, method)
        points = [
            runs(journal, work, table, NONE),
            *(swept[swept.strength == s] for s in STRENGTHS),
        ]
        figures.append([whole, method, name, *(spread(point[measure], 3) for point in points)])
    return [Section("Strength", METHOD, [*adult(journal), *compas(journal)], figures)]


def adult(journal):
    repair = sweep(journal, decisions, "Adult numbers", REPAIR)
    untouched = runs(journal, decisions, "Adult numbers", NONE).logistic_accuracy
    moved = (repair.groupby("strength").logistic_accuracy.mean() - untouched.mean()).abs().max()
    rho = trend(repair, "logistic_impact")
    yield claim(
        "Repair's disparate impact follows strength, and accuracy hardly changes (Figure 5.1)",
        "rises",
        f"{signed(rho)}; accuracy moves by {moved:.3f}",
        rho >= STEADY and moved <= NEAR,
    )
    rho = trend(sweep(journal, decisions, "Adult", LAFTR), "boosting_gap")
    yield claim(
        "LAFTR's parity gap does not follow γ (Figure 5.1)",
        "no trend",
        signed(rho),
        abs(rho) < STEADY,
        "A guess: the thesis's LAFTR trained badly. It calls the results unstable.",
    )
    rho = trend(sweep(journal, plain_attackers, "Adult", GANSAN), "error")
    yield claim(
        "GANSan's protection from plain attackers follows strength (Figures 5.1 and 5.7)",
        "rises",
        signed(rho),
        rho >= STEADY,
    )
    rho = trend(sweep(journal, decisions, "Adult", GANSAN), "boosting_accuracy")
    yield claim(
        "So does its accuracy on income (Figure 5.1)",
        "rises",
        signed(rho),
        rho >= STEADY,
        "GANSan's authors report a fall (2.2.5), and the thesis was surprised by its rise.",
    )


def compas(journal):
    before, after = (runs(journal, decisions, "COMPAS numbers", m) for m in (NONE, REPAIR))
    yield claim(
        "On COMPAS, repair hardly changes disparate impact (Figure 5.2)",
        "0.8371, then 0.11% more",
        change(before.logistic_impact, after.logistic_impact),
        abs(before.logistic_impact.mean() - 0.8371) <= NEAR_RATIO
        and abs((after.logistic_impact - before.logistic_impact).mean()) <= NEAR,
        f"The labels, which repair never changes, have {spread(before.label_impact)}; a guess is "
        "that the thesis measured those. AIF360 gives 0.63 → 0.68.",
    )
    yield figure(
        "Accuracy on recidivism after repair (5.1)",
        0.84,
        after.logistic_accuracy,
        f"The cause is not known. Boosted trees reach {spread(after.boosting_accuracy)}, and "
        "AIF360's repair gives 0.68.",
    )


def signed(rho):
    return f"ρ = {rho:.2f}".replace("-", "−")
