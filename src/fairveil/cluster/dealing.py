"""Deals de-identified rows out to the parts, and counts them for a weigher on the way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.cluster.carried import TRUTH
from fairveil.cluster.exchange import gather, remove, scatter
from fairveil.parallel import run_tasks
from fairveil.pipeline.records import Run
from fairveil.pipeline.source import Source
from fairveil.pipeline.survey import average_weights
from fairveil.plan import Plan
from fairveil.table.assigning import with_columns
from fairveil.table.cells import as_cells
from fairveil.table.groups import Groups, each_column, groups_of, intersect, outcomes


@dataclass(frozen=True)
class Dealing:
    """`blank` is the source with no rows, which carries the plan and its hierarchies."""

    blank: Source
    group_names: dict[str, dict[str, str]]
    parts: int
    entropy: list[int]
    scratch: Path


@dataclass(frozen=True)
class Dealt:
    """`counts` has the `rows`, and their survey `weight`, by released `group` and `outcome`."""

    file: Path
    counts: pd.DataFrame | None = None
    group_names: dict[str, str] = field(default_factory=dict)


def group_names(plan: Plan, known: Mapping[str, pd.Series]) -> dict[str, dict[str, str]]:
    """A side's name depends on the values that occur, so it is taken from the whole table."""
    names = {}
    for name, rule in plan.protected.items():
        if rule.privileged is not None:
            groups = groups_of(as_cells(pd.Series(known[name].index, name=name)), rule)
            names[name] = dict(zip(groups.keys, groups.names, strict=True))
    return names


def named(groups: Groups, names: Mapping[str, Mapping[str, str]]) -> Groups:
    whole = names.get(groups.title, {})
    return replace(groups, names=tuple(map(whole.get, groups.keys, groups.names)))


def pass_on(dealing: Dealing, rows: pd.DataFrame, span: Sequence[int]) -> Dealt:
    """A region's rows, for `dealt_out`."""
    columns, file = dealing.blank.plan.columns, dealing.scratch / f"cut-{span[0]}-{span[-1]}"
    if not columns.survey_weight:
        return _deal(dealing, rows, [0, span[0]], file)
    # Two regions can give the same cells, and that one class must have one weight.
    classes = pd.util.hash_pandas_object(rows[columns.quasi], index=False).to_numpy()
    return Dealt(scatter(rows, (classes % dealing.parts).astype(np.intp), dealing.parts, file))


def dealt_out(dealing: Dealing, passed: list[Dealt]) -> list[Dealt]:
    if not dealing.blank.plan.columns.survey_weight:
        return passed
    files = [one.file for one in passed]
    found = run_tasks("Averaging the weights", _average, (dealing, files), range(dealing.parts))
    remove(files)
    return [one for one in found if one]


def _average(shared: tuple[Dealing, list[Path]], share: int) -> Dealt | None:
    dealing, files = shared
    plan, rows = dealing.blank.plan, gather(files, [share])
    if not len(rows):
        return None
    name = str(plan.columns.survey_weight)
    source = Source(with_columns(rows, {name: rows[TRUTH + name]}), plan, [], None)
    made = average_weights(replace(Run.of(source, 0), deidentifier=plan.privacy))
    rows = with_columns(rows, {name: made.survey})
    return _deal(dealing, rows, [2, share], dealing.scratch / f"averaged-{share}")


def _deal(dealing: Dealing, rows: pd.DataFrame, purpose: list[int], file: Path) -> Dealt:
    """Each row goes to a random part, so that no part mirrors a region or the source's order."""
    plan, rng = dealing.blank.plan, np.random.default_rng([*dealing.entropy, *purpose])
    scatter(rows, rng.integers(dealing.parts, size=len(rows)), dealing.parts, file)
    if not (plan.target and plan.protected and set(plan.protected) <= set(plan.released)):
        return Dealt(file)
    shown = each_column(rows, plan.protected, dealing.blank.labels)
    groups = intersect([named(one, dealing.group_names) for one in shown])
    good = outcomes(as_cells(rows[TRUTH + plan.target.column]), plan.target)
    weights = rows.get(plan.columns.survey_weight, pd.Series(1, rows.index))
    counts = weights.groupby([groups.codes, good]).agg(rows="size", weight="sum")
    counts = counts.rename(index=dict(enumerate(groups.keys)), level=0)
    names = dict(zip(groups.keys, groups.names, strict=True))
    return Dealt(file, counts.rename_axis(["group", "outcome"]), names)


def outcome_counts(dealt: list[Dealt], of: str) -> pd.DataFrame:
    """The whole table's `rows` or `weight`, as a weigher takes them. The mean weight is 1."""
    counts = pd.concat([one.counts for one in dealt]).groupby(level=[0, 1]).sum()
    found = counts[of].unstack(fill_value=0).reindex(columns=[0, 1], fill_value=0)
    if counts[of].sum() != counts["rows"].sum():
        found = found * (counts["rows"].sum() / counts[of].sum())
    return pd.DataFrame(found.to_numpy(), list(found.index), ["0", "1"])
