"""Templates in, one self-contained page out."""

from __future__ import annotations

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairveil.report import charts, formats, terms, verdict


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairveil.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.globals.update(charts=charts, formats=formats, terms=terms, verdict=verdict)
    environment.filters.update(
        whole=formats.count,
        counted=formats.counted,
        percent=formats.percent,
        precise=formats.precise,
        decimal=formats.decimal,
        listed=formats.listed,
    )
    return environment


def _shown(value: Any) -> Any:
    # Markup is a subclass of str, and is ours. Plain text may be a user's.
    return formats.printable(value) if type(value) is str else value
