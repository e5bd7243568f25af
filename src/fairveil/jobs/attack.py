"""Attack any release, whoever made it."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cache
from typing import Any, get_args

from fairveil.attacks.suite import run_attacks
from fairveil.errors import InputError
from fairveil.evaluation.attack_metrics import ATTACK_METRICS
from fairveil.evaluation.attacking import attack_input, row_by_row
from fairveil.evaluation.limits import attack_figures, check_limit_names, check_limits
from fairveil.jobs.inputs.attack_inputs import exposing, read_outside, rows_correspond, with_control
from fairveil.jobs.inputs.black_box import reconstruct_with
from fairveil.jobs.inputs.foreign_release import read_aligned, read_synthetic
from fairveil.jobs.inputs.related_files import verify_related
from fairveil.jobs.inputs.released_file import (
    for_other_file,
    package_of,
    read_release,
    with_source_names,
)
from fairveil.jobs.inputs.review import Review
from fairveil.jobs.provenance import choose_seed, provenance
from fairveil.jobs.verify_drawn import verify_drawn
from fairveil.jobs.writing.output import PathLike, claim
from fairveil.jobs.writing.reports import REPORT_FILES, saved
from fairveil.parallel import on_cluster, workers_for
from fairveil.pipeline.names import bind
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.related.plans import MAIN_ALONE
from fairveil.pipeline.sanitizing import with_latent_roles
from fairveil.pipeline.verification import audience_of
from fairveil.plan import Plan, PlanLike, sections
from fairveil.privacy.records import Verification
from fairveil.privacy.verifier import verify_table
from fairveil.report import Report
from fairveil.results import AttackRecord
from fairveil.table.cells import CLASS
from fairveil.table.reading import TableLike, path_of
from fairveil.verdict import decide_audit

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
    """Measure what the holder of a release could learn about the people in the original.

    Parameters
    ----------
    file : DataFrame or path
        The released table, whoever made it.
    plan : Plan, dict or path
        Its `[attacks]` chooses the attacks, and its `[limits]` may bound them.
    original : DataFrame or path
        The table that it was made from.
    key : DataFrame or path, default None
        The column `source_row`: each released row's place in `original`, from 1. By default the
        key in a fairveil release's own folder; failing that, rows match by position.
    control : DataFrame or path, default None
        People like the original's who were not released. Singling out, linkage, inference and
        membership need them to state a risk.
    outside : DataFrame or path, default None
        A table to link against, with `source_row` or one of the plan's identifiers.
    sanitizer : fitted estimator, default None
        A black box. Reconstruction learns from pairs that it makes through `transform`.
    out : path, default None
        A folder for `report.html` and `report.json`.
    seed : int, default None
        Repeats a run. Without it, the system supplies one, which the report records.
    jobs : int, default None
        How many processes to use: by default every core, or one for small work. The results do
        not depend on it.
    scheduler : str or Dask client, default None
        A cluster to share the work with: a client, an address, or "local".
    force : bool, default False
        Whether to replace an earlier output.

    Returns
    -------
    Report
        `report["passed"]` says whether the limits on the attacks hold.

    Examples
    --------
    A table that was released as it is gives every member away:

    >>> import fairveil, pandas as pd
    >>> table, others = (pd.DataFrame({"pay": range(start, 400, 2)}) for start in (0, 1))
    >>> plan = {"columns": {"keep": ["pay"]}, "attacks": {"run": ["membership"]}}
    >>> report = fairveil.attack(table, plan, original=table, control=others, seed=0)
    >>> report["membership"]["risk"]["value"]
    1.0
    """
    review, seed = Review(plan, original, ()), choose_seed(seed)
    plan, inputs = review.plan, (file, original, key, control, outside, plan, review.plan)
    with review.listing_all():
        check_limit_names(plan)
    claim(out, REPORT_FILES, force, *inputs)
    asked = plan.attacks or sections.Attacks()
    if sanitizer is not None:
        asked = _less_reconstruction(asked, sanitizer)
    with review.listing_all():
        source = open_source(original, plan)
    everything = exposing(source, list(source.table.columns))
    if methods_of(plan).privacy.cells == "drawn":
        release = read_synthetic(file, everything)
    else:
        release = read_aligned(file, everything, key, match=False)
    unplanned = [
        name
        for name in source.plan.protected
        if name in release.table and name not in source.plan.released
    ]
    source = exposing(source, list(release.without_weights().table))
    others = None
    if control is not None:
        source, others = with_control(source, control)
    release, notes = replace(release, source=source), list[str](release.notes)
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
    given = cache(lambda: attack_input(release, others))
    with on_cluster(scheduler):
        attacks = run_attacks(
            lambda: row_by_row(release, given),
            given,
            asked,
            seed=seed,
            quick=False,
            workers=workers_for(jobs, _MODELS * len(release.table)),
            outside=None if outside is None else read_outside(outside, source, release, others),
            sharing=source.plan.sharing,
        )
    if sanitizer is not None:
        rebuilt = reconstruct_with(sanitizer, source, release, others, seed)
        attacks = replace(attacks, reconstruction=rebuilt)
    figures = attack_figures(attacks)
    limits = {name: bounds for name, bounds in plan.limits.items() if name in ATTACK_METRICS}
    if release.synthetic:
        # This reads the file again, and only [sharing] has a use for it.
        cells = verify_drawn(file, plan) if plan.sharing else None
    else:
        cells = _cells_of(release, plan)
    if plan.tables and plan.sharing and cells:
        # The verdict is for all that is shared.
        main = with_source_names(read_release(file, for_other_file(plan)), source)
        cells = verify_related(cells, main, file, bind(plan, list(main), ()))
    notes += [MAIN_ALONE] * bool(plan.tables)
    checks = [*(cells.checks if cells and plan.sharing else ()), *check_limits(limits, figures)]
    notes += [
        f"{check.columns[0]!r} tells rows of a class apart, and only the attacks on a group use "
        "it. To have all of them do so, move it from [columns] survey_weight to keep."
        for check in (cells.checks if cells else ())
        if check.code == "survey_weights" and not check.passed
    ]
    record = AttackRecord(
        **{field.name: getattr(attacks, field.name) for field in fields(attacks)},
        checks=checks,
        metrics=figures.metrics,
        verification=cells,
        file=path.name if (path := path_of(file)) else None,
        rows=len(release.table),
        control_rows=0 if others is None else len(others.table),
        notes=notes,
        plan=source.plan.to_dict(),
        provenance=provenance(source, seed),
    )
    return saved(Report(decide_audit(record)), out, force)


def _cells_of(release: Run, plan: Plan) -> Verification:
    """What `verify` would count. The file may lack columns that the plan releases."""
    table = release.published
    keys = with_latent_roles(bind(plan, list(table), ()), list(table)).to_dict()
    for role in ("quasi", "sensitive"):
        keys["columns"][role] = [name for name in keys["columns"].get(role, []) if name in table]
    if isinstance(known := keys.get("sharing", {}).get("outsider_knows"), list):
        keys["sharing"]["outsider_knows"] = [name for name in known if name in table]
    return verify_table(
        table,
        Plan.from_dict(keys),
        weights=release.weight_column,
        audience=audience_of(release.source, release.source_rows),
        separate=CLASS in table and methods_of(plan).privacy.cells == "separate",
    )


def _less_reconstruction(asked: sections.Attacks, sanitizer: Any) -> sections.Attacks:
    """What is left to run beside the reconstruction that uses the sanitizer."""
    if not callable(getattr(sanitizer, "transform", None)):
        raise InputError("sanitizer should be a fitted object with a transform method.")
    names = list(get_args(sections.AttackName)) if asked.run is None else asked.run
    if "reconstruction" not in names:
        raise InputError("sanitizer serves reconstruction, which the plan's [attacks] leaves out.")
    return asked.model_copy(update={"run": [name for name in names if name != "reconstruction"]})
