"""Opens a file or folder, unpacks it, and hands it to the reader of its format."""

from __future__ import annotations

import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from fairveil.errors import InputError
from fairveil.plan.input import Input
from fairveil.table.reading.database.header import MAGIC
from fairveil.table.reading.delimited import read_delimited
from fairveil.table.reading.folders import Part, check_columns, check_form, parts_of
from fairveil.table.reading.frames import read_parquet
from fairveil.table.reading.labelled import FORMATS, read_labelled
from fairveil.table.reading.limits import check_unpacked, unpacked_limit
from fairveil.table.reading.raw import Raw, damaged
from fairveil.table.reading.sheets import read_workbook
from fairveil.table.reading.text import Text, strings
from fairveil.table.reading.unused import LABELLED, SAS, TEXT, WORKBOOK

_OTHER_FORMATS = {
    ".xlsb": "a binary Excel workbook. Save it as xlsx or CSV",
    ".por": "a portable SPSS file. Save it as sav or CSV",
    ".sas7bcat": "a SAS catalog, which holds labels and no table. Name the sas7bdat file",
}
# An xls file starts so, and so does an xlsx file that has a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def read_file(path: Path, settings: Input, names: Collection[str] | None = None) -> tuple[Raw, str]:
    """The table, and the SHA-256 of the bytes that it came from.

    With the column `names` that a plan gives, the layout of text or a sheet comes from the plan and
    the header alone, as differential privacy needs.
    """
    try:
        if path.is_dir():
            return _read_folder(path, settings, names)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Save the table to a file first.")
        data = path.read_bytes()
        return _read_bytes(data, path, settings, names), hashlib.sha256(data).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read_bytes(data: bytes, path: Path, settings: Input, names: Collection[str] | None) -> Raw:
    name = path.name
    unpacking: list[str] = []
    if not _is_workbook(data, name):
        data, name, unpacking = _unpacked(data, name)
    suffix = Path(name).suffix.lower()
    if data.startswith(MAGIC):
        raise InputError(f"{path.name} holds a SQLite database. Unpack it, and name that file.")
    if _is_workbook(data, name):
        raw = replace(read_workbook(data, name, settings, names), format=WORKBOOK)
    elif suffix == ".xls" and data[:100].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise InputError(f"{name} is a web page or XML. Open it in Excel and save it as xlsx.")
    elif suffix in FORMATS:
        raw = read_labelled(data, path.parent / Path(name).name, settings)
        raw = replace(raw, format=SAS if FORMATS[suffix][0].startswith("SAS") else LABELLED)
    elif suffix == ".parquet" or data[:4] == data[-4:] == b"PAR1":
        raw = read_parquet(data, name)
    else:
        raw = replace(read_delimited(data, name, settings, names), format=TEXT)
    raw.decisions[:0] = unpacking
    return raw


def _is_workbook(data: bytes, name: str) -> bool:
    suffix = Path(name).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{name} is {_OTHER_FORMATS[suffix]}.")
    if suffix in (".xlsx", ".xlsm", ".ods") and not data.startswith((*_ZIP, _COMPOUND_FILE)):
        raise damaged(name, "a workbook")
    if not data.startswith(_ZIP):
        return data.startswith(_COMPOUND_FILE)
    return suffix != ".zip" and (b"xl/workbook.xml" in data or b"content.xml" in data)


def _read_folder(path: Path, settings: Input, names: Collection[str] | None) -> tuple[Raw, str]:
    parts, listing = parts_of(path), hashlib.sha256()
    for part in sorted(parts, key=lambda part: part.file):
        with part.named(), part.file.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        listing.update(f"{digest}  {part.file.relative_to(path).as_posix()}\n".encode())
    if parts[0].is_text:
        raw, rows = _read_texts(parts, settings, names)
    else:
        rows = _count_parquet(parts, path)
        raw = read_parquet([part.file for part in parts], str(path))
    files = np.repeat(np.arange(len(parts), dtype=np.int32), rows)
    # Some writers keep the column in the files too.
    for name in [name for name in parts[0].keys if name not in raw.columns]:
        keys = Text.encode(strings(part.keys[name] for part in parts)).stripped()
        raw.columns[name] = Text(keys.values, keys.codes[files]).rows(slice(None))
        raw.pointed.add(name)
    return raw, listing.hexdigest()


