"""Results go to standard output; progress and messages go to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from fairveil.errors import GuaranteeError
from fairveil.findings import UNACCEPTED
from fairveil.progress import Advance, watching

if TYPE_CHECKING:
    from fairveil.report import Report


def show(report: Report, as_json: bool, out: Path | None = None) -> None:
    if as_json:
        sys.stdout.write(report.to_json() + "\n")
    else:
        Console(highlight=False).print(report)
    if out:
        say(f"The report is {out / 'report.html'}")


@contextmanager
def failure_shown(as_json: bool, then: str = "") -> Iterator[None]:
    """`then` is the next step, where a report was written."""
    try:
        yield
    except GuaranteeError as error:
        if error.report is not None:
            show(error.report, as_json)
        for note in (notes := getattr(error, "__notes__", ())):
            say(note)
        # On one line, as a refusal must fit one screen.
        say(f"{unmet(error)} {then if notes else ''}".rstrip())
        sys.exit(1)


def unmet(error: GuaranteeError) -> str:
    told = (
        f"Cautions to mend or accept: {one.found}" if one.code == UNACCEPTED else str(one)
        for one in error.checks
    )
    return f"Not met. {'. '.join(told)}."


def say(message: str) -> None:
    """Names in a message are users' text, so control characters are spelled out."""
    text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    sys.stderr.write(text + "\n")


@contextmanager
def progress_bars() -> Iterator[None]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bars:

        @contextmanager
        def bar(title: str, total: int | None) -> Iterator[Advance]:
            task = bars.add_task(title, total=total)
            try:
                yield lambda: bars.advance(task)
            finally:
                bars.remove_task(task)

        with watching(bar):
            yield
