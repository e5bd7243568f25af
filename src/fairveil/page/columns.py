"""What the page shows of a column: a small picture of its values, and their groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.formats import count, counted, percent
from fairveil.page.draft import Draft
from fairveil.plan.editing import key_at
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.hierarchy_building import Grouping
from fairveil.table.kinds import distinct, kind_of, positions, spell

MOST_TO_GROUP = 2_000
MOST_TO_LIST = 60

_BARS = 16


@dataclass(frozen=True)
class Picture:
    """`bars` are heights from 0 to 1: a histogram, or the commonest values."""

    bars: list[float]
    caption: str


def picture_of(column: pd.Series, *, named: bool = True) -> Picture:
    """Unless it is `named`, the caption holds no value."""
    present = column.dropna()
    if present.empty:
        return Picture([], "empty")
    counts = present.value_counts(sort=kind_of(column) == "category")
    counts = counts[counts > 0]
    if kind_of(column) == "category":
        heights = counts.to_numpy()[:_BARS]
        caption = f"{spell(counts.index[0])} ({percent(heights[0] / len(column))})"
        caption += f", {count(len(counts) - 1)} more" * (len(counts) > 1)
    else:
        places = positions(counts.index)
        share = (places / 2 - places.min() / 2) / ((places.max() / 2 - places.min() / 2) or 1)
        heights = np.histogram(share, _BARS, (0, 1), weights=counts.to_numpy())[0]
        if len(counts) <= _BARS:
            heights = counts.sort_index().to_numpy()
        caption = " to ".join(dict.fromkeys(map(_short, (present.min(), present.max()))))
    if not named or (counts.max() == 1 and kind_of(column) == "category"):
        caption = counted(len(counts), "different value")
    return Picture((heights / heights.max()).tolist(), caption)


def _short(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return spell(value)[:10]
    return f"{value:.6g}" if isinstance(value, float) and len(spell(value)) > 8 else spell(value)


def as_treated(draft: Draft, name: str) -> pd.Series:
    """The values that the plan's other keys speak of."""
    assert draft.preview
    return (draft.preview.source.table if draft.preview.source else draft.preview.loaded.frame)[
        name
    ]


def counts_of(column: pd.Series, most: int) -> dict[str, int] | None:
    """Each value's number of rows, in the values' order. None, if there are more than `most`."""
    present = column.dropna()
    if present.nunique() > most:
        return None
    codes, spelled = distinct(present.sort_values())
    return dict(zip(spelled, np.bincount(codes).tolist(), strict=True))


def counts_to_group(draft: Draft, name: str) -> dict[str, int] | None:
    """A hierarchy lists the treated values, unless the treatment is a level of it."""
    assert draft.preview
    leveled = key_at(draft.keys, ["treatments", name, "level"])
    column = draft.preview.loaded.frame[name] if leveled else as_treated(draft, name)
    return counts_of(column, MOST_TO_GROUP)


def grouping_of(draft: Draft, name: str) -> Grouping:
    if draft.preview is None or (counts := counts_to_group(draft, name)) is None:
        raise InputError(f"There are over {MOST_TO_GROUP:,} values to group. Load a file instead.")
    file = draft.preview.plan.columns.hierarchies.get(name)
    like = draft.preview.loaded.frame[name]
    return Grouping.of(counts, Hierarchy.read(file, like) if file else None)
