"""Tells what an upload is: a hierarchy, a file that the plan names, a plan, or the table."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path, PurePosixPath

from fairveil.errors import InputError
from fairveil.jobs.writing.ownership import PLAN, PRIVATE
from fairveil.page.actions import Asked, with_hierarchy
from fairveil.page.saving import load_plan
from fairveil.page.uploads import MAX_BYTES, base_name, named_in
from fairveil.page.workspace import Workspace
from fairveil.plan.editing import Keys, with_key
from fairveil.plan.file import read_text
from fairveil.table.hierarchy import Hierarchy


def take_file(workspace: Workspace, asked: Asked, file: Path) -> Keys | None:
    """The plan's new keys, if they change."""
    draft, uploads = workspace.draft, workspace.uploads
    if asked.names:
        Hierarchy.read(file)
        return with_hierarchy(workspace, asked.names[0], file)
    same_name = [one.path for one in named_in(draft.keys) if base_name(one.path) == file.name]
    lacking_first = sorted(same_name, key=uploads.named.__contains__)
    if paths := asked.path or lacking_first:
        uploads.keep(file, paths[0])
        return draft.keys
    if file.suffix.lower() == ".sas7bcat":
        uploads.keep(file, file.name)
        return with_key(draft.keys, ["input", "catalog"], file.name)
    if file.suffix.lower() == ".zip" and _take_archive(workspace, file):
        uploads.remove(file)
    elif asked.kind == "plan" or file.suffix.lower() == ".toml":
        load_plan(workspace, read_text(file), f"The plan {file.name}")
        uploads.remove(file)
    else:
        workspace.open(str(file))
    return None


def _take_archive(workspace: Workspace, file: Path) -> bool:
    """Whether it held a plan and its hierarchies, as saved alone or with the evidence."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = {PurePosixPath(one.filename): one for one in archive.infolist()}
            plans = [
                path for path in map(PurePosixPath, (PLAN, f"{PRIVATE}/{PLAN}")) if path in members
            ]
            if not plans:
                return False
            if sum(one.file_size for one in members.values()) > MAX_BYTES:
                raise InputError(f"Unpack {file.name}, and load its {PLAN}: it is too large.")

            def unpacked(path: PurePosixPath, folder: Path) -> Path:
                (target := folder / base_name(path.name)).write_bytes(archive.read(members[path]))
                return target

            load_plan(workspace, read_text(unpacked(plans[0], file.parent)), "The plan")
            for one in named_in(workspace.draft.keys):
                if one.kind == "hierarchy" and (path := plans[0].parent / one.path) in members:
                    workspace.uploads.keep(unpacked(path, workspace.uploads.new_folder()), one.path)
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise InputError(f"{file.name} is damaged, or has a password.") from None
    workspace.draft.look_again()
    return True
