"""The open table, and the plan that is being written for it."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fairveil.addresses import file_of, is_address
from fairveil.errors import InputError, refuse
from fairveil.jobs.inspect import inspect
from fairveil.jobs.preview import Preview, preview
from fairveil.page.aside import Aside
from fairveil.page.pictures import Pictures
from fairveil.page.uploads import Uploads
from fairveil.page.worker import unexpected
from fairveil.pipeline.names import respell
from fairveil.plan import Plan
from fairveil.plan.editing import Keys, key_at, with_key, with_new_guesses
from fairveil.plan.input import Input
from fairveil.plan.salvage import Salvage, salvage
from fairveil.privacy.roles.records import ColumnGuess, Inspection
from fairveil.table.reading import Remembering
from fairveil.table.reading.doubts import Doubt

_BLANK: Keys = {"format": 1, "columns": {}}


class Place(NamedTuple):
    """A field, and the screen that it is on."""

    screen: str = ""
    field: str = ""


class Draft:
    """`keys` are as they were entered, mistakes included, so that no choice is ever lost.

    `blame` has the field whose change brought each mistake. `unread` says why there is no
    `preview`. `asked` are the table's doubts so far, which stay in view once they are answered.
    """

    def __init__(self, uploads: Uploads) -> None:
        self.uploads = uploads
        self.table: str | None = None
        self.keys = _BLANK
        self.is_loaded = False
        self.inspection: Inspection | None = None
        self.preview: Preview | None = None
        self.unread = ""
        self.blame: dict[str, Place] = {}
        self.asked: dict[tuple[str, ...], list[Doubt]] = {}
        self.pictures, self.aside = Pictures(), Aside()
        self.stamp: object = None
        self._guessed: Keys = {}
        self._names: tuple[str, ...] = ()
        # By a table's columns, so that a mended file, or a slip, loses no choice.
        self._earlier: dict[tuple[str, ...], tuple[Keys, Keys]] = {}
        self._read = Remembering()
        self._inspected_with: Input | None = None

    @property
    def name(self) -> str:
        """An address may hold a password."""
        return path.name if (path := file_of(self.table)) else "a database"

    @property
    def guesses(self) -> tuple[ColumnGuess, ...]:
        return self.inspection.columns if self.inspection and self.preview else ()

    @property
    def mistakes(self) -> list[str]:
        return self.preview.mistakes if self.preview else self._confined().mistakes

    def plan(self) -> Plan:
        """The plan to run."""
        if self.preview is None:
            raise InputError("Open a table first.")
        if self.mistakes:
            raise InputError("The plan has a mistake. Mend that first.")
        return self.preview.plan

    def open(self, table: str, keys: Keys | None = None) -> None:
        """With the plan `keys`, or one that was loaded. Otherwise each doubt is asked anew."""
        if self.table and self.table != table:
            self.uploads.remove(Path(self.table))
        self.table, self.asked = table, {}
        self._forget_rows()
        if keys:
            self.is_loaded = False
            self._look(with_key(self.keys, ["input"], None))
        if not (keys or self.is_loaded):
            keys = self.aside.without_reasons(with_key(self.keys, ["input"], None))
        self.change(keys or self.keys, Place())

    def _forget_rows(self) -> None:
        self._read, self._inspected_with, self.stamp = Remembering(), None, self._stamp()

    def _stamp(self) -> object:
        with suppress(OSError):
            if path := file_of(self.table):
                return (found := path.expanduser().stat()).st_mtime_ns, found.st_size
        return None

    def follow_file(self) -> None:
        """A table that was named at the start is its owner's, who may save it anew."""
        if self.stamp != self._stamp():
            self._forget_rows()
            self.look_again()

    def look_again(self) -> None:
        self.change(self.keys, Place())

    def load(self, keys: Keys) -> None:
        """An earlier plan. One with a mistake in its keys is refused, and changes nothing."""
        refuse((found := salvage(Plan, keys)).mistakes)
        self.is_loaded, self.blame, self.aside = True, {}, Aside()
        self.keys = found.plan.to_dict()
        self.look_again()

    def start_again(self) -> None:
        self.is_loaded, self._names, self._earlier, self._inspected_with = False, (), {}, None
        self.change(with_key(_BLANK, ["input"], self.keys.get("input")), Place())

    def edit(self, keys: Keys, place: Place) -> None:
        """A user's own change. Unlike a mend, it may make a caution worse."""
        self.change(self.aside.following_reasons(self.keys, keys), place)

    def change(self, keys: Keys, place: Place) -> None:
        self._look(self.aside.following_roles(self.keys, keys, self._names))
        self.blame = {one: self.blame.get(one, place) for one in self.mistakes}

    def _look(self, keys: Keys) -> None:
        self.keys, self.preview, self.unread = keys, None, ""
        if self.table is None:
            return
        try:
            if (settings := self._confined().plan.input) != self._inspected_with:
                self._inspect(self.table, settings)
            if self.is_loaded and not (found := salvage(Plan, self.keys)).mistakes:
                self.keys = respell(found.plan, self._names, ())[0]
            self.preview = preview(self.table, self._confined(), self._read)
            loaded = self.preview.loaded
            self._ask(*loaded.decisions, *loaded.doubts.values())
        except InputError as error:
            self.unread = error.args[0]
            self._ask(self.unread)
        except Exception as error:
            self.unread = unexpected(error)
            raise

    def _confined(self) -> Salvage[Plan]:
        on_server = is_address(self.table) and file_of(self.table) is None
        return self.uploads.confined(self.keys, on_server=on_server)

    def _inspect(self, table: str, settings: Input) -> None:
        self._inspected_with = None
        found: Inspection = inspect(table, **settings.model_dump(exclude_none=True))._record
        if not found.columns:
            tables = [one.name for one in found.tables]
            cause = "The database has several tables."
            raise InputError(Doubt(cause, "Name one.", "table_name", choices=tables))
        guessed, names = tomllib.loads(found.starter_plan), tuple(c.name for c in found.columns)
        if not self.is_loaded:
            self._earlier[self._names] = self.keys, self._guessed
            self.aside = self.aside if names == self._names else Aside()
            keys, old = self._earlier.get(names, (guessed, guessed))
            # The draft's settings name a catalog as the user does, and the guesses as it is kept.
            given = guessed.get("input", {}) | self.keys.get("input", {})
            keys = with_new_guesses(keys, old, guessed, names)
            self.keys = with_key(keys, ["input"], given or None)
        self.inspection, self._guessed, self._names = found, guessed, names
        self._inspected_with = self._confined().plan.input

    def _ask(self, *messages: str) -> None:
        answered = {
            setting: doubts
            for setting, doubts in self.asked.items()
            if key_at(self.keys, ["input", *setting]) is not None
        }
        open_now: dict[tuple[str, ...], list[Doubt]] = {}
        for doubt in messages:
            if isinstance(doubt, Doubt):
                open_now.setdefault(doubt.setting, []).append(doubt)
        self.asked = answered | open_now
