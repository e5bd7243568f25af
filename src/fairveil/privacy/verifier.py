"""Checks a table against a plan from its cells alone. It shares no grouping with the methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.findings import Check, Note
from fairveil.plan import Plan
from fairveil.plan.sections import Privacy
from fairveil.privacy.diversity import diversity_of
from fairveil.privacy.identifiers import scan
from fairveil.privacy.identifiers.records import Identifier
from fairveil.privacy.records import Diversity, Risk, Verification
from fairveil.privacy.repeats import people_by_column, repeated_people
from fairveil.privacy.risk import (
    Audience,
    class_sizes,
    classes_of,
    linked_unique_share,
    needed_class,
    table_risk,
    unique_with,
    with_drivers,
)
from fairveil.privacy.sample_risk import sample_risk
from fairveil.privacy.separate import CLASS, share_check
from fairveil.privacy.survey_checks import class_weight_check, in_proportion
from fairveil.privacy.treatments.checking import are_pseudonyms
from fairveil.table.cells import Labels, parse
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.kinds import distinct, kind_of, loose
from fairveil.table.weights import survey_weights_in

_ROUNDING = 1e-11


def verify_table(
    table: pd.DataFrame,
    plan: Plan,
    *,
    weights: str | None = None,
    against_source: Sequence[Check] = (),
    audience: Audience | None = None,
    separate: bool = False,
) -> Verification:
    """`weights` names the column of weights, which is not one of the source's.

    `separate` says that the classes are anatomy's, in the column `class`.
    """
    if not len(table):
        raise InputError("The table has no rows, so there is nothing to verify.")
    quasi, asked = plan.columns.quasi, plan.privacy or Privacy(method="none")
    audience = audience or Audience()
    if asked.options.get("refine") or plan.tables:
        audience = replace(audience, overlapping=True)
    coded = plan.columns.person if plan.columns.person_codes else None
    if coded in table and audience.person is None:
        audience = replace(audience, person=classes_of(table, [str(coded)]))
    person, classes = audience.person, classes_of(table, quasi)
    k = int(class_sizes(classes, person).min())
    diverse = classes_of(table, [CLASS]) if separate else classes
    sensitive = [
        diversity_of(diverse, unpooled(table[name], audience.labels.get(name)), asked, person)
        for name in plan.columns.sensitive
    ]
    checks = []
    if separate and asked.l:
        checks += [share_check(table, name, asked.l) for name in plan.columns.sensitive]
    added = (weights, CLASS if separate else None, coded, *plan.columns.design_released)
    own = [name for name in table.columns if name not in added]
    shown = [name for name in own if not (separate and name in plan.columns.sensitive)]
    # Nobody knows a pseudonym, so it is no identifier and makes no row unique.
    ours = [
        n
        for n in own
        if n in plan.treated and plan.treated[n].pseudonym and are_pseudonyms(table[n])
    ]
    shown = [name for name in shown if name in quasi or name not in ours]
    if weights:
        checks.append(weight_check(table, plan, weights))
    if (survey := survey_weights_in(table, plan)) is not None:
        audience = replace(audience, survey_weights=survey)
        even = class_weight_check(str(plan.columns.survey_weight), survey, classes)
        checks += [even] * bool(asked.options)
        # A weight that is a row's own is one more exact column.
        shown += [] if even.passed else even.columns
    if linked := plan.columns.household in table:
        audience = replace(audience, household=classes_of(table, [str(plan.columns.household)]))
    found = verification_of(
        plan,
        own,
        rows=len(table),
        k=k,
        sensitive=sensitive,
        risk=with_drivers(table_risk(table, quasi, audience), table, person) if quasi else None,
        risk_with_all_columns=table_risk(table, shown, Audience(person)),
        identifiers=list(filter(None, (scan(table[name]) for name in own if name not in ours))),
        further=[*checks, *against_source],
        with_source=bool(against_source),
        by_person=person is not None,
    )
    found = replace(
        found,
        anatomy=separate,
        kinds={name: kind_of(table[name]) for name in own},
        people=None if person is None else len(pd.unique(person)),
        unique_with=unique_with(table, [n for n in shown if n not in quasi], classes, person),
        risk_in_context=risk_in_context(table[shown], plan, audience),
    )
    if quasi:
        size = plan.risk.population_size
        found = replace(found, sample_risk=sample_risk(table, quasi, audience, size))
    if quasi and linked and audience.household is not None:
        found = replace(found, unique_households=linked_unique_share(classes, audience.household))
    needed = needed_class(plan.sharing, plan.risk.threshold) if plan.sharing else 0
    least = asked.l if separate else max(asked.k or 0, needed)
    if not plan.columns.person and least:
        likely = audience.likely_people
        likely = people_by_column(table[own]) if likely is None else likely
        found = replace(found, repeated_people=repeated_people(diverse, likely, least))
    # With one row a person, a code links nothing within the table.
    repeats = person is not None and found.people != len(table)
    if (
        person is not None
        and repeats
        and (coded in table or any(_links(table[n], person) for n in ours))
    ):
        return replace(found, linked_unique_share=linked_unique_share(classes, person))
    return found


def _links(codes: pd.Series, person: NDArray[np.intp]) -> bool:
    """Whether pseudonyms tie a person's rows together, as person codes do."""
    rows = pd.DataFrame({"code": codes.to_numpy(), "person": person}).dropna()
    pairs = rows.drop_duplicates()
    return len(pairs) < len(rows) and pairs.code.nunique() > len(pairs) / 2


