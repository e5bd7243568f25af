"""What a sweep comes to, in words. A change is claimed only where its paired test supports it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairveil.assessment.records import Setting
from fairveil.formats import counted, decimal, is_even, listed, percent, ratio
from fairveil.report import strength, sweep, sweep_utility
from fairveil.report.headline import Banner
from fairveil.report.sweep import spread, supported
from fairveil.report.terms import SWEPT
from fairveil.results import AssessRecord

STAR = f"* differs from its reference in a paired test over seeds (p < {sweep.SIGNIFICANT})."
_JUDGED = ("balanced_accuracy", "disparate_impact")
_MOST_NAMES, _ENOUGH_SEEDS = 4, 5


def of_sweep(record: AssessRecord) -> Banner:
    """It names no group, so that a terminal may show it."""
    if not record.settings:
        return sweep_utility.without_model(record)
    settings = sweep.leading(record)
    findings = []
    for setting in settings:
        if setting.privacy == "none":
            findings += _without_privacy(record, setting)
    findings += strength.steering(record)
    private = [setting for setting in settings if sweep.is_private(setting)]
    for privacy in list(dict.fromkeys(s.privacy for s in private))[:_MOST_NAMES]:
        family = [setting for setting in private if setting.privacy == privacy]
        findings.append(_with_privacy(record, family))
    findings += sweep_utility.findings(record)
    cautions = [f"Skipped {reason}." for reason in record.skipped]
    if len(record.seeds) < 2:
        cautions.append(
            "With one seed there is no test, and any difference may be chance. Use 10 repeats."
        )
    elif len(record.seeds) < _ENOUGH_SEEDS:
        cautions.append("With so few seeds the test misses real changes. Use 10 repeats.")
    subject = "privacy" if private or not strength.is_swept(record) else "mitigation"
    title = f"What {subject} costs, over {counted(len(record.seeds), 'seed')}"
    return Banner("caution" if cautions else "passed", title, findings, cautions)


def who_pays(record: AssessRecord) -> Iterator[str]:
    """For each method at its most private. Groups are not tested against each other."""
    for setting in sweep.strongest(record)[:_MOST_NAMES]:
        falls, detail = [], []
        for group in record.groups:
            label = f"{group.group} ({group.protected})"
            accuracy = spread(setting, "accuracy", group.key)
            if accuracy and supported(accuracy) and (accuracy.change or 0) < 0:
                falls.append((accuracy.change or 0, label))
            if ncp := spread(setting, "ncp", group.key):
                detail.append((ncp.mean, label))
        parts = []
        if falls:
            each = [f"{decimal(-100 * by, 1)} points for {who}" for by, who in sorted(falls)]
            parts.append(f"accuracy falls by {listed(each, _MOST_NAMES)}")
            if len(falls) < len(record.groups):
                parts.append("no fall is shown for the rest, though theirs may be as large")
        if detail and percent(max(detail)[0]) != percent(min(detail)[0]):
            least, most = (f"{percent(ncp)} for {who}" for ncp, who in (min(detail), max(detail)))
            parts.append(f"the detail lost runs from {least} to {most}")
        if parts:
            yield f"With {sweep.name(setting)}, {'; '.join(parts)}."


def _without_privacy(record: AssessRecord, setting: Setting) -> list[str]:
    impact = spread(setting, "disparate_impact")
    side = ""
    if impact:
        where = "within" if is_even(impact.mean) else "outside"
        side = f" At {ratio(impact.mean)}, disparate impact is {where} four fifths."
    if setting.fairness != "none":
        moves = "; ".join(_moves([setting], named=False))
        same = strength.line(record, setting.fairness, "deidentified")
        if same and (treated := spread(same[-1], "disparate_impact")):
            side += f" That is on exact rows; on sanitized ones it is {ratio(treated.mean)}."
        return [f"With {sweep.treatment(setting)} alone, {moves}.{side}"] if moves else []
    if found := spread(setting, "balanced_accuracy"):
        return [f"On the untouched table, balanced accuracy is {percent(found.mean)}.{side}"]
    return [side.strip()] if side else []


def _with_privacy(record: AssessRecord, family: Sequence[Setting]) -> str:
    title = sweep.by_k(record, family[0].privacy)
    lead = f"With {title[0].lower()}{title[1:]}"
    if family[0].privacy == "dp":
        lead = "With differential privacy, against naive Bayes with no noise"
    elif sweep.is_file(family[0]):
        lead = f"With {family[0].privacy}"
    plain = [setting for setting in family if setting.fairness == "none"]
    moves = "; ".join(_moves(plain, named=not sweep.is_file(family[0])))
    sentences = [f"{lead}, {moves or 'there is no figure to compare'}."]
    for fairness in dict.fromkeys(s.fairness for s in family if s.fairness != "none"):
        impacts = [spread(s, "disparate_impact") for s in family if s.fairness == fairness]
        if means := sorted(impact.mean for impact in impacts if impact):
            span = " to ".join(dict.fromkeys([ratio(means[0]), ratio(means[-1])]))
            even = sum(map(is_even, means))
            where = f"within four fifths at {even} of {len(means)} levels"
            if even in (0, len(means)):
                where = f"{'within' if even else 'outside'} four fifths"
            sentences.append(f"With {fairness} too, disparate impact is {span}, {where}.")
    return " ".join(sentences)


def _moves(settings: Sequence[Setting], named: bool) -> Iterator[str]:
    """For each metric, its largest supported change over `settings`."""
    steady = []
    for metric in _JUDGED:
        title, style = SWEPT[metric].title.lower(), SWEPT[metric].style
        found = [(one, s) for s in settings if (one := spread(s, metric))]
        if changed := [pair for pair in found if supported(pair[0])]:
            one, setting = max(changed, key=lambda pair: abs(pair[0].change or 0))
            change = one.change or 0
            by = f"{decimal(100 * abs(change), 1)} points"
            by = by if style is percent else decimal(abs(change), 3)
            at = f" at {sweep.name(setting)}" * named
            if len(changed) > 1:
                at += f" (the largest of {len(changed)} changes)"
            yield f"{title} {'rises' if change > 0 else 'falls'} by {by} to {style(one.mean)}{at}"
        elif any(one.p_value is not None for one, _ in found):
            steady.append(title)
        elif found:
            one, setting = found[-1]
            yield f"{title} is {style(one.mean)}{f' at {sweep.name(setting)}' * named}, untested"
    if steady:
        yield f"the test finds no change in {' or '.join(steady)}"
