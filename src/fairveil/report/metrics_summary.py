"""The terminal summary of `metrics`."""

from __future__ import annotations

from collections.abc import Mapping

from fairveil.fairness.records import Pair
from fairveil.formats import interval, point
from fairveil.report import metrics_banner
from fairveil.report.headline import Banner
from fairveil.report.summaries import banner_lines
from fairveil.report.terminal import Line, Summary, entry, table
from fairveil.report.terms import METRICS, Metric
from fairveil.results import MetricsRecord


def summary(record: MetricsRecord) -> Summary:
    return summary_of(record, metrics_banner.of_metrics(record), METRICS)


def summary_of(record: MetricsRecord, said: Banner, metrics: Mapping[str, Metric]) -> Summary:
    several = len(record.by_protected) > 1
    rows = [
        (
            metric.title,
            point(found, metric.style),
            found.reason
            or interval(found, metric.style) + _between(record.pairs.get(name), several),
        )
        for name, metric in metrics.items()
        if (found := record.metrics.get(name))
    ]
    return Summary(
        *banner_lines(said, record.checks),
        *entry("Met", (str(check) for check in record.checks if check.passed)),
        Line(),
        *table(
            [("Metric", "Worst" if several else "Value", "95% interval, and the groups"), *rows]
        ),
        Line(),
        *entry("Note", [*said.findings, *record.notes]),
    )


def _between(pair: Pair | None, with_column: bool) -> str:
    return f", {pair.told()}" + f" of {pair.protected}" * with_column if pair else ""