def risk_in_context(table: pd.DataFrame, plan: Plan, audience: Audience) -> Risk | None:
    known = plan.sharing.known(plan.columns.quasi, list(table)) if plan.sharing else []
    beyond = set(known) - set(plan.columns.quasi)
    return table_risk(table, known, replace(audience, groups=())) if beyond else None


def verification_of(
    plan: Plan,
    columns: Sequence[str],
    *,
    rows: int,
    k: int,
    sensitive: list[Diversity],
    risk: Risk | None,
    risk_with_all_columns: Risk,
    identifiers: list[Identifier],
    further: Sequence[Check],
    with_source: bool,
    by_person: bool = False,
) -> Verification:
    """What was counted, against what the plan asks."""
    asked, checks = plan.privacy or Privacy(method="none"), []
    if asked.k is not None:
        checks.append(
            Check("k", "k", f"at least {asked.k}", str(k), k >= asked.k, tuple(plan.columns.quasi))
        )
    for found in sensitive:
        checks += diversity_checks(found, asked)
    checks += [_withheld_check(columns, plan), *further]
    if plan.safe_harbor:
        checks.append(_identifier_check(identifiers, plan.safe_harbor.allow))
    return Verification(
        passed=all(check.passed for check in checks),
        rows=rows,
        counted="people" if by_person else "rows",
        k=k if plan.columns.quasi else None,
        l=min((found.l for found in sensitive), default=None),
        t=max((found.t for found in sensitive), default=None),
        sensitive=sensitive,
        risk=risk,
        risk_with_all_columns=risk_with_all_columns,
        checks=checks,
        identifiers=identifiers,
        notes=_notes(plan, with_source, by_person),
        unlisted=[
            name for name in columns if name not in (*plan.released, *plan.columns.identifiers)
        ],
    )


def unpooled(column: pd.Series, labels: Labels | None) -> pd.Series:
    """A sensitive number has labels only where Safe Harbor pooled it. `90+` is still a number."""
    if not labels:
        return column
    rows, texts = distinct(column)
    ends = [parse(text, labels).bounds() or (np.nan,) for text in texts]
    return pd.Series(np.array([end[0] for end in ends])[rows], name=column.name)


def diversity_checks(found: Diversity, asked: Privacy) -> list[Check]:
    checks, name = [], found.column
    if asked.l is not None:
        checks.append(
            Check(
                "l",
                f"l of {name}",
                f"at least {asked.l}",
                str(found.l),
                found.l >= asked.l,
                (name,),
            )
        )
    if asked.c is not None:
        ratio = "a class with too few values" if found.c is None else f"{found.c:.4g}"
        passed = found.c is not None and found.c < asked.c
        checks.append(
            Check("c", f"c of {name}", f"a ratio under {asked.c:g}", ratio, passed, (name,))
        )
    if asked.t is not None:
        passed = found.t <= asked.t + _ROUNDING
        checks.append(
            Check("t", f"t of {name}", f"at most {asked.t:g}", f"{found.t:.4g}", passed, (name,))
        )
    return checks


