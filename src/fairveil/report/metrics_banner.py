"""What the metrics of a set of decisions come to, in words that name no small group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from fairveil.estimates import Estimate
from fairveil.fairness.records import Pair
from fairveil.formats import counted, interval, is_even, percent, point, ratio
from fairveil.report.headline import Banner
from fairveil.report.terms import METRICS
from fairveil.results import MetricsRecord

_MOST_RATIOS = 8


def _measured_on(record: MetricsRecord) -> list[str]:
    judged = f"the {record.about} in {record.prediction or record.target}"
    weighted = f", weighted by {record.weights}" if record.weights else ""
    findings = [f"Measured on {judged}, over {counted(record.rows, 'row')}{weighted}."]
    for rows, lack in ((record.without_outcome, "outcome"), (record.without_decision, "decision")):
        if rows:
            findings.append(f"Left out: {counted(rows, 'row')} with no {lack}.")
    return findings


def of_metrics(record: MetricsRecord) -> Banner:
    cautions = [
        f"{METRICS[gap.metric].title} by {gap.pair.protected} is {_told(gap.found, gap.pair)}."
        for gap in record.uneven[:_MOST_RATIOS]
    ]
    ratios = {n: one for n, one in record.metrics.items() if METRICS[n].style is ratio}
    flagged = {gap.metric for gap in record.uneven}
    unsure = [
        f"{METRICS[name].title} by {record.pairs[name].protected} is "
        f"{_told(one, record.pairs[name])}, which chance could explain."
        for name, one in ratios.items()
        if name not in flagged and one.value is not None and not is_even(one.value)
    ]
    undefined = [
        f"{METRICS[name].title} is undefined: {one.reason}."
        for name, one in ratios.items()
        if one.value is None
    ]
    small = Counter(flag.protected for flag in record.flags if flag.kind == "too_small")
    cautions += undefined
    cautions += [f"Too small to judge: {counted(n, 'group')} of {of}." for of, n in small.items()]

    title = f"No measured ratio is {'clearly ' * bool(unsure)}outside four fifths"
    if record.uneven:
        title = f"{counted(len(record.uneven), 'ratio')} outside four fifths"
    elif undefined:
        title = "The groups cannot be fully compared"
    return concluded(record, title, unsure, cautions)


def concluded(record: MetricsRecord, title: str, unsure: list[str], cautions: list[str]) -> Banner:
    findings = [*_measured_on(record), *unsure]
    if missed := sum(not check.passed for check in record.checks):
        title = f"{missed} of {counted(len(record.checks), 'limit')} missed"
        return Banner("failed", title, findings, cautions)
    if record.checks:
        title = f"Every limit is met. {title}"
    tone: Literal["passed", "neutral"] = "neutral" if unsure else "passed"
    return Banner("caution" if cautions else tone, title, findings, cautions)


def _told(found: Estimate, pair: Pair) -> str:
    span = interval(found, ratio)
    return f"{point(found, ratio)}{f' ({span})' * bool(span)}, {pair.told()}"


def who_is_favored(record: MetricsRecord) -> Iterator[str]:
    what = "have the favorable outcome" if record.about == "labels" else "get a favorable decision"
    for protected, groups in list(record.groups.items())[:_MOST_RATIOS]:
        rates = sorted(
            (rate, group.group)
            for group in groups
            if group.compared
            and not group.too_small
            and (rate := group.rates["selection_rate"].value) is not None
        )
        if len(rates) > 1:
            (low, last), (high, first) = rates[0], rates[-1]
            yield (
                f"By {protected}, {percent(high)} of “{first}” {what}, against {percent(low)} of "
                f"“{last}”."
            )
