"""Terminal summaries. They end up in logs, so they name columns but no group or value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairveil.attacks.records import Attacks
from fairveil.errors import Check
from fairveil.privacy.records import Verification
from fairveil.privacy.roles.records import Inspection
from fairveil.report import (
    attack_findings,
    metrics_verdict,
    searches,
    sweep,
    sweep_verdict,
    verdict,
)
from fairveil.report.formats import count, counted, interval, listed, percent, point, precise
from fairveil.report.methods import harbor_clauses, method_of
from fairveil.report.terminal import Line, Summary, entry, table
from fairveil.report.terms import METRICS, SWEPT
from fairveil.report.topics import Topic, is_synthetic, topics
from fairveil.results import AssessRecord, AttackRecord, MetricsRecord, ReleaseRecord, TuneRecord

_TONES = {"passed": "bold green", "caution": "bold yellow", "failed": "bold red"}
_MOST_NAMES = 40


def release(record: ReleaseRecord) -> Summary:
    rows = record.rows
    fates = [("suppressed", rows.suppressed), ("dropped", rows.dropped)]
    tally = [f"{count(rows.read)} read", *(f"{count(n)} {fate}" for fate, n in fates if n)]
    made = " synthetic" * is_synthetic(record)
    tally.append(f"{count(rows.released)}{made} released" if record.passed else "none released")
    withheld = [column for column in record.columns if column.treatment == "withheld"]
    named = [column.name for column in withheld if column.role != "unlisted"]
    unlisted = [column.name for column in withheld if column.role == "unlisted"]
    replaced = [column.name for column in record.columns if column.treatment == "replaced"]
    clauses = harbor_clauses(record.plan.get("safe_harbor"), [c.name for c in record.columns])
    held = [listed(named, _MOST_NAMES)] if named else []
    if unlisted:
        held.append(f"{listed(unlisted, _MOST_NAMES)} (named nowhere in the plan)")
    return Summary(
        *_verdict(verdict.of_release(record), record.checks),
        *entry("Rows", [", ".join(tally)]),
        *entry("Privacy", _privacy_in_brief(record)),
        *_changes(topics(record)),
        *entry("Attacks", _attacks_in_brief(record.attacks) if record.attacks else []),
        *entry("Withheld", held),
        *entry("Harbor", [f"{effect}: {listed(names)}" for effect, names in clauses.items()]),
        *entry("Replaced", [listed(replaced, _MOST_NAMES)] if replaced else []),
        *entry("Note", record.notes),
    )


def attack(record: AttackRecord) -> Summary:
    said = verdict.of_attack(record)
    rows = [(one.title, one.state, one.told) for one in attack_findings.findings(record)]
    guessed = record.attribute_inference.by_protected.values()
    capped = any(attacker.capped for one in guessed for attacker in one.released.attackers)
    notes = [*said.findings, *["Rows were capped for some attackers."] * capped, *record.notes]
    return Summary(
        *_verdict(said, record.checks),
        Line(),
        *table([("Attack", "Result", "Detail"), *rows]),
        Line(),
        *entry("Note", notes),
    )


def assess(record: AssessRecord) -> Summary:
    said = sweep_verdict.of_sweep(record)
    leading = sweep.leading(record)
    shown = ("accuracy", "balanced_accuracy", "disparate_impact")
    rows = [
        (
            sweep.name(setting),
            sweep.treatment(setting),
            *(sweep.starred(sweep.spread(setting, name), SWEPT[name].style) for name in shown),
        )
        for setting in sweep.ordered(
            [s for s in record.settings if s in leading or s.tested_on == "original"]
        )
    ]
    return Summary(
        *_verdict(said, []),
        Line(),
        *table([("Privacy", "Mitigation", "Accuracy", "Balanced", "Disparate impact"), *rows]),
        Line(),
        *entry("Test", [sweep_verdict.STAR] if len(record.seeds) > 1 else []),
        *entry("Found", said.findings),
        *entry("Note", record.notes),
    )


def tune(record: TuneRecord) -> Summary:
    said = searches.of_tuning(record)
    on_test = record.on_test.metrics if record.on_test else {}
    tested = [
        f"{searches.metric(name).title} {point(found, style)}"
        + (f" (95% interval {span})" if (span := interval(found, style)) else "")
        for name in record.axes.values()
        if (found := on_test.get(name))
        for style in [searches.metric(name).style]
    ]
    numbers = [str(index + 1) for index in record.frontier]
    return Summary(
        *_verdict(said, record.checks),
        *entry("Plan", said.findings),
        *entry("Why", searches.reasons(record)),
        *entry("On test", tested),
        *entry(
            "Frontier", [f"Trial{'s' * (len(numbers) > 1)} {listed(numbers)}"] if numbers else []
        ),
        *entry("Note", searches.notes(record)),
    )


def metrics(record: MetricsRecord) -> Summary:
    said = metrics_verdict.of_metrics(record)
    rows = [
        (metric.title, point(found, metric.style), found.reason or interval(found, metric.style))
        for name, metric in METRICS.items()
        if (found := record.metrics.get(name))
    ]
    heading = "Worst case" if len(record.by_protected) > 1 else "Value"
    return Summary(
        *_verdict(said, []),
        Line(),
        *table([("Metric", heading, "95% interval"), *rows]),
        Line(),
        *entry("Note", [*said.findings, *record.notes]),
    )


def verify(record: Verification) -> Summary:
    achieved = [] if record.k is None else [f"k = {count(record.k)}, counting {record.counted}"]
    achieved += [f"l = {one.l}, t = {precise(one.t)} for {one.column}" for one in record.sensitive]
    risks = [("quasi-identifiers", record.risk), ("all columns", record.risk_with_all_columns)]
    return Summary(
        *_verdict(verdict.of_verification(record), record.checks),
        *entry("Rows", [count(record.rows)]),
        *entry("Achieved", achieved),
        *entry(
            "Risk",
            [
                f"on {known}: highest {percent(risk.prosecutor_max)}, mean "
                f"{percent(risk.prosecutor_mean)}, unique rows {percent(risk.unique_share)}"
                for known, risk in risks
                if risk
            ]
            + [
                f"in the population: journalist {percent(risk.journalist_max)}, marketer "
                f"{percent(risk.marketer)}"
                for risk in [record.risk]
                if risk and risk.population
            ],
        ),
        *entry("Note", record.notes),
    )


def inspect(record: Inspection) -> Summary:
    columns = [
        (c.name, c.type, count(c.missing), c.role + ", protected" * c.protected, c.reason)
        for c in record.columns
    ]
    return Summary(
        Line(
            f"{counted(record.rows, 'row')}, {counted(len(columns), 'column')}", lead_style="bold"
        ),
        *entry("Read", record.reading),
        Line(),
        *table([("Column", "Type", "Missing", "Likely role", "Why"), *columns]),
        Line(),
        *entry("Doubt", record.doubts.values(), _TONES["caution"]),
        *entry("Risk", verdict.of_inspection(record).findings),
    )


def _privacy_in_brief(record: ReleaseRecord) -> Iterator[str]:
    """What the figures below would not tell by themselves."""
    found, method = record.verification, method_of(record.plan.get("privacy"))
    if record.passed and method == "synthetic":
        yield from verdict.synthetic_findings(record)
    elif method == "microaggregation":
        yield verdict.AVERAGED
    if found and found.counted == "people" and found.k is not None:
        yield f"k = {count(found.k)}, counting people"


def _attacks_in_brief(attacks: Attacks) -> Iterator[str]:
    found = attack_findings.findings(attacks)
    leaks = [one.title.lower() for one in found if one.state == "leak"]
    if ran := sum(one.state != "not run" for one in found):
        outcome = f"a leak in {listed(leaks)}" if leaks else "no leak seen, which proves nothing"
        yield f"{ran} of {len(found)} ran{' (quick version)' * attacks.quick}: {outcome}"
    if unrun := attack_findings.unrun(found):
        yield f"Not run: {'; '.join(unrun)}"


def _verdict(said: verdict.Verdict, checks: Sequence[Check]) -> Iterator[Line]:
    yield Line(said.title, lead_style=_TONES[said.tone])
    yield from entry("Failed", [str(c) for c in checks if not c.passed], _TONES["failed"])
    yield from entry("Caution", said.cautions, _TONES["caution"])


def _changes(shown: Sequence[Topic]) -> Iterator[Line]:
    width = max((len(change.label) for topic in shown for change in topic.changes), default=0)
    for topic in shown:
        lines = [
            f"{c.label:{width}}  {point(c.before, c.style):>6} → {point(c.after, c.style)}"
            for c in topic.changes
        ]
        yield from entry(topic.name, lines or [topic.absent])
