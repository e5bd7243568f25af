"""Lines for a terminal, in which users' text is never markup and a long line wraps under itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

from fairveil.report.formats import printable

_LABEL_WIDTH, _WIDEST_COLUMN, _LEAST_ROOM = 10, 30, 24


class Line(NamedTuple):
    lead: str = ""
    rest: str = ""
    lead_style: str = ""


class Summary:
    def __init__(self, *lines: Line) -> None:
        self.lines = [Line(printable(lead), printable(rest), style) for lead, rest, style in lines]

    def __str__(self) -> str:
        return "\n".join(line.lead + line.rest for line in self.lines)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for lead, rest, style in self.lines:
            room, parts = options.max_width - cell_len(lead), [rest]
            if room >= _LEAST_ROOM:
                parts = [part.plain.rstrip() for part in Text(rest).wrap(console, room)]
            yield Text.assemble((lead, style), ("\n" + " " * cell_len(lead)).join(parts))


def entry(label: str, texts: Iterable[str], style: str = "bold") -> Iterator[Line]:
    """A line for each text, the first with the label."""
    for number, text in enumerate(texts):
        yield Line(f"{'' if number else label:{_LABEL_WIDTH}}", text, style)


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
