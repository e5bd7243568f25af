"""The files of a folder that is one table, and the columns that its subfolders' names hold."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.table.reading.decoding import is_guess
from fairveil.table.reading.doubts import Doubt

_TEXT = re.compile(r"(?is).*\.[ct]sv(?:\.gz)?")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file. `keys` are the values in the names of its folders, as in Hive's `year=2020`.

    Those can be a person's, so a message calls the file by `name`, and never by its path.
    """

    file: Path
    name: str
    keys: dict[str, str]
    is_text: bool

    @classmethod
    def alone(cls, file: Path) -> Part:
        return cls(file, file.name, {}, bool(_TEXT.fullmatch(file.name)))

    @contextmanager
    def named(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            text = str(error).replace(self.file.name, self.name, 1)
            if isinstance(doubt := error.args[0], Doubt):
                text = doubt.because(doubt.cause.replace(self.file.name, self.name, 1))
            raise InputError(text) from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, _masked(self.file)) from None

    def told(self, decisions: Sequence[str]) -> list[str]:
        """A note is about some rows, so it says whose."""
        return [
            Note(one.code, f"In {self.name}: {one}", one.columns) if isinstance(one, Note) else one
            for one in decisions
        ]


def parts_of(folder: Path) -> list[Part]:
    """In the order in which their rows are counted. All are Parquet, or all delimited text."""
    parts = []
    try:
        files = sorted(_files_under(folder), key=Path.as_posix)
        for number, file in enumerate(files, start=1):
            above = file.relative_to(folder).parts[:-1]
            name = f"{file.name} (file {number:,} of the folder)" if above else file.name
            pairs = (map(unquote, one.split("=", 1)) for one in above if "=" in one)
            keys = {key.strip(): "" if text == _NO_VALUE else text for key, text in pairs}
            parts.append(Part(file, name, keys, is_text=not _is_parquet(file)))
    except OSError as error:
        raise InputError(f"Cannot read {_masked(error.filename)}: {error.strerror}.") from None
    texts = [part for part in parts if part.is_text and _TEXT.fullmatch(part.file.name)]
    if not parts or (any(part.is_text for part in parts) and texts != parts):
        raise _no_table(folder)
    return parts


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        # Every reader of such folders passes over these names.
        if entry.name[0] not in "._":
            yield from _files_under(entry) if entry.is_dir() else [entry]


def _is_parquet(file: Path) -> bool:
    # A pipe would never be read to its end.
    if file.exists() and not file.is_file():
        raise InputError(f"{_masked(file)} is not a regular file. Take it out of the folder.")
    with file.open("rb") as handle:
        return handle.read(4) == b"PAR1"


def _no_table(folder: Path) -> InputError:
    return InputError(
        f"{folder} is a folder, and not one of Parquet files alone or of CSV files alone. Take "
        "the other files out, or name one file."
    )


def _masked(path: object) -> str:
    return re.sub(r"=[^/\\]*", "=…", str(path))


def check_columns(parts: Sequence[Part], columns: Sequence[Collection[str]]) -> None:
    """A reader that took the first file's `columns` would silently drop or blank the others."""
    for part, own in zip(parts, columns, strict=True):
        if set(own) != set(columns[0]) or part.keys.keys() != parts[0].keys.keys():
            raise InputError(
                f"{parts[0].name} and {part.name} differ in their columns. Give every file the "
                "same, or name one file."
            )


def check_form(decisions: Collection[str]) -> None:
    """Of text files. Each is read by itself, and one value must not come out in two ways."""
    separators = {one for one in decisions if one.startswith("The separator is ")}
    encodings = {one.split()[-1] for one in decisions if one.startswith("The encoding is ")}
    if len(separators) > 1:
        raise InputError("The folder's files differ in their separator. Save them all with one.")
    if sum(map(is_guess, encodings)) > 1:
        cause = "The folder's files seem to differ in their encoding."
        advice = 'Save them as UTF-8, or name theirs under [input], such as encoding = "cp1252".'
        raise InputError(Doubt(cause, advice, "encoding"))
