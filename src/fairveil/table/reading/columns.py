"""Gives each column its type, or leaves it as text and says what is in doubt."""

from __future__ import annotations

import datetime as dt
import json
import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairveil.arrays import Mask
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.plan.input import Input
from fairveil.table.kinds import ISO_DATE, NUMBER, kind_of, loose, position
from fairveil.table.order import in_order
from fairveil.table.reading.dates import parse_dates, too_fine, with_zone
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.numbered import DIGITS, as_dates, asked_of
from fairveil.table.reading.numbers import EXACT_BELOW, parse_numbers
from fairveil.table.reading.raw import Raw, headers_for
from fairveil.table.reading.readings import Readings, find_readings
from fairveil.table.reading.text import Text, matches, strings

_CONVENTIONS: dict[str | bool, str] = {
    ".": "a decimal point",
    ",": "a decimal comma",
    True: "the day first",
    False: "the month first",
}
_IF_MISSING = "If that means missing, list its spelling in [columns] missing"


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
                typed[name] = Text.of(column).to_category()
            elif name in categorical or name in self.raw.categories:
                typed[name] = self._category(name, self.present(Text.of(column)))
                if name in self.raw.orders:
                    order = [unicodedata.normalize("NFC", one) for one in self.raw.orders[name]]
                    typed[name] = in_order(typed[name], order)
            elif not isinstance(column, Text):
                typed[name] = self._finished(column)
            elif readings := find_readings(text := self.present(column), self.settings.latest_year):
                pending[name] = text, readings
            else:
                typed[name] = self._category(name, text)

        # One file has one convention, so a column that shows it settles those that do not.
        shown: dict[str, set[str | bool]] = {"number": set(), "date": set()}
        for name, (_, readings) in pending.items():
            stated = name in self.raw.numeric
            if readings.proven is not None and readings.conventional.any() and not stated:
                shown[readings.kind].add(readings.proven)
        for name, (text, readings) in pending.items():
            column = self._read(name, text, readings, shown[readings.kind])
            typed[name] = text.to_category() if column is None else self._finished(column)
        for name in self.settings.dates or ():
            if not headers_for(name, typed):
                said = f"[input] dates has no effect on {name!r}: the table has no such column."
                self.decisions.append(Note("ignored_key", said))
        for name in typed:
            declared = name in cells or name in categorical or name in self.raw.categories
            if not (declared or name in self.doubts):
                typed[name] = self._dated(name, typed[name])
        return pd.DataFrame({name: typed[name] for name in self.raw.columns}, copy=False)

    def present(self, text: Text) -> Text:
        """The column without the plan's spellings of missing, matched as `kinds.loose` does."""
        text = text.composed()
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
            real = [dt.datetime.fromisoformat(one) for one in spelled if position(one) is not None]
            absent = pd.Index(np.array(real, "datetime64[us]"))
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
        notes, strays = [], readings.strays
        cause = f"holds {readings.kind}s, but something else"
        if not self._may_blank(name, text, strays, cause, _IF_MISSING):
            return None
        if readings.shares is not None:
            cause = "holds percentages, but a fraction with no sign"
            if not self._may_blank(name, text, readings.shares, cause, "Write them all one way"):
                return None
            strays = strays | readings.shares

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
                    "latest_year",
                )
                return None
            notes.append(f"two-digit years up to {self.settings.latest_year}")
        plain = notes == [_CONVENTIONS["."]] and matches(text.values, f"{NUMBER}|").all()
        if notes and not (plain and (name in self.raw.pointed or readings.proven)):
            self.decisions.append(f"Column {name!r} is read with {' and '.join(notes)}.")
        values = readings.by_convention[convention].copy()
        values[strays] = None
        if readings.kind == "date":
            self._tell_of_dates(name, text, ~strays)
        elif not self._stay_numbers(name, text, readings, values):
            return None
        return pd.Series(values[text.codes])

    def _may_blank(self, name: str, text: Text, strays: Mask, cause: str, fix: str) -> bool:
        """Whether the column can be typed, with its strays missing. If not, it stays text."""
        if not strays.any():
            return True
        if self.settings.mixed is None:
            self._doubt(
                name,
                text,
                strays,
                f"{cause} in {counted(int(text.counts[strays].sum()), 'row')}",
                f"{fix}. If the column holds codes, list it in [columns] categorical. Or, under "
                '[input], set mixed = "text" to keep such columns as text, or mixed = "missing" to '
                "blank such entries",
                "mixed",
            )
        elif self.settings.mixed == "text":
            rows = counted(int(text.counts[strays].sum()), "row")
            self.decisions.append(f"Column {name!r} is text: it {cause} in {rows}.")
        else:
            self._note("blanked", name, text, strays, f"{cause} that is read as missing")
        return self.settings.mixed == "missing"

    def _stay_numbers(
        self, name: str, text: Text, readings: Readings, numbers: NDArray[np.float64]
    ) -> bool:
        """Tell what reading changes. False for codes such as 1E1, where one would merge with 10."""
        read = ~np.isnan(numbers)
        merged = read & pd.Series(numbers).duplicated(keep=False).to_numpy()
        powers = read & matches(text.values, "[0-9]+[eE][0-9]+")
        if (powers & merged).any() and matches(text.values, "[0-9eE]+")[read].all():
            self._note("kept_as_text", name, text, powers, "is text, as it has codes with an E")
            return False
        codes = "If they are codes, list the column in [columns] categorical."
        if powers.any():
            self._note("changed", name, text, powers, "has an E read as a power of ten", codes)
        if merged.any():
            self._note("merged", name, text, merged, "has spellings read as one number", codes)
        if readings.rounded is not None and readings.rounded.any():
            self._note("changed", name, text, readings.rounded, "is rounded to 17 digits", codes)
        if readings.unit:
            signed = read & matches(text.values, f".*[{readings.unit}].*")
            self._note("changed", name, text, signed, f"has its {readings.unit} sign left off")
        return True

    def _tell_of_dates(self, name: str, text: Text, read: Mask) -> None:
        if (zoned := read & with_zone(text.values)).any():
            self._note("changed", name, text, zoned, "keeps its clock time and loses its time zone")
        if (fine := read & too_fine(text.values)).any():
            self._note("changed", name, text, fine, "is cut to whole microseconds")

    def _dated(self, name: str, column: pd.Series) -> pd.Series:
        """The column as dates, if its numbers stand for dates."""
        asked = asked_of(self.settings, name)
        if asked is False or kind_of(column) == "date":
            return column
        codes, values = pd.factorize(column)
        if kind_of(column) == "number":
            numbers = values.to_numpy(dtype=np.float64)
        else:
            # One 00000000 makes text of the column.
            spelled = strings(values)
            if not matches(spelled, "0[0-9]{7}").any():
                return column
            numbers = parse_numbers(spelled, ".")
        present = codes >= 0
        found = as_dates(name, numbers, np.bincount(codes[present]), asked)
        if found is None:
            return column
        text = Text.of(column).composed()
        dates = pd.Series(found.dates[codes]).where(present)
        strays = np.bincount(text.codes[present & dates.isna()], minlength=len(text.values)) > 0
        key = f"dates = {{ {json.dumps(name, ensure_ascii=False)} = "
        keep = f"If they are no dates, set {key}false }} under [input]"
        if found.verdict == "numbers":
            fix = f"If they are dates, set {key}true }} under [input]."
            cause = f"is read as its name says, but has what could be {found.form}"
            self._note("may_be_dates", name, text, text.filled & ~strays, cause, fix)
            return column
        if found.verdict == "unclear":
            fix = f"Under [input], set {key}true }} if so, or false if they are no dates"
            if found.form != DIGITS:
                fix += ', or give their day 0, which is "1960-01-01" for SAS and Stata'
            cause = f"holds numbers that could be dates, as {found.form}"
            self._doubt(name, text, text.filled & ~strays, cause, fix, "dates", name)
            return text.to_category()
        cause = f"holds dates as {found.form}, but something else"
        if not self._may_blank(name, text, strays, cause, f"{_IF_MISSING}. {keep}"):
            return text.to_category()
        said = f"Column {name!r} is read as dates, from {found.form}."
        self.decisions.append(said if asked else Note("dates", f"{said} {keep}.", [name]))
        return self._finished(dates)

    def _decimal(
        self, name: str, text: Text, readings: Readings, shown: set[str | bool]
    ) -> str | bool | None:
        differing = readings.differing
        if not differing.any():
            return next(iter(readings.by_convention))
        if name in self.raw.numeric:
            return "."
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
            "decimal",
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
                "day_first",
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
            "day_first",
        )
        return None

    def _category(self, name: str, text: Text) -> pd.Series:
        if self.settings.case == "keep":
            return text.to_category()
        # Besides case, this evens out what the eye cannot see: kinds of space, and ligatures.
        lowered = pc.utf8_lower(pc.utf8_normalize(text.values, "NFKD"))
        folded = Text.encode(pc.replace_substring_regex(lowered, "  +", " "))
        if len(folded.values) < len(text.values):
            # The commonest spelling stands for the others, and the alphabet breaks ties.
            order = np.lexsort((pc.rank(text.values).to_numpy(), -text.counts, folded.codes))
            usual = order[np.unique(folded.codes[order], return_index=True)[1]][folded.codes]
            if self.settings.case == "merge":
                merged = usual != np.arange(len(usual))
                self._note("merged", name, text, merged, "has spellings merged with commoner ones")
                text = text.respelled(text.values.take(usual))
            else:
                self._doubt(
                    name,
                    text,
                    usual != np.arange(len(usual)),
                    "holds values that differ only in case, spacing or the form of a letter",
                    'Under [input], set case = "merge" to make them one, or case = "keep" to '
                    "keep them apart",
                    "case",
                )
        return text.to_category()

    def _note(
        self, code: str, name: str, text: Text, values: Mask, change: str, fix: str = ""
    ) -> None:
        rows = counted(int(text.counts[values].sum()), "row")
        place = self.raw.place(text.first_row(values))
        said = f"Column {name!r} {change}: {rows}, first on {place}. {fix}"
        self.decisions.append(Note(code, said.rstrip(), [name]))

    def _doubt(self, name: str, text: Text, values: Mask, cause: str, fix: str, *key: str) -> None:
        place = self.raw.place(text.first_row(values))
        self.doubts[name] = Doubt(f"Column {name!r} {cause}, first on {place}.", f"{fix}.", *key)
