"""Group metrics of decisions already made."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.errors import InputError
from fairveil.fairness.formulas import CONTRASTS
from fairveil.fairness.metrics import measure
from fairveil.fairness.records import GroupMetrics
from fairveil.jobs.inputs.arguments import as_list
from fairveil.jobs.inputs.decisions import read_decisions, read_named
from fairveil.jobs.inputs.released_file import package_of
from fairveil.jobs.provenance import choose_seed, now
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.jobs.writing.reports import REPORT_FILES, saved
from fairveil.pipeline.names import bind, require
from fairveil.pipeline.source import person_numbers, with_table_values
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.plan.input import WRITTEN
from fairveil.report import Report
from fairveil.report.formats import counted, is_even
from fairveil.results import Flag, MetricsRecord
from fairveil.table.cells import WEIGHT, Labels, parse
from fairveil.table.groups import MERGED, NO_OUTCOME, Groups, groups_of, outcomes
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import distinct, kind_of, positions
from fairveil.table.reading import Loaded, TableLike, load


def metrics(
    file: TableLike,
    plan: PlanLike,
    prediction: str | None = None,
    *,
    weights: str | None = None,
    threshold: float | None = None,
    favorable: Sequence[str] | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    force: bool = False,
) -> Report:
    """Each group's rates and the metrics between groups, with 95% intervals.

    `prediction` and `weights` name columns. With no prediction the figures are of the labels.
    With `threshold` the prediction is a score, favorable at or above it. `favorable` names its
    favorable values, where they are not spelled as the target's.
    """
    plan = as_plan(plan)
    if not plan.target or not plan.protected:
        raise InputError("Metrics need the plan's [target] and [protected] sections. Add both.")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError("--threshold must be a finite number.")
    seed = choose_seed(seed)
    claim(out, REPORT_FILES, force, file)
    package = package_of(file)
    used = [name for name in (plan.target.column, prediction, weights) if name]
    if package:
        text = [name for name, kind in package.types.items() if kind == "category"]
        loaded = load(file, used=used, cells=text, settings=WRITTEN)
    else:
        loaded = load(file, plan, used=used)
    table, headers = loaded.frame, list(loaded.frame.columns)
    if not len(table):
        raise InputError("The table has a header and no rows.")
    plan = bind(plan, headers, [plan.target.column, *plan.protected], "the file")
    target = with_table_values(plan.model_copy(update={"protected": {}}), table).target
    assert target
    truth = outcomes(table[target.column], target)

    if prediction is not None:
        prediction = require(prediction, headers, "--prediction", "the file")
    if favorable := as_list(favorable):
        if prediction is None or threshold is not None:
            raise InputError("--favorable goes with --prediction, and without --threshold.")
        decisions, how = read_named(table[prediction], favorable)
        notes = [how]
    elif prediction is None or prediction == target.column:
        if threshold is not None:
            raise InputError("--threshold needs a column of scores. Name it with --prediction.")
        prediction, decisions = None, None
        notes = [f"These figures are of the labels in {target.column!r}, not of predictions."]
    else:
        decisions, how = read_decisions(table[prediction], table[target.column], target, threshold)
        notes = [how]
    if weights is not None:
        weights = require(weights, headers, "--weights", "the file")
    elif WEIGHT in headers and WEIGHT not in plan.released:
        notes.append(f"The {WEIGHT!r} column was not used. To use it, add --weights {WEIGHT}.")

    groups = [_groups(loaded, plan, n, package.labels if package else {}) for n in plan.protected]
    for each in groups:
        if MERGED in each.names:
            merged = int((each.codes == each.names.index(MERGED)).sum())
            notes.append(
                f"In {counted(merged, 'row')} the cell of {each.title!r} spans groups. Such rows "
                "are compared with no group, so the rest may not speak for the whole table."
            )
    weighing = None if weights is None else _weights(table[weights])
    person = person_numbers(table, plan) if plan.columns.person in table else None
    if plan.columns.person and person is None:
        notes.append("The file lacks the person column, so the intervals treat rows as people.")
    found = measure(truth, decisions, groups, weighing, seed, person=person)
    if not found.rows:
        raise InputError("No row has both an outcome and a decision, so there is nothing to judge.")
    if (skill := found.metrics.get("balanced_accuracy")) and (skill.high or 1) < 0.5:
        notes.append("The decisions are worse than chance. Are they read the wrong way round?")
    without_outcome = int((truth == NO_OUTCOME).sum())
    record = MetricsRecord(
        **vars(found),
        file=loaded.name,
        target=target.column,
        prediction=prediction,
        weights=weights,
        without_outcome=without_outcome,
        without_decision=len(table) - without_outcome - found.rows,
        flags=list(_flags(found)),
        notes=notes,
        outcomes=None
        if decisions is None
        else measure(truth, None, groups, weighing, seed, person=person),
        plan=plan.to_dict(),
        created=now(),
    )
    return saved(Report(record), out, force)


def _groups(loaded: Loaded, plan: Plan, name: str, packaged: dict[str, Labels]) -> Groups:
    """A column of exact values is held to the plan as a source is. Generalized cells cannot be."""
    column, rule, labels = loaded.frame[name], plan.protected[name], packaged.get(name)
    if labels is None and name in plan.columns.hierarchies:
        labels = Hierarchy.read(plan.columns.hierarchies[name]).labels
    texts = distinct(column)[1] if kind_of(column) == "category" else []
    if all(parse(text, labels).exact for text in texts if text):
        if name in loaded.doubts:
            raise InputError(loaded.doubts[name])
        alone = plan.model_copy(update={"protected": {name: rule}, "target": None})
        rule = with_table_values(alone, loaded.frame).protected[name]
    return groups_of(column, rule, labels)


def _weights(column: pd.Series) -> NDArray[np.float64]:
    if kind_of(column) != "number":
        raise InputError(f"Weights must be numbers, and {column.name!r} is not a column of them.")
    values = positions(column)
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(
            f"The weight in {column.name!r} is missing, infinite or negative in "
            f"{counted(len(bad), 'row')}, first in data row {bad[0] + 1:,}. Give each a number, "
            "0 or more."
        )
    if not values.any():
        raise InputError(f"Every weight in {column.name!r} is 0. Name another column, or none.")
    # Rates do not depend on the scale, and sums of huge weights would overflow.
    return values / float(values.max())


def _flags(found: GroupMetrics) -> Iterator[Flag]:
    for protected, estimates in found.by_protected.items():
        for metric, estimate in estimates.items():
            value = estimate.value
            if CONTRASTS[metric].ratio and value is not None and not is_even(value):
                yield Flag("outside_four_fifths", protected, metric=metric)
    for protected, groups in found.groups.items():
        yield from (Flag("too_small", protected, group=g.group) for g in groups if g.too_small)
