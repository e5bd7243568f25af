"""Fills a release's folders, on one machine or a cluster: the data card, and the evidence."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairveil.findings import REPLACED, Note
from fairveil.jobs.inputs.previous import id_of
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.treated import public_treatments
from fairveil.jobs.writing.output import (
    PathLike,
    claim,
    files_among,
    lies_in,
    place_for_failure,
    staged,
    write_text,
)
from fairveil.jobs.writing.ownership import PAGE, PLAN, PRIVATE, PUBLIC, REPORT
from fairveil.jobs.writing.reports import write_report
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import is_built_in, method_class, methods_of
from fairveil.pipeline.related.plans import events_known
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.report import Report
from fairveil.report.data_card import readme
from fairveil.report.package import datapackage
from fairveil.results import PublicColumn, PublicRecord, ReleaseRecord
from fairveil.table.cells import CLASS
from fairveil.table.package import PACKAGE
from fairveil.verdict.fairness import is_fair

FOLDERS = (PUBLIC, PRIVATE)
# The rest of [sharing] would tell an attacker what was not guarded against.
_TERMS = ("access", "recipient", "purpose")
# A release is still one after its `public/` has been handed over.
_RELEASED = (PUBLIC, f"{PRIVATE}/*.csv")


@dataclass(frozen=True)
class Inputs:
    """The files that a release is made from. Its tables are all that must not be replaced."""

    tables: list[Path]
    plan: list[Path]
    hierarchies: list[Path]

    @classmethod
    def of(cls, table: object, given: object, plan: Plan, *others: object) -> Inputs:
        plan_file = [] if isinstance(given, Plan) else files_among(given)
        sections = [plan.columns, *(one.columns for one in plan.tables.values())]
        hierarchies = files_among(*(file for one in sections for file in one.hierarchies.values()))
        related = [one.source for one in plan.tables.values()]
        tables = files_among(table, plan.risk.population, *related, *others)
        return cls(tables, plan_file, hierarchies)

    def claim(self, out: PathLike | None, force: bool) -> None:
        """A release stores its plan and hierarchies anew, so it may be made from those."""
        if out is None:
            return
        private = Path(out) / PRIVATE
        others = [file for file in self.plan if not lies_in(file, private / PLAN)]
        if others or not self.plan:
            numbered = enumerate(self.hierarchies, start=1)
            others += [file for n, file in numbered if not lies_in(file, private / _copy_name(n))]
        claim(out, FOLDERS, force, *self.tables, *others)


class Draft:
    """A release that is being written. Its data has the name `public` only once it has passed."""

    def __init__(self, folder: Path) -> None:
        self.unverified, self.private = folder / "unverified", folder / PRIVATE
        self.unverified.mkdir()
        self.private.mkdir(mode=0o700)

    def publish(self, public: PublicRecord, record: ReleaseRecord, source: Source) -> Report:
        assert record.passed
        write_text(self.unverified / "README.md", readme(public))
        write_text(self.unverified / PACKAGE, json.dumps(datapackage(public), indent=2) + "\n")
        write_text(self.private / PLAN, _stored_plan(source, self.private).to_toml())
        hashes = record.provenance.hashes | {
            f"{place}/{file.relative_to(home).as_posix()}": sha256(file)
            for place, home in ((PUBLIC, self.unverified), (PRIVATE, self.private))
            for file in sorted(home.rglob("*"))
            if file.is_file()
        }
        report = Report(replace(record, provenance=replace(record.provenance, hashes=hashes)))
        write_report(report, self.private)
        self.unverified.rename(self.unverified.with_name(PUBLIC))
        return report


def replacing(record: ReleaseRecord, out: Path) -> ReleaseRecord:
    """With a note, if `out` holds a release of other rows that this one takes no account of."""
    if not any(any(out.glob(pattern)) for pattern in _RELEASED):
        return record
    with suppress(OSError, ValueError, LookupError, TypeError):
        old = json.loads((out / PRIVATE / REPORT).read_bytes())
        if "fingerprint" in old:
            same = old["fingerprint"] == record.fingerprint
        else:
            same = old["provenance"]["hashes"]["source"] == record.provenance.hashes["source"]
        if same or (record.series and id_of(old) in [one.id for one in record.series.earlier]):
            return record
    text = "can narrow people to fewer than k, or expose who is new"
    if record.methods.privacy.spends_budget:
        text = "has had the sum of their ε"
    elif not record.methods.privacy.guarantee:
        text = "can compare them, and expose who is new"
    text = f"A release of other rows was replaced. Whoever holds both {text}: see --previous."
    return replace(record, notes=[*record.notes, Note(REPLACED, text)])


def write_failure(report: Report, out: PathLike, force: bool, inputs: Inputs) -> Path:
    """Write a refused release's report, and return its page."""
    out, force = place_for_failure(
        out, FOLDERS, force, _RELEASED, *inputs.tables, *inputs.plan, *inputs.hierarchies
    )
    with staged(out, FOLDERS, force) as folder:
        (private := folder / PRIVATE).mkdir(mode=0o700)
        write_report(report, private)
        write_text(private / PLAN, Plan.from_dict(report["plan"]).to_toml())
    return out / PRIVATE / PAGE


