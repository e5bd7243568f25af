"""Reads SPSS, Stata and SAS files, with their value labels and their kinds of missing value."""

from __future__ import annotations

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from fairveil.errors import InputError
from fairveil.plan.input import Input
from fairveil.table.kinds import spell
from fairveil.table.reading import limits
from fairveil.table.reading.frames import read_frame
from fairveil.table.reading.numbers import EXACT_BELOW
from fairveil.table.reading.raw import Raw, damaged
from fairveil.table.reading.text import Text, strings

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
        return _read(reader, data, path.name, kind, encoding=settings.encoding, **options)

    _, about = read(metadataonly=True, **({"user_missing": True} if kind == "SPSS" else {}))
    limits.check_width(about.number_columns)
    # Memory is set aside for as many rows as the file claims.
    claimed = 8 * (about.number_rows or 0) * about.number_columns
    limits.check_unpacked(path.name, claimed, len(data), "Export it again, or as CSV")
    frame, found = read()
    for name, storage in found.readstat_variable_types.items():
        if storage == "float" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].astype(np.float32)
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
        column = raw.columns[name]
        long = source.dtype == np.float64 and (source.abs() >= EXACT_BELOW).any()
        if long and (source.dropna() % 1 == 0).all():
            raw.columns[name] = column = Text.of(source.map("{:.0f}".format, na_action="ignore"))
        if labels.get(header):
            _label(
                raw, name, column if isinstance(column, Text) else Text.of(column), labels[header]
            )
    return raw


def _read(reader: str, data: bytes, name: str, kind: str, **options: Any) -> Any:
    import pyreadstat

    try:
        return getattr(pyreadstat, reader)(io.BytesIO(data), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as e:
        if isinstance(e, UnicodeError) or re.search("encoding|character set", str(e)):
            raise InputError(
                f"{name} holds text in an encoding that it does not state. Name it under "
                '[input], such as encoding = "cp1252".'
            ) from None
        raise damaged(name, kind) from None


def _label(raw: Raw, name: str, text: Text, labels: dict[Any, str]) -> None:
    words = {spell(code).strip(): label.strip() for code, label in labels.items() if label.strip()}
    codes = text.values.to_pylist()
    used = {code: words[code] for code in codes if code and code in words}
    if not used:
        return
    # Codes that share a label stay apart.
    uses = Counter(used.get(code, code) for code in codes)
    used = {code: word if uses[word] == 1 else f"{word} ({code})" for code, word in used.items()}
    raw.columns[name] = text.respelled(strings(used.get(code, code) for code in codes))
    if len(used) == text.filled.sum():
        raw.categories.add(name)
        raw.decisions.append(f"Column {name!r} is read as its value labels.")
    else:
        raw.decisions.append(
            f"In column {name!r}, only some values have labels. To read codes in place of "
            "labels, set labels = false under [input]."
        )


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
    catalog = _read("read_sas7bcat", file.read_bytes(), file.name, "a SAS catalog")[1]
    decisions.append(f"Value labels come from {file.name}.")
    known = {_format_name(key): labels for key, labels in catalog.value_labels.items()}
    return {column: known.get(_format_name(key), {}) for column, key in formats.items() if key}


def _format_name(written: str) -> str:
    return written.upper().rstrip("0123456789.")
