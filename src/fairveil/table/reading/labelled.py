"""Reads SPSS, Stata and SAS files, with their value labels and their kinds of missing value."""

from __future__ import annotations

import datetime as dt
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Mask
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.formats import counted
from fairveil.plan.input import Input
from fairveil.table.kinds import spell
from fairveil.table.reading import limits
from fairveil.table.reading.doubts import Doubt
from fairveil.table.reading.frames import read_frame
from fairveil.table.reading.numbered import asked_of
from fairveil.table.reading.numbers import EXACT_BELOW
from fairveil.table.reading.raw import Raw, damaged
from fairveil.table.reading.text import Text, strings
from fairveil.table.reading.time_formats import TimeFormat, format_name, time_format

# By extension: the format's name, and pyreadstat's reader.
FORMATS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
}
_XPT_RECORD_BYTES = 80


def read_labelled(data: bytes, path: Path, settings: Input) -> Raw:
    kind, reader = FORMATS[path.suffix.lower()]
    if reader == "read_xport":
        # pyreadstat would read a cut file up to the cut, and a second table as rows of the first.
        if len(data) % _XPT_RECORD_BYTES:
            raise damaged(path.name, kind)
        if data.count(b"HEADER RECORD*******MEMB") > 1:
            raise InputError(f"{path.name} holds several tables. Export one to a file of its own.")

    def read(**options: Any) -> Any:
        # pyreadstat knows few formats of dates, and gives up at one far date.
        options["disable_datetime_conversion"] = True
        return _read(reader, data, path.name, kind, encoding=settings.encoding, **options)

    _, about = read(metadataonly=True, **({"user_missing": True} if kind == "SPSS" else {}))
    limits.check_width(about.number_columns)
    # Memory is set aside for as many rows as the file claims.
    claimed = 8 * (about.number_rows or 0) * about.number_columns
    limits.check_unpacked(path.name, claimed, len(data), "Export it again, or as CSV")
    frame, found = read()
    for name, storage in found.readstat_variable_types.items():
        if storage != "string":
            frame[name] = frame[name].astype(np.float32 if storage == "float" else np.float64)
    raw = read_frame(frame)
    raw.decisions.insert(0, f"The format is {kind}.")
    if kind != "SPSS":
        raw.decisions.append("Any tagged missing value, such as .a, is read as missing.")
    for name in about.missing_ranges:
        raw.decisions.append(f"In column {name!r}, the user-missing codes are read as missing.")

    labels = found.variable_value_labels
    if settings.labels is False:
        labels = {}
        raw.decisions.append("Value labels are not used.")
    elif kind.startswith("SAS"):
        labels = _from_catalog(path, found.original_variable_types, settings, raw.decisions)
    for name, (header, source) in zip(list(raw.columns), frame.items(), strict=True):
        stored = raw.columns[name]
        numeric = source.dtype.kind == "f"
        words = _words(labels.get(header, {}), about.missing_ranges.get(header, ()), numeric)
        if numeric:
            written = found.original_variable_types.get(header)
            numbers = source.to_numpy(dtype=np.float64)
            # Only a column's own entry can overrule its format.
            plain = settings.dates and asked_of(settings, name) is False
            if not plain and (shown := time_format(kind.split()[0], written)):
                raw.columns[name] = _times(raw, name, numbers, shown, source.isin(_codes(words)))
            elif _long(numbers).any():
                digits = source.map("{:.0f}".format).where(_long(numbers), source.map(spell))
                raw.columns[name] = Text.of(digits)
            elif not plain and re.match("%-?tb", written or ""):
                said = f"Column {name!r} counts business days, and is read as numbers."
                raw.decisions.append(Note("may_be_dates", said, [name]))
        if words:
            _label(raw, name, Text.of(stored).composed(), words, settings)
            if (
                numeric
                and name in raw.categories
                and found.variable_measure.get(header) == "ordinal"
            ):
                raw.orders[name] = [words[code] for code in sorted(words, key=float)]
    return raw


def _long(numbers: NDArray[np.float64]) -> Mask:
    """Whole numbers of 16 to 20 digits, which are identifiers and keep every digit."""
    size = np.abs(numbers)
    return (size >= EXACT_BELOW) & (size < 1e20) & (np.floor(size) == size)