def _public_privacy(plan: Plan) -> dict[str, Any]:
    """An outside method's own options may be a seed or a key."""
    section = plan.to_dict().get("privacy", {"method": "none"})
    method = method_class("privacy", plan)
    if method is None or is_built_in(method):
        return dict(section)
    return {key: section[key] for key in ("method", *"klct") if key in section}


def public_record(
    made: Run, record: ReleaseRecord, file: str, digest: str, used: Mapping[str, set[str]]
) -> PublicRecord:
    """All that the recipient is told. `used` has the hierarchy labels that occur in each column."""
    plan, keys = made.source.plan, made.source.plan.to_dict()
    return PublicRecord(
        file=file,
        sha256=digest,
        rows=record.rows.released,
        columns=list(_public_columns(made, used)),
        privacy=_public_privacy(plan) | (record.budget_terms or {}),
        fairness=keys.get("fairness", {"method": "none"}),
        target=made.origin.plan.to_dict().get("target"),
        protected=list(plan.protected),
        version=record.provenance.versions["fairveil"],
        methods=record.methods,
        counted="people" if plan.columns.person else "rows",
        threshold=made.relabeler.threshold_ if made.relabeler else plan.model.threshold,
        safe_harbor=keys.get("safe_harbor"),
        treatments=public_treatments(made),
        sensitive_target=bool(plan.target and plan.target.column in plan.columns.sensitive),
        estimator=plan.model.estimator,
        uses_protected=plan.model.uses_protected,
        fair_for={
            one.title: is_fair(one, record.plan)
            for one in ([] if record.methods.privacy.spends_budget else record.recipients)
        },
        terms={key: text for key, text in keys.get("sharing", {}).items() if key in _TERMS},
        events_known=events_known(plan),
        earlier=len(made.source.earlier),
        budget_so_far={"epsilon": series.epsilon, "delta": series.delta or 0.0}
        if (series := record.series) and series.epsilon
        else None,
    )


def public_table(
    main: PublicRecord, made: Run, name: str, file: Path, used: Mapping[str, set[str]]
) -> PublicRecord:
    """What the recipient is told of a related table."""
    events = made.related[name]
    return PublicRecord(
        file=file.name,
        sha256=sha256(file),
        rows=len(events.table),
        columns=list(_public_columns(events, used)),
        privacy={},
        fairness={},
        target=None,
        protected=[],
        version=main.version,
        methods=methods_of(events.source.plan),
        treatments=public_treatments(events),
        rows_per_person=made.source.plan.tables[name].rows_per_person,
    )


def _public_columns(made: Run, used: Mapping[str, set[str]]) -> Iterator[PublicColumn]:
    records, types = {column.name: column for column in made.columns}, made.basis.types
    for name in made.published.columns:
        if name == made.weight_column:
            yield PublicColumn(name, "number", "weight", "unchanged", {})
        elif made.classes is not None and name == CLASS:
            yield PublicColumn(name, "number", "class", "unchanged", {})
        elif name in (made.source.plan.columns.person, made.source.plan.columns.household):
            yield PublicColumn(name, "category", records[name].role, "coded", {})
        else:
            # A label that no cell uses could come from a hierarchy made from withheld rows.
            known, column = made.source.labels.get(name, {}), records[name]
            labels = {label: tuple(known[label]) for label in known if label in used[name]}
            yield PublicColumn(name, types[name], column.role, column.treatment, labels)


def _copy_name(number: int) -> str:
    return f"hierarchy-{number}.csv"


def _stored_plan(source: Source, private: Path) -> Plan:
    """The plan as run, with its own copy of each hierarchy, so that it opens wherever it goes."""
    keys, numbers = source.plan.to_dict(), itertools.count(1)
    related = [(keys["tables"][name], one.source) for name, one in source.related.items()]
    for section, table in [(keys["columns"], source), *related]:
        copies = {}
        for name, hierarchy in table.treatments.hierarchies.items():
            copies[name] = _copy_name(next(numbers))
            (private / copies[name]).write_bytes(hierarchy.to_csv())
        section |= {"hierarchies": copies} if copies else {}
        if "source" in section:
            section["source"] = os.path.abspath(os.path.expanduser(section["source"]))
    return Plan.from_dict(keys)