def _withheld_check(columns: Sequence[str], plan: Plan) -> Check:
    ids = (*plan.columns.identifiers, plan.columns.person, *filter(None, [plan.columns.household]))
    withheld = {loose(name) for name in (*ids, *plan.protected)}
    present = [name for name in columns if loose(name) in withheld and name not in plan.released]
    found = ", ".join(map(repr, present)) or "none"
    return Check(
        "withheld_columns",
        "withheld columns",
        "none in the file",
        found,
        not present,
        tuple(present),
    )


def _identifier_check(identifiers: Sequence[Identifier], allowed: Sequence[str]) -> Check:
    left = [one for one in identifiers if one.column not in allowed]
    found = "; ".join(f"{one.kind} in {one.column!r}" for one in left) or "none"
    columns = tuple(one.column for one in left)
    return Check("identifier", "identifiers", "none, under Safe Harbor", found, not left, columns)


def weight_check(table: pd.DataFrame, plan: Plan, weights: str) -> Check:
    """Rows that look alike in group and outcome must weigh alike, or the weight tells on them."""
    shown = [name for name in plan.protected if name in table.columns]
    if not plan.protected:
        shown = plan.columns.quasi
    visible = [*shown, *([plan.target.column] if plan.target else [])]
    visible = [name for name in visible if name in table.columns]
    looks, weighs = (classes_of(table, names).max() for names in (visible, [*visible, weights]))
    passed, asked = bool(looks == weighs), "one for each released group and outcome"
    if (survey := survey_weights_in(table, plan)) is not None:
        passed = in_proportion(table[weights], survey, classes_of(table, visible))
        asked += ", times the survey weight"
    found = (
        "one each"
        if passed
        else (
            f"weights that differ, and so reveal more than the cells do (if `{weights}` is one of "
            "the table's own columns, name it under [columns])"
        )
    )
    return Check("weights", "weights", asked, found, passed, (weights,))


def source_checks(
    table: pd.DataFrame,
    original: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> list[Check]:
    """Each released row stands for a source row of its own, and each cell is true of that row."""
    copies = len(source_rows) - np.count_nonzero(np.bincount(source_rows))
    return [
        Check(
            "source_rows",
            "source rows",
            "each used once at most",
            f"{copies or 'no'} copies",
            not copies,
        ),
        Check(
            "cells",
            "cells",
            "each true of its person",
            *_truth(table, original, source_rows, labels),
        ),
    ]


def sanitized_check(
    table: pd.DataFrame,
    sanitized: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> Check:
    asked = "each true of its row in the sanitized table, not of its person"
    return Check(
        "sanitized_cells", "sanitized cells", asked, *_truth(table, sanitized, source_rows, labels)
    )


def treated_check(
    table: pd.DataFrame,
    drawn: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> Check:
    asked = "each as its treatment drew it"
    return Check("treatment", "treated cells", asked, *_truth(table, drawn, source_rows, labels))


def _truth(
    table: pd.DataFrame,
    original: pd.DataFrame,
    source_rows: NDArray[np.intp],
    labels: Mapping[str, Labels],
) -> tuple[str, bool]:
    untrue = {}
    for name, column in table.items():
        truth = original[name].take(source_rows)
        if kind_of(column) == kind_of(truth) != "category":
            ours, theirs = column.array, truth.array
            if (pd.Series(ours == theirs).fillna(False) | (ours.isna() & theirs.isna())).all():
                continue
        coverage = Coverage(column, Domain(original[name]), labels.get(name))
        if wrong := len(truth) - coverage.true_of(truth).sum():
            untrue[name] = wrong
    found = ", ".join(f"{count:,} untrue in {name!r}" for name, count in untrue.items())
    return found or "all true", not untrue


def _notes(plan: Plan, with_source: bool, by_person: bool) -> list[str]:
    notes: list[str] = []
    if plan.privacy is None or not plan.privacy.options:
        text = "The plan asks for no k, so the figures were measured and not judged."
        notes.append(Note("not_judged", text))
    if not with_source:
        counted = "" if by_person else "k counts rows and not people, and "
        text = (
            f"Without the original table and the key, {counted}whether the cells are true is not "
            "checked."
        )
        notes.append(Note("no_source", text))
    if plan.columns.person and not by_person and plan.privacy and plan.privacy.options:
        text = (
            "The plan counts people, and the file does not say whose row each is. Counted by rows, "
            "k can pass where it should fail, and c and t can err either way."
        )
        notes.append(Note("counted_by_rows", text))
    return notes
