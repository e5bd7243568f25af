"""What the page and the terminal say of related tables and earlier releases."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.formats import count, counted, percent
from fairveil.results import RelatedRecord, ReleaseRecord

WHY_HELD_BACK = (
    "Someone is held back where too few joined with them, where the people whom they were released "
    "with no longer meet the guarantee, or to cover for one of those who left."
)


def tables(record: ReleaseRecord) -> Iterator[str]:
    for name, one in record.tables.items():
        left = [f"{count(rows)} {why}" for why, rows in fates(one).items() if rows]
        text = f"{name}: {count(one.released)} of {counted(one.read, 'row')}"
        text += f" ({', '.join(left)})" * bool(left)
        if (loss := one.information_loss) and loss.ncp:
            text += f"; {percent(loss.ncp)} of detail lost"
        yield text


def fates(table: RelatedRecord) -> dict[str, int]:
    return {
        "of no person": table.without_person,
        "of people left out": table.of_left_out,
        "over rows_per_person": table.over_limit,
        "suppressed": table.suppressed,
    }


def events_lost(record: ReleaseRecord) -> float | None:
    """The most that the guarantee took from a related table. A suppressed event loses all."""
    lost = [
        (one.suppressed + one.released * (one.information_loss.ncp if one.information_loss else 0))
        / (one.suppressed + one.released)
        for one in record.tables.values()
    ]
    return max(lost, default=0) or None


def series(record: ReleaseRecord) -> Iterator[str]:
    if (found := record.series) is None:
        return
    earlier = counted(len(found.earlier), "earlier release")
    if crossing := found.crossing:
        held = crossing.held_back
        yield (
            f"{counted(held, 'person', 'people') if held else 'Nobody'} held back. With {earlier}, "
            f"everyone here is one of at least {count(crossing.smallest)}."
        )
        if narrowed := crossing.narrowed_before:
            yield (
                f"The earlier releases alone do not keep {counted(narrowed, 'person', 'people')} "
                "among k. Nothing more is told of them."
            )
    else:
        unit = "person" if found.counted == "people" else "row"
        yield f"With {earlier}, ε = {found.epsilon:g} and δ = {found.delta:g} in all, for a {unit}."
