"""Gets a benchmark's files, each checked against its SHA-256."""

from __future__ import annotations

import hashlib
import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fairveil.errors import InputError
from fairveil.progress import step

FOLDER_VARIABLE = "FAIRVEIL_DATA"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Source:
    """A zip archive, and the SHA-256 of each member that is needed, by base name.

    Publishers repack their archives, so only the members have a lasting hash.
    """

    url: str
    members: Mapping[str, str]


def fetch(source: Source) -> dict[str, bytes]:
    """The content of each member, from the user's folder, the cache or the publisher."""
    try:
        if folder := os.environ.get(FOLDER_VARIABLE):
            return _from_folder(source, Path(folder).expanduser())
        return _through_cache(source)
    except OSError as error:
        raise InputError(
            f"Cannot use {error.filename or 'the cache'}: {error.strerror}. {_by_hand(source)}"
        ) from None


def _from_folder(source: Source, folder: Path) -> dict[str, bytes]:
    where = f"{folder}, which {FOLDER_VARIABLE} names"
    return {
        name: _genuine(source, name, (f.read_bytes() for f in folder.rglob(name)), where)
        for name in source.members
    }


def _through_cache(source: Source) -> dict[str, bytes]:
    import pooch

    cache = Path(pooch.os_cache("fairveil"))
    files = {name: cache / name for name in source.members}
    cached = {name: file.read_bytes() for name, file in files.items() if file.is_file()}
    if {name: _sha256(content) for name, content in cached.items()} == source.members:
        return cached
    cache.mkdir(parents=True, exist_ok=True)
    contents = _download(source)
    with tempfile.TemporaryDirectory(dir=cache) as staging:
        for name, content in contents.items():
            staged = Path(staging, name)
            staged.write_bytes(content)
            staged.replace(files[name])
    return contents


def _download(source: Source) -> dict[str, bytes]:
    import pooch

    received = io.BytesIO()
    try:
        with step(f"Downloading {source.url}"):
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(
                source.url, received, None
            )
    except OSError as error:
        response = getattr(error, "response", None)
        cause = "no connection" if response is None else f"HTTP status {response.status_code}"
        raise InputError(f"Cannot download {source.url}: {cause}. {_by_hand(source)}") from None
    try:
        with zipfile.ZipFile(received) as archive:
            return {
                name: _genuine(
                    source,
                    name,
                    (archive.read(m) for m in archive.namelist() if PurePosixPath(m).name == name),
                    source.url,
                )
                for name in source.members
            }
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{source.url} is not a sound zip archive. {_by_hand(source)}") from None


def _genuine(source: Source, name: str, candidates: Iterable[bytes], where: str) -> bytes:
    """The first of the files called `name` that has the published hash."""
    problem = f"There is no {name} in {where}"
    for content in candidates:
        found, expected = _sha256(content), source.members[name]
        if found == expected:
            return content
        problem = f"The SHA-256 of {name} is {found}, not the published {expected}, in {where}"
    raise InputError(f"{problem}. {_by_hand(source)}")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _by_hand(source: Source) -> str:
    return (
        f"Put unchanged copies of {' and '.join(source.members)} from {source.url} in a folder, "
        f"and set {FOLDER_VARIABLE} to it."
    )
