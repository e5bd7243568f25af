"""Hands a table to the verifier, with what its plan lets one expect of each column."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.compat import as_text
from fairveil.errors import GuaranteeError
from fairveil.findings import Check, Note
from fairveil.formats import percent
from fairveil.pipeline.columns import blurred_columns
from fairveil.pipeline.notation import in_notation, pooled
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.rules import rules_in_force
from fairveil.pipeline.sanitizing import relabeled_columns, untrue_columns
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.copies import rare_value_check
from fairveil.privacy.events.verifier import Joined, verify_events
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import Audience, classes_of
from fairveil.privacy.rule_verifier import rule_checks
from fairveil.privacy.separate import values_check
from fairveil.privacy.survey_checks import totals_check
from fairveil.privacy.verifier import sanitized_check, source_checks, treated_check, verify_table
from fairveil.progress import step
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.groups import NO_OUTCOME, with_intersections
from fairveil.table.weights import survey_weights_in


def verify_run(made: Run, table: pd.DataFrame, related: Mapping[str, pd.DataFrame]) -> Verification:
    """Verify a run's tables, in memory or as read back, against the plan and the source."""
    found, joined, plan = _verify_alone(made, table), {}, made.basis.plan
    for name, events in made.related.items():
        own = related[name]
        alone = _verify_alone(events, own)
        owners = made.source.related[name].owners[events.source_rows]
        theirs = table[plan.columns.person].set_axis(made.source_rows).reindex(owners)
        passed = bool((own[events.source.plan.columns.person].to_numpy() == theirs).all())
        told = "as asked" if passed else "another's"
        check = Check("owners", "events’ codes", "each that of its own person", told, passed)
        joined[name] = Joined(
            own, events.source.plan, replace(alone, checks=[*alone.checks, check])
        )
    return verify_events(found, table, plan, joined) if joined else found


def _verify_alone(made: Run, table: pd.DataFrame) -> Verification:
    origin, basis, rows = made.origin, made.basis, made.source_rows
    with step("Verifying"):
        if set(table.columns) != set(made.published.columns) or len(table) != len(rows):
            asked = "the planned rows and columns"
            raise GuaranteeError([Check("file", "file", asked, "others", False)])
        untrue, blurred = untrue_columns(origin.plan), blurred_columns(basis.plan)
        relabeled = relabeled_columns(origin.plan)
        true = [name for name in origin.released if name not in (*untrue, *blurred, *relabeled)]
        drawn = [name for name in true if name in origin.drawn_columns]
        own = [name for name in true if name not in drawn]
        checks = source_checks(table[own], origin.table, rows, origin.labels)
        if drawn:
            checks.append(treated_check(table[drawn], origin.table, rows, origin.labels))
        if changed := [
            name for name in basis.released if name not in (*true, *blurred, *relabeled)
        ]:
            checks.append(sanitized_check(table[changed], basis.table, rows, origin.labels))
        if relabeled:
            found = sanitized_check(table[relabeled], basis.table, rows, origin.labels)
            asked = "each as relabeling set it, which may not be true of its person"
            told = "all as set" if found.passed else found.found
            checks.append(replace(found, code="labels", name="labels", asked=asked, found=told))
        checks += linking_checks(table, origin, rows, untrue)
        checks += survey_checks(table, origin, rows)
        if made.synthetic:
            passed = all(check.passed for check in checks)
            told = "as asked" if passed else "others"
            checks = [Check("cells", "cells", "the synthetic ones", told, passed)]
            checks += _rare_value_checks(made)
        if rules := rules_in_force(made.source.plan):
            checks += rule_checks(table, rules, origin.labels)
        return verify_table(
            table,
            basis.plan,
            weights=made.weight_column,
            against_source=checks,
            audience=audience_of(origin, rows),
            separate=made.classes is not None,
        )


def _rare_value_checks(made: Run) -> list[Check]:
    """Of the rows as they were drawn, which the check of the cells ties to the file."""
    source, privacy = made.source, made.source.plan.privacy
    if not (privacy and privacy.k and methods_of(source.plan).privacy.common_values):
        return []
    drawn = made.origin.table[source.released]
    return [rare_value_check(source.table, drawn, source.person, privacy.k)]


def budget_checks(made: Run) -> list[Check]:
    """No count of cells can confirm ε, so this is the method's own accounting against the plan."""
    method = made.synthesizer
    if method is None or not method.description.spends_budget:
        return []
    asked = f"at most ε = {method.epsilon:g}, δ = {method.delta:g}"
    epsilon, delta = getattr(method, "spent_", (np.inf, 1))
    passed = bool(epsilon <= method.epsilon and delta <= method.delta)
    return [Check("budget", "privacy budget", asked, f"ε = {epsilon:.4g}, δ = {delta:g}", passed)]