def read_text_part(
    data: bytes, part: Part, settings: Input, names: Collection[str] | None = None
) -> Raw:
    with part.named():
        raw = _read_bytes(data, part.file, settings, names)
        if raw.format != TEXT:
            raise damaged(part.file.name, "delimited text")
    return replace(raw, decisions=part.told(raw.decisions))


def _read_texts(
    parts: list[Part], settings: Input, names: Collection[str] | None
) -> tuple[Raw, list[int]]:
    """The files are joined as text, so that each column is typed by all its rows."""
    raws = []
    for part in parts:
        with part.named():
            data = part.file.read_bytes()
        raws.append(read_text_part(data, part, settings, names))
    check_columns(parts, [raw.columns for raw in raws])
    decisions = list(dict.fromkeys(one for raw in raws for one in raw.decisions))
    check_form(decisions)
    texts = {name: [Text.of(raw.columns[name]) for raw in raws] for name in raws[0].columns}
    rows = [len(text.codes) for text in next(iter(texts.values()))]
    starts = np.cumsum([0, *rows])

    def place(row: int) -> str:
        at = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{raws[at].place(row - int(starts[at]))} of {parts[at].name}"

    columns: dict[str, Text | pd.Series] = {
        name: Text.encode(pa.chunked_array([text.values.take(text.codes) for text in each]))
        for name, each in texts.items()
    }
    return replace(raws[0], columns=columns, decisions=decisions, place=place), rows


def _count_parquet(parts: list[Part], folder: Path) -> list[int]:
    """Each file's rows, if the files agree in their columns."""
    import pyarrow.parquet as pq

    try:
        abouts = [pq.read_metadata(part.file) for part in parts]
        schemas = [about.schema.to_arrow_schema() for about in abouts]
    except (pa.ArrowException, OSError):
        raise InputError(f"A Parquet file in {folder} is damaged. Export it again.") from None
    check_columns(parts, [schema.names for schema in schemas])
    for name in schemas[0].names:
        types = [field.type for schema in schemas for field in schema if field.name == name]
        plain = [one.value_type if pa.types.is_dictionary(one) else one for one in types]
        # Cast to text, the number 2139 would not be the code 02139.
        if len({"string" in str(one) for one in plain if not pa.types.is_null(one)}) > 1:
            raise InputError(
                f"{name!r} is text in some files of {folder} and not in others. Store it as one "
                "type."
            )
    return [about.num_rows for about in abouts]


def _unpacked(data: bytes, name: str) -> tuple[bytes, str, list[str]]:
    limit = unpacked_limit(len(data))
    stream: io.BufferedIOBase | zipfile.ZipExtFile
    try:
        if data.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=io.BytesIO(data))
            inner, packing = name[:-3] if name.lower().endswith(".gz") else name, "gzip"
        elif data.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            inner, packing = _only_member(archive, name), "zip"
            stream = archive.open(inner)  # type: ignore[assignment]
        else:
            return data, name, []
        content = io.BytesIO()
        while content.tell() <= limit and (block := stream.read(2**24)):
            content.write(block)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile):
        raise InputError(
            f"{name} cannot be unpacked: it is damaged or has a password. Unpack it yourself."
        ) from None
    check_unpacked(name, content.tell(), len(data), "Unpack it yourself")
    return content.getvalue(), inner, [f"The file was unpacked from {packing}."]


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(
            f"{name} is an archive of {len(members)} files. Unpack it and name the table."
        )
    return members[0]
