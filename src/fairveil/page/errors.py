"""Puts each mistake, and each refusal, beside the field that caused it or that mends it."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.page import words
from fairveil.page.columns import absent
from fairveil.page.draft import Draft, Place
from fairveil.page.uploads import lack_of, named_in
from fairveil.page.workspace import Workspace


class Errors:
    """Hands each message to its field. Those that no field on this screen took are `left`."""

    def __init__(self, workspace: Workspace, screen: str) -> None:
        place, refused = workspace.refusal
        self._screen = screen
        self.left = workspace.draft.blame | dict.fromkeys(refused * (place.screen == screen), place)
        # A screen is drawn twice a second during work, and then has no mistakes to place.
        for said, instead, place in _mended_elsewhere(workspace.draft) if self.left else ():
            if self.take(said):
                self.left[instead] = place

    def __call__(self, field: str) -> list[str]:
        own = [text for text, place in self.left.items() if place == Place(self._screen, field)]
        self.left = {text: place for text, place in self.left.items() if text not in own}
        return list(map(words.beside_its_field, own))

    def take(self, said: str) -> list[str]:
        """The screen says this in its own way."""
        taken = [text for text in self.left if said in text]
        self.left = {text: place for text, place in self.left.items() if text not in taken}
        return taken


def _mended_elsewhere(draft: Draft) -> Iterator[tuple[str, str, Place]]:
    """Part of a mistake's text, what to say instead, and the control that mends it."""
    for number, doubts in enumerate(draft.asked.values(), 1):
        for doubt in doubts:
            yield doubt, f"{doubt.cause} {words.ANSWER_IT}", Place("open", f"ask-{number}")
    for number, file in enumerate(named_in(draft.keys), 1):
        yield lack_of(file), lack_of(file), Place("open", f"lacking-{number}")
    for number, name in enumerate(absent(draft) if draft.preview else (), 1):
        said = f"The plan names “{name}”, which this table lacks."
        yield f"names {name!r}, which the table lacks", said, Place("columns", f"absent-{number}")
