"""Attack any release, whoever made it."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cache
from typing import Any, get_args

from fairveil.attacks.suite import run_attacks
from fairveil.errors import InputError
from fairveil.evaluation.audit import (
    ATTACK_METRICS,
    attack_metrics,
    attack_parts,
    exposure_of,
    row_by_row,
)
from fairveil.evaluation.limits import check_limit_names, check_limits
from fairveil.jobs.inputs.attack_inputs import exposing, read_outside, rows_correspond, with_control
from fairveil.jobs.inputs.black_box import reconstruct_with
from fairveil.jobs.inputs.foreign_release import read_aligned, read_synthetic
from fairveil.jobs.inputs.released_file import package_of
from fairveil.jobs.provenance import choose_seed, provenance
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.jobs.writing.reports import REPORT_FILES, saved
from fairveil.parallel import on_cluster, workers_for
from fairveil.pipeline.source import open_source
from fairveil.pipeline.synthesis import is_synthetic
from fairveil.plan import PlanLike, as_plan, sections
from fairveil.report import Report
from fairveil.results import AttackRecord
from fairveil.table.reading import TableLike, path_of

# The full attacks train about this many models on each row.
_MODELS = 30


def attack(
    file: TableLike,
    plan: PlanLike,
    *,
    original: TableLike,
    key: TableLike | None = None,
    control: TableLike | None = None,
    outside: TableLike | None = None,
    sanitizer: Any = None,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
) -> Report:
    """Measure what the holder of `file` could learn about the people in `original`.

    Without `key`, rows match by position. `control` is people like them who were not released,
    and `outside` a table to link against. `report["passed"]` says whether the limits hold.
    With a fitted `sanitizer`, reconstruction learns from pairs that it makes through `transform`.
    """
    plan, seed = as_plan(plan), choose_seed(seed)
    check_limit_names(plan)
    claim(out, REPORT_FILES, force, file, original, key, control, outside)
    asked = plan.attacks or sections.Attacks()
    if sanitizer is not None:
        asked = _less_reconstruction(asked, sanitizer)
    source = open_source(original, plan)
    everything = exposing(source, list(source.table.columns))
    if is_synthetic(plan):
        release = read_synthetic(file, everything)
    else:
        release = read_aligned(file, everything, key, match=False)
    unplanned = [
        name
        for name in source.plan.protected
        if name in release.table and name not in source.plan.released
    ]
    source = exposing(source, list(release.table.columns))
    others = None
    if control is not None:
        source, others = with_control(source, control)
    notes = list(release.notes)
    notes += [
        f"The plan withholds {name!r}, and the file has it. Drop that column to learn whether the "
        "others give it away."
        for name in unplanned
    ]
    if not release.synthetic and rows_correspond(source, release) is False:
        if key is not None or package_of(file):
            raise InputError(
                "The release's rows are not true of the original's rows that they are matched to. "
                "Give the table that it was made from, and its key with --key."
            )
        notes.append(
            "The file's rows do not resemble the original's rows in the same positions. If it was "
            "shuffled, give --key: without it, guesses at a row's group or values fail for that "
            "reason alone."
        )
    exposure = cache(lambda: exposure_of(source, release, others))
    with on_cluster(scheduler):
        attacks = run_attacks(
            lambda: row_by_row(release, exposure),
            exposure,
            asked,
            seed=seed,
            quick=False,
            workers=workers_for(jobs, _MODELS * len(release.table)),
            outside=None if outside is None else read_outside(outside, source, release, others),
        )
    if sanitizer is not None:
        rebuilt = reconstruct_with(sanitizer, source, release, others, seed)
        attacks = replace(attacks, reconstruction=rebuilt)
    metrics = attack_metrics(attacks)
    limits = {name: bounds for name, bounds in plan.limits.items() if name in ATTACK_METRICS}
    checks = check_limits(limits, metrics, attack_parts(attacks))
    record = AttackRecord(
        **{field.name: getattr(attacks, field.name) for field in fields(attacks)},
        passed=all(check.passed for check in checks),
        checks=checks,
        metrics=metrics,
        file=path.name if (path := path_of(file)) else None,
        rows=len(release.table),
        control_rows=0 if others is None else len(others.table),
        notes=notes,
        plan=source.plan.to_dict(),
        provenance=provenance(source, seed),
    )
    return saved(Report(record), out, force)


def _less_reconstruction(asked: sections.Attacks, sanitizer: Any) -> sections.Attacks:
    """What is left to run beside the reconstruction that uses the sanitizer."""
    if not callable(getattr(sanitizer, "transform", None)):
        raise InputError("sanitizer should be a fitted object with a transform method.")
    names = list(get_args(sections.AttackName)) if asked.run is None else asked.run
    if "reconstruction" not in names:
        raise InputError("sanitizer serves reconstruction, which the plan's [attacks] leaves out.")
    return asked.model_copy(update={"run": [name for name in names if name != "reconstruction"]})
