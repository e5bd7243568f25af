"""Renders each screen of the page from the workspace."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from fairveil import formats
from fairveil.errors import InputError
from fairveil.jobs.trade_off.recommending import recommend
from fairveil.page import chart, columns, saving, uploads, words
from fairveil.page.draft import Place
from fairveil.page.workspace import Workspace
from fairveil.pipeline.registry import NONE, Side, methods_of, names_of
from fairveil.plan import Plan, editing
from fairveil.report import banner, brief, targets, terms, topics, treatments
from fairveil.report.page import shown
from fairveil.table.kinds import loose, spell
from fairveil.verdict.context import REIDENTIFICATION
from fairveil.verdict.fairness import usual_mark

STEPS = {
    "open": "Open",
    "columns": "Columns",
    "sharing": "Sharing and purpose",
    "choose": "Choose",
    "release": "Release",
}
SCREENS = (*STEPS, "plan", "finish")
_NEED_NO_TABLE = ("open", "plan", "finish")


class Errors:
    """Hands each message to its field. Those that no field on this screen took are `left`."""

    def __init__(self, workspace: Workspace, screen: str) -> None:
        place, refused = workspace.refusal
        self._screen = screen
        self.left = workspace.draft.blame | dict.fromkeys(
            refused if place.screen == screen else (), place
        )

    def __call__(self, field: str) -> list[str]:
        own = [text for text, place in self.left.items() if place == Place(self._screen, field)]
        self.left = {text: place for text, place in self.left.items() if text not in own}
        return list(map(words.beside_its_field, own))


def render(workspace: Workspace, token: str, screen: str, at: int | None = None) -> str:
    draft, address = workspace.draft, screen if at is None else f"column-{at}"
    template = screen
    if draft.preview is None and screen not in _NEED_NO_TABLE:
        template = "empty"
    elif at is not None and not 0 < at <= len(draft.guesses):
        template = "columns"

    def or_none(find: Any, *arguments: Any) -> Any:
        try:
            return find(*arguments)
        except InputError:
            return None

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
            comparison=lambda: or_none(lambda: workspace.comparison),
            grouping=lambda name: or_none(columns.grouping_of, draft, name),
        )
    )


def _methods(side: Side) -> list[tuple[str, str]]:
    """Each method's name, and its words."""
    found = []
    for name in (NONE, *names_of(side)):
        privacy, fairness = methods_of(Plan.from_dict({"columns": {}, side: {"method": name}}))
        title = (
            words.of_privacy(privacy) if side == "privacy" else words.of_fairness(fairness)
        ).title
        found.append((name, title if name == NONE else f"{title} ({name})"))
    return found


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairveil.page"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    modules = (banner, brief, chart, columns, editing, formats, saving, targets, terms, topics)
    for module in (*modules, treatments, uploads, words):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.globals.update(STEPS=STEPS, REIDENTIFICATION=REIDENTIFICATION, methods=_methods)
    environment.globals.update(recommend=recommend, usual_mark=usual_mark)
    environment.filters.update(whole=formats.count, counted=formats.counted, listed=formats.listed)
    environment.filters.update(percent=formats.percent, spell=spell, loose=loose)
    # These go back to the server, so they are escaped and not spelled out.
    environment.filters.update(json=lambda value: escape(json.dumps(value)), exact=escape)
    return environment
