"""Cautions about a table's own values: those that give people away, and those that mislead."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.findings import Caution, Mend
from fairveil.formats import counted, listed
from fairveil.privacy.identifiers.records import Identifier
from fairveil.privacy.records import Diversity, Verification
from fairveil.results import ReleaseRecord
from fairveil.verdict import mends
from fairveil.verdict.context import Context, treatment

# A few slips are a note. This share of a column says that its domain, or a setting, is wrong.
_MANY_UNFIT = 0.1


def of_identifiers(found: list[Identifier]) -> Iterator[Caution]:
    for one in found:
        text = (
            f"{one.column} holds what look like {one.kind}{' in free text' * one.in_text}, on "
            f"{counted(one.rows, 'row')}. No guarantee hides those."
        )
        advice, key = "Move it to [columns] identifiers.", treatment(one.column, "pseudonym = true")
        advice += f" To keep a key in its place, set {key}." * (not one.in_text)
        never = Mend(f"Never release {one.column}", roles={one.column: "identifiers"})
        yield Caution("identifier", text, (one.column,)).advising(advice, never)


def of_classes(found: Verification, context: Context) -> Iterator[Caution]:
    for one in found.repeated_people:
        text = (
            f"{one.column} looks like a person’s ID, and it repeats. Counted by it, a class has as "
            f"few as {counted(one.k, 'person', 'people')}, and {counted(one.rows, 'row')} are in "
            "classes that are too small."
        )
        yield _repeated_people(text, one.column)
    # Where unique rows draw a caution, that says it all.
    allowed = context.sharing and found.risk and context.allows(found.risk)
    sensitive = found.sensitive if found.anatomy or (found.k or 0) > 1 or allowed else []
    if alike := [one for one in sensitive if one.homogeneous_rows]:
        mend = "Set [privacy] l = 2, or move what is no secret to [columns] keep."
        if costly := max(one.homogeneous_rows for one in alike) > found.rows / 2:
            mend = (
                "Move what is no secret to [columns] keep, or withhold it. For the rest, set "
                "[privacy] l = 2, which costs much detail where most rows are in such classes."
            )
        text = (
            "In some classes everyone shares one value of "
            f"{_worst_first(alike, 'homogeneous_rows')}, "
            "so an outsider can learn it without finding the row."
        )
        names = tuple(one.column for one in alike)
        mixed = Mend("Put at least two values in every class", {("privacy", "l"): 2})
        offered = [mixed] * (not costly) + mends.withhold(context.but_target(names))
        offered += mends.no_secret(names)
        yield Caution("homogeneous", text, names).advising(mend, *offered)
    if blank := [one for one in sensitive if one.blank_rows and one not in alike]:
        text = (
            f"Some classes have enough values of {_worst_first(blank, 'blank_rows')} only because "
            "a blank counts as one."
        )
        advice = (
            "If one known value fewer is enough, accept this; if the column is no secret, move it "
            "to [columns] keep."
        )
        names = tuple(one.column for one in blank)
        yield Caution("homogeneous", text, names).advising(advice, *mends.no_secret(names))


def _worst_first(found: list[Diversity], rows: str) -> str:
    found.sort(key=lambda one: -getattr(one, rows))
    return listed([f"{one.column} ({counted(getattr(one, rows), 'row')})" for one in found], 3)


def of_source(record: ReleaseRecord) -> Iterator[Caution]:
    for name in record.uncounted_people:
        text = (
            f"{name} looks like a person’s ID, and it repeats, yet each row was taken for a "
            "person. Someone with several rows is protected less."
        )
        yield _repeated_people(text, name)
    for fit in record.fits:
        if fit.unfit >= _MANY_UNFIT * record.rows.read:
            text = (
                f"{counted(fit.unfit, 'cell')} of {fit.column} do not fit its domain, and count as "
                "missing. Check [domains] and [columns] missing; for dates, set [input] day_first."
            )
            yield Caution("outside_domain", text, (fit.column,))
    for one in record.outliers:
        text = (
            f"{one.column} has a value far from all the others, on {counted(one.rows, 'row')} "
            f"(first: data row {one.first_row:,}). It distorts what is published, and hides the "
            "loss. If it means unknown, list it in [columns] missing."
        )
        if any(column.name == one.column and column.type == "number" for column in record.columns):
            text += f" If it is real, cap it with {treatment(one.column, 'top = …')}, or bottom."
        yield Caution("outlier", text, (one.column,))
    for name, count in record.untrue_labels.items():
        text = (
            f"{name} is published under {counted(count, 'label')} whose text is untrue of a value "
            "that it covers, so a reader would take the wrong range. Mend the hierarchy."
        )
        yield Caution("untrue_label", text, (name,))


def _repeated_people(text: str, column: str) -> Caution:
    advice = f'Set [columns] person = "{column}".'
    return Caution("repeated_people", text, (column,)).advising(advice, *mends.count_people(column))
