"""k, l, t and risk of any table, whoever made it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairveil.errors import InputError, refuse
from fairveil.evaluation.limits import RISK_METRICS, check_limit_names, check_limits, table_figures
from fairveil.findings import Check, Note
from fairveil.jobs.inputs.related_files import verify_related
from fairveil.jobs.inputs.released_file import (
    for_other_file,
    package_of,
    read_key,
    read_release,
    read_translated,
    suppressed_rows,
    with_source_names,
)
from fairveil.jobs.provenance import sha256
from fairveil.jobs.verify_drawn import verify_drawn
from fairveil.jobs.verify_on_cluster import verify_on_cluster
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.jobs.writing.reports import REPORT_FILES, saved
from fairveil.pipeline.checks import check_diversity
from fairveil.pipeline.columns import blurred_columns
from fairveil.pipeline.names import bind
from fairveil.pipeline.notation import pool_labels
from fairveil.pipeline.opening import hierarchies_of, open_source, population_of
from fairveil.pipeline.options import check_options
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.related.plans import table_mistakes
from fairveil.pipeline.rules import rule_mistakes, rules_in_force
from fairveil.pipeline.sanitizing import (
    latent_among,
    relabeled_columns,
    untrue_columns,
    with_latent_roles,
)
from fairveil.pipeline.source import person_numbers
from fairveil.pipeline.verification import (
    audience_of,
    label_findings,
    lacking_weight,
    linking_checks,
    survey_checks,
    unchecked_alone,
)
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import Audience
from fairveil.privacy.separate import CLASS
from fairveil.privacy.treatments.checking import secret_checks
from fairveil.privacy.verifier import source_checks, verify_table
from fairveil.report import Report
from fairveil.results import Unsuppressed, VerifyRecord
from fairveil.table.cells import Labels
from fairveil.table.foreign import unreadable
from fairveil.table.reading import TableLike, path_of
from fairveil.table.weights import weights_among
from fairveil.verdict import decide_file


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
    """Check any table against a plan, by counting k, l, t and risk from its cells.

    Parameters
    ----------
    file : DataFrame or path
        The released table, whoever made it. Those of the plan's `[tables]` lie beside it.
    plan : Plan, dict or path
        The plan, its keys, or its TOML file.
    original : DataFrame or path, default None
        The table that it was made from. With `key`, each cell is checked to be true of its person.
    key : DataFrame or path, default None
        The column `source_row`: each released row's place in `original`, from 1.
    out : path, default None
        A folder for `report.html` and `report.json`.
    scheduler : str or Dask client, default None
        A cluster to count on: a client, an address, or "local". It takes no `original`.
    force : bool, default False
        Whether to replace an earlier output.

    Returns
    -------
    Report
        `report["passed"]` is the verdict. A table that fails raises no error.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> plan = {"columns": {"quasi": ["age"]}, "privacy": {"method": "mondrian", "k": 2}}
    >>> cells = pd.DataFrame({"age": ["[30..39]", "[30..39]", "[50..59]"]})
    >>> fairveil.verify(cells, plan)["passed"], fairveil.verify(cells[:2], plan)["passed"]
    (False, True)
    """
    plan = as_plan(plan)
    _check_request(plan, original, key)
    claim(out, REPORT_FILES, force, file, original, key)
    rest = None
    if rules_in_force(plan):
        if original is not None or scheduler is not None:
            raise InputError("Of drawn rows, verify checks [rules]: give it the file and no more.")
        text = "The rows are drawn, so only their columns, identifiers and [rules] were checked."
        found = replace(verify_drawn(file, plan), notes=[Note("rules_alone", text)])
    elif scheduler is None:
        found, rest = _verify_here(file, plan, original, key)
    elif original is None:
        found = verify_on_cluster(file, plan, scheduler)
    else:
        raise InputError("On a cluster, verify takes no original. `release` checks each cell.")
    if path := path_of(file):
        found = replace(found, file=path.name, sha256=sha256(path) if path.is_file() else None)
    if rules_in_force(plan):
        # Limits are about people, and these rows are nobody's.
        record = decide_file(VerifyRecord(**vars(found), plan=plan.to_dict(), drawn=True))
        return saved(Report(record), out, force)
    record = _with_limits(found, plan)
    if rest is not None:
        passed = _with_limits(rest, plan).passed
        without = Unsuppressed(rest.rows, rest.k, rest.l, rest.t, passed)
        record = replace(record, suppressed_rows=found.rows - rest.rows, without_suppressed=without)
    return saved(Report(record), out, force)


def _with_limits(found: Verification, plan: Plan) -> VerifyRecord:
    """Check the limits on risk, the only ones that can be told from the file's cells."""
    limits = {name: bounds for name, bounds in plan.limits.items() if name in RISK_METRICS}
    checks = [*found.checks, *check_limits(limits, table_figures(found.risk))]
    notes = list(found.notes)
    if others := [name for name in plan.limits if name not in limits]:
        text = f"verify does not measure the limits on {', '.join(others)}; `release` does."
        notes.append(Note("limits_unmeasured", text))
    if plan.sharing:
        text = "verify judges the cells alone. `attack` runs the attacks, which may find more."
        notes.append(Note("cells_alone", text))
    found = replace(found, checks=checks, notes=notes)
    return decide_file(VerifyRecord(**vars(found), plan=plan.to_dict()))


