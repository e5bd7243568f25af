"""A release in plain sentences: who gets what, and how private, fair and useful it is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from fairveil.fairness.target_records import TargetMetrics
from fairveil.findings import CODES, Caution
from fairveil.formats import count, counted, decimal, is_even, listed, percent, ratio
from fairveil.report import across, targets
from fairveil.report.topics import ends, metric_of
from fairveil.results import ReleaseRecord
from fairveil.verdict import attacks
from fairveil.verdict.context import Context
from fairveil.verdict.fairness import bounds_of, is_fair, is_outside, usual_mark

Grade = Literal["good", "take care", "not good", "not measured"]
TONES = {"good": "passed", "take care": "caution", "not good": "failed", "not measured": ""}

_OF_PRIVACY = CODES[: CODES.index("attacks_not_run") + 1]
# Rules of thumb: the most that is little, and the most that is some.
_DETAIL, _ACCURACY = (0.1, 0.3), (0.02, 0.05)
_SCORE = (950, 850)
_GRADES: tuple[Grade, ...] = ("good", "take care", "not good")
_MOST_NAMES = 5
_NO_LIMIT = "No limit was set on fairness."


class Statement(NamedTuple):
    topic: str
    grade: Grade
    text: str


def statements(record: ReleaseRecord) -> list[Statement]:
    parts = {"Privacy": _privacy, "Fairness": _fairness, "Usefulness": _usefulness}
    privacy, fairness, use = (Statement(topic, *part(record)) for topic, part in parts.items())
    return [privacy, fairness, use._replace(text=" ".join([use.text, *washed_out(record)]))]


def washed_out(record: ReleaseRecord) -> list[str]:
    """A terminal may show it, so it names no group."""
    if not (washed := record.washed_out):
        return []
    columns = listed(list(dict.fromkeys(one.protected for one in washed)), _MOST_NAMES)
    return [
        f"{counted(len(washed), 'group')} of {columns} {'were' if washed[1:] else 'was'} washed "
        "out: gone, or made to look like the rest."
    ]


def who_gets_what(record: ReleaseRecord) -> str:
    sharing, rows = Context.of(record.plan).sharing, record.rows
    made = "synthetic " * (record.methods.privacy.cells == "drawn")
    shown = sum(column.treatment not in ("withheld", "replaced") for column in record.columns)
    what = f"{counted(rows.released, f'{made}row')} of " * bool(rows.released)
    what += counted(shown, "column")
    if names := list(record.plan.get("tables", ())):
        what += f", with their {listed(names, _MOST_NAMES)}"
    if sharing is None:
        return f"The release {'holds' if record.passed else 'would hold'} {what}."
    who = sharing.recipient or "A known recipient"
    how = "under an agreement"
    if sharing.access == "public":
        who, how = f"Anyone{f' ({sharing.recipient})' if sharing.recipient else ''}", "openly"
    why = f" Purpose: {sharing.purpose.rstrip('.')}." if sharing.purpose else ""
    return f"{who} {'gets' if record.passed else 'would get'} {what}, {how}.{why}"


def bears_risk(record: ReleaseRecord) -> list[Caution]:
    """The cautions on privacy. To accept one is to bear its risk, not to remove it."""
    return [one for one in record.cautions if one.code in _OF_PRIVACY]


def _privacy(record: ReleaseRecord) -> tuple[Grade, str]:
    about, found = record.methods.privacy, record.verification
    context = Context.of(record.plan)
    if found is None:
        return "not measured", "The run stopped before there was a table to judge."
    grade: Grade = "good"
    if record.budget_terms:
        epsilon = record.budget_terms["epsilon"]
        text = f"No row is a person, and the table is differentially private at ε = {epsilon:g}"
    elif about.cells == "drawn":
        text = "There is no formal guarantee: the rows are drawn, and only attacks vouch for them"
        tried = (
            attacks.findings(record.attacks, Context.of(record.plan, found))
            if record.attacks
            else []
        )
        if weak := sum(one.state == "too weak to tell" for one in tried):
            text += f" ({counted(weak, 'was', 'were')} too weak to tell)"
    elif about.stage is None or found.risk is None:
        return "not good", "Nothing hides people, who may be recognized in the released columns."
    else:
        risk = found.risk_in_context or found.risk
        alike, noun = round(1 / risk.prosecutor_max), found.counted
        crowd = f"{count(alike)} {noun} alike" if alike > 1 else "one match"
        chance = percent(context.judged(risk) * context.attempt)
        how = "at most" if context.is_public else "on average, given the chance that anyone tries"
        place = "above" if context.exceeds(context.judged(risk)) else "within"
        if place == "within" and context.judged(risk) * context.attempt > context.threshold:
            place = "one in 11, which meets"
        text = (
            f"Someone who knows a person’s {listed(risk.columns, _MOST_NAMES)} finds at least "
            f"{crowd}, and picks the right one with a chance of "
            f"{chance} {how}: {place} the threshold of {percent(context.threshold)}"
        )
        if found.events and not (fit := found.events.judged).share_below:
            text += (
                f". With {counted(fit.known, 'event')} known too, {count(fit.smallest)} still fit"
            )
        grade = "good" if context.allows(risk) else "not good" if context.sharing else "take care"
    left = bears_risk(record)
    if not all(check.passed for check in found.checks):
        return "not good", f"{text}, but a check failed."
    if left and grade == "good":
        return "take care", f"{text}, but see the {'cautions' if left[1:] else 'caution'}."
    return grade, f"{text}."


def _is_unlimited(record: ReleaseRecord) -> bool:
    return not (bounds_of(record.plan, four_fifths=False) or record.budget_terms)


def _fairness(record: ReleaseRecord) -> tuple[Grade, str]:
    if not (record.plan.get("target") and record.plan.get("protected")):
        return "not measured", "The plan names no outcome, or no groups to compare."
    if isinstance(found := ends(record)[1], TargetMetrics):
        return _fairness_of_kind(record, found)
    before, after = (metric_of(one, "disparate_impact") for one in ends(record))
    if after is None or after.value is None:
        return "not measured", "No model could be trained and judged on these groups."
    assert record.trial is not None
    last = record.trial.stages[-1]
    first, pair = (s.measured.pairs.get("disparate_impact") for s in (record.trial.stages[0], last))
    one, other = pair.names() if pair else ("one group", "another")
    whose = f", for {first.told()}" if first and first.names() != (one, other) else ""
    was = f" ({ratio(before.value)} before{whose})" if before and before.value is not None else ""
    # The groups come first, as a terminal may cut the rest.
    text = (
        f"{one[0].upper()}{one[1:]} is approved {ratio(after.value)} times as often as {other}{was}"
        f", by a model trained on it that approves {percent(last.approved)} of people at the "
        f"threshold {decimal(last.threshold)}:"
    )
    unlimited = f" {_NO_LIMIT}" * _is_unlimited(record)
    if last.useless:
        return "not good", f"{text} it decides next to nothing.{unlimited}"
    fair, tried = (
        sum(is_fair(each, record.plan) for each in record.recipients),
        len(record.recipients),
    )
    others = f" It is fair for {fair} of the {tried} models tried." * bool(tried) + unlimited
    if is_outside(after):
        return "not good", f"{text} outside four fifths, the usual mark of even treatment.{others}"
    if not all(end is None or is_even(end) for end in (after.low, after.value, after.high)):
        place = "within" if is_even(after.value) else "outside"
        return "take care", f"{text} {place} four fifths, but too close to call.{others}"
    grade: Grade = "good" if fair == tried else "take care"
    return grade, f"{text} within four fifths, the usual mark of even treatment.{others}"


def _fairness_of_kind(record: ReleaseRecord, found: TargetMetrics) -> tuple[Grade, str]:
    """For a target of classes or numbers."""
    name, (lowest, highest), mark = usual_mark(record.plan)
    before, after = metric_of(ends(record)[0], name), found.metrics[name]
    if after.value is None:
        return "not measured", f"The gap between groups is undefined, as {after.reason}."
    was = f" ({ratio(before.value)} before)" if before and before.value is not None else ""
    text = f"With a model trained on it, {targets.gap_in_words(found)}{was}"
    if _is_unlimited(record):
        text = f"{_NO_LIMIT} {text}"
    if found.useless:
        return "not good", f"{text}: but it is not clearly better than a guess."
    fair = [is_fair(each, record.plan) for each in record.recipients]
    others = f"It is fair for {sum(fair)} of the {len(fair)} models tried."
    low, value, high = (lowest <= (e or 0) <= highest for e in (after.low, after.value, after.high))
    text += f": {'within' if value else 'outside'} {mark}"
    if after.is_outside(lowest, highest):
        return "not good", f"{text}, the usual mark. {others}"
    if not (low and high):
        return "take care", f"{text}, but too close to call. {others}"
    return "good" if all(fair) else "take care", f"{text}, the usual mark. {others}"


def _usefulness(record: ReleaseRecord) -> tuple[Grade, str]:
    parts, steps = [], []
    skill, what, style = "balanced_accuracy", "a balanced accuracy", percent
    if record.plan.get("target", {}).get("kind") == "number":
        skill, what, style = "r2", "an R²", decimal
    before, after = (metric_of(one, skill) for one in ends(record))
    if before and after and before.value is not None and after.value is not None:
        steps.append(sum(before.value - after.value > most for most in _ACCURACY))
        than = ("about as good as", "somewhat worse than", "much worse than")[steps[-1]]
        parts.append(
            f"a model trained on it has {what} of {style(after.value)}, {than} "
            f"the original’s {style(before.value)}"
        )
    has_model = bool(steps)
    cells, loss = record.methods.privacy.cells, record.information_loss
    if loss and cells in ("range", "mean") and record.methods.privacy.stage:
        lost = loss.trimmed_ncp if record.outliers and loss.trimmed_ncp else loss.ncp
        steps.append(sum(lost > most for most in _DETAIL))
        how = "averaged" if cells == "mean" else "blurred"
        much = ("little", "some", "much")[steps[-1]]
        parts.append(f"the {how} columns lost {much} detail ({percent(lost)})")
    if (of_events := across.events_lost(record)) is not None:
        steps.append(sum(of_events > most for most in _DETAIL))
        parts.append(f"events lost {'up to ' * (len(record.tables) > 1)}{percent(of_events)}")
    if (changed := record.relabeling) and changed.labels_changed:
        parts.append(f"{percent(changed.labels_changed)} of outcomes were changed for fairness")
    # With no model, the recipient is an analyst, and detail lost alone would flatter the table.
    if (pairs := record.marginals) and (not has_model or record.analyses):
        steps.append(sum(pairs.score < least for least in _SCORE))
        parts.append(
            f"its pairs of columns score {count(pairs.score)} of 1,000, as a random sample of "
            f"{percent(pairs.sample_share)} of the rows would"
        )
    changes = {term.change for one in record.analyses.values() for term in one.terms if term.change}
    if changes == {"appeared"}:
        steps.append(2)
        parts.insert(0, "the plan’s analyses find something in it that the original lacks")
    elif changes:
        steps.append(2)
        parts.insert(0, "a clear finding of the plan’s analyses does not survive")
    elif any(one.overlap.value is not None for one in record.analyses.values()):
        steps.append(0)
        parts.insert(0, "the clear findings of the plan’s analyses survive")
    if not steps:
        return "not measured", "There was no model to train, and no loss of detail to count."
    text = ", and ".join(parts) if len(parts) < 3 else "; ".join(parts)
    return _GRADES[max(steps)], f"{text[0].upper()}{text[1:]}."
