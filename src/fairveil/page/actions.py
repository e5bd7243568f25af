"""What each control of the page does. Nearly all change the plan's keys, and nothing else."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fairveil.datasets.hospital import hospital
from fairveil.errors import InputError
from fairveil.evaluation.limits import model_limits
from fairveil.jobs.dataset import write_dataset
from fairveil.jobs.trade_off.trying import fairness_under, privacy_under
from fairveil.page.columns import grouping_of
from fairveil.page.draft import Place
from fairveil.page.releasing import Attempt
from fairveil.page.saving import digest, load_plan
from fairveil.page.uploads import base_name
from fairveil.page.workspace import Workspace
from fairveil.plan import Plan
from fairveil.plan.editing import (
    OF_TARGET,
    Keys,
    key_at,
    role_of,
    with_clause,
    with_key,
    with_member,
    with_mend,
    with_role,
)
from fairveil.results import ReleaseRecord
from fairveil.search.candidates import NO_METHOD
from fairveil.table.hierarchy_building import Grouping
from fairveil.table.kinds import NUMBER


class Asked(BaseModel):
    """What a control sends. `value` is chosen, `text` is typed, and `form` is a form's fields.

    `seen` tells which verdict, or which text of the plan, was on the screen.
    """

    screen: str = ""
    field: str = ""
    path: list[str] = []
    names: list[str] = []
    table: str | None = None
    value: Any = None
    checked: bool | None = None
    text: str | None = None
    kind: str = "text"
    seen: int | str | None = None
    form: dict[str, list[str]] = {}

    @property
    def place(self) -> Place:
        return Place(self.screen, self.field)

    def entry(self, name: str) -> str:
        return "".join(self.form.get(name, ())).strip()

    def chosen(self, name: str) -> list[str]:
        """These come as JSON, as a browser would change a line break in a name."""
        return [json.loads(one) for one in self.form.get(name, ())]

    @property
    def given(self) -> Any:
        """Text that should be a number and is none stays text, so the plan's own check names it."""
        if self.text is None:
            return None if self.checked is False else self.value
        text = self.text.strip()
        if self.kind == "lines":
            return [line.strip() for line in text.splitlines() if line.strip()] or None
        if self.kind == "number" and re.fullmatch(NUMBER, text):
            return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else float(text)
        return text or None


# It returns the plan's new keys, if it changes them.
Action = Callable[[Workspace, Asked], Keys | None]
ACTIONS: dict[str, Action] = {}


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


def perform(action: Action, workspace: Workspace, asked: Asked) -> None:
    if (keys := action(workspace, asked)) is not None:
        workspace.draft.edit(keys, asked.place)


@action
def set_key(workspace: Workspace, asked: Asked) -> Keys:
    return with_key(workspace.draft.keys, asked.path, asked.given)


@action
def set_member(workspace: Workspace, asked: Asked) -> Keys:
    return with_member(workspace.draft.keys, asked.path, asked.value, bool(asked.checked))


@action
def set_role(workspace: Workspace, asked: Asked) -> Keys:
    """Among many columns, the outcome keeps a role that lets it be one."""
    keys = workspace.draft.keys
    spared = asked.names[1:] and asked.value not in OF_TARGET and key_at(keys, ["target", "column"])
    return with_role(keys, [n for n in asked.names if n != spared], asked.value, asked.table)


@action
def set_clause(workspace: Workspace, asked: Asked) -> Keys:
    return with_clause(workspace.draft.keys, asked.names[0], asked.value)


@action
def set_access(workspace: Workspace, asked: Asked) -> Keys:
    keys = with_key(workspace.draft.keys, ["sharing", "access"], asked.value)
    return with_key(keys, ["sharing", "attempt"], None) if asked.value == "public" else keys


@action
def leave_out_table(workspace: Workspace, asked: Asked) -> Keys:
    keys = with_key(workspace.draft.keys, ["tables", str(asked.table)], None)
    return keys if "tables" in keys else with_key(keys, ["sharing", "events_known"], None)


@action
def set_outcome(workspace: Workspace, asked: Asked) -> Keys:
    column = key_at(workspace.draft.keys, ["target", "column"])
    return _with_target(workspace, column, asked.value, {"column": asked.value})


@action
def set_outcome_kind(workspace: Workspace, asked: Asked) -> Keys:
    column, kind = (key_at(workspace.draft.keys, ["target", key]) for key in ("column", "kind"))
    target = {"column": column} | ({"kind": asked.value} if asked.value else {})
    return _with_target(workspace, (column, kind), (column, asked.value), target)


def _with_target(workspace: Workspace, old: Hashable, new: Hashable, target: Keys) -> Keys:
    """What was said of a model is set aside with its outcome, and returns with it."""
    draft = workspace.draft
    limits = (
        [("limits", name) for name in model_limits(draft.preview.plan)] if draft.preview else []
    )
    keys = draft.aside.put(draft.keys, old, [("target",), ("fairness",), ("model",), *limits])
    return draft.aside.bring_back(with_key(keys, ["target"], target if new else None), new)


@action
def protect(workspace: Workspace, asked: Asked) -> Keys:
    return with_key(workspace.draft.keys, ["protected", *asked.chosen("name")], {})


@action
def add_analysis(workspace: Workspace, asked: Asked) -> Keys:
    keys, outcome = workspace.draft.keys, "".join(asked.chosen("outcome"))
    if not (on := [name for name in asked.chosen("on") if name != outcome]):
        raise InputError("Tick at least one other column.")
    if (model := asked.entry("model")) == "table":
        analyses: list[Keys] = [{"table": [name, outcome]} for name in on]
    else:
        analyses = [{"outcome": outcome, "on": on, "model": model.removeprefix("log ")}]
        analyses[0] |= {"log": True} if model.startswith("log ") else {}
    for analysis in analyses:
        taken = keys.get("analyses", {})
        names = (f"analysis_{n}" for n in range(1, len(taken) + 2))
        keys = with_key(keys, ["analyses", next(n for n in names if n not in taken)], analysis)
    return keys


