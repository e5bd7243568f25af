"""Verifies every row of a folder of parts. Rows that look alike meet on one worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.cluster.carried import LIKELY, ROW, TRUTH, WHO, own_columns, under
from fairveil.cluster.checking_people import (
    WORD,
    Meeting,
    People,
    Risks,
    by_value,
    count_people,
    risks_by_person,
    risks_in_classes,
    sample_risk_of,
)
from fairveil.cluster.combining import combined
from fairveil.cluster.exchange import gather, scatter
from fairveil.cluster.pieces import TEXT, Piece, shares_of, summed, tally
from fairveil.cluster.reading import Reading, found_in
from fairveil.cluster.sampling import sample_of
from fairveil.errors import InputError
from fairveil.findings import Check
from fairveil.parallel import run_tasks
from fairveil.pipeline.names import bind
from fairveil.pipeline.notation import pool_labels
from fairveil.pipeline.source import person_ids
from fairveil.plan import Plan
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.identifiers import scan
from fairveil.privacy.identifiers.records import Identifier
from fairveil.privacy.records import Diversity, RepeatedPeople, Risk, Verification
from fairveil.privacy.repeats import people_by_column, repeated_people
from fairveil.privacy.risk import (
    Audience,
    classes_of,
    needed_class,
    table_risk,
    unique_with,
    worst_first,
)
from fairveil.privacy.survey_checks import class_weight_check, totals_check
from fairveil.privacy.treatments.checking import are_pseudonyms
from fairveil.privacy.verifier import (
    risk_in_context,
    sanitized_check,
    source_checks,
    unpooled,
    verification_of,
    weight_check,
)
from fairveil.table.assigning import with_columns
from fairveil.table.cells import Labels
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.reading import load
from fairveil.table.weights import survey_weights_in


@dataclass(frozen=True)
class Origin:
    """What a release knows of its parts, and a stranger does not.

    `truth` has, by part, a file with each row's place, person and true values. The `drawn` columns
    are true of what a treatment drew. `real` are files of people's IDs. The written cells of the
    source's rows at `sampled` are handed back.
    """

    truth: dict[str, Path]
    labels: dict[str, Labels]
    drawn: list[str]
    real: list[Path]
    sampled: Indexes
    checks: list[Check]


@dataclass(frozen=True)
class Checking:
    """`reading` covers every column of the parts. The fields after `origin` are filled on the way.

    `shown` are the columns that an outsider could know, and `ours` those that hold pseudonyms.
    """

    reading: Reading
    weights: str | None
    scratch: Path
    origin: Origin | None = None
    shares: int = 0
    files: list[Path] = field(default_factory=list)
    tallies: dict[str, pd.Series] = field(default_factory=dict)
    ours: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return self.reading.plan

    @property
    def coded(self) -> str | None:
        columns = self.plan.columns
        there = columns.person_codes and columns.person in self.reading.types
        return columns.person if there else None

    @property
    def survey(self) -> str | None:
        name = self.plan.columns.survey_weight
        return name if name in self.reading.types else None

    @property
    def own(self) -> list[str]:
        return [n for n in self.reading.types if n not in (self.weights, self.coded, self.survey)]

    @property
    def pseudonymous(self) -> list[str]:
        rules = self.plan.treated
        return [name for name in self.own if name in rules and rules[name].pseudonym]

    @property
    def linking(self) -> list[str]:
        return [self.coded] if self.coded else self.pseudonymous


def as_written(plan: Plan, types: Mapping[str, Kind]) -> Reading:
    """Reads parts that fairveil wrote from columns of these types."""
    plan = plan.changed(input=None, columns={"missing": []})
    notation = (*plan.columns.quasi, *pool_labels(plan))
    written = {name: "category" if name in notation else types[name] for name in types}
    cells = [name for name, kind in written.items() if kind == "category"]
    return Reading(plan, written, cells=cells)


def as_found(pieces: list[Piece], plan: Plan, stated: Mapping[str, Kind] | None) -> Reading:
    """Reads any parts. They may hold columns besides those that their package has `stated`."""
    names = pieces[0].columns()
    plan = bind(plan, names, [*plan.columns.quasi, *plan.columns.sensitive], "the file")
    if stated is not None:
        return as_written(plan, {name: stated.get(name, "category") for name in names})
    quasi, sensitive, drawn = plan.columns.quasi, plan.columns.sensitive, sample_of(pieces, 0)
    with found_in(drawn.place):
        typed = load(drawn.table, plan, cells=quasi, used=sensitive).frame
    types = {name: kind_of(column) for name, column in typed.items()}
    # Other columns are only compared, so their text need not be understood.
    counted = (*sensitive, plan.columns.survey_weight)
    types |= {n: "category" for n in names if n not in counted and drawn.table[n].type == TEXT}
    return Reading(plan, types, sensitive, quasi)


def verify_parts(pieces: list[Piece], checking: Checking) -> tuple[Verification, pd.DataFrame]:
    """Also the written rows that the origin has `sampled`, indexed by their row in the source."""
    rows, plan, origin = sum(piece.rows for piece in pieces), checking.plan, checking.origin
    checking = replace(checking, shares=shares_of(rows))
    sent = run_tasks("Sorting rows into classes", _send, checking, pieces)
    if checking.survey and not any(one.has_weight for one in sent):
        raise InputError(f"[columns] survey_weight: {checking.survey!r} is 0 in every row.")
    people = _people(checking, [one.by_person for one in sent if one.by_person])
    tallies = people.tallies if people else summed([one.tallies for one in sent])
    checking.reading.check_spellings(tallies)
    # Nobody knows a pseudonym, so it is no identifier and makes no row unique.
    ours = [name for name in checking.pseudonymous if all(name in one.ours for one in sent)]
    shown = [name for name in checking.own if name in plan.columns.quasi or name not in ours]
    checking = replace(checking, files=[one.file for one in sent], tallies=tallies, ours=ours)
    found = _count_all(replace(checking, shown=shown))
    if checking.survey and not all(one.even for one in found):
        # A weight that is a row's own is one more exact column.
        found = _count_all(replace(checking, shown=[*shown, checking.survey]))

    checks = []
    if checking.weights:
        looks = pd.concat([one.looks for one in sent], ignore_index=True)
        checks.append(weight_check(looks, plan, checking.weights))
    checks += origin.checks if origin else []
    checks += _worst_checks([check for one in found for check in one.checks])
    if origin and people and checking.coded:
        checks.append(people.code_check(checking.coded, rows))
    risk = combined([one.risk for one in found])
    verification = verification_of(
        plan,
        checking.own,
        rows=rows,
        k=round(1 / risk.prosecutor_max),
        sensitive=[_worst(each) for each in zip(*(one.sensitive for one in found), strict=True)],
        risk=risk,
        risk_with_all_columns=combined([one.with_all for one in found]),
        identifiers=_in_all([each for one in found for each in one.identifiers]),
        further=checks,
        with_source=origin is not None,
        by_person=people is not None,
    )
    shares = {
        name: sum(one.unique_with[name] * one.rows for one in found) / rows
        for name in found[0].unique_with
    }
    known = [one.in_context for one in found if one.in_context]
    risks = [one.risks for one in found if isinstance(one.risks, Risks)]
    if files := [one.risks for one in found if isinstance(one.risks, Path)]:
        risks = risks_by_person(files, checking.shares)
    verification = replace(
        verification,
        kinds={name: checking.reading.types[name] for name in checking.own},
        people=people.count if people else None,
        linked_unique_share=_linked_share(checking, people, rows),
        repeated_people=_fewest([each for one in found for each in one.repeats]),
        unique_with=worst_first(shares),
        risk_in_context=combined(known) if known else None,
        sample_risk=sample_risk_of(risks) if risks else None,
    )
    return verification, pd.concat([one.sampled for one in sent])


def _people(checking: Checking, files: list[Path]) -> People | None:
    if not files:
        return None
    sensitive, real = checking.plan.columns.sensitive, checking.origin and checking.origin.real
    return count_people(
        Meeting(files, checking.shares, sensitive, checking.linking, real or [], checking.scratch)
    )


def _linked_share(checking: Checking, people: People | None, rows: int) -> float | None:
    """With one row a person, a code links nothing within the table."""
    if people is None or people.count == rows:
        return None
    linked = checking.coded or any(people.links[name].tie_rows for name in checking.ours)
    return people.alone / people.count if linked else None


class _Sent(NamedTuple):
    file: Path
    by_person: Path | None
    tallies: dict[str, pd.Series]
    looks: pd.DataFrame
    ours: list[str]
    has_weight: bool
    sampled: pd.DataFrame


def _send(checking: Checking, piece: Piece) -> _Sent:
    plan, table, survey = checking.plan, checking.reading(piece), checking.survey
    with found_in(piece.place):
        if survey and not (table[survey] == 0).all():
            table = with_columns(table, {survey: survey_weights_in(table, plan)})
        rows = with_columns(table, _known_of(table, piece, checking))
    words = np.zeros(len(table), dtype=np.uint64)
    for name in plan.columns.quasi:
        cells = pd.util.hash_pandas_object(table[name], index=False).to_numpy()
        words = pd.util.hash_array(words * np.uint64(1_000_003) + cells)
    shares = ((words >> np.uint64(20)) % checking.shares).astype(np.intp)
    file, by_person = checking.scratch / f"checked-{piece.number}", None
    scatter(
        rows.drop(columns=[ROW, checking.coded], errors="ignore"), shares, checking.shares, file
    )
    sensitive = _sensitive(table, plan)
    if WHO in rows:
        theirs = sensitive | {name: rows[name] for name in (WHO, *checking.linking)}
        by_person = checking.scratch / f"theirs-{piece.number}"
        by_value(pd.DataFrame(theirs | {WORD: words}), WHO, checking.shares, by_person)
    sampled = table[:0]
    if checking.origin:
        sampled = table.set_axis(rows[ROW])[np.isin(rows[ROW], checking.origin.sampled)]
    return _Sent(
        file,
        by_person,
        {name: tally(column) for name, column in sensitive.items() if by_person is None},
        _without_categories(_looks(table, checking)),
        [name for name in checking.pseudonymous if are_pseudonyms(table[name])],
        bool(survey and table[survey].any()),
        _without_categories(sampled),
    )


def _known_of(table: pd.DataFrame, piece: Piece, checking: Checking) -> dict[str, pd.Series]:
    """What is known of the rows beside their cells."""
    if checking.origin:
        truth = gather([checking.origin.truth[piece.part.name]], [0])[piece.skipped :]
        return dict(truth[: piece.rows].reset_index(drop=True).items())
    if checking.plan.columns.person not in table:
        return {}
    whose, ids = person_ids(table, checking.plan)
    return {WHO: pd.Series(pd.Categorical.from_codes(whose, ids))}


def _sensitive(table: pd.DataFrame, plan: Plan) -> dict[str, pd.Series]:
    pools = pool_labels(plan)
    return {name: unpooled(table[name], pools.get(name)) for name in plan.columns.sensitive}


def _without_categories(rows: pd.DataFrame) -> pd.DataFrame:
    """A few rows would carry the categories of all the others."""
    texts = {name: column for name, column in rows.items() if kind_of(column) == "category"}
    return with_columns(
        rows, {n: one.cat.remove_unused_categories().astype(object) for n, one in texts.items()}
    )


def _looks(table: pd.DataFrame, checking: Checking) -> pd.DataFrame:
    """Of the rows that look alike, those whose weights differ most. They stand for the others."""
    plan, weights, survey = checking.plan, checking.weights, checking.survey
    if weights is None:
        return table.iloc[:0, :0]
    named = [*(plan.protected or plan.columns.quasi), plan.target and plan.target.column]
    visible = [name for name in table if name in named]
    rows = table[[*visible, weights, *filter(None, [survey])]]
    if survey:
        given = pd.to_numeric(rows[weights].astype(object), errors="coerce").fillna(np.inf)
        # A row with no weight of either kind has no ratio, and is as asked.
        rows = rows.loc[(given / rows[survey]).dropna().sort_values().index]
    else:
        rows = rows.drop_duplicates()
    looks = pd.Series(classes_of(rows, visible))
    return rows[(~looks.duplicated() | ~looks.duplicated(keep="last")).to_numpy()]


class _Counted(NamedTuple):
    rows: int
    risk: Risk
    with_all: Risk
    in_context: Risk | None
    unique_with: dict[str, float]
    sensitive: list[Diversity]
    repeats: list[RepeatedPeople]
    identifiers: list[Identifier]
    checks: list[Check]
    even: bool
    risks: Risks | Path | None


def _count_all(checking: Checking) -> list[_Counted]:
    return [one for one in run_tasks("Verifying", _count, checking, range(checking.shares)) if one]


def _count(checking: Checking, share: int) -> _Counted | None:
    plan, rows = checking.plan, gather(checking.files, [share])
    if not len(rows):
        return None
    table, quasi, shown = own_columns(rows), plan.columns.quasi, checking.shown
    classes, person = classes_of(table, quasi), classes_of(rows, [WHO]) if WHO in rows else None
    audience = Audience(person, threshold=plan.risk.threshold)
    checks = _against_source(rows, classes, checking, checking.origin) if checking.origin else []
    even, risks = True, None
    if checking.survey:
        weights = table[checking.survey].to_numpy(np.float64)
        check = class_weight_check(checking.survey, weights, classes)
        even, checks = check.passed, [check] * bool(plan.privacy and plan.privacy.options) + checks
        risks = _risks(rows, classes, checking, share)
    return _Counted(
        len(table),
        table_risk(table, quasi, audience),
        table_risk(table, shown, Audience(person)),
        risk_in_context(table[shown], plan, audience),
        unique_with(table, [name for name in shown if name not in quasi], classes, person),
        [
            diversity_of(classes, column, plan.privacy, person, checking.tallies[name])
            for name, column in _sensitive(table, plan).items()
        ],
        _repeats(rows, classes, checking),
        list(filter(None, (scan(table[n]) for n in checking.own if n not in checking.ours))),
        checks,
        even,
        risks,
    )


def _risks(rows: pd.DataFrame, classes: Indexes, checking: Checking, share: int) -> Risks | Path:
    """Where people have rows in other classes too, those must meet first."""
    weights = rows[checking.survey].to_numpy(np.float64)
    if WHO not in rows:
        return Risks.of(risks_in_classes(classes, rows.index.to_series(), weights))
    risks = risks_in_classes(classes, rows[WHO], weights)
    return by_value(risks, WHO, checking.shares, checking.scratch / f"risks-{share}")


def _against_source(
    rows: pd.DataFrame, classes: Indexes, checking: Checking, origin: Origin
) -> list[Check]:
    truth, each = pd.DataFrame(under(TRUTH, rows)), np.arange(len(rows))
    drawn = [name for name in checking.own if name in origin.drawn]
    true = [name for name in checking.own if name not in drawn]
    checks = [c for c in source_checks(rows[true], truth, each, origin.labels) if c.code == "cells"]
    if drawn:
        found = sanitized_check(rows[drawn], truth, each, origin.labels)
        asked = "each as its treatment drew it"
        checks.append(replace(found, code="treatment", name="treated cells", asked=asked))
    if name := checking.survey:
        written, original = (one[name].to_numpy(np.float64) for one in (rows, truth))
        # These few classes may have no weight at all.
        with np.errstate(invalid="ignore", divide="ignore"):
            checks.append(totals_check(name, written, classes, original, each))
    return checks


def _repeats(rows: pd.DataFrame, classes: Indexes, checking: Checking) -> list[RepeatedPeople]:
    plan = checking.plan
    needed = needed_class(plan.sharing, plan.risk.threshold) if plan.sharing else 0
    least = max((plan.privacy and plan.privacy.k) or 0, needed)
    if plan.columns.person or not least:
        return []
    if checking.origin is None:
        return repeated_people(classes, people_by_column(rows[checking.own]), least)
    # The source's columns, among which withheld IDs show too.
    likely = pd.DataFrame(under(LIKELY, rows))
    return repeated_people(classes, people_by_column(likely, list(likely)), least)


def _worst_checks(checks: Sequence[Check]) -> list[Check]:
    """One of each kind. What a failed one counts is of some classes, and says so."""
    worst = {one.code: one for one in checks}
    failed = (one for one in checks if not one.passed)
    worst |= {one.code: replace(one, found=f"in some classes, {one.found}") for one in failed}
    return list(worst.values())


def _worst(each: Sequence[Diversity]) -> Diversity:
    ratios = [one.c for one in each if one.c is not None]
    c = max(ratios) if len(ratios) == len(each) else None
    return Diversity(
        each[0].column,
        min(one.l for one in each),
        max(one.t for one in each),
        c,
        sum(one.homogeneous_rows for one in each),
        sum(one.blank_rows for one in each),
    )


def _fewest(found: list[RepeatedPeople]) -> list[RepeatedPeople]:
    columns = {one.column: [o for o in found if o.column == one.column] for one in found}
    return [
        RepeatedPeople(name, min(one.k for one in each), sum(one.rows for one in each))
        for name, each in columns.items()
    ]


def _in_all(found: list[Identifier]) -> list[Identifier]:
    """For each column, the kind that one piece had most of, with the rows of all."""
    rows = {one.column: sum(o.rows for o in found if o.column == one.column) for one in found}
    most = {one.column: one for one in sorted(found, key=lambda one: one.rows)}
    return [replace(most[name], rows=count) for name, count in rows.items()]
