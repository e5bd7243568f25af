"""What a sweep's settings keep for an analyst: the lines of its charts, and its sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairveil.assessment.records import Setting
from fairveil.formats import counted
from fairveil.report import sweep
from fairveil.report.headline import Banner
from fairveil.report.sweep import Axis, Series, spread
from fairveil.report.terms import SWEPT
from fairveil.results import AssessRecord, GroupName

SCORE = "marginal_score"
_METRICS = (SCORE, "interval_overlap", "ncp")
_MOST_METHODS = 4


def view(record: AssessRecord) -> AssessRecord:
    """The record with these settings in place of the model's, for the helpers that arrange them."""
    return replace(record, settings=record.utility)


def metrics(record: AssessRecord) -> list[str]:
    return [name for name in _METRICS if any(spread(one, name) for one in record.utility)]


def settings(record: AssessRecord) -> list[Setting]:
    """The least private first. A mitigation that changes no figure is left out."""
    plain = {(s.privacy, s.level): s.metrics for s in record.utility if s.fairness == "none"}
    return sweep.ordered(
        [
            one
            for one in record.utility
            if one.fairness == "none" or one.metrics != plain.get((one.privacy, one.level))
        ]
    )


def axes(record: AssessRecord) -> list[Axis]:
    shown, found = sweep.at_full_strength(view(record)), []
    for method in dict.fromkeys(one.privacy for one in shown if one.level is not None):
        own = [one for one in shown if one.privacy in (method, "none")]
        drawn = any(one.drawn for one in own)
        levels = sorted({one.level for one in own if one.level is not None}, reverse=drawn)
        title = f"Synthetic rows under ε ({method})" if drawn else sweep.by_k(record, method)
        across = sweep.ACROSS_EPSILON if drawn else sweep.ACROSS_K
        found.append(Axis(method, title, across, [None, *levels], own))
    return found


def overall(record: AssessRecord, axis: Axis, metric: str) -> list[Series]:
    """A line that lies on an earlier one is left out, and so is one with no level's figure."""
    lines = [
        one
        for one in sweep.overall(view(record), axis, metric)
        if any(value is not None for value in one.values[1:])
    ]
    return [one for n, one in enumerate(lines) if all(one.values != o.values for o in lines[:n])]


def by_group(axis: Axis, groups: Sequence[GroupName]) -> list[Series]:
    """With no mitigation: the first of `groups`, and the others that score least."""
    found = [
        (group.group, line)
        for group in groups
        if any(line := [spread(one, SCORE, group.key) for one in axis.line("none", "original")])
    ]
    others = sorted(found[1:], key=lambda pair: min(one.mean for one in pair[1] if one))
    shown = [*found[:1], *others][: sweep.MOST_GROUPS]
    return [sweep.series_of(name, line, color, False) for color, (name, line) in enumerate(shown)]


def ends(record: AssessRecord) -> list[Setting]:
    """Each method at its most private, and each other tool's file, with no mitigation."""
    return sweep.strongest(view(record))


def findings(record: AssessRecord) -> Iterator[str]:
    """They name no group, so that a terminal may show them."""
    for last in ends(record)[:_MOST_METHODS]:
        first = next(one for one in settings(record) if one.privacy == last.privacy)
        parts = []
        for name in metrics(record):
            title, style = SWEPT[name].title.lower(), SWEPT[name].style
            if (start := spread(first, name)) and (end := spread(last, name)):
                span = f"goes from {style(start.mean)} to " if first is not last else "is "
                parts.append(f"the {title} {span}{style(end.mean)}")
        lead = f"With {sweep.name(last)}"
        if first is not last:
            lead = f"From {sweep.name(first)} to {last.level:g}"
        if parts:
            yield f"{lead}, {'; '.join(parts)}."


def who_pays(record: AssessRecord) -> Iterator[str]:
    for setting in ends(record)[:_MOST_METHODS]:
        scores = sorted(
            (found.mean, f"“{group.group}” of {group.protected}")
            for group in record.groups
            if (found := spread(setting, SCORE, group.key))
        )
        if len(scores) > 1:
            least, most = (
                f"{SWEPT[SCORE].style(n)} for {who}" for n, who in (scores[0], scores[-1])
            )
            yield f"With {sweep.name(setting)}, the marginal score runs from {least} to {most}."


def without_model(record: AssessRecord) -> Banner:
    cautions = [f"Skipped {reason}." for reason in record.skipped]
    title = f"What privacy costs an analyst, over {counted(len(record.seeds), 'seed')}"
    return Banner("caution" if cautions else "passed", title, list(findings(record)), cautions)
