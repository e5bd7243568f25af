"""Terminal summaries. They end up in logs, so they name no value and no small group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairveil.findings import REPLACED, Check
from fairveil.formats import chance, count, decimal, interval, listed, percent, point, precise
from fairveil.report import (
    across,
    banner,
    brief,
    searches,
    sweep,
    sweep_banner,
    sweep_utility,
    treatments,
)
from fairveil.report.headline import Banner
from fairveil.report.terminal import Line, Summary, entry, table
from fairveil.report.terms import SWEPT
from fairveil.report.topics import ends, suppression, too_small, too_small_to_test
from fairveil.report.wording import AVERAGED, NO_CONTEXT, harbor_clauses
from fairveil.results import (
    AssessRecord,
    AttackRecord,
    ReleaseRecord,
    TuneRecord,
    VerifyRecord,
)
from fairveil.verdict import attacks as attack_findings
from fairveil.verdict.events import told

_TONES = {"passed": "bold green", "neutral": "bold", "caution": "bold yellow", "failed": "bold red"}
_MOST_NAMES = 40
# The command adds up to two lines of its own.
_MOST_LINES = 18


def release(record: ReleaseRecord) -> Summary:
    rows = record.rows
    fates = [("suppressed", rows.suppressed), ("dropped", rows.dropped)]
    tally = [f"{count(rows.read)} read", *(f"{count(n)} {fate}" for fate, n in fates if n)]
    made = " synthetic" * (record.methods.privacy.cells == "drawn")
    tally.append(f"{count(rows.released)}{made} released" if record.passed else "none released")
    withheld = [column for column in record.columns if column.treatment == "withheld"]
    named = [column.name for column in withheld if column.role != "unlisted"]
    unlisted = [column.name for column in withheld if column.role == "unlisted"]
    replaced = [column.name for column in record.columns if column.treatment == "replaced"]
    clauses = harbor_clauses(record.plan.get("safe_harbor"), [c.name for c in record.columns])
    treated = list(treatments.of_plan(record.plan))
    accepted = [*dict.fromkeys(one.code for one in record.cautions if one.accepted)]
    held = [listed(named, _MOST_NAMES)] if named else []
    if unlisted:
        held.append(f"{listed(unlisted, _MOST_NAMES)} (named nowhere in the plan)")
    # A note of reading says that rows were left out or values changed, which must not go unsaid.
    of_reading = [note for note in record.notes if note in record.reading]
    replacing = [note for note in record.notes if getattr(note, "code", "") == REPLACED]
    notes = [note for note in record.notes if note not in (*of_reading, *replacing)]
    small = too_small(ends(record)[1], named=False)
    return Summary(
        *banner_lines(banner.of_release(record), record.checks),
        # It is there to be copied, so it is never cut short.
        *entry("", banner.how_to_accept(record), rank=-2),
        *entry("Accepted", [listed(accepted)] if accepted else [], rank=1),
        *_context(record),
        *entry("Rows", [", ".join(tally)], rank=1),
        *entry("Tables", across.tables(record) if record.passed else [], rank=1),
        *entry("Series", across.series(record), rank=0),
        *entry("Warning", replacing, _TONES["caution"], rank=0),
        *entry("Reading", of_reading, rank=1),
        *entry("Treated", [listed(treated, _MOST_NAMES)] if treated else [], rank=1),
        *(
            line
            for one in brief.statements(record)
            for rank in [2 if one.topic == "Fairness" else 3]
            for line in entry(one.topic, [f"{one.grade.capitalize()}. {one.text}"], rank=rank)
        ),
        *entry("Attacks", _attacks_in_brief(record), rank=3),
        *entry("Survey", list(_of_sample(record)), rank=3),
        *entry("Withheld", held, rank=2),
        *entry("Harbor", [f"{how}: {listed(names)}" for how, names in clauses.items()], rank=5),
        *entry("Replaced", [listed(replaced, _MOST_NAMES)] if replaced else [], rank=4),
        *entry("Note", [*_privacy_in_brief(record), *small, *notes], rank=4),
        most=_MOST_LINES,
    )


def attack(record: AttackRecord) -> Summary:
    said = banner.of_attack(record)
    found = attack_findings.findings(record, banner.context_of(record))
    rows = [(one.title, one.state, one.told) for one in found]
    guessed = record.attribute_inference.by_protected.values()
    capped = any(attacker.capped for one in guessed for attacker in one.released.attackers)
    notes = [*said.findings, *["Rows were capped for some attackers."] * capped, *record.notes]
    return Summary(
        *banner_lines(said, record.checks),
        *entry("", banner.how_to_accept(record)),
        *_context(record),
        Line(),
        *table([("Attack", "Result", "Detail"), *rows]),
        Line(),
        *entry("Note", notes),
    )


def assess(record: AssessRecord) -> Summary:
    said = sweep_banner.of_sweep(record)
    leading = sweep.leading(record)
    shown = ["accuracy", "balanced_accuracy", "disparate_impact"]
    headings = ["Accuracy", "Balanced", "Disparate impact"]
    settings = [s for s in record.settings if s in leading or s.tested_on == "original"]
    if not settings:
        shown, settings = sweep_utility.metrics(record), sweep_utility.settings(record)
        headings = [SWEPT[name].title for name in shown]
    rows = [
        (
            sweep.name(setting),
            sweep.treatment(setting),
            *(sweep.starred(sweep.spread(setting, name), SWEPT[name].style) for name in shown),
        )
        for setting in sweep.ordered(settings)
    ]
    return Summary(
        *banner_lines(said, []),
        Line(),
        *table([("Privacy", "Mitigation", *headings), *rows]),
        Line(),
        *entry("Test", [sweep_banner.STAR] if len(record.seeds) > 1 and record.settings else []),
        *entry("Found", [*said.findings, *too_small_to_test(record, named=False)]),
        *entry("Note", record.notes),
    )


def tune(record: TuneRecord) -> Summary:
    said = searches.of_tuning(record)
    on_test = record.on_test.metrics if record.on_test else {}
    pairs = record.on_test.pairs if record.on_test else {}
    tested = [
        f"{searches.metric(name).title} {point(found, style)}"
        + (f" (95% interval {span})" if (span := interval(found, style)) else "")
        + (f", {pairs[name].told()}" if name in pairs else "")
        for name in (
            record.axes.values() if searches.by_model(record) else record.plan.get("limits", ())
        )
        if (found := on_test.get(name))
        for style in [searches.metric(name).style]
    ]
    numbers = [str(index + 1) for index in record.frontier]
    return Summary(
        *banner_lines(said, record.checks),
        *entry("Plan", said.findings),
        *entry("Why", searches.reasons(record)),
        *entry("On test", [*tested, *too_small(record.on_test, named=False)]),
        *entry(
            "Frontier", [f"Trial{'s' * (len(numbers) > 1)} {listed(numbers)}"] if numbers else []
        ),
        *entry("Compared", searches.comparison(record)),
        *entry("Note", searches.notes(record)),
    )


def verify(record: VerifyRecord) -> Summary:
    achieved = [] if record.k is None else [f"k = {count(record.k)}, counting {record.counted}"]
    achieved += [f"l = {one.l}, t = {precise(one.t)} for {one.column}" for one in record.sensitive]
    achieved += [told(record.events.judged, record.events.crowd)] if record.events else []
    risks = [("quasi-identifiers", record.risk), ("all columns", record.risk_with_all_columns)]
    return Summary(
        *banner_lines(banner.of_verification(record), record.checks),
        *entry("", banner.how_to_accept(record)),
        *_context(record),
        *entry("Rows", [count(record.rows)]),
        *entry("Achieved", [*achieved, *suppression(record)]),
        *entry(
            "Risk",
            [
                f"on {known}: highest {percent(risk.prosecutor_max)}, mean "
                f"{percent(risk.prosecutor_mean)}, unique rows {percent(risk.unique_share)}"
                for known, risk in risks
                if risk and not record.drawn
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


def _context(record: ReleaseRecord | VerifyRecord | AttackRecord) -> Iterator[Line]:
    return entry("Context", [] if record.plan.get("sharing") else [NO_CONTEXT], rank=1)


def _privacy_in_brief(record: ReleaseRecord) -> Iterator[str]:
    """What the figures below would not tell by themselves."""
    found, cells = record.verification, record.methods.privacy.cells
    if record.passed and cells == "drawn":
        yield from banner.drawn_findings(record)
    elif cells == "mean":
        yield AVERAGED
    if found and found.counted == "people" and found.k is not None:
        yield f"k = {count(found.k)}, counting people"


def _of_sample(record: ReleaseRecord) -> Iterator[str]:
    before = record.sample_risk_before
    after = record.verification.sample_risk if record.verification else None
    if before and after and after.population:
        yield (
            "Figures are weighted. Expected re-identifications: "
            f"{decimal(after.expected_reidentifications)} "
            f"({decimal(before.expected_reidentifications)} before)."
        )
    if before and after and after.households:
        now, was = chance(after.household_max), chance(before.household_max)
        yield f"Highest household risk: {now} ({was} before)."


def _attacks_in_brief(record: ReleaseRecord) -> Iterator[str]:
    if (attacks := record.attacks) is None:
        return
    found = attack_findings.findings(attacks, banner.context_of(record))
    leaks = [one.title.lower() for one in found if one.state == "leak"]
    if ran := sum(one.state != "not run" for one in found):
        borne = any(one.state == "within threshold" for one in found)
        outcome = f"{'none over the threshold' if borne else 'no leak seen'}, which proves nothing"
        outcome = f"a leak in {listed(leaks)}" if leaks else outcome
        yield f"{ran} of {len(found)} ran{' (quick version)' * attacks.quick}: {outcome}"
    if unrun := [one.title.lower() for one in found if one.state == "not run"]:
        yield f"Not run: {listed(unrun) if ran else 'all of them'}"


def banner_lines(said: Banner, checks: Sequence[Check]) -> Iterator[Line]:
    yield Line(said.title, lead_style=_TONES[said.tone])
    yield from entry("Failed", map(str, banner.failed(checks)), _TONES["failed"])
    yield from entry("Caution", said.cautions, _TONES["caution"])
