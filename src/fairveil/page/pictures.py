"""A small picture of a column's values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.formats import count, counted, percent
from fairveil.table.kinds import kind_of, positions, spell
from fairveil.table.reading import Loaded

_BARS = 16


@dataclass(frozen=True)
class Picture:
    """`bars` are heights from 0 to 1: a histogram, or the commonest values.

    `count` is a caption that holds no value.
    """

    bars: list[float]
    caption: str
    count: str
    blank: int


class Pictures:
    """Each is drawn once for a table as it was read."""

    def __init__(self) -> None:
        self._loaded: Loaded | None = None
        self._drawn: dict[str, Picture] = {}

    def of(self, loaded: Loaded, name: str) -> Picture:
        if loaded is not self._loaded:
            self._loaded, self._drawn = loaded, {}
        if name not in self._drawn:
            self._drawn[name] = _picture(loaded.frame[name])
        return self._drawn[name]


def _picture(column: pd.Series) -> Picture:
    present = column.dropna()
    if present.empty:
        return Picture([], "empty", "empty", len(column))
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
    many, blank = counted(len(counts), "different value"), len(column) - len(present)
    if counts.max() == 1 and kind_of(column) == "category":
        caption = many
    return Picture((heights / heights.max()).tolist(), caption, many, blank)


def _short(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return spell(value)[:10]
    return f"{value:.6g}" if isinstance(value, float) and len(spell(value)) > 8 else spell(value)
