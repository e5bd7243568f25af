"""The file that holds a steward's secret."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.jobs.writing.output import PathLike
from fairveil.jobs.writing.ownership import PRIVATE, PUBLIC, REPORT
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.secret import Secret
from fairveil.table.package import PACKAGE

_FEWEST, _MOST = 32, 1024
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class SecretFile:
    """One that is `new` is only in memory, until there is a release to keep it for."""

    path: Path
    content: bytes = field(repr=False)
    new: bool = False

    @classmethod
    def at(cls, place: PathLike, out: PathLike | None, plan: Plan) -> SecretFile:
        _check_plan(plan)
        path = Path(os.path.realpath(os.path.expanduser(place)))
        _check_outside(path, out)
        try:
            if not path.exists():
                return cls(path, secrets.token_hex(32).encode(), new=True)
            content = path.read_bytes() if path.is_file() and path.stat().st_size <= _MOST else b""
        except OSError as error:
            raise InputError(f"Cannot read the secret {path}: {error.strerror}.") from None
        # An editor may add a mark or a line end. Random bytes are taken as they are.
        line = re.fullmatch(rb"\s*([!-~]*)\s*", content.removeprefix(_BOM))
        if line:
            content = line[1]
        if len(content) < _FEWEST or (not line and _is_text(content)):
            raise InputError(
                f"{path} is not a secret, which is one word of {_FEWEST} to {_MOST:,} random "
                "characters. Name a file that does not exist yet, and one is made."
            )
        return cls(path, content)

    @property
    def secret(self) -> Secret:
        return Secret(hashlib.sha256(self.content).digest(), shared=True)

    def notes(self, source: Source, follows: bool) -> Iterator[Note]:
        """If others may open the file, that is mended here too."""
        if not self.new and os.name == "posix" and (mode := self.path.stat().st_mode) & 0o077:
            now = "It could not be made its owner's alone: do that."
            with suppress(OSError):
                self.path.chmod(mode & 0o700)
                now = "Now it is its owner's alone."
            yield Note("secret_readable", f"Other users could open the secret's file. {now}")
        if methods_of(source.plan).privacy.spends_budget:
            yield Note("ignored_key", "--secret has no effect: under ε, every draw is fresh.")
        elif source.person is not None and source.person.max() + 1 < len(source.person):
            text = "People have several rows here, so no later release can take this as --previous."
            yield Note("not_followed", text)
        elif not (self.new or follows):
            text = "Any earlier release with this secret has the same codes. Name it as --previous."
            yield Note("secret_reused", text)

    def keep(self) -> None:
        if not self.new:
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")  # noqa: SIM115
            try:
                with file:
                    file.write(self.content + b"\n")
                    file.flush()
                    os.fsync(file.fileno())
            except BaseException:
                self.path.unlink()
                raise
        except OSError as error:
            raise InputError(f"Cannot write the secret {self.path}: {error.strerror}.") from None


def _check_plan(plan: Plan) -> None:
    rules = plan.treated.values()
    if plan.columns.person is None and (
        any(rule.shift_days for rule in rules) or not any(rule.pseudonym for rule in rules)
    ):
        raise InputError(
            "--secret gives each person the same code and shift in every release, so it needs "
            "[columns] person, their ID."
        )


def _is_text(content: bytes) -> bool:
    """Such as a plan or a table that was named by mistake."""
    return not re.search(rb"[\x00-\x08\x0e-\x1f]", content) and "\ufffd" not in content.decode(
        errors="replace"
    )


def _check_outside(path: Path, out: PathLike | None) -> None:
    marks = {PUBLIC: PACKAGE, PRIVATE: REPORT}
    coming = [Path(os.path.realpath(out)) / name for name in marks] if out is not None else []
    for place in (path, *path.parents):
        if place in coming or (place.name in marks and os.path.exists(place / marks[place.name])):
            raise InputError(
                f"The secret would lie in {place}, and go wherever that release goes. Keep it "
                "elsewhere."
            )
