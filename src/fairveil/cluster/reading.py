"""Types each piece as the whole table is typed, and refuses what pieces could read differently."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd
import pyarrow.compute as pc

from fairveil.cluster.pieces import TEXT, Piece
from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.plan import Plan
from fairveil.table.kinds import ISO_DATE, NUMBER, Kind, kind_of
from fairveil.table.reading import load
from fairveil.table.reading.numbered import asked_of
from fairveil.table.reading.text import matches

_EMPTY: dict[Kind, str] = {"number": "float64", "date": "datetime64[us]", "category": "category"}
_ONE_TYPE = "Store it as one type, or list it under [columns] categorical."


@dataclass(frozen=True)
class Reading:
    """Reads the columns of `types`. `used` and `cells` mean what they do to `load`."""

    plan: Plan
    types: dict[str, Kind]
    used: Collection[str] = ()
    cells: Collection[str] = ()

    def __call__(self, piece: Piece) -> pd.DataFrame:
        return self.with_notes(piece)[0]

    def with_notes(self, piece: Piece) -> tuple[pd.DataFrame, list[Note]]:
        codes = [name for name, kind in self.types.items() if kind == "category"]
        # No piece may settle for itself whether its numbers are dates.
        dates = {
            name: kind == "date" and (asked_of(self.plan.input, name) or True)
            for name, kind in self.types.items()
        }
        plan = self.plan.changed(columns={"categorical": codes}, input={"dates": dates})
        stored = piece.read(list(self.types))
        with found_in(piece.place):
            loaded = load(stored, plan, used=self.used, cells=self.cells)
        frame = loaded.frame
        for name, kind in self.types.items():
            present = frame[name].notna().to_numpy()
            if not present.any():
                frame[name] = pd.Series(None, frame.index, _EMPTY[kind])
            elif kind_of(frame[name]) != kind:
                raise InputError(f"{name!r} is a {kind} in some rows and not in all. {_ONE_TYPE}")
            elif kind != "category" and stored[name].type == TEXT:
                # Each piece would settle for itself what `1,234` or `01/02/2020` means.
                texts = pc.utf8_trim_whitespace(stored[name].filter(present).unique())
                if not matches(texts, self._settled(kind)).all():
                    raise InputError(
                        f"{name!r} holds {kind}s as text, and a cluster reads only those like "
                        f"1234.5 or 2020-01-31. Store them as {kind}s, or set decimal or "
                        "day_first under [input]."
                    )
        return frame, [one for one in loaded.decisions if isinstance(one, Note)]

    def _settled(self, kind: Kind) -> str:
        """The spellings that mean the same whatever the other rows hold."""
        settings = self.plan.input
        if kind == "date" and settings.day_first is not None:
            return ".*"
        return f"{NUMBER}|{ISO_DATE}" + "|[-+]?[0-9.,]+" * bool(settings.decimal)

    def check_spellings(self, tallies: Mapping[str, pd.Series]) -> None:
        """`Flu` in one piece and `flu` in another would count as two values."""
        for name, counts in tallies.items():
            if self.types[name] == "category" and name not in self.cells:
                values = pd.DataFrame({name: pd.Categorical(counts.index)})
                if load(values, self.plan).doubts:
                    raise InputError(
                        f"Column {name!r} holds values that differ only in case, spacing or the "
                        'form of a letter. Mend them, or set case = "keep" under [input].'
                    )


@contextmanager
def found_in(rows: str) -> Iterator[None]:
    """A message about some of the rows must not pass for one about the whole table."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {rows}: {error}") from None
