"""Runs a plan, and gathers the evidence on which its release is decided."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from fairveil.attacks.inputs import NotRun
from fairveil.errors import GuaranteeError
from fairveil.evaluation.attacking import quick_attacks
from fairveil.evaluation.changes import loss_of, relabeling_of, sanitizing_of
from fairveil.evaluation.drawn import copies_of, washed_out_of
from fairveil.evaluation.evaluate import Evaluation
from fairveil.evaluation.holdout import Holdout, Unmeasurable
from fairveil.evaluation.limits import (
    attack_figures,
    check_limits,
    label_figures,
    measured_figures,
    metrics_for,
    model_figures,
    table_figures,
)
from fairveil.evaluation.records import RecipientResult
from fairveil.evaluation.stages import evaluate_stages, model_results
from fairveil.evaluation.utility import analyses_of, marginals_of, utility_figures
from fairveil.fairness.metrics import measure
from fairveil.fairness.records import GroupMetrics
from fairveil.fairness.target_metrics import measure_target
from fairveil.findings import Check, Note
from fairveil.jobs.provenance import fingerprint_of, provenance
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.columns import column_records
from fairveil.pipeline.guiding import guided
from fairveil.pipeline.ignored import ignored_keys
from fairveil.pipeline.options import budget_terms
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.related.plans import events_known
from fairveil.pipeline.related.step import shares_histories
from fairveil.pipeline.rules import rule_notes, source_breaks
from fairveil.pipeline.run import run
from fairveil.pipeline.sanitizing import left_readable
from fairveil.pipeline.series import series_of, told_by
from fairveil.pipeline.source import Source
from fairveil.pipeline.verification import audience_of, budget_checks, verify_run
from fairveil.plan import Plan
from fairveil.privacy.outliers import outliers, stray_rows
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import table_risk, with_drivers
from fairveil.privacy.sample_risk import sample_risk
from fairveil.report import Report
from fairveil.results import RelatedRecord, ReleaseRecord, Rows, Weight
from fairveil.search.resolve import resolve, search_checks
from fairveil.table.groups import NO_OUTCOME, each_column, intersect
from fairveil.table.kinds import distinct, loose
from fairveil.verdict import decide

# Under this mean, survey weights can hardly be those of a sample.
_CENSUS = 1.05


def prepare_release(source: Source, seed: int) -> tuple[Run, ReleaseRecord]:
    """A run that passed every check in memory, with its evidence. Else, GuaranteeError."""
    made, record = gather_evidence(source, seed)
    return made, examine(record, made, made.published, made.published_related)


def examine(
    record: ReleaseRecord, made: Run, table: pd.DataFrame, related: Mapping[str, pd.DataFrame]
) -> ReleaseRecord:
    """Verify a run's tables, in memory or as read back, alone and beside earlier releases."""
    found = verify_run(made, table, related)
    if found.passed:
        series, checks = series_of(made, table, related)
        passed, record = all(check.passed for check in checks), replace(record, series=series)
        found = replace(found, checks=[*found.checks, *checks], passed=passed)
    return judge(record, made, found)


def gather_evidence(source: Source, seed: int) -> tuple[Run, ReleaseRecord]:
    """A run and what was measured of it, not yet verified or judged."""
    check_plan(source.plan)
    source.check_hierarchies()
    record = _before(source, seed)
    try:
        holdout = Holdout(source := guided(source, seed), seed)
        plan, search = resolve(holdout, source.plan)
        record = replace(record, plan=plan.to_dict(), search=search)
        made = run(source.under(plan), seed)
    except Unmeasurable as reason:
        check = Check("search", "the search", "rows to search on", str(reason), False)
        raise refusal(record, [check]) from None
    except GuaranteeError as shortfall:
        raise refusal(record, shortfall.checks) from None
    return made, _after(record, made, holdout)


def judge(record: ReleaseRecord, made: Run, verification: Verification) -> ReleaseRecord:
    """Check the guarantee and every limit, and decide. A refusal is raised, with the report."""
    plan = made.source.plan
    figures = model_figures(record.trial, plan.target.kind if plan.target else None)
    figures |= table_figures(verification.risk, record.information_loss, record.sanitizing)
    figures |= attack_figures(record.attacks) | label_figures(made.labels_changed)
    figures |= utility_figures(record.marginals, record.analyses)
    limits = check_limits(plan.limits, figures, plan.model.bound)
    if plan.model.judge == "worst":
        limits = [_for_the_worst(check, plan, record.recipients) for check in limits]
    checks = [*verification.checks, *limits, *budget_checks(made)]
    checks += search_checks(plan, record.search, record.trial)
    record = replace(record, checks=checks, metrics=figures.metrics, verification=verification)
    if record.trial and record.trial.stages:
        record = replace(record, pairs=record.trial.stages[-1].measured.pairs)
    if not (record := decide(record)).passed:
        raise GuaranteeError(record.checks, Report(record))
    return record