@action
def group(workspace: Workspace, asked: Asked) -> Keys:
    grouping = grouping_of(workspace.draft, asked.names[0])
    grouping = grouping.grouped(asked.chosen("tops"), asked.entry("name"))
    return _with_grouping(workspace, asked.names[0], grouping)


@action
def ungroup(workspace: Workspace, asked: Asked) -> Keys:
    grouping = grouping_of(workspace.draft, asked.names[0]).ungrouped(asked.value)
    return _with_grouping(workspace, asked.names[0], grouping)


@action
def remove_hierarchy(workspace: Workspace, asked: Asked) -> Keys:
    return _without_hierarchy(workspace, asked.names[0])


def _without_hierarchy(workspace: Workspace, column: str) -> Keys:
    keys = with_key(workspace.draft.keys, ["columns", "hierarchies", column], None)
    return with_key(keys, ["treatments", column, "level"], None)


def _with_grouping(workspace: Workspace, column: str, grouping: Grouping) -> Keys:
    if not any(grouping.above.values()):
        return _without_hierarchy(workspace, column)
    file = workspace.uploads.new_folder() / "hierarchy.csv"
    file.write_bytes(grouping.hierarchy().to_csv())
    return with_hierarchy(workspace, column, file)


def with_hierarchy(workspace: Workspace, column: str, file: Path) -> Keys:
    names = [one.name for one in workspace.draft.guesses]
    path = base_name(f"hierarchy-{names.index(column) + 1}-{column[:40]}.csv".replace("/", "_"))
    workspace.uploads.keep(file, path)
    keys, level = workspace.draft.keys, ["treatments", column, "level"]
    # Nothing blurs any other column, so its groups can only take the place of its values.
    if role_of(keys, column) != "quasi" and not key_at(keys, level):
        keys = with_key(keys, level, 1)
    return with_key(keys, ["columns", "hierarchies", column], path)


@action
def pick(workspace: Workspace, asked: Asked) -> Keys:
    keys = with_key(workspace.draft.keys, ["privacy"], asked.value["privacy"])
    return _with_fairness(keys, asked.value["fairness"])


@action
def set_privacy(workspace: Workspace, asked: Asked) -> Keys:
    return with_key(
        workspace.draft.keys, ["privacy"], privacy_under(_methods(workspace), asked.value)
    )


@action
def set_fairness(workspace: Workspace, asked: Asked) -> Keys:
    return _with_fairness(workspace.draft.keys, fairness_under(_methods(workspace), asked.value))


def _methods(workspace: Workspace) -> Plan:
    """What a method's options follow from, whatever mistakes the rest of the plan has."""
    keys = workspace.draft.preview.plan.to_dict() if workspace.draft.preview else {}
    keys.get("sharing", {}).pop("outsider_knows", None)
    wanted = {name: keys[name] for name in ("privacy", "fairness", "sharing") if name in keys}
    return Plan.from_dict({"columns": {}} | wanted)


def _with_fairness(keys: Keys, section: Keys) -> Keys:
    return with_key(keys, ["fairness"], None if section == NO_METHOD else section)


@action
def compare(workspace: Workspace, asked: Asked) -> None:
    workspace.compare(asked=bool(asked.value))


@action
def stop_comparing(workspace: Workspace, asked: Asked) -> None:
    workspace.comparison.stop()


@action
def set_seed(workspace: Workspace, asked: Asked) -> None:
    if not (isinstance(seed := asked.given, int) and seed >= 0):
        raise InputError("This should be a whole number, 0 or more.")
    workspace.seed = seed


@action
def release(workspace: Workspace, asked: Asked) -> None:
    workspace.release()


@action
def cancel(workspace: Workspace, asked: Asked) -> None:
    workspace.put_aside()


def _judged(workspace: Workspace, asked: Asked) -> tuple[Attempt, ReleaseRecord]:
    attempt = workspace.attempt
    if not (attempt and attempt.record and attempt.number == asked.seen):
        raise InputError("Another tab has released again. This is its verdict.")
    return attempt, attempt.record


@action
def mend(workspace: Workspace, asked: Asked) -> None:
    (_, record), (caution, choice) = _judged(workspace, asked), asked.value
    keys = with_mend(workspace.draft.keys, record.cautions[caution].mends[choice])
    workspace.draft.change(keys, asked.place)


@action
def restore(workspace: Workspace, asked: Asked) -> None:
    workspace.draft.change(_judged(workspace, asked)[0].of.keys, asked.place)


@action
def accept(workspace: Workspace, asked: Asked) -> Keys:
    _judged(workspace, asked)
    if not (reason := asked.entry("reason")):
        raise InputError("Say why this does no harm here. The report prints your reason.")
    return with_key(workspace.draft.keys, ["sharing", "accept", asked.names[0]], reason)


@action
def open_demo(workspace: Workspace, asked: Asked) -> None:
    table, _ = write_dataset(found := hospital(), workspace.uploads.new_folder())
    workspace.open(str(table), tomllib.loads(found.plan_text))


@action
def start_again(workspace: Workspace, asked: Asked) -> None:
    workspace.draft.start_again()


@action
def write_plan(workspace: Workspace, asked: Asked) -> None:
    if asked.seen != digest(workspace):
        raise InputError("Another tab has changed the plan. Reload, or apply again to replace it.")
    load_plan(workspace, asked.entry("plan"), "The plan")
