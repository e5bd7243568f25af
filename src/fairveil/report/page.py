"""Templates in, one self-contained page out."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairveil import formats
from fairveil.fairness import target_records
from fairveil.report import (
    across,
    banner,
    brief,
    charts,
    comparisons,
    inspection,
    metrics_banner,
    scores,
    searches,
    strength,
    sweep,
    sweep_banner,
    sweep_utility,
    target_summary,
    targets,
    terms,
    topics,
    treatments,
    wording,
)
from fairveil.verdict import attacks as attack_findings
from fairveil.verdict import cautions
from fairveil.verdict.fairness import is_fair


def render(template: str, **context: Any) -> str:
    page = _environment().get_template(template).render(context)
    return re.sub(r"\n\s*\n", "\n", page).lstrip()


def escaping(package: str) -> Environment:
    """For a package's templates, in which users' text stays text."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        finalize=_shown,
        # A template is seldom rendered twice, so folding its constants costs more than it saves.
        optimized=False,
    )


@cache
def _environment() -> Environment:
    environment = escaping("fairveil.report")
    environment.globals.update(charts=charts, formats=formats, terms=terms, banner=banner)
    environment.globals.update(comparisons=comparisons, inspection=inspection, scores=scores)
    environment.globals.update(targets=targets, target_summary=target_summary, kinds=target_records)
    environment.globals.update(topics=topics, brief=brief, is_fair=is_fair, banners=banner)
    environment.globals.update(
        metrics_banner=metrics_banner, sweep=sweep, sweep_banner=sweep_banner
    )
    environment.globals.update(
        across=across,
        attack_findings=attack_findings,
        strength=strength,
        sweep_utility=sweep_utility,
        searches=searches,
        treatments=treatments,
        wording=wording,
        cautions=cautions,
    )
    environment.filters.update(
        whole=formats.count,
        counted=formats.counted,
        percent=formats.percent,
        precise=formats.precise,
        decimal=formats.decimal,
        listed=formats.listed,
        setting_name=sweep.name,
        metric_title=lambda name: searches.metric(name).title,
    )
    environment.tests.update(file=sweep.is_file)
    return environment


def _shown(value: Any) -> Any:
    # Markup is a subclass of str, and is ours. Plain text may be a user's.
    return (
        formats.printable(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )
