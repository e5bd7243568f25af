"""k, l, t and risk of any table, whoever made it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.evaluation.limits import RISK_METRICS, check_limit_names, check_limits, table_metrics
from fairveil.jobs.inputs.released_file import (
    for_other_file,
    package_of,
    read_key,
    read_release,
    read_translated,
    with_source_names,
)
from fairveil.jobs.provenance import sha256
from fairveil.jobs.releasing.on_cluster import verify_on_cluster
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.jobs.writing.reports import REPORT_FILES, saved
from fairveil.pipeline.checks import check_diversity
from fairveil.pipeline.names import bind
from fairveil.pipeline.registry import check_options
from fairveil.pipeline.sanitizing import (
    is_latent,
    latent_among,
    sanitizer_class,
    untrue_columns,
    with_latent_roles,
)
from fairveil.pipeline.source import hierarchies_of, open_source, person_numbers, population_of
from fairveil.pipeline.synthesis import is_synthetic
from fairveil.pipeline.verification import audience_of, blurred_columns, is_separate, linking_checks
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.privacy.harbor.clauses import treat
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import Audience
from fairveil.privacy.separate import CLASS
from fairveil.privacy.verifier import source_checks, verify_table
from fairveil.report import Report
from fairveil.table.cells import WEIGHT, Labels
from fairveil.table.foreign import unreadable
from fairveil.table.reading import TableLike, path_of


def verify(
    file: TableLike,
    plan: PlanLike,
    *,
    original: TableLike | None = None,
    key: TableLike | None = None,
    out: PathLike | None = None,
    scheduler: Any = None,
    force: bool = False,
) -> Report:
    """Count k, l, t and risk from the cells of `file`. `report["passed"]` is the verdict.

    With the original and the key, also check that each cell is true of its person.
    """
    plan = as_plan(plan)
    _check_request(plan, original, key)
    claim(out, REPORT_FILES, force, file, original, key)
    if scheduler is None:
        found = _verify_here(file, plan, original, key)
    elif original is None:
        found = verify_on_cluster(file, plan, scheduler)
    else:
        raise InputError("On a cluster, verify takes no original. `release` checks each cell.")
    if path := path_of(file):
        found = replace(found, file=path.name, sha256=sha256(path) if path.is_file() else None)
    return saved(Report(_with_limits(found, plan)), out, force)


def _with_limits(found: Verification, plan: Plan) -> Verification:
    """Only those on risk can be told from the file's cells."""
    limits = {name: bounds for name, bounds in plan.limits.items() if name in RISK_METRICS}
    checks = [*found.checks, *check_limits(limits, table_metrics(found.risk, None, 0), {})]
    notes = list(found.notes)
    if others := [name for name in plan.limits if name not in limits]:
        notes.append(f"verify does not measure the limits on {', '.join(others)}; `release` does.")
    return replace(found, passed=all(one.passed for one in checks), checks=checks, notes=notes)


def _check_request(plan: Plan, original: TableLike | None, key: TableLike | None) -> None:
    check_options("privacy", plan)
    check_limit_names(plan)
    if (original is None) != (key is None):
        raise InputError("The original and the key go together. Give both, or neither.")
    if is_synthetic(plan):
        raise InputError(
            "ε is a property of how a table was made, so no count of its cells can verify it. The "
            "release's report has the accounting."
        )
    check_diversity(plan)
    if not plan.columns.quasi and plan.privacy and plan.privacy.options:
        raise InputError("There is nothing to verify. Name columns under [columns] quasi.")


def _verify_here(
    file: TableLike, plan: Plan, original: TableLike | None, key: TableLike | None
) -> Verification:
    table = read_release(file, plan if original is None else for_other_file(plan))
    source = None if original is None else open_source(original, plan)
    if source:
        plan, table = source.plan, with_source_names(table, source)
    plan = bind(plan, list(table.columns), ())
    if sanitizer_class(plan):
        check_options("fairness", plan)
    unchecked = latent_among(table) if is_latent(plan) else untrue_columns(plan)
    plan = with_latent_roles(plan, list(table.columns))
    needed = [*plan.columns.quasi, *plan.columns.sensitive]
    plan = bind(plan, list(table.columns), needed, "the file")
    weighted = WEIGHT in table.columns and WEIGHT not in plan.released
    notes = []
    if unchecked := [name for name in unchecked if name in table]:
        notes.append(
            f"The plan sanitizes {', '.join(map(repr, unchecked))}. Such cells are not meant to be "
            "true of their people, so their truth is not checked, nor is whether they hide the "
            "group: `attack` measures that."
        )
    separate = is_separate(plan)
    if separate and CLASS not in table:
        raise InputError(f"Anatomy's classes are in a column {CLASS!r}, and the file has none.")
    if source is None or key is None:
        if plan.safe_harbor:
            notes.append("Without the original and the key, Safe Harbor's clauses are not checked.")
        audience = Audience(None, (), population_of(plan), _labels(file, plan), plan.risk.threshold)
        if plan.columns.person in table:
            audience = replace(audience, person=person_numbers(table, plan))
        found = verify_table(table, plan, weighted=weighted, audience=audience, separate=separate)
        return replace(found, notes=[*found.notes, *notes])

    rows = read_key(key, len(table), len(source.table))
    unchecked += blurred_columns(plan)
    shared = [name for name in table.columns if name in source.released and name not in unchecked]
    # Classes are counted as written: a reader can tell `a,b` from `b,a`.
    cells, unread = (table, {}) if package_of(file) else read_translated(file, source)
    checks = source_checks(cells[shared], source.table, rows, source.labels)
    checks += linking_checks(table, source, rows, untrue_columns(plan))
    audience = audience_of(source, rows)
    found = verify_table(
        table, plan, weighted=weighted, against_source=checks, audience=audience, separate=separate
    )
    notes += [unreadable(name, places) for name, places in unread.items() if name in shared]
    # Under 8 rows a fair shuffle comes out in order too often to mean anything.
    if len(rows) >= 8 and (np.diff(rows) > 0).all():
        notes.append(
            "The rows are in the original's order, which lets its holder link them by position."
        )
    return replace(found, notes=[*found.notes, *notes])


def _labels(file: TableLike, plan: Plan) -> dict[str, Labels]:
    """Only a population is compared with what a hierarchy's labels cover."""
    if package := package_of(file):
        labels: dict[str, Labels] = dict(package.labels)
    else:
        trees = hierarchies_of(plan) if plan.risk.population else {}
        labels = {name: tree.labels for name, tree in trees.items()}
    return labels | {n: {**labels.get(n, {}), **pool} for n, pool in _pool_labels(plan).items()}


def _pool_labels(plan: Plan) -> dict[str, Labels]:
    """They mark a pooled column as numbers, whether or not any cell reaches the pool."""
    if (harbor := plan.safe_harbor) is None:
        return {}
    no_rows = pd.DataFrame({name: [] for name in (*harbor.ages, *harbor.birth_dates)})
    pools = treat(no_rows, harbor.model_copy(update={"zip": [], "dates": []})).pools
    return {name: pool.labels for name, pool in pools.items()}
