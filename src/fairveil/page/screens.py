"""Renders each screen of the page from the workspace."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, TypeVar

from jinja2 import Environment
from markupsafe import escape

from fairveil import formats
from fairveil.description import Methods
from fairveil.errors import InputError
from fairveil.jobs.trade_off.recommending import recommend
from fairveil.page import chart, columns, saving, uploads, words
from fairveil.page.errors import Errors
from fairveil.page.workspace import Workspace
from fairveil.pipeline.options import options_of
from fairveil.pipeline.registry import NONE, Side, method_class, methods_of, names_of
from fairveil.plan import Plan, editing
from fairveil.plan.editing import Keys
from fairveil.report import banner, brief
from fairveil.report.page import escaping
from fairveil.table.kinds import kind_of, spell
from fairveil.verdict.context import REIDENTIFICATION
from fairveil.verdict.fairness import usual_mark

T = TypeVar("T")

STEPS = {
    "open": "Open",
    "columns": "Columns",
    "sharing": "Sharing and purpose",
    "choose": "Choose",
    "release": "Release",
}
SCREENS = (*STEPS, "plan", "finish")
_NEED_NO_TABLE = ("open", "plan", "finish")


def render(workspace: Workspace, token: str, screen: str, at: int | None = None) -> str:
    draft, address = workspace.draft, screen if at is None else f"column-{at}"
    template = screen
    if draft.preview is None and screen not in _NEED_NO_TABLE:
        template = "empty"
    elif at is not None and not 0 < at <= len(draft.guesses):
        template = "columns"

    return (
        _environment()
        .get_template(f"{template}.html")
        .render(
            workspace=workspace,
            draft=draft,
            preview=draft.preview,
            screen=address,
            step="columns" if at else screen,
            at=at,
            url=lambda path: f"/{path}?token={token}",
            key=lambda *path: editing.key_at(draft.keys, path),
            role_of=lambda name, table=None: editing.role_of(draft.keys, name, table),
            errors=Errors(workspace, address),
            comparison=lambda: _or_none(lambda: workspace.comparison),
            grouping=lambda name: _or_none(columns.grouping_of, draft, name),
        )
    )


def _of_sections(**sections: Keys | None) -> Plan:
    """The methods alone, whatever mistakes their options have."""
    named = {side: {"method": keys.get("method", NONE)} for side, keys in sections.items() if keys}
    return Plan.from_dict({"columns": {}} | named)


def _described(privacy: Keys | None = None, fairness: Keys | None = None) -> Methods:
    return _or_none(methods_of, _of_sections(privacy=privacy, fairness=fairness)) or Methods()


def _levels_taken(privacy: Keys | None) -> Collection[str]:
    found = _or_none(method_class, "privacy", _of_sections(privacy=privacy))
    return options_of(found) if found else ()


def _methods(side: Side) -> list[tuple[str, str]]:
    """Each method's name, and its words."""
    found = []
    for name in (NONE, *names_of(side)):
        privacy, fairness = _described(**{side: {"method": name}})
        said = words.of_privacy(privacy) if side == "privacy" else words.of_fairness(fairness)
        found.append((name, said.title if name == NONE else f"{said.title} ({name})"))
    return found


def _or_none(find: Callable[..., T], *arguments: Any) -> T | None:
    try:
        return find(*arguments)
    except InputError:
        return None


@cache
def _environment() -> Environment:
    environment = escaping("fairveil.page").overlay(trim_blocks=True, lstrip_blocks=True)
    for module in (banner, brief, chart, columns, editing, formats, saving, uploads, words):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.globals.update(STEPS=STEPS, REIDENTIFICATION=REIDENTIFICATION, methods=_methods)
    environment.globals.update(recommend=recommend, usual_mark=usual_mark, kind_of=kind_of)
    environment.globals.update(described=_described, levels_taken=_levels_taken)
    environment.filters.update(whole=formats.count, counted=formats.counted, listed=formats.listed)
    environment.filters.update(percent=formats.percent, spell=spell, caution=words.of_caution)
    environment.filters.update(pairs=lambda values: [(one, one) for one in values])
    # These go back to the server, so they are escaped and not spelled out.
    environment.filters.update(json=lambda value: escape(json.dumps(value)), exact=escape)
    return environment
