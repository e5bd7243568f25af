"""Reads the earlier releases that a new one follows, and writes what the next will need."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairveil.addresses import without_table
from fairveil.compat import as_text
from fairveil.errors import InputError, mistakes_in, refuse
from fairveil.findings import UNMATCHED, Caution
from fairveil.formats import listed
from fairveil.jobs.inputs.released_file import read_key, read_release
from fairveil.jobs.provenance import sha256
from fairveil.jobs.verify import verify
from fairveil.jobs.writing.output import PathLike
from fairveil.jobs.writing.ownership import KEY, PERSONS, PLAN, PRIVATE, PUBLIC, REPORT
from fairveil.pipeline.names import require
from fairveil.pipeline.notation import pool_labels
from fairveil.pipeline.options import budget_terms
from fairveil.pipeline.related.tracing import with_lineages
from fairveil.pipeline.series import (
    check_same_people,
    described,
    unfit_for_series,
    weakenings,
    with_people,
)
from fairveil.pipeline.source import Source, person_ids
from fairveil.pipeline.treating import secret_of
from fairveil.plan import Plan
from fairveil.plan.input import WRITTEN
from fairveil.privacy.risk import classes_of
from fairveil.privacy.secret import Secret
from fairveil.privacy.series.records import Earlier
from fairveil.report.report import FORMAT
from fairveil.table.package import PACKAGE, Package
from fairveil.table.reading import TableLike, load
from fairveil.table.writing import write_table

_KEPT = ("people", "events")
_INDEX = "code"


@dataclass(frozen=True)
class Previous:
    """A release's folder. `before` are the releases that it followed, without their people."""

    folder: Path
    plan: Plan
    release: Earlier
    before: list[Earlier]
    fingerprint: str | None
    hashes: dict[str, str]

    @classmethod
    def at(cls, place: PathLike) -> Previous:
        folder = Path(place).expanduser()
        if folder.name in (PUBLIC, PRIVATE) and not (folder / PRIVATE).exists():
            folder = folder.parent
        try:
            report = json.loads((folder / PRIVATE / REPORT).read_bytes())
            if report["format"] > FORMAT:
                raise InputError(f"{folder} is from a newer fairveil. Upgrade this one.")
            if report["kind"] != "release" or not report["passed"]:
                raise InputError(f"{folder} holds a report, and no release was made there.")
            return cls._of(folder, report)
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"--previous needs a release's folder, and {folder / PRIVATE / REPORT} is missing "
                "or damaged."
            ) from None

    @classmethod
    def _of(cls, folder: Path, report: dict[str, Any]) -> Previous:
        made, plan = report["provenance"], Plan.from_dict(report["plan"])
        if reason := unfit_for_series(plan):
            raise InputError(f"No release can be safe beside {folder}, as {reason}.")
        found = report["verification"]
        if not budget_terms(plan) and found.get("people") not in (None, found["rows"]):
            raise InputError(f"--previous needs one row a person, and {folder} has more.")
        before = [Earlier(**one) for one in (report.get("series") or {}).get("earlier", ())]
        release = described(plan, id_of(report), made["created"])
        release = replace(release, had_secret=bool(report.get("secret")))
        release = replace(release, told_by=report.get("told_by", {}))
        return cls(folder, plan, release, before, report.get("secret"), made["hashes"])

    @property
    def needs_source(self) -> bool:
        return self.fingerprint is None and not budget_terms(self.plan)

    def file(self, name: str) -> Path:
        """One of its files, if that is as it was written."""
        path = self.folder / name
        try:
            parts = sorted(path.iterdir()) if path.is_dir() else [path]
            own = {part.relative_to(self.folder).as_posix(): sha256(part) for part in parts}
        except OSError:
            own = {}
        if not own or any(self.hashes.get(part) != digest for part, digest in own.items()):
            raise InputError(
                f"--previous needs {path}, which is missing or was changed. Restore it."
            )
        return path


def id_of(report: dict[str, Any]) -> str:
    """A release's, wherever its folder goes."""
    made = report["provenance"]
    files = sorted(one for name, one in made["hashes"].items() if name.startswith(PUBLIC))
    return hashlib.sha256(repr([made["created"], files]).encode()).hexdigest()[:12]


def check_previous(
    previous: Sequence[Previous], sources: Sequence[TableLike], plan: Plan, secret: Secret | None
) -> None:
    """All that needs no table to be read."""
    named = {one.release.id for one in previous}
    mistakes = [one for release in _releases(previous) for one in weakenings(plan, release)]
    for one in previous if not budget_terms(plan) and not mistakes else ():
        if one.fingerprint and secret is None:
            mistakes.append(f"{one.folder} was made with a secret. Give that file as --secret.")
        elif one.fingerprint and secret and one.fingerprint != secret.fingerprint:
            mistakes.append(
                f"{one.folder} was made with another secret, whose fingerprint is "
                f"{one.fingerprint}. Give that file as --secret."
            )
        named |= {release.id for release in one.before if one.fingerprint}
    refuse(mistakes)
    for release in _releases(previous) if not budget_terms(plan) else ():
        if release.id not in named:
            raise InputError(
                f"A release given as --previous followed one of {release.created[:10]}, and had no "
                "secret to keep it by. Give that one as --previous too."
            )
    lacking = [str(one.folder) for one in previous if one.needs_source]
    if len(sources) != len(lacking):
        raise InputError(
            f"{listed(lacking)} had no secret. Give the table that each was made from as "
            "--previous-source, in the same order."
            if lacking
            else "--previous-source is only for a --previous release with k and no secret."
        )


