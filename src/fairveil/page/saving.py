"""The plan as a file that the command runs, and that the page loads again."""

from __future__ import annotations

import copy
import hashlib
import io
import re
import zipfile

import tomli_w

from fairveil.jobs.writing.ownership import PLAN
from fairveil.page.draft import Draft
from fairveil.page.uploads import base_name
from fairveil.page.workspace import Workspace
from fairveil.plan.editing import Keys
from fairveil.plan.file import parse_keys
from fairveil.plan.paths import files_named


def address(draft: Draft) -> str:
    """A plan is of no use without its hierarchies."""
    trees = any(file.kind == "hierarchy" for file in files_named(draft.keys))
    return "plan.zip" if trees else PLAN


def plan_text(workspace: Workspace, keys: Keys | None = None) -> str:
    """With any mistakes, so that unfinished work can be saved too."""
    command = f"fairveil release TABLE --plan {PLAN} --out release --seed {workspace.seed}"
    header = f"# To repeat the page's release: {command}\n"
    return header + tomli_w.dumps(keys or workspace.draft.keys)


def digest(workspace: Workspace) -> str:
    return hashlib.sha256(plan_text(workspace).encode()).hexdigest()


def load_plan(workspace: Workspace, text: str, name: str) -> None:
    """With the seed of its first line, if the page saved it."""
    workspace.draft.load(parse_keys(text, name))
    if found := re.match(r"#.* --seed ([0-9]{1,18})$", text, re.MULTILINE):
        workspace.seed = int(found[1])


def with_hierarchies(workspace: Workspace) -> bytes:
    """A zip of the plan, and beside it the hierarchies that it names."""
    keys, content = copy.deepcopy(workspace.draft.keys), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, file in enumerate(files_named(keys), 1):
            if file.kind == "hierarchy" and (upload := workspace.uploads.named.get(file.path)):
                name = base_name(file.path)
                name = f"{number}-{name}" if name in (PLAN, *archive.namelist()) else name
                archive.write(upload, name)
                file.holder[file.key] = name
        archive.writestr(PLAN, plan_text(workspace, keys))
    return content.getvalue()