def _times(
    raw: Raw, name: str, numbers: NDArray[np.float64], shown: TimeFormat, labelled: pd.Series
) -> Text | pd.Series:
    def tell(code: str, rows: Mask, change: str) -> None:
        if (rows := rows & ~labelled.to_numpy()).any():
            where = f"{counted(int(rows.sum()), 'row')}, first on {raw.place(int(rows.argmax()))}"
            raw.decisions.append(Note(code, f"Column {name!r} {change}: {where}.", [name]))

    dates = shown.dates(numbers)
    far = np.isnat(dates) & ~np.isnan(numbers)
    tell("blanked", far, "has what lies outside the years 1 to 9999 read as missing")
    days = dates.astype("datetime64[D]")
    if shown.shows == "moment":
        return pd.Series(dates)
    if shown.shows == "day":
        tell("changed", dates > days, "loses a time of day that its format does not show")
        return pd.Series(days.astype(dates.dtype))
    spans = dates - np.datetime64(shown.zero)
    # So many hours would spell out a date.
    dated = np.abs(spans) >= np.timedelta64(10_000, "h")
    tell("changed", dated, "loses a date that its format does not show")
    codes, distinct = pd.factorize(np.where(dated, dates - days, spans), use_na_sentinel=False)
    return Text(strings(map(_clock, distinct.tolist())), codes)


def _clock(span: dt.timedelta | None) -> str:
    """As a time of day, but the hours go on past 23."""
    if span is None:
        return ""
    hours, rest = divmod(abs(span), dt.timedelta(hours=1))
    return f"{'-' * (span.days < 0)}{hours:02}{str(rest)[1:]}"


def _read(reader: str, data: bytes, name: str, kind: str, **options: Any) -> Any:
    import pyreadstat

    try:
        return getattr(pyreadstat, reader)(io.BytesIO(data), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as e:
        if isinstance(e, UnicodeError) or re.search("encoding|character set", str(e)):
            cause = f"{name} holds text in an encoding that it does not state."
            advice = 'Name it under [input], such as encoding = "cp1252".'
            raise InputError(Doubt(cause, advice, "encoding")) from None
        raise damaged(name, kind) from None


def _words(labels: dict[Any, str], absent: Iterable[Any], numeric: bool) -> dict[str, str]:
    """Each code's text, from the file's metadata alone. Codes that share a label stay apart."""
    words = {
        _composed(spell(code)): _composed(label)
        for code, label in labels.items()
        if label.strip()
        and spell(code).strip()
        and numeric != isinstance(code, str)
        and not any(ends["lo"] <= code <= ends["hi"] for ends in absent)
    }
    uses = Counter(words.values())
    return {code: word if uses[word] == 1 else f"{word} ({code})" for code, word in words.items()}


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _codes(words: dict[str, str]) -> list[float]:
    return [float(code) for code in words]


def _label(raw: Raw, name: str, stored: Text, words: dict[str, str], settings: Input) -> None:
    """A cell becomes the label of its stored code. One with none must not pass for a label."""
    codes, taken = stored.values.to_pylist(), set(words.values())
    used = sum(code in words for code in codes)
    if not used and taken.isdisjoint(codes):
        return
    shown = Text.of(raw.columns[name])
    rows = np.unique(stored.codes, return_index=True)[1]
    texts = shown.values.take(shown.codes[rows]).to_pylist()
    raw.columns[name] = stored.respelled(
        strings(
            words.get(code, f"{text} (no label)" if code in taken else text)
            for code, text in zip(codes, texts, strict=True)
        )
    )
    if used == stored.filled.sum():
        raw.categories.add(name)
        raw.decisions.append(f"Column {name!r} is read as its value labels.")
    else:
        cause = f"In column {name!r}, only some values have labels."
        advice = "To read codes in place of labels, set labels = false under [input]."
        raw.decisions.append(cause if settings.labels else Doubt(cause, advice, "labels"))


def _from_catalog(
    path: Path, formats: dict[str, str | None], settings: Input, decisions: list[str]
) -> dict[str, dict[Any, str]]:
    """Each column's labels. A SAS table holds only the name of the format that has them."""
    if settings.catalog:
        catalogs = [path.parent / Path(settings.catalog).expanduser()]
    elif not any(formats.values()):
        return {}
    else:
        beside = sorted(f for f in path.parent.iterdir() if f.suffix.lower() == ".sas7bcat")
        catalogs = [f for f in beside if f.stem.lower() == path.stem.lower()] or beside
    if not catalogs:
        decisions.append("No catalog of value labels was found. Name any with catalog in [input].")
        return {}
    if len(catalogs) > 1:
        raise InputError(
            f"Several catalogs lie beside {path.name}. Under [input], set labels = false, or set "
            f"catalog to one of: {', '.join(repr(file.name) for file in catalogs)}."
        )
    file = catalogs[0]
    if not file.is_file():
        raise InputError(f"There is no file {file}. Change catalog under [input].")
    data, kind = file.read_bytes(), "a SAS catalog"
    catalog = _read("read_sas7bcat", data, file.name, kind, encoding=settings.encoding)[1]
    decisions.append(f"Value labels come from {file.name}.")
    known = {format_name(key): labels for key, labels in catalog.value_labels.items()}
    return {column: known.get(format_name(key), {}) for column, key in formats.items() if key}