def _for_the_worst(check: Check, plan: Plan, recipients: Sequence[RecipientResult]) -> Check:
    """A limit that the plan's model meets, held to each of the others."""
    limit = {check.name: plan.limits[check.name]}
    of_model = check.name in metrics_for(plan.target.kind if plan.target else None)
    missed = [
        replace(found, found=f"by {one.title}, {found.found}")
        for one in (recipients if check.passed and of_model else ())
        for found in check_limits(limit, measured_figures(one.measured), plan.model.bound)
        if not found.passed
    ]
    return missed[0] if missed else check


def refusal(record: ReleaseRecord, checks: Sequence[Check]) -> GuaranteeError:
    """For a run that stopped before there was a table to judge."""
    return GuaranteeError(checks, Report(decide(replace(record, checks=list(checks)))))


def blank_record(source: Source, seed: int) -> ReleaseRecord:
    """What is known before anything is measured."""
    return ReleaseRecord(
        plan=source.plan.to_dict(),
        rows=Rows(len(source.table), suppressed=0, dropped=0, released=0),
        columns=column_records(source),
        reading=list(source.reading),
        provenance=provenance(source, seed),
        risk_before=None,
        notes=[*source.notes, *ignored_keys(source)],
        fits=list(source.fits),
        methods=methods_of(source.plan),
        budget_terms=budget_terms(source.plan),
        secret=source.secret.fingerprint if source.secret else None,
        fingerprint=fingerprint_of(source),
        told_by=told_by(source),
    )


def _before(source: Source, seed: int) -> ReleaseRecord:
    record, quasi = blank_record(source, seed), source.plan.columns.quasi
    with _privately(record, "The table as it is"):
        if record.methods.privacy.cells == "drawn":
            record = replace(record, uncounted_people=list(source.likely_people))
            record = replace(record, rules_broken=source_breaks(source.plan, source.table))
            record.notes.extend(rule_notes(source.plan, source.table))
        elif record.methods.privacy.stage:
            strays = {name: stray_rows(source.table[name]) for name in quasi}
            record = replace(record, outliers=outliers(strays, len(source.table)))
        if quasi:
            # A population has been treated, so that only treated rows can be found in it.
            table = source.untreated if source.population is None else source.table
            audience, size = audience_of(source), source.plan.risk.population_size
            of_sample = sample_risk(table, quasi, audience, size)
            risk = table_risk(table, quasi, audience)
            record = replace(record, sample_risk_before=of_sample)
            record = replace(record, risk_before=with_drivers(risk, table, source.person))
        return replace(record, labels_before=_labels(Run.of(source, seed)))
    return record


@contextmanager
def _privately(record: ReleaseRecord, what: str) -> Iterator[None]:
    """For figures of the real rows. Under ε, whether a release appears must not hang on them."""
    if not record.methods.privacy.spends_budget:
        yield
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        text = f"{what} could not be measured on these rows ({type(error).__name__})."
        record.notes.append(Note("unmeasured", text))


def _after(record: ReleaseRecord, made: Run, holdout: Holdout) -> ReleaseRecord:
    plan, released, suppressed = made.source.plan, len(made.table), len(made.suppressed)
    stages = cache(lambda: evaluate_stages(holdout, plan))

    def final() -> Evaluation:
        if isinstance(found := stages(), str):
            raise NotRun(found)
        return [*found.values()][-1]

    dropped = len(made.origin.table) - suppressed - released
    labelled = made.origin.hierarchies.keys() & set(made.table.columns)
    record = replace(
        record,
        rows=Rows(record.rows.read, suppressed, dropped, released),
        columns=made.columns,
        budget=list(getattr(made.synthesizer, "budget_", ())),
        notes=[*record.notes, *made.notes, *plan_notes(made)],
        sanitizing=sanitizing_of(made),
        relabeling=relabeling_of(made),
        information_loss=loss_of(made),
        tables={name: _of_related(made, name) for name in made.related},
        whole_histories=bool(events_known(plan)) and shares_histories(made.source),
        labels_after=_labels(made),
        weights=_weights(made),
        untrue_labels=untrue_labels(
            made.origin, {n: set(made.table[n].unique()) for n in labelled}
        ),
    )
    with _privately(record, "The marginal score"):
        record = replace(record, marginals=marginals_of(made))
    with _privately(record, "The analyses"):
        record = replace(record, analyses=analyses_of(made))
    with _privately(record, "The groups’ differences"):
        record = replace(record, washed_out=washed_out_of(made))
    with _privately(record, "The rows copied"):
        record = replace(record, copies=copies_of(made, final))
    with _privately(record, "A recipient's model"):
        if plan.target:
            trial, recipients = model_results(holdout, plan, stages())
            record = replace(record, trial=trial, recipients=recipients)
    with _privately(record, "The attacks"):
        return replace(record, attacks=quick_attacks(made, final, plan.attacks, plan.sharing))
    return record