def _check_request(plan: Plan, original: TableLike | None, key: TableLike | None) -> None:
    check_options("privacy", plan)
    check_limit_names(plan)
    if (original is None) != (key is None):
        raise InputError("The original and the key go together. Give both, or neither.")
    refuse([*rule_mistakes(plan), *table_mistakes(plan)])
    if rules_in_force(plan):
        return
    privacy = methods_of(plan).privacy
    if privacy.spends_budget:
        raise InputError(
            "ε is a property of how a table was made, so no count of its cells can verify it. The "
            "release's report has the accounting."
        )
    if privacy.cells == "drawn":
        raise InputError("Drawn rows are nobody's, so k, l and t do not apply. Use `attack`.")
    check_diversity(plan)
    if not plan.columns.quasi and plan.privacy and plan.privacy.options:
        raise InputError("There is nothing to verify. Name columns under [columns] quasi.")


def _verify_here(
    file: TableLike, plan: Plan, original: TableLike | None, key: TableLike | None
) -> tuple[Verification, Verification | None]:
    """The file as it is written and, if some rows are suppressed, the others by themselves."""
    table = read_release(file, plan if original is None else for_other_file(plan))
    source = None if original is None else open_source(original, plan)
    if source:
        plan, table = source.plan, with_source_names(table, source)
    plan = bind(plan, list(table.columns), ())
    privacy, fairness = methods_of(plan)
    if fairness.stage == "sanitize":
        check_options("fairness", plan)
    unchecked = latent_among(table) if fairness.cells == "latent" else untrue_columns(plan)
    plan = with_latent_roles(plan, list(table.columns))
    needed = [*plan.columns.quasi, *plan.columns.sensitive]
    plan = bind(plan, list(table.columns), needed, "the file")
    weights = weights_among(table.columns, plan, package_of(file))
    notes: list[Note] = []
    if unchecked := [name for name in unchecked if name in table]:
        text = (
            f"The plan sanitizes {', '.join(map(repr, unchecked))}. Such cells are not meant to be "
            "true of their people, so their truth is not checked, nor is whether they hide the "
            "group: `attack` measures that."
        )
        notes.append(Note("sanitized_unchecked", text, unchecked))
    if relabeled := [name for name in relabeled_columns(plan) if name in table]:
        text = (
            f"The plan relabels {relabeled[0]!r}. A changed label is not true of its person, so "
            "the column is no basis for prevalence."
        )
        notes.append(Note("relabeled", text, relabeled))
    notes += lacking_weight(plan, table.columns)
    separate = privacy.cells == "separate"
    if separate and CLASS not in table:
        raise InputError(f"Anatomy's classes are in a column {CLASS!r}, and the file has none.")

    def count(
        audience: Audience, checks: Sequence[Check] = ()
    ) -> tuple[Verification, Verification | None]:
        verify_rows = partial(
            verify_table, plan=plan, weights=weights, against_source=checks, separate=separate
        )
        found, rest = verify_rows(table, audience=audience), None
        if plan.tables:
            return verify_related(
                replace(found, notes=[*found.notes, *notes]), table, file, plan
            ), None
        kept = ~suppressed_rows(table, plan.columns.quasi)
        # Our own releases leave suppressed rows out, so a class of `*` there is a class.
        if kept.any() and not kept.all() and not package_of(file):
            person = None if audience.person is None else audience.person[kept]
            others = replace(
                audience, person=person, groups=(), survey_weights=None, household=None
            )
            rest = verify_rows(table[kept].reset_index(drop=True), audience=others)
        return replace(found, notes=[*found.notes, *notes]), rest

    if source is None or key is None:
        notes += unchecked_alone(plan)
        audience = Audience(None, (), population_of(plan), _labels(file, plan), plan.risk.threshold)
        if plan.columns.person in table:
            audience = replace(audience, person=person_numbers(table, plan))
        return count(audience)

    rows = read_key(key, len(table), len(source.table))
    unchecked += [*blurred_columns(plan), *relabeled]
    shared = [name for name in table.columns if name in source.released and name not in unchecked]
    drawn = [name for name in shared if name in source.drawn_columns]
    shared = [name for name in shared if name not in drawn]
    # Classes are counted as written: a reader can tell `a,b` from `b,a`.
    cells, unread = (table, {}) if package_of(file) else read_translated(file, source)
    checks = source_checks(cells[shared], source.table, rows, source.labels)
    checks += survey_checks(table, source, rows)
    checks += linking_checks(table, source, rows, [*untrue_columns(plan), *source.drawn_columns])
    checks += secret_checks(
        cells[drawn], source.untreated, rows, source.person, source.treatments, source.labels
    )
    for name in [name for name in relabeled if name not in source.drawn_columns]:
        check, note = label_findings(cells[name], source, rows)
        checks.append(check)
        notes.append(note)
    notes += [
        Note("unreadable", unreadable(name, places), [name])
        for name, places in unread.items()
        if name in shared
    ]
    # Under 8 rows a fair shuffle comes out in order too often to mean anything.
    if len(rows) >= 8 and (np.diff(rows) > 0).all():
        text = "The rows are in the original's order, which lets its holder link them by position."
        notes.append(Note("original_order", text))
    return count(audience_of(source, rows), checks)


def _labels(file: TableLike, plan: Plan) -> dict[str, Labels]:
    """Only a population is compared with what a hierarchy's labels cover."""
    if package := package_of(file):
        labels: dict[str, Labels] = dict(package.labels)
    else:
        trees = hierarchies_of(plan) if plan.risk.population else {}
        labels = {name: tree.labels for name, tree in trees.items()}
    return labels | {n: {**labels.get(n, {}), **pool} for n, pool in pool_labels(plan).items()}
