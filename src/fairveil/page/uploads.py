"""The files that the user gave the page. A plan can make it read these, and nothing else."""

from __future__ import annotations

import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from fairveil.plan import Plan
from fairveil.plan.editing import Keys
from fairveil.plan.mistakes import Key
from fairveil.plan.paths import NamedFile, files_named
from fairveil.plan.salvage import Salvage, salvage

MAX_BYTES = 500_000_000

# What some system does not allow in a name, or would take for a folder.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^\.|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)\b)')
_LONGEST_NAME = 200


def safe_name(name: str) -> str:
    """A long name keeps its end, which says what kind of file it is."""
    end = name.encode(errors="ignore")[-_LONGEST_NAME:].decode(errors="ignore")
    return _UNSAFE.sub("_", end) or "file"


def base_name(path: str) -> str:
    """Whichever system's path it is."""
    return safe_name(PureWindowsPath(path).name)


def named_in(keys: Keys) -> list[NamedFile]:
    return list({one.path: one for one in files_named(salvage(Plan, keys).plan.to_dict())}.values())


class Uploads:
    """`named` has the file that stands for each path in the plan."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.named: dict[str, Path] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def keep(self, file: Path, path: str) -> None:
        """Let an uploaded file stand for this path, in place of any that did."""
        if old := self.named.get(path):
            self.remove(old)
        self.named[path] = file

    def remove(self, file: Path) -> None:
        """Each upload has a folder to itself. A file that was named at the start is not ours."""
        if file.parent.parent == self.folder:
            shutil.rmtree(file.parent, ignore_errors=True)

    def confined(self, keys: Keys, *, on_server: bool = False) -> Salvage[Plan]:
        """The plan with uploads for its paths. Any other path is taken out, and is a mistake."""
        found = salvage(Plan, keys)
        sound, mistakes, faulty = found.plan.to_dict(), [], set[Key](found.faulty)
        for file in files_named(sound):
            if upload := self.named.get(file.path):
                file.holder[file.key] = str(upload)
            else:
                mistakes.append(lack_of(file))
                faulty |= {("columns", "hierarchies")} if file.kind == "hierarchy" else set()
                del file.holder[file.key]
        # On a server, a query could read any table, and often any file.
        for section in (sound, *sound.get("tables", {}).values()) if on_server else ():
            if section.get("input", {}).pop("query", None):
                mistakes.append("The page runs no query on a database server. Name a table.")
        plan = salvage(Plan, sound).plan
        return replace(
            found, plan=plan, mistakes=[*found.mistakes, *mistakes], faulty=frozenset(faulty)
        )


def lack_of(file: NamedFile) -> str:
    return (
        f"The plan names the {file.kind} “{base_name(file.path)}”. The page reads only files that "
        "you give it: add this one in the first step, or take it out of the plan."
    )
