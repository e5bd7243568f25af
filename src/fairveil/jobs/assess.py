"""What each privacy level costs each group, with and without mitigation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.evaluation.comparison import add_losses, results_table, settings_of
from fairveil.evaluation.figures import group_key
from fairveil.evaluation.runs import DP, NONE, Point, Run, Section, Sweep
from fairveil.evaluation.sweep import run_points
from fairveil.evaluation.trial import MAX_TRIAL_ROWS
from fairveil.extras import require
from fairveil.jobs.inputs.arguments import as_list, method_names
from fairveil.jobs.inputs.foreign_release import read_aligned
from fairveil.jobs.provenance import choose_seed, provenance
from fairveil.jobs.writing.output import PathLike, claim, staged
from fairveil.jobs.writing.reports import REPORT_FILES, write_report
from fairveil.models.classifiers import THRESHOLDS
from fairveil.parallel import on_cluster, run_tasks, workers_for
from fairveil.pipeline.checks import check_fairness, check_privacy
from fairveil.pipeline.line import Protected
from fairveil.pipeline.names import require as require_column
from fairveil.pipeline.registry import METHODS, guarantee_of, with_registered
from fairveil.pipeline.sanitizing import is_latent
from fairveil.pipeline.source import Source, open_source
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.report import Report, Reported
from fairveil.results import AssessRecord, GroupName
from fairveil.search.resolve import settled
from fairveil.table.cells import ANYTHING
from fairveil.table.groups import with_intersections
from fairveil.table.public_domain import domains_from_data
from fairveil.table.reading import TableLike, path_of
from fairveil.table.writing import write_table

RESULTS = "results.csv"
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
) -> Assessment:
    """Sweep privacy level × mitigation × seed, judging a model on people it never saw.

    `k` are levels of the `privacy` methods, `epsilon` those of a private naive Bayes, and
    `against` tables that other tools de-identified. `fairness` names mitigations, by default the
    plan's or reweighing, and `strength` their strengths.
    `estimator` is any scikit-learn classifier, in place of the plan's.
    """
    plan, seed = as_plan(plan), choose_seed(seed)
    for section in ("target", "protected"):
        if not getattr(plan, section):
            raise InputError(f"assess needs a [{section}] section in the plan.")
    claim(out, FILES, force, table, *as_list(against))
    source = open_source(table, plan)
    plan, epsilon, against = source.plan, as_list(epsilon), as_list(against)
    strength = as_list(strength)
    if k is None and not (epsilon or against or strength) and plan.columns.quasi:
        k = sorted({*DEFAULT_K, (plan.privacy and plan.privacy.k) or DEFAULT_K[0]})
    k, notes = as_list(k), list[str]()
    sweep = Sweep(
        source=source,
        estimator=plan.model.estimator if estimator is None else estimator,
        privacy=_privacy(plan, privacy, k),
        mitigations=_mitigations(plan, fairness, strength),
        settle=settled,
        files=_files(against, source, notes),
        domains=_domains(source, epsilon, notes),
    )
    levels: list[tuple[str, float | None]] = [(NONE, None)]
    levels += [(method, level) for method in sweep.privacy for level in dict.fromkeys(k)]
    levels += [(DP, level) for level in dict.fromkeys([None, *epsilon]) if epsilon]
    levels += [(name, None) for name in sweep.files]
    if not 1 <= repeats <= (most := MAX_POINTS // (len(levels) * max(len(strength), 1))):
        raise InputError(f"repeats should be from 1 to {most:,}.")
    seeds = [seed + repeat for repeat in range(repeats)]
    tasks = [[Point(*level, each)] for level in levels for each in seeds]
    if sweep.sanitizes:
        tasks = [[Point(*level, each) for level in levels] for each in seeds]
    workers = workers_for(
        jobs, len(levels) * len(seeds) * max(len(strength), 1) * len(source.table)
    )
    with on_cluster(scheduler):
        outcomes = run_tasks("Assessing", with_registered(run_points), sweep, tasks, workers)
    result = _assessment(sweep, seeds, [found for some in outcomes for found in some], notes)
    if out is not None:
        with staged(out, FILES, force) as folder:
            write_table(result.results, folder / RESULTS)
            write_report(result.report, folder)
    return result


def _assessment(
    sweep: Sweep, seeds: list[int], found: list[Run | str], notes: list[str]
) -> Assessment:
    source, estimator = sweep.source, sweep.estimator
    runs = [run for run in found if isinstance(run, Run)]
    skipped = list(dict.fromkeys(reason for reason in found if isinstance(reason, str)))
    if not any(run.where.privacy == NONE for run in runs):
        raise InputError(f"No model can be judged on this table: {skipped[0].partition(': ')[2]}.")
    if len(source.table) > MAX_TRIAL_ROWS:
        notes.append(f"Each seed used a sample of {MAX_TRIAL_ROWS:,} rows.")
    if any(is_latent(source.plan.changed(fairness=one)) for one in sweep.mitigations):
        notes.append(
            "A model trained on latent columns reads even original rows through the encoder, which "
            "a recipient cannot do alone. A model trained on the original cannot read latent rows."
        )
    add_losses(runs)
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
        thresholds=THRESHOLDS.tolist(),
        settings=settings_of(runs),
        skipped=skipped,
        notes=notes,
        provenance=provenance(source, seeds[0]),
    )
    return Assessment(results_table(runs), Report(record))


def _privacy(plan: Plan, names: Sequence[str] | None, levels: Sequence[int]) -> dict[str, Section]:
    """The plan's own method where it has a k, else Mondrian; each with the plan's l and t."""
    own = plan.to_dict().get("privacy", {"method": NONE})
    criteria = {key: own[key] for key in ("l", "c", "t") if key in own}
    if names is None:
        names = [own["method"] if guarantee_of(plan) == "k-anonymity" else "mondrian"]
    sections = {
        name: own if name == own["method"] else {"method": name} | criteria
        for name in method_names(names)
    }
    for level in levels:
        if not isinstance(level, int) or level < 1:
            raise InputError("Each k should be a whole number, 1 or more.")
        for section in sections.values():
            check_privacy(plan.changed(privacy=section | {"k": level}))
    return sections


def _mitigations(
    plan: Plan, names: Sequence[str] | None, strengths: Sequence[float]
) -> list[Section]:
    planned = plan.to_dict().get("fairness", {"method": NONE})
    if names is None:
        usable = "reweigh" if set(plan.protected) <= set(plan.released) else "resample"
        names = [usable if planned["method"] == NONE else planned["method"]]
    sections = {
        name: planned if name == planned["method"] else {"method": name}
        for name in [NONE, *method_names(names)]
    }
    for section in sections.values():
        check_fairness(plan.changed(fairness=section))
    if not strengths:
        return list(sections.values())
    if not all(isinstance(level, int | float) and 0 <= level <= 1 for level in strengths):
        raise InputError("Each strength should be a number from 0 to 1.")
    untreated, *mitigations = sections.values()
    if not mitigations:
        raise InputError("A strength needs a mitigation. Name one with --fairness.")
    levels = sorted(set(map(float, strengths)))
    return [untreated, *(one | {"strength": level} for one in mitigations for level in levels)]


def _files(tables: Sequence[TableLike], source: Source, notes: list[str]) -> dict[str, Protected]:
    files: dict[str, Protected] = {}
    for number, table in enumerate(tables, start=1):
        name = path.name if (path := path_of(table)) else f"table {number}"
        if name in (*files, *METHODS["privacy"], NONE, DP):
            name = f"{name} ({number})"
        files[name] = _without_blank_rows(read_aligned(table, source), source)
        notes += [f"{name}: {note}" for note in files[name].notes]
    if files:
        notes.append(
            "Other tools' files were de-identified whole, so test people shaped their classes; "
            "fairveil's methods saw the training people only."
        )
    return files


def _without_blank_rows(release: Protected, source: Source) -> Protected:
    """ARX suppresses a row by writing `*` in every quasi-identifier."""
    quasi = [name for name in source.plan.columns.quasi if name in release.table]
    blank = release.table[quasi].isin([ANYTHING]).all(axis=1).to_numpy()
    if blank.all():
        return release
    suppressed = np.union1d(release.suppressed, release.source_rows[blank])
    return replace(release, table=release.table[~blank], suppressed=suppressed)


def _domains(source: Source, levels: Sequence[float], notes: list[str]) -> dict[str, Any]:
    if not levels:
        return {}
    if not all(isinstance(level, int | float) and 0 < level < np.inf for level in levels):
        raise InputError("Each epsilon should be a number above 0.")
    require("opendp", "dp")
    headers = list(source.table.columns)
    public = {
        require_column(name, headers, "[domains]"): domain
        for name, domain in source.plan.to_dict().get("domains", {}).items()
    }
    silent = [name for name in source.features if name not in public]
    if silent:
        notes.append(
            f"[domains] is silent on {', '.join(map(repr, silent))}, so bounds and categories came "
            "from the data. That leaks: ε is illustrative here, and no guarantee."
        )
    notes.append(
        "The ε rows are a naive Bayes model, whatever the plan's estimator, and their losses are "
        "against that model with no noise. ε covers its training, not the choice of a threshold."
    )
    return public | domains_from_data(source.table, silent)
