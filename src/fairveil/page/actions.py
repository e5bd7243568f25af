"""What each control of the page does. Nearly all change the plan's keys, and nothing else."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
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
from fairveil.page.uploads import base_name
from fairveil.page.workspace import Workspace
from fairveil.plan import Plan
from fairveil.plan.editing import (
    Keys,
    key_at,
    with_clause,
    with_key,
    with_member,
    with_mend,
    with_role,
)
from fairveil.plan.file import parse_keys, read_keys
from fairveil.search.candidates import NO_METHOD
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.hierarchy_building import Grouping
from fairveil.table.kinds import NUMBER


class Asked(BaseModel):
    """What a control sends. `value` is chosen, `text` is typed, and `form` is a form's fields."""

    screen: str = ""
    field: str = ""
    path: list[str] = []
    names: list[str] = []
    table: str | None = None
    value: Any = None
    checked: bool | None = None
    text: str | None = None
    kind: str = "text"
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


@action
def set_key(workspace: Workspace, asked: Asked) -> Keys:
    return with_key(workspace.draft.keys, asked.path, asked.given)


@action
def set_member(workspace: Workspace, asked: Asked) -> Keys:
    return with_member(workspace.draft.keys, asked.path, asked.value, bool(asked.checked))


@action
def set_role(workspace: Workspace, asked: Asked) -> Keys:
    return with_role(workspace.draft.keys, asked.names, asked.value, asked.table)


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
    return _with_target(workspace, asked.value and {"column": asked.value})


@action
def set_outcome_kind(workspace: Workspace, asked: Asked) -> Keys:
    column = {"column": key_at(workspace.draft.keys, ["target", "column"])}
    return _with_target(workspace, column | ({"kind": asked.value} if asked.value else {}))


def _with_target(workspace: Workspace, target: Keys | None) -> Keys:
    """What was said of a model goes with its kind of outcome."""
    keys, preview = workspace.draft.keys, workspace.draft.preview
    if preview and (not target or target.get("kind") != key_at(keys, ["target", "kind"])):
        limits = model_limits(preview.plan)
        for path in (["fairness"], ["model"], *(["limits", name] for name in limits)):
            keys = with_key(keys, path, None)
    return with_key(keys, ["target"], target)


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


def _with_grouping(workspace: Workspace, column: str, grouping: Grouping) -> Keys:
    if not any(grouping.above.values()):
        return with_key(workspace.draft.keys, ["columns", "hierarchies", column], None)
    file = workspace.uploads.new_folder() / "hierarchy.csv"
    file.write_bytes(grouping.hierarchy().to_csv())
    return _with_hierarchy(workspace, column, file)


def _with_hierarchy(workspace: Workspace, column: str, file: Path) -> Keys:
    names = [one.name for one in workspace.draft.guesses]
    path = base_name(f"hierarchy-{names.index(column) + 1}-{column[:40]}.csv".replace("/", "_"))
    workspace.uploads.keep(file, path)
    return with_key(workspace.draft.keys, ["columns", "hierarchies", column], path)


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


@action
def mend(workspace: Workspace, asked: Asked) -> Keys | None:
    if not (record := workspace.attempt and workspace.attempt.record):
        return None
    caution, choice = asked.value
    return with_mend(workspace.draft.keys, record.cautions[caution].mends[choice])


@action
def restore(workspace: Workspace, asked: Asked) -> Keys | None:
    return workspace.attempt.of.keys if workspace.attempt else None


@action
def accept(workspace: Workspace, asked: Asked) -> Keys:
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
    workspace.draft.load(parse_keys(asked.entry("plan"), "The plan"))


def take_file(workspace: Workspace, asked: Asked, file: Path) -> Keys | None:
    """An upload is a column's hierarchy, a file that the plan names, a plan, or the table."""
    draft, uploads = workspace.draft, workspace.uploads
    if asked.names:
        Hierarchy.read(file)
        return _with_hierarchy(workspace, asked.names[0], file)
    lacking = [one.path for one in uploads.lacking(draft.keys)]
    if paths := asked.path or [path for path in lacking if base_name(path) == file.name]:
        uploads.keep(file, paths[0])
        return draft.keys
    if file.suffix.lower() == ".sas7bcat":
        uploads.keep(file, file.name)
        return with_key(draft.keys, ["input", "catalog"], file.name)
    if asked.kind == "plan" or file.suffix.lower() == ".toml":
        draft.load(read_keys(file))
        uploads.remove(file)
    else:
        workspace.open(str(file))
    return None
