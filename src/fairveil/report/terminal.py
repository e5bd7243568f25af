"""Lines for a terminal, in which users' text is never markup and a long line wraps under itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

from fairveil.formats import printable

_LABEL_WIDTH, _WIDEST_COLUMN, _LEAST_ROOM, _BELOW = 11, 30, 24, 4


class Line(NamedTuple):
    lead: str = ""
    rest: str = ""
    lead_style: str = ""
    # Where room is short, a lower rank gets it first.
    rank: int = 0


class Summary:
    """With `most`, it takes no more rows than that: it shortens lines, and leaves the last out."""

    def __init__(self, *lines: Line, most: int | None = None) -> None:
        self.lines = [
            one._replace(lead=printable(one.lead), rest=printable(one.rest)) for one in lines
        ]
        self.most = most

    def __str__(self) -> str:
        shown = self._fitted([[line.rest] for line in self.lines])
        return "\n".join(line.lead + parts[0] for line, parts in shown)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        def wrapped(line: Line) -> list[str]:
            room = options.max_width - margin(line)
            # A line that is cut short needs room for its mark.
            parts = Text(line.rest).wrap(console, max(room, _LEAST_ROOM) - 2)
            return [part.plain.rstrip() for part in parts]

        def margin(line: Line) -> int:
            """Where the rest starts. If the lead leaves it no room, it goes on the next row."""
            room = options.max_width - cell_len(line.lead)
            is_tight = room < min(_LEAST_ROOM, cell_len(line.rest))
            return min(_BELOW, cell_len(line.lead)) if is_tight else cell_len(line.lead)

        for line, parts in self._fitted([wrapped(line) for line in self.lines]):
            indent = "\n" + " " * margin(line)
            lead = line.lead.rstrip() + indent if margin(line) < cell_len(line.lead) else line.lead
            yield Text.assemble((lead, line.lead_style), indent.join(parts))

    def _fitted(self, texts: list[list[str]]) -> list[tuple[Line, list[str]]]:
        if self.most is None or sum(map(len, texts)) <= self.most:
            return list(zip(self.lines, texts, strict=True))
        # Each line asks for its first row at its rank, and for the others two ranks later.
        asked = sorted(
            (line.rank + 2 * bool(row), place, row)
            for place, line in enumerate(self.lines)
            for row in range(len(texts[place]))
        )
        rows = Counter(place for _, place, _ in asked[: self.most - 1])
        shown = [
            (line, [*parts[: n - 1], parts[n - 1] + " …" * (n < len(parts))])
            for place, (line, parts) in enumerate(zip(self.lines, texts, strict=True))
            if (n := rows[place])
        ]
        return [*shown, (Line(), ["This is shortened. The report has the rest."])]


def entry(label: str, texts: Iterable[str], style: str = "bold", rank: int = 0) -> Iterator[Line]:
    """A line for each text, the first with the label. Each ranks a step after the one before."""
    for number, text in enumerate(texts):
        yield Line(f"{'' if number else label:{_LABEL_WIDTH}}", text, style, rank + number)


def table(rows: Sequence[Sequence[str]]) -> Iterator[Line]:
    """Aligned columns under a bold first row. Only the last column wraps."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(_WIDEST_COLUMN, max(map(cell_len, c))) for c in zip(*cells, strict=True)]
    for number, (*first, last) in enumerate(cells):
        lead = "".join(
            cell + " " * (2 + max(0, width - cell_len(cell)))
            for cell, width in zip(first, widths, strict=False)
        )
        yield Line(lead, last) if number else Line(lead + last, lead_style="bold")