def audience_of(source: Source, rows: NDArray[np.intp] | slice = slice(None)) -> Audience:
    return Audience(
        person=None if source.person is None else source.person[rows],
        groups=[groups.take(rows) for groups in with_intersections(source.groups)],
        population=source.population,
        labels=source.labels,
        threshold=source.plan.risk.threshold,
        likely_people={name: whose[rows] for name, whose in source.likely_people.items()},
        survey_weights=None if source.survey_weights is None else source.survey_weights[rows],
        household=None if source.household is None else source.household[rows],
        overlapping=bool(source.earlier),
    )


def linking_checks(
    table: pd.DataFrame, source: Source, rows: NDArray[np.intp], skipped: Sequence[str] = ()
) -> list[Check]:
    """Checks of what ties rows together: anatomy's classes, and person codes."""
    checks, columns = [], source.plan.columns
    if methods_of(source.plan).privacy.cells == "separate":
        names = [name for name in columns.sensitive if name not in skipped]
        truth = pooled(in_notation(source.table[names].take(rows)), source)
        checks.append(values_check(table, truth))
    if columns.person_codes and columns.person in table and source.person is not None:
        real = source.table[columns.person]
        checks.append(_code_check("person", table[columns.person], source.person[rows], real))
    return checks


def survey_checks(table: pd.DataFrame, source: Source, rows: NDArray[np.intp]) -> list[Check]:
    """Those of a survey's weights and household codes that need the original."""
    checks, columns = [], source.plan.columns
    weights, original = survey_weights_in(table, source.plan), source.survey_weights
    if weights is not None and original is not None:
        classes = classes_of(table, [name for name in columns.quasi if name in table])
        checks.append(totals_check(str(columns.survey_weight), weights, classes, original, rows))
    if (name := columns.household) in table and source.household is not None:
        real = source.table[name]
        checks.append(_code_check("household", table[name], source.household[rows], real))
    return checks


def _code_check(of: str, codes: pd.Series, whose: NDArray[np.intp], real: pd.Series) -> Check:
    pairs = pd.DataFrame({"code": codes.to_numpy(), "who": whose})
    same = len({classes_of(pairs, names).max() for names in (["code"], ["who"], pairs.columns)})
    passed = same == 1 and set(as_text(real)).isdisjoint(as_text(pairs.code))
    found = "as asked" if passed else "codes that are not"
    return Check(f"{of}_codes", f"{of} codes", "one each, and none a real one", found, passed)


def lacking_weight(plan: Plan, columns: Collection[str]) -> Iterator[Note]:
    if (name := plan.columns.survey_weight) and name not in columns:
        text = f"The file lacks the survey weight {name!r}, so no weight was checked."
        yield Note("no_survey_weight", text, [name])


def unchecked_alone(plan: Plan) -> Iterator[Note]:
    """What a file cannot show without its original."""
    if plan.safe_harbor:
        text = "Without the original and the key, Safe Harbor's clauses are not checked."
        yield Note("harbor_unchecked", text)
    if plan.treated:
        text = "Without the original and the key, the treatments are not checked."
        yield Note("treatments_unchecked", text)


def label_findings(column: pd.Series, source: Source, rows: NDArray[np.intp]) -> tuple[Check, Note]:
    """Of a relabeled target in any file: a label is true, or a real value of the other outcome."""
    name, before = str(column.name), source.outcomes
    assert before is not None
    truth = source.table[name]
    coverage = Coverage(column, Domain(truth), source.labels.get(name))
    changed, codes = ~coverage.true_of(truth.take(rows)), coverage.domain.codes(truth)
    sound = ~changed
    for side in (0, 1):
        others, own = np.unique(codes[before == 1 - side]), changed & (before[rows] == side)
        cells, places = np.unique(coverage.rows[own], return_inverse=True)
        real = [coverage.allows(cell, others).any() for cell in cells[:, None]]
        sound[own] = np.array(real, dtype=bool)[places]
    asked = "each true of its person, or a value of the other outcome"
    found = "as asked" if sound.all() else f"{(~sound).sum():,} that are neither"
    known = max((before[rows] != NO_OUTCOME).sum(), 1)
    text = (
        f"{changed.sum():,} of the {known:,} labels in {name!r} ({percent(changed.sum() / known)}) "
        "differ from the original's."
    )
    check = Check("labels", "labels", asked, found, bool(sound.all()), (name,))
    return check, Note("labels_changed", text, [name])
