"""Can the original rows be rebuilt from sanitized ones? (Section 5.2)"""

from reproduction.findings import Finding, Section, spread
from reproduction.taillandier.measures import attackers, reconstruction
from reproduction.taillandier.runs import NEAR, change, claim, runs
from reproduction.taillandier.sanitizing import (
    ADULT_CATEGORIES,
    GANSAN,
    LAFTR,
    NOISY_LAFTR,
    REPAIR,
    TRANSPORT,
)

CLOSER = 0.1
METHOD = f"""\
`attack` learns from half of the people, known before and after, and rebuilds the other half.
Distance is the mean over cells, as in fidelity; repair has the numbers. Rows are closer if it falls
by {CLOSER:.0%} or more, and reversed if it halves. A guess at sex gains nothing if its balanced
error falls by at most {NEAR}. The thesis could not match LAFTR's rows to people; we can.
The verdicts are of Adult, as its claims are."""

ATTEMPTS = {
    "thesis": ("Adult", GANSAN, "autoencoder", "l1"),
    "squared": ("Adult", GANSAN, "autoencoder", "l2"),
    "variational": ("Adult", GANSAN, "variational", "l1"),
    "trees": ("Adult", GANSAN, "trees", "l1"),
    "repair": ("Adult numbers", REPAIR, "trees", "l1"),
    "laftr": ("Adult", LAFTR, "trees", "l1"),
    "noisy": ("Adult", NOISY_LAFTR, "trees", "l1"),
    "transport": ("Adult", TRANSPORT, "trees", "l1"),
    "compas gansan": ("COMPAS", GANSAN, "autoencoder", "l1"),
    "compas repair": ("COMPAS numbers", REPAIR, "trees", "l1"),
    "compas laftr": ("COMPAS", LAFTR, "trees", "l1"),
    "compas transport": ("COMPAS", TRANSPORT, "trees", "l1"),
}
DISTANCES = ["released", "most_common", "reconstructed"]


def sections(journal):
    header = ["Released", "Commonest value", "Rebuilt", "Error on the group: released → rebuilt"]
    figures, columns, means = [["Table", "Method", "Reconstructor", *header]], {}, {}
    for name in journal.size(ATTEMPTS, ["thesis", "variational", "repair", "laftr"]):
        table, method, model, loss = ATTEMPTS[name]
        found = runs(journal, reconstruction, table, method, reconstructor=model, loss=loss)
        columns[name] = found.astype({"released": float})
        mean = means[name] = columns[name].groupby("seed")[[*DISTANCES, "error"]].mean()
        mean["direct"] = runs(journal, attackers, table, method).set_index("seed").best
        distances = [spread(mean[d], 3) if mean[d].notna().any() else "latent" for d in DISTANCES]
        guesses = change(mean.direct, mean.error)
        figures.append([table.split()[0], method, f"{model}, {loss.upper()}", *distances, guesses])
    findings = [*gansan(means, columns["thesis"]), *others(means)]
    return [Section("Reconstruction", METHOD, findings, figures)]


def fall(before, after):
    return 1 - after / before


def gansan(means, columns):
    thesis = means["thesis"]
    yield claim(
        "An autoencoder brings GANSan's rows closer to the original (5.2)",
        "closer",
        change(thesis.released, thesis.reconstructed, 3),
        fall(thesis.released, thesis.reconstructed).mean() >= CLOSER,
    )
    category = columns.column.isin(ADULT_CATEGORIES)
    kinds = (
        part.groupby("seed")[DISTANCES].mean() for part in (columns[~category], columns[category])
    )
    numbers, categories = (fall(kind.released, kind.reconstructed) for kind in kinds)
    each = columns.groupby("column")[DISTANCES].mean()
    most = each.loc[(each.released - each.reconstructed).idxmax()]
    yield claim(
        "It does better on numbers than on categories (5.2)",
        "numbers",
        f"{spread(100 * numbers, 0)}% closer, against {spread(100 * categories, 0)}%",
        numbers.mean() > categories.mean(),
        f"The largest gain is in {most.name}: {most.released:.2f} → {most.reconstructed:.2f}.",
    )
    yield claim(
        "A guess at sex gains nothing from the rebuilt rows (5.2)",
        "no gain",
        change(thesis.direct, thesis.error),
        (thesis.direct - thesis.error).mean() <= NEAR,
    )
    variants = [means[name].reconstructed for name in ("squared", "variational") if name in means]
    best = min(variants, key=lambda distances: distances.mean())
    yield claim(
        "Neither L2 loss nor a variational autoencoder comes closer than L1 (5.2)",
        "no closer",
        change(thesis.reconstructed, best, 3),
        fall(thesis.reconstructed, best).mean() < CLOSER,
    )


def others(means):
    repair = means["repair"]
    yield claim(
        "Someone who knows how repair works can reverse it (5.2, argued)",
        "reversed",
        change(repair.released, repair.reconstructed, 4),
        fall(repair.released, repair.reconstructed).mean() >= 0.5,
    )
    yield Finding(
        "An autoencoder alone brings no repaired column closer (5.2)",
        "none closer",
        "not run",
        None,
        "`attack` always tries to invert each group's map as well.",
    )
