"""Gives each column its type, or leaves it as text and says what is in doubt."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fairveil.arrays import Mask
from fairveil.plan.input import Input
from fairveil.table.kinds import ISO_DATE, NUMBER, kind_of, loose
from fairveil.table.reading.dates import parse_dates
from fairveil.table.reading.numbers import EXACT_BELOW
from fairveil.table.reading.raw import Raw, counted
from fairveil.table.reading.readings import Readings, find_readings
from fairveil.table.reading.text import Text, matches, strings

_CONVENTIONS: dict[str | bool, str] = {
    ".": "a decimal point",
    ",": "a decimal comma",
    True: "the day first",
    False: "the month first",
}


class Typer:
    """Types the columns of one table, and gathers its decisions and doubts."""

    def __init__(self, raw: Raw, settings: Input, missing: Collection[Any]) -> None:
        self.raw, self.settings = raw, settings
        self.missing = {loose(value) for value in missing} | {
            value.strip().lower() for value in missing if isinstance(value, str)
        }
        self.decisions: list[str] = []
        self.doubts: dict[str, str] = {}

    def frame(self, categorical: Collection[str], cells: Collection[str]) -> pd.DataFrame:
        typed: dict[str, pd.Series] = {}
        pending: dict[str, tuple[Text, Readings]] = {}
        for name, column in self.raw.columns.items():
            if name in cells:
                typed[name] = _as_text(column).to_category()
            elif name in categorical or name in self.raw.categories:
                typed[name] = self._category(name, self._present(_as_text(column)))
            elif not isinstance(column, Text):
                typed[name] = self._finished(column)
            elif readings := find_readings(
                text := self._present(column), self.settings.latest_year
            ):
                pending[name] = text, readings
            else:
                typed[name] = self._category(name, text)

        # One file has one convention, so a column that shows it settles those that do not.
        shown: dict[str, set[str | bool]] = {"number": set(), "date": set()}
        for _, readings in pending.values():
            if readings.proven is not None and readings.conventional.any():
                shown[readings.kind].add(readings.proven)
        for name, (text, readings) in pending.items():
            column = self._read(name, text, readings, shown[readings.kind])
            typed[name] = text.to_category() if column is None else self._finished(column)
        return pd.DataFrame({name: typed[name] for name in self.raw.columns}, copy=False)

    def _present(self, text: Text) -> Text:
        """The column without the plan's spellings of missing, matched as `kinds.loose` does."""
        if not self.missing:
            return text
        lowered = pc.utf8_lower(text.values)
        trimmed = pc.replace_substring_regex(lowered, r"\.0+$", "")
        spellings = pc.if_else(matches(lowered, NUMBER), trimmed, lowered)
        absent = pc.is_in(spellings, strings(self.missing))
        return text.without(absent.to_numpy(zero_copy_only=False))

    def _finished(self, column: pd.Series) -> pd.Series:
        if kind_of(column) == "date":
            spelled = [
                value.upper() for value in self.missing if re.fullmatch(ISO_DATE, value.upper())
            ]
            absent = pd.to_datetime(spelled, format="ISO8601", errors="coerce").as_unit("us")
        else:
            absent = [float(value) for value in self.missing if re.fullmatch(NUMBER, value)]
        if len(absent):
            column = column.mask(column.isin(absent))
        if column.isna().all():
            return Text.of(column).to_category()
        if kind_of(column) == "number":
            values = column.to_numpy()
            if (values == np.trunc(values)).all() and np.abs(values).max() < EXACT_BELOW:
                return column.astype(np.int64)
        return column

    def _read(
        self, name: str, text: Text, readings: Readings, shown: set[str | bool]
    ) -> pd.Series | None:
        """The column's numbers or dates, or None if it stays text."""
        notes = []
        if readings.strays.any():
            rows = counted(int(text.counts[readings.strays].sum()), "row")
            if self.settings.mixed == "text":
                self.decisions.append(f"Column {name!r} is text: {rows} held no {readings.kind}.")
                return None
            if self.settings.mixed is None:
                self._doubt(
                    name,
                    text,
                    readings.strays,
                    f"holds {readings.kind}s, but something else in {rows}",
                    "If that means missing, list its spelling in [columns] missing. If the column "
                    "holds codes, list it in [columns] categorical. Or, under [input], set "
                    'mixed = "text" to keep such columns as text, or mixed = "missing" to blank '
                    "such entries",
                )
                return None
            notes.append(f"{rows} with no {readings.kind} as missing")

        choose = self._decimal if readings.kind == "number" else self._day_first
        convention = choose(name, text, readings, shown)
        if convention is None:
            return None
        if readings.conventional.any():
            notes.append(_CONVENTIONS[convention])
        if readings.short_years is not None and readings.short_years.any():
            if self.settings.latest_year is None:
                self._doubt(
                    name,
                    text,
                    readings.short_years,
                    "holds years of two digits, which leave the century open",
                    "Under [input], set latest_year to the last year that a date can fall in",
                )
                return None
            notes.append(f"two-digit years up to {self.settings.latest_year}")
        if readings.unit:
            notes.append(f"its {readings.unit} sign left off")
        plain = notes == [_CONVENTIONS["."]] and matches(text.values, f"{NUMBER}|").all()
        if notes and not (plain and (name in self.raw.pointed or readings.proven)):
            self.decisions.append(f"Column {name!r} is read with {' and '.join(notes)}.")
        values = readings.by_convention[convention].copy()
        values[readings.strays] = None
        return pd.Series(values[text.codes])

    def _decimal(
        self, name: str, text: Text, readings: Readings, shown: set[str | bool]
    ) -> str | bool | None:
        differing = readings.differing
        if not differing.any():
            return next(iter(readings.by_convention))
        if self.settings.decimal:
            return self.settings.decimal
        pointed = name in self.raw.pointed and matches(text.values, NUMBER)[differing].all()
        evidence = shown | {"."} if pointed else shown
        if len(evidence) == 1:
            return next(iter(evidence))
        self._doubt(
            name,
            text,
            differing,
            "holds numbers whose mark could set off either decimals or thousands",
            'Under [input], set decimal = "." or decimal = ","',
        )
        return None

    def _day_first(
        self, name: str, text: Text, readings: Readings, shown: set[str | bool]
    ) -> str | bool | None:
        asked = self.settings.day_first
        if asked is not None and readings.conventional.any():
            if asked in readings.by_convention:
                return asked
            other = np.isnat(parse_dates(text.values, asked, 2068)[0])
            self._doubt(
                name,
                text,
                other & readings.conventional,
                f"holds dates that cannot have {_CONVENTIONS[asked]}",
                "Mend them, or change day_first under [input]",
            )
            return None
        if not readings.differing.any():
            return next(iter(readings.by_convention))
        if len(shown) == 1:
            return next(iter(shown))
        self._doubt(
            name,
            text,
            readings.differing,
            "holds dates that could have the day or the month first",
            "Under [input], set day_first = true or day_first = false",
        )
        return None

    def _category(self, name: str, text: Text) -> pd.Series:
        if self.settings.case == "keep":
            return text.to_category()
        # Besides case, this evens out what the eye cannot see: kinds of space, and of accent.
        lowered = pc.utf8_lower(pc.utf8_normalize(text.values, "NFKD"))
        folded = Text.encode(pc.replace_substring_regex(lowered, "  +", " "))
        if len(folded.values) < len(text.values):
            # The commonest spelling stands for the others, and the alphabet breaks ties.
            order = np.lexsort((pc.rank(text.values).to_numpy(), -text.counts, folded.codes))
            usual = order[np.unique(folded.codes[order], return_index=True)[1]][folded.codes]
            if self.settings.case == "merge":
                text = text.respelled(text.values.take(usual))
                self.decisions.append(f"In column {name!r}, spellings of one value are merged.")
            else:
                self._doubt(
                    name,
                    text,
                    usual != np.arange(len(usual)),
                    "holds values that differ only in case, spacing or the form of a letter",
                    'Under [input], set case = "merge" to make them one, or case = "keep" to '
                    "keep them apart",
                )
        return text.to_category()

    def _doubt(self, name: str, text: Text, values: Mask, cause: str, fix: str) -> None:
        place = self.raw.place(text.first_row(values))
        self.doubts[name] = f"Column {name!r} {cause}, first on {place}. {fix}."


def _as_text(column: Text | pd.Series) -> Text:
    return column if isinstance(column, Text) else Text.of(column)
