"""What `metrics` says of a target of classes or numbers, in its banner and in the terminal."""

from __future__ import annotations

from fairveil.fairness.target_records import HEADLINES, MARKS
from fairveil.formats import counted, interval
from fairveil.report import targets
from fairveil.report.headline import Banner
from fairveil.report.metrics_banner import concluded
from fairveil.report.metrics_summary import summary_of
from fairveil.report.terminal import Summary
from fairveil.report.topics import too_small
from fairveil.results import TargetMetricsRecord

_MOST_GAPS = 8


def banner(record: TargetMetricsRecord) -> Banner:
    metric, mark = targets.METRICS[HEADLINES[record.target_kind]], MARKS[record.target_kind]
    cautions = [
        f"B{targets.gap_in_words(record, gap.pair.protected)[1:]} "
        f"({interval(gap.found, metric.style)})."
        for gap in record.uneven[:_MOST_GAPS]
    ]
    title = f"No gap is clearly outside {mark}"
    if record.headline and record.headline.reason:
        title = "The groups cannot be fully compared"
        cautions.append(f"{metric.title} is undefined: {record.headline.reason}.")
    if record.uneven:
        title = f"{counted(len(record.uneven), 'gap')} clearly outside {mark}"
    cautions += too_small(record, named=False)
    return concluded(record, title, [], cautions)


def summary(record: TargetMetricsRecord) -> Summary:
    return summary_of(record, banner(record), targets.METRICS)
