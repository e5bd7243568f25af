"""Templates in, one self-contained page out."""

from __future__ import annotations

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairveil.report import formats, terms, verdict


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairveil.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.globals.update(formats=formats, terms=terms, verdict=verdict)
    return environment


def _shown(value: Any) -> Any:
    return formats.printable(value) if type(value) is str else value