def _of_related(made: Run, name: str) -> RelatedRecord:
    events, (source, owners, _) = made.related[name], made.source.related[name]
    theirs = int(np.isin(owners, made.source_rows).sum())
    suppressed, released = len(events.suppressed), len(events.table)
    return RelatedRecord(
        source=source.name,
        columns=events.columns,
        reading=list(source.reading),
        read=len(source.of_someone),
        without_person=len(source.of_someone) - len(owners),
        of_left_out=len(owners) - theirs,
        over_limit=theirs - suppressed - released,
        suppressed=suppressed,
        released=released,
        information_loss=loss_of(replace(events, suppressed=events.suppressed[:0])),
    )


def untrue_labels(source: Source, used: Mapping[str, set[str]]) -> dict[str, int]:
    """By column, how many `used` labels read as a range that a value under them is not in."""
    found = {}
    for name, hierarchy in source.hierarchies.items():
        belied = [
            one for label, one in hierarchy.untrue_labels().items() if label in used.get(name, ())
        ]
        present = set(map(loose, distinct(source.table[name])[1])) if belied else set()
        if count := sum(not present.isdisjoint(map(loose, members)) for members in belied):
            found[name] = count
    return found


def plan_notes(made: Run) -> Iterator[Note]:
    yield from left_readable(made.source.plan)
    survey, name = made.source.survey_weights, str(made.source.plan.columns.survey_weight)
    if survey is not None and survey.mean() < _CENSUS:
        text = (
            f"The weights in {name!r} add up to about the table's own size, or less, so risk is as "
            "for a census. If they were rescaled, give the people that each row stands for."
        )
        yield Note("weights_rescaled", text, [name])
    if (weights := made.weight_column) and weights.casefold() in map(
        str.casefold, made.source.table
    ):
        text = (
            f"The table's own column {weights!r} is withheld. In the release, and in the attacks, "
            "that name means the weights that were added for fairness."
        )
        yield Note("weight_name", text, [weights])


def _labels(made: Run) -> GroupMetrics | None:
    """The outcomes in the table itself, with its weights."""
    origin, rows = made.origin, made.source_rows
    if not origin.groups:
        return None
    groups = [groups.take(rows) for groups in origin.groups]
    whose = None if origin.person is None else origin.person[rows]
    # The groups are people's true ones, and the outcomes are those that a mitigation left.
    basis = made.basis
    if basis.values:
        return measure_target(basis.values.take(rows), None, groups, made.sample_weight, whose)
    if basis.outcomes is None:
        return None
    return measure(basis.outcomes[rows], None, groups, made.sample_weight, made.seed, person=whose)


def _weights(made: Run) -> list[Weight]:
    origin = made.origin
    if made.weights is None:
        return []
    groups = intersect(each_column(made.table, origin.plan.protected, origin.labels))
    if values := origin.values and origin.values.take(made.source_rows).as_classes():
        outcomes = values.labels
    elif origin.outcomes is not None:
        outcomes = origin.outcomes[made.source_rows].astype(np.intp)
    else:
        return []
    # A weigher's own factors, which a survey weight of 0 hides.
    survey = made.without_weights().sample_weight
    factors = pd.Series(made.weights) / (1 if survey is None else survey)
    cells = factors.groupby([groups.codes, outcomes]).agg(["size", "first"])
    return [
        Weight(groups.names[group], None, int(rows), float(weight), values.classes[outcome])
        if values
        else Weight(groups.names[group], bool(outcome), int(rows), float(weight))
        for (group, outcome), rows, weight in cells.itertuples()
        if outcome != NO_OUTCOME and pd.notna(weight)
    ]
