"""What each privacy level costs each group, with and without mitigation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fairveil.assessment.comparison import add_losses, results_table, settings_of
from fairveil.assessment.figures import group_key
from fairveil.assessment.records import DP, Point, Result, Skipped, Sweep
from fairveil.assessment.sweep import run_points
from fairveil.assessment.utility import score_points
from fairveil.errors import InputError
from fairveil.evaluation.holdout import MAX_ROWS
from fairveil.evaluation.threshold import aimed
from fairveil.jobs.inputs.arguments import as_list
from fairveil.jobs.inputs.review import Review
from fairveil.jobs.inputs.sweep import sweep_of
from fairveil.jobs.provenance import choose_seed, provenance
from fairveil.jobs.writing.output import PathLike, claim, staged
from fairveil.jobs.writing.ownership import RESULTS
from fairveil.jobs.writing.reports import REPORT_FILES, write_report
from fairveil.models.classifiers import THRESHOLDS
from fairveil.parallel import on_cluster, run_tasks, workers_for
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.registry import (
    NONE,
    methods_of,
    with_registered,
)
from fairveil.pipeline.related.plans import MAIN_ALONE
from fairveil.plan import PlanLike
from fairveil.report import Report, Reported
from fairveil.results import AssessRecord, GroupName
from fairveil.table.groups import with_intersections
from fairveil.table.reading import TableLike
from fairveil.table.writing import write_table

FILES = (RESULTS, *REPORT_FILES)
DEFAULT_K = (4, 8, 16)
MAX_POINTS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Reported):
    """`results` has a row for each setting, seed, group and metric. It is all private."""

    results: pd.DataFrame
    report: Report


def assess(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    k: Sequence[int] | None = None,
    privacy: Sequence[str] | None = None,
    epsilon: Sequence[float] | None = None,
    against: Sequence[TableLike] | None = None,
    fairness: Sequence[str] | None = None,
    strength: Sequence[float] | None = None,
    estimator: Any = None,
    repeats: int = 5,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
    deidentify: str | None = None,
    categories: str | None = None,
) -> Assessment:
    """Measure what each privacy level costs each group, with and without mitigation.

    It sweeps privacy level × mitigation × seed, and judges each model on people it never saw.
    Each setting also gets the marginal score and interval overlap that its release would have.

    Parameters
    ----------
    table : DataFrame or path
        The original table.
    plan : Plan, dict or path
        Without a favorable outcome and `[protected]`, there are only loss and utility, no model.
    out : path, default None
        A folder for `results.csv`, `report.html` and `report.json`.
    k : list of int, default None
        The levels of the `privacy` methods. By default 4, 8, 16 and the plan's; but none with
        `epsilon`, `against` or `strength`, or without quasi-identifiers.
    privacy : list of str, default None
        The methods to run at each k: by default the plan's if it gives k-anonymity, else Mondrian;
        and beside that the plan's own, if it is `trees`.
    epsilon : list of float, default None
        The budgets at which to train a private naive Bayes, and to draw a synthetic table. It needs
        the `dp` extra.
    against : list of DataFrame or path, default None
        Copies of `table` that other tools de-identified, to compare with.
    fairness : list of str, default None
        The mitigations to compare with none. By default the plan's; else, for a model, reweighing,
        or resampling where a protected column is withheld.
    strength : list of float, default None
        The strengths to try each mitigation at, from 0 to 1. By default, only its own.
    estimator : classifier, default None
        Any scikit-learn classifier, in place of the plan's.
    repeats : int, default 5
        How many seeds to run each setting with.
    seed : int, default None
        The first of them. Without it, the system supplies one, which the report records.
    jobs : int, default None
        How many processes to use: by default every core, or one for small work. The results do
        not depend on it.
    scheduler : str or Dask client, default None
        A cluster to share the work with: a client, an address, or "local".
    force : bool, default False
        Whether to replace an earlier output.
    deidentify : {"training", "everyone"}, default None
        Whom a method at each k is fitted on, in place of the plan's `[assess]` key. "everyone" is
        Chester's (2021) order. It flatters the method, as test people shape their own classes.
    categories : {"counts", "gaussian"}, default None
        How the private naive Bayes takes a category, in place of the plan's `[assess]` key.

    Returns
    -------
    Assessment
        `results`, a DataFrame with a row for each setting, seed, group and metric, and `report`.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> table = pd.DataFrame({"age": range(400), "sex": ["F", "M"] * 200})
    >>> table["hired"] = (table["age"] > 200).map({True: "yes", False: "no"})
    >>> plan = {
    ...     "columns": {"quasi": ["age", "sex"]},
    ...     "target": {"column": "hired", "favorable": ["yes"]},
    ...     "protected": {"sex": {"privileged": ["M"]}},
    ...     "privacy": {"method": "mondrian", "k": 5},
    ...     "attacks": {"run": []},
    ... }
    >>> results = fairveil.assess(table, plan, k=[5], repeats=1, seed=0).results
    >>> sorted(set(results["privacy"])), sorted(set(results["fairness"]))
    (['mondrian', 'none'], ['none', 'reweigh'])
    """
    review, seed, against = Review(plan, table, ()), choose_seed(seed), as_list(against)
    claim(out, FILES, force, table, plan, review.plan, *against)
    with review.listing_all():
        source = open_source(table, review.plan)
    asked = {"deidentify": deidentify, "categories": categories}
    if given := {key: value for key, value in asked.items() if value is not None}:
        source = source.under(source.plan.changed(assess=given))
    source = source.under(aimed(source.plan))
    plan, epsilon, strength = source.plan, as_list(epsilon), as_list(strength)
    has_levels = plan.columns.quasi or methods_of(plan).privacy.common_values
    if k is None and not (epsilon or against or strength) and has_levels:
        k = sorted({*DEFAULT_K, (plan.privacy and plan.privacy.k) or DEFAULT_K[0]})
    k = as_list(k)
    sweep, notes = sweep_of(
        source,
        k=k,
        privacy=privacy,
        epsilon=epsilon,
        against=against,
        fairness=fairness,
        strength=strength,
        estimator=estimator,
        repeats=repeats,
    )
    notes += [MAIN_ALONE] * bool(plan.tables)
    levels: list[tuple[str, float | None]] = [(NONE, None)]
    levels += [(method, level) for method in sweep.privacy for level in dict.fromkeys(k)]
    files: list[tuple[str, float | None]] = [(name, None) for name in sweep.files]
    drawn = [(method, level) for method in sweep.synthesizers for level in dict.fromkeys(epsilon)]
    scored = [*levels, *drawn, *files]
    if len(scored) == len(sweep.mitigations) == 1 and not sweep.has_model:
        raise InputError(
            "There is nothing to assess. Name columns under [columns] quasi, or give --k, "
            "--epsilon or --against."
        )
    levels += [(DP, level) for level in dict.fromkeys([None, *epsilon]) if epsilon]
    levels += files
    if not 1 <= repeats <= (most := MAX_POINTS // (len(levels) * max(len(strength), 1))):
        raise InputError(f"repeats should be from 1 to {most:,}.")
    seeds = [seed + repeat for repeat in range(repeats)]
    tasks = [[Point(*level, each)] for level in levels for each in seeds]
    # A level's seeds go together, as most methods give them all one table to score.
    scorings = [[Point(*level, each) for each in seeds] for level in scored]
    if sweep.sanitizes:
        tasks = [[Point(*level, each) for level in levels] for each in seeds]
        scorings = [[Point(*level, each) for level in scored] for each in seeds]
    workers = workers_for(
        jobs, len(levels) * len(seeds) * max(len(strength), 1) * len(source.table)
    )
    with on_cluster(scheduler):
        judged = _run("Assessing", run_points, sweep, tasks, workers) if sweep.has_model else []
        kept = _run("Scoring the releases", score_points, sweep, scorings, workers)
    result = _assessment(sweep, seeds, judged, kept, notes)
    if out is not None:
        with staged(out, FILES, force) as folder:
            write_table(result.results, folder / RESULTS)
            write_report(result.report, folder)
    return result


def _run(
    title: str, work: Callable[..., Any], sweep: Sweep, tasks: list[list[Point]], workers: int
) -> list[Result | Skipped]:
    return list(chain(*run_tasks(title, with_registered(work), sweep, tasks, workers)))


def _assessment(
    sweep: Sweep,
    seeds: list[int],
    judged: list[Result | Skipped],
    kept: list[Result | Skipped],
    notes: list[str],
) -> Assessment:
    source, estimator = sweep.source, sweep.estimator
    results, utility = ([one for one in of if isinstance(one, Result)] for of in (judged, kept))
    skipped = list(dict.fromkeys(one for one in judged if isinstance(one, Skipped)))
    if sweep.has_model and not any(result.where.privacy == NONE for result in results):
        raise InputError(f"No model can be judged on this table: {skipped[0].reason}.")
    told = {one.setting for one in skipped}
    skipped += dict.fromkeys(o for o in kept if isinstance(o, Skipped) and o.setting not in told)
    if not sweep.has_model:
        notes.append(
            "No model was judged: that takes a [target] with a favorable outcome, and [protected]."
        )
    if slow := [one["method"] for one in sweep.mitigations if one not in sweep.scored_mitigations]:
        notes.append(
            f"{slow[0]} is too slow to fit twice, so only its release has a marginal score."
        )
    if len(source.table) > MAX_ROWS:
        notes.append(f"Each seed used a sample of {MAX_ROWS:,} rows.")
    plans = [source.plan.changed(fairness=one) for one in sweep.mitigations if sweep.has_model]
    if any(aimed(plan).model.threshold != source.plan.model.threshold for plan in plans):
        notes.append(
            "Searched weights and changed labels are made for the threshold 0.5, and the other "
            "models use the balanced one. To judge them all alike, set [model] threshold."
        )
    if any(methods_of(plan).fairness.cells == "latent" for plan in plans):
        notes.append(
            "A model trained on latent columns reads even original rows through the encoder, which "
            "a recipient cannot do alone. A model trained on the original cannot read latent rows."
        )
    add_losses(results)
    record = AssessRecord(
        plan=source.plan.to_dict(),
        estimator=estimator if isinstance(estimator, str) else type(estimator).__name__,
        rows=len(source.table),
        seeds=seeds,
        groups=[
            GroupName(
                group_key(source, groups.title, name),
                groups.title,
                name,
                int(rows),
                code == groups.privileged,
            )
            for groups in with_intersections(source.groups)
            for code, (name, rows) in enumerate(
                zip(groups.names, np.bincount(groups.codes), strict=True)
            )
        ],
        thresholds=THRESHOLDS.tolist() if sweep.has_model else [],
        settings=settings_of(results),
        skipped=[f"{setting}: {reason}" for setting, reason in skipped],
        notes=notes,
        provenance=provenance(source, seeds[0]),
        utility=settings_of(utility, sweep.synthesizers, tested=False),
        synthetic_methods=[
            name
            for name, section in sweep.privacy.items()
            if methods_of(source.plan.changed(privacy=section)).privacy.cells == "drawn"
        ],
    )
    return Assessment(results_table([*results, *utility]), Report(record))
