"""Each sanitizer on the measure that it was built for (Tables 4.3 and 5.2)."""

from functools import partial

from reproduction.findings import Finding, Section, spread
from reproduction.taillandier.measures import attackers, changes, decisions, plain_attackers
from reproduction.taillandier.runs import (
    NEAR,
    NEAR_RATIO,
    SEEDS,
    change,
    claim,
    figure,
    runs,
    strengths,
)
from reproduction.taillandier.sanitizing import GANSAN, LAFTR, NONE, REPAIR

METHOD = f"""\
Each sanitizer is fitted on 70% of the rows and applied to the rest, for {SEEDS} seeds, at strength
1 unless stated. Models learn from the sanitized 70% and are scored on the sanitized 30%. Adult has
the eleven columns of Table 4.2, with sex protected; COMPAS has seven, with race protected.
"Numbers" are the five columns that the thesis's repair, AIF360's, could take. "Repair" has
deterministic ties and "LAFTR" adds no noise, as published; fairveil's defaults are randomized
repair and noisy LAFTR. Figures for AIF360 0.6.1 were measured separately, once, on all rows.

Here and below, a figure is reproduced if our mean is within {NEAR} of it, or {NEAR_RATIO} for
disparate impact. That is of a class-balanced logistic regression, as in section 5.5; the parity gap
is of boosted trees. "Plain" attackers are [the thesis's](#guessing-the-group)."""

# Table 5.2's counts, over its 32,562 rows.
CHANGED = {
    "age": 0.0,
    "education-num": 0.0,
    "capital-gain": 0.019,
    "capital-loss": 0.032,
    "hours-per-week": 0.666,
}


def sections(journal):
    findings = [*repair(journal), *laftr(journal), *gansan(journal)]
    return [Section("Each sanitizer on its own measure", METHOD, findings)]


def repair(journal):
    before, after = (runs(journal, decisions, "Adult numbers", m) for m in (NONE, REPAIR))
    yield figure(
        "Disparate impact on Adult's numbers (Table 4.3)",
        0.6964,
        before.logistic_impact,
        within=NEAR_RATIO,
    )
    yield figure("The same after repair", 0.9331, after.logistic_impact, within=NEAR_RATIO)
    changed = runs(journal, changes, "Adult numbers", REPAIR).groupby("column").changed
    yield claim(
        "Share of cells that repair changes: age, education, gain, loss, hours (Table 5.2)",
        ", ".join(f"{share:.2f}" for share in CHANGED.values()),
        ", ".join(spread(changed.get_group(name)) for name in CHANGED),
        all(abs(changed.mean()[name] - share) <= NEAR for name, share in CHANGED.items()),
        "Ours moves both groups to the middle of their quantiles. AIF360 ranks distinct values and "
        "takes the lower of the two: it gives 0.11, 0.00, 0.02, 0.02, 0.67.",
    )


def laftr(journal):
    adult = partial(runs, journal, decisions, "Adult")
    before, weakest, after = adult(NONE), adult(LAFTR, strengths(journal, LAFTR)[0]), adult(LAFTR)
    yield Finding(
        "LAFTR's weighted demographic parity, at γ = 0.1 (Table 4.3)",
        "0.3709 → 0.0931",
        f"parity gap {change(before.boosting_gap, weakest.boosting_gap)}",
        None,
        "The thesis does not define the weighting.",
    )
    cost = before.boosting_accuracy - after.boosting_accuracy
    yield claim(
        "LAFTR closes the parity gap for under 0.04 of accuracy (2.2.4, after its authors)",
        "0.2 → 0.01",
        f"at γ = 4, {change(before.boosting_gap, after.boosting_gap)}, for {spread(cost, 3)}",
        abs(before.boosting_gap.mean() - 0.2) <= NEAR
        and abs(after.boosting_gap.mean() - 0.01) <= NEAR
        and cost.mean() < 0.04,
        "The cause is not known. Five times the epochs, tried once, did not narrow it.",
    )


def gansan(journal):
    for text, method, published in (
        ("Balanced error on sex, mean of plain MLP, SVM and boosting (Table 4.3)", NONE, 0.1431),
        ("The same after GANSan", GANSAN, 0.4830),
    ):
        yield figure(text, published, runs(journal, plain_attackers, "Adult", method).error)
    error = runs(journal, attackers, "Adult", GANSAN).best
    fidelity = 1 - runs(journal, changes, "Adult", GANSAN).groupby("seed").distance.mean()
    at_chance = abs(error.mean() - 0.5) <= NEAR
    yield claim(
        "GANSan's best attacker is at chance, at high fidelity (2.2.5, after its authors)",
        "error 0.5, fidelity 0.93",
        f"{spread(error, 3)}, {spread(fidelity, 3)}",
        at_chance and abs(fidelity.mean() - 0.93) <= NEAR,
        "A guess: their fidelity rests on L2 distance, and ours counts a changed category in full."
        if at_chance
        else "",
    )
