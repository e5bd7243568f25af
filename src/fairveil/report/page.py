"""Templates in, one self-contained page out."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairveil.report import (
    attack_findings,
    charts,
    formats,
    methods,
    metrics_verdict,
    searches,
    strength,
    sweep,
    sweep_verdict,
    terms,
    topics,
    verdict,
)


def render(template: str, **context: Any) -> str:
    page = _environment().get_template(template).render(context)
    return re.sub(r"\n\s*\n", "\n", page).lstrip()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairveil.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        finalize=_shown,
    )
    environment.globals.update(charts=charts, formats=formats, terms=terms, verdict=verdict)
    environment.globals.update(topics=topics)
    environment.globals.update(
        metrics_verdict=metrics_verdict, sweep=sweep, sweep_verdict=sweep_verdict
    )
    environment.globals.update(
        attack_findings=attack_findings, strength=strength, searches=searches, methods=methods
    )
    environment.filters.update(
        whole=formats.count,
        counted=formats.counted,
        percent=formats.percent,
        precise=formats.precise,
        decimal=formats.decimal,
        listed=formats.listed,
        metric_title=lambda name: searches.metric(name).title,
    )
    environment.tests.update(file=sweep.is_file)
    return environment


def _shown(value: Any) -> Any:
    # Markup is a subclass of str, and is ours. Plain text may be a user's.
    return formats.printable(value) if type(value) is str else value
