"""What the metrics of a set of decisions come to, in words that name no group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from fairveil.report.formats import counted, interval, is_even, percent, point, ratio
from fairveil.report.terms import METRICS
from fairveil.report.verdict import Verdict
from fairveil.results import MetricsRecord

_MOST_RATIOS = 8


def of_metrics(record: MetricsRecord) -> Verdict:
    judged = f"the {record.about} in {record.prediction or record.target}"
    weighted = f", weighted by {record.weights}" if record.weights else ""
    findings = [f"Measured on {judged}, over {counted(record.rows, 'row')}{weighted}."]
    for rows, lack in ((record.without_outcome, "outcome"), (record.without_decision, "decision")):
        if rows:
            findings.append(f"Left out: {counted(rows, 'row')} with no {lack}.")

    uneven = [(flag.protected, flag.metric) for flag in record.flags if flag.metric]
    cautions = []
    for protected, metric in uneven[:_MOST_RATIOS]:
        found = record.by_protected[protected][metric]
        told = f"{METRICS[metric].title} by {protected} is {point(found, ratio)}"
        if found.low is not None and found.high is not None and found.low != found.high:
            unsure = is_even(found.low) or is_even(found.high) or found.low < 1 < found.high
            told += f" ({interval(found, ratio)}{', so it may be chance' * unsure})"
        cautions.append(f"{told}.")
    undefined = [
        f"{metric.title} is undefined: {record.metrics[name].reason}."
        for name, metric in METRICS.items()
        if metric.style is ratio and name in record.metrics and record.metrics[name].value is None
    ]
    small = Counter(flag.protected for flag in record.flags if flag.kind == "too_small")
    cautions += undefined
    cautions += [f"Too small to judge: {counted(n, 'group')} of {of}." for of, n in small.items()]

    title = "No measured ratio is outside four fifths"
    if uneven:
        title = f"{counted(len(uneven), 'ratio')} outside four fifths"
    elif undefined:
        title = "The groups cannot be fully compared"
    return Verdict("caution" if cautions else "passed", title, findings, cautions)


def who_is_favored(record: MetricsRecord) -> Iterator[str]:
    """These name groups, so they are for the page and not the terminal."""
    what = "have the favorable outcome" if record.about == "labels" else "get a favorable decision"
    for protected, groups in list(record.groups.items())[:_MOST_RATIOS]:
        rates = sorted(
            (rate, group.group)
            for group in groups
            if not group.too_small and (rate := group.rates["selection_rate"].value) is not None
        )
        if len(rates) > 1:
            (low, last), (high, first) = rates[0], rates[-1]
            yield (
                f"By {protected}, {percent(high)} of “{first}” {what}, against {percent(low)} of "
                f"“{last}”."
            )