def following(
    source: Source, previous: Sequence[Previous], sources: Sequence[TableLike], seed: int
) -> Source:
    """The source, with every release that the previous ones know of."""
    if not previous:
        return source
    if budget_terms(source.plan):
        return replace(source, earlier=_releases(previous))
    secret, tables, found = secret_of(source, seed), iter(sources), {}
    doubts: list[Caution] = []
    for one in previous:
        if one.needs_source:
            found[one.release.id] = _traced(one, next(tables), source.plan, secret, doubts)
        else:
            found |= {release.id: release for release in _stored(one)}
    earlier = tuple(found[release.id] for release in _releases(previous))
    source = replace(source, earlier=earlier, doubts=tuple(doubts)).sharing_digest(source)
    check_same_people(source, secret)
    return with_lineages(source, secret)


def store(private: Path, latest: Earlier, earlier: Sequence[Earlier]) -> None:
    """Each release carries all before it, so that the last is enough to follow."""
    for release in (latest, *earlier):
        for kept, name in _files_of(release, own=release is latest).items():
            write_table(getattr(release, kept).reset_index(names=_INDEX), private / name)


def _files_of(release: Earlier, own: bool) -> dict[str, str]:
    ending = "" if own else f"-{release.id}"
    return {kept: f"{kept}{ending}.parquet" for kept in _KEPT[: 1 + bool(release.events_known)]}


def _releases(previous: Sequence[Previous]) -> tuple[Earlier, ...]:
    found = {each.id: each for one in previous for each in (*one.before, one.release)}
    return tuple(sorted(found.values(), key=lambda release: release.created))


def _stored(previous: Previous) -> Iterator[Earlier]:
    for release in (previous.release, *previous.before):
        files = _files_of(release, own=release is previous.release).items()
        kept = {one: pd.read_parquet(previous.file(f"{PRIVATE}/{name}")) for one, name in files}
        yield replace(release, **{one: table.set_index(_INDEX) for one, table in kept.items()})


def _traced(
    previous: Previous, table: TableLike, now: Plan, secret: Secret, doubts: list[Caution]
) -> Earlier:
    """Without a secret, the release's key leads from its rows to those of its source."""
    plan, package = previous.plan, Package.read(previous.file(f"{PUBLIC}/{PACKAGE}"))
    file, key = previous.file(f"{PUBLIC}/{package.files[0]}"), previous.file(f"{PRIVATE}/{KEY}")
    main, name = read_release(file, plan), plan.columns.person or str(now.columns.person)
    # The old rows may now be kept in another table of the database.
    elsewhere = isinstance(table, str) and without_table(table) != table
    place = dict.fromkeys(["table_name", "query"] * elsewhere)
    try:
        loaded = load(table, plan.changed(input=place, columns={"categorical": [name]}))
        header = require(name, list(loaded.frame), "[columns] person", "it")
        whose, ids = person_ids(loaded.frame, Plan(columns={"person": header}))
        rows = read_key(key, len(main), len(whose))
        if len(ids) < len(whose):
            raise InputError(f"It needs one row a person, and {header!r} repeats.")
        if loaded.sha256 is None or loaded.sha256 != previous.hashes.get("source"):
            stored = Plan.load(previous.file(f"{PRIVATE}/{PLAN}"))
            alone = stored.changed(input=place, tables=None, risk=None, sharing=None, limits=None)
            if not verify(file, alone, original=table, key=key)["passed"]:
                raise InputError("Its rows are not those that were released, in the same order.")
            doubts += _check_ids(previous, main, ids[rows])
    except InputError as error:
        where = f"In the --previous-source of {previous.folder}"
        refuse(f"{where}: {one}" for one in mistakes_in(error))
    classes, codes = classes_of(main, plan.columns.quasi), pd.Index(secret.codes(ids[rows]))
    return with_people(previous.release, ids[rows], codes, secret, classes, main, pool_labels(plan))


def _check_ids(previous: Previous, main: pd.DataFrame, ids: pd.Index) -> list[Caution]:
    """The released cells can vouch for the rows of a source, and not for its IDs."""
    if not previous.plan.columns.person_codes:
        text = (
            f"The source given for {previous.folder.name} is not the very file that it was made "
            "from. Its rows fit, but its IDs cannot be checked, and wrong ones would void the "
            "guarantee. Give that file, or accept this if the IDs are the same."
        )
        return [Caution(UNMATCHED, text)]
    file = previous.file(f"{PRIVATE}/{PERSONS}")
    pairs = load(file, cells=["code", "person"], settings=WRITTEN).frame
    whose, known = person_ids(pairs, Plan(columns={"person": "person"}))
    real = pd.Series(known[whose], as_text(pairs["code"]))
    if list(real[as_text(main[previous.plan.columns.person])]) != list(ids):
        raise InputError("Its IDs are not those of the people who were released.")
    return []
