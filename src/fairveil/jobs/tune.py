"""One search over methods and settings, for the most useful plan within the limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairveil.errors import Check, GuaranteeError, InputError
from fairveil.estimates import Estimate
from fairveil.evaluation.limits import check_limit_names, check_limits
from fairveil.evaluation.recipient import Unmeasurable
from fairveil.evaluation.trial import People
from fairveil.fairness.formulas import default_fairness_metric
from fairveil.fairness.judge import JUDGED
from fairveil.fairness.metrics import measure
from fairveil.jobs.inputs.arguments import method_names
from fairveil.jobs.provenance import provenance
from fairveil.jobs.writing.output import (
    FRONTIER,
    PathLike,
    claim,
    place_for_failure,
    staged,
    write_text,
)
from fairveil.jobs.writing.reports import PAGE, REPORT_FILES, write_report
from fairveil.jobs.writing.tuning_log import TuningLog
from fairveil.parallel import each_result, on_cluster, workers_for
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.registry import with_registered
from fairveil.pipeline.source import Source, open_source
from fairveil.pipeline.synthesis import is_synthetic
from fairveil.plan import Plan, PlanLike, as_plan
from fairveil.progress import listening, step
from fairveil.report import Report, Reported
from fairveil.results import TuneRecord
from fairveil.search.candidates import candidates
from fairveil.search.plans import Bench, Sections, plan_of
from fairveil.search.ranking import frontier, winner
from fairveil.search.records import PlanTrial
from fairveil.search.resolve import asks_no_worse
from fairveil.table.reading import TableLike
from fairveil.table.writing import write_table

PLAN = "plan.toml"
FILES = (PLAN, "trials.csv", *REPORT_FILES, FRONTIER)
BUDGET = 24


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Reported):
    """`plan` is the best one. There is no data here: two releases of a table can be intersected."""

    plan: Plan
    frontier: list[Plan]
    trials: pd.DataFrame
    report: Report


def tune(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    budget: int = BUDGET,
    fairness: Sequence[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
) -> Tuning:
    """Try up to `budget` plans. With `out`, write the result there, and resume an interrupted run.

    `fairness` names the methods to try, and the results do not depend on the number of `jobs`.
    Raises GuaranteeError, with the nearest miss in its report, where no plan meets the limits.
    """
    plan = as_plan(plan)
    check_limit_names(plan)
    if not (plan.target and plan.protected):
        raise InputError("tune needs a [target] and a [protected] section in the plan.")
    if is_synthetic(plan):
        raise InputError("tune chooses by looking at the original rows, which ε does not cover.")
    if asks_no_worse(plan):
        raise InputError(
            "[fairness] no_worse binds Mitiband only, and tune may choose another method. "
            "Remove it, and give the bounds under [limits]."
        )
    if budget < 1:
        raise InputError("The budget should be 1 trial or more.")
    claim(out, FILES, force, table)
    source = open_source(table, plan)
    check_plan(source.plan.changed(fairness=None))
    # Said outright, so that Mitiband aims at the same threshold as the other methods.
    source = source.under(source.plan.changed(model={"threshold": plan.model.threshold}))
    log = TuningLog(out, source, seed)
    bench = Bench(People.of(source, log.seed), log.seed)
    try:
        bench.people.require_rows()
    except Unmeasurable as reason:
        raise InputError(f"No plan can be judged on this table: {reason}.") from None
    every = candidates(source.plan, None if fairness is None else method_names(fairness))

    def logged(sections: Sections) -> PlanTrial | None:
        return next((one for one in log.trials if (one.privacy, one.fairness) == sections), None)

    waiting = [sections for sections in every[:budget] if not logged(sections)]
    workers = workers_for(jobs, len(waiting) * len(bench.people.training.table))
    tasks = bench.batches(waiting)
    if workers == 1 and scheduler is None:
        # In one process the bench outlives a task, so each trial can be logged as it ends.
        tasks = [[sections] for batch in tasks for sections in batch]
    with on_cluster(scheduler), step("Trying plans", len(waiting)) as advance:
        for finished in each_result(with_registered(_try), bench, tasks, workers):
            for trial in finished:
                log.add(trial)
                advance()
    trials = [one for sections in every[:budget] if (one := logged(sections))]
    resumed = len(trials) - len(waiting)
    record = _conclude(source, bench, trials, len(every), resumed)
    plans = [plan_of(source.plan, trials[index]) for index in record.frontier]
    best = source.plan if record.best is None else plan_of(source.plan, trials[record.best])
    found = Tuning(best, plans, _table(record), Report(record))
    home = None if out is None else _write(found, record, Path(out), force)
    log.close()
    if not record.passed:
        error = GuaranteeError(record.checks, found.report)
        if home:
            error.add_note(f"The report is {home / PAGE}")
        raise error
    return found


def _try(bench: Bench, batch: list[Sections]) -> list[PlanTrial]:
    return [bench.run(*sections) for sections in batch]


def _conclude(
    source: Source, bench: Bench, trials: list[PlanTrial], possible: int, resumed: int
) -> TuneRecord:
    """Only the winner meets the test people, and only once."""
    plan, test = source.plan, bench.people.test
    axes = {
        "privacy": "prosecutor_mean" if plan.columns.quasi else "balanced_error",
        "fairness": default_fairness_metric(plan.limits),
        "utility": "balanced_accuracy" if plan.model.threshold == "balanced" else "accuracy",
    }
    best, on_test = winner(trials, axes), None
    if best is None:
        checks = [Check("the plans", "one that runs", str(trials[0].not_run), False)]
    elif trials[best].violation:
        checks = _checks(plan, trials[best], validating=True)
    else:
        with step("Testing the best plan"), listening(None):
            final = bench.test(trials[best])
        assert final.recipient is not None
        assert test.outcomes is not None
        decisions = final.recipient.scores(test) >= final.threshold
        on_test = measure(
            test.outcomes, decisions, test.groups, seed=bench.seed, person=test.person
        )
        checks = _checks(plan, final.trial, validating=False)
    return TuneRecord(
        passed=all(check.passed for check in checks),
        checks=checks,
        plan=plan.to_dict(),
        rows=len(source.table),
        axes=axes,
        trials=trials,
        possible=possible,
        resumed=resumed,
        best=best,
        frontier=frontier(trials, axes),
        on_test=on_test,
        provenance=provenance(source, bench.seed),
    )


def _checks(plan: Plan, trial: PlanTrial, validating: bool) -> list[Check]:
    values = {name: Estimate(trial.metrics[name], reason="it is undefined") for name in plan.limits}
    margin = ", with a margin for sampling error" if validating else ""
    return [
        Check(
            check.name,
            check.asked + margin * (check.name in JUDGED),
            trial.found.get(check.name, check.found),
            check.name not in trial.missed,
        )
        for check in check_limits(plan.limits, values, {})
    ]


def _table(record: TuneRecord) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "trial": index + 1,
            "privacy": trial.privacy["method"],
            "k": trial.privacy.get("k"),
            "fairness": trial.fairness["method"],
            "strength": trial.fairness.get("strength"),
            "within_limits": trial.within_limits,
            "on_frontier": index in record.frontier,
            "best": record.passed and index == record.best,
            "missed": " ".join(trial.missed),
            "not_run": trial.not_run,
        }
        | trial.metrics
        for index, trial in enumerate(record.trials)
    )


def _write(found: Tuning, record: TuneRecord, out: Path, force: bool) -> Path:
    if not record.passed:
        out, force = place_for_failure(out, PLAN, force)
    with staged(out, FILES, force) as folder:
        if record.passed:
            write_text(folder / PLAN, found.plan.to_toml())
        write_table(found.trials, folder / "trials.csv")
        write_report(found.report, folder)
        (folder / FRONTIER).mkdir()
        write_text(folder / FRONTIER / ".fairveil", "")
        for index, plan in zip(record.frontier, found.frontier, strict=True):
            failed = [check.name for check in record.checks if not check.passed]
            missed = ", ".join(failed if index == record.best else record.trials[index].missed)
            warning = f"# This plan missed its limits on {missed}.\n" if missed else ""
            write_text(folder / FRONTIER / f"trial-{index + 1}.toml", warning + plan.to_toml())
    return out
