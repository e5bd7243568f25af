"""Terminal summaries. They end up in logs, so they name columns but no group or value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from fairveil.errors import Check
from fairveil.privacy.inspection import Inspection
from fairveil.privacy.records import Verification
from fairveil.report import verdict
from fairveil.report.formats import count, counted, listed, percent, point, precise, printable
from fairveil.results import ReleaseRecord

_TONES = {"passed": "bold green", "caution": "bold yellow", "failed": "bold red"}
_MOST_NAMES = 40


def release(record: ReleaseRecord) -> Text:
    rows = record.rows
    fates = [("suppressed", rows.suppressed), ("dropped", rows.dropped)]
    tally = [f"{count(rows.read)} read", *(f"{count(n)} {fate}" for fate, n in fates if n)]
    tally.append(f"{count(rows.released)} released" if record.passed else "none released")
    withheld = [column for column in record.columns if column.treatment == "withheld"]
    named = [column.name for column in withheld if column.role != "unlisted"]
    unlisted = [column.name for column in withheld if column.role == "unlisted"]
    held = [listed(named, _MOST_NAMES)] if named else []
    if unlisted:
        held.append(f"{listed(unlisted, _MOST_NAMES)} (named nowhere in the plan)")
    return _joined(
        *_verdict(verdict.of_release(record), record.checks),
        *_entry("Rows", [", ".join(tally)]),
        *_changes(verdict.topics(record)),
        *_entry("Withheld", held),
        *_entry("Note", record.notes),
    )


def verify(record: Verification) -> Text:
    achieved = [] if record.k is None else [f"k = {count(record.k)}, counting {record.counted}"]
    achieved += [f"l = {one.l}, t = {precise(one.t)} for {one.column}" for one in record.sensitive]
    risks = [("quasi-identifiers", record.risk), ("all columns", record.risk_with_all_columns)]
    return _joined(
        *_verdict(verdict.of_verification(record), record.checks),
        *_entry("Rows", [count(record.rows)]),
        *_entry("Achieved", achieved),
        *_entry(
            "Risk",
            [
                f"on {known}: highest {percent(risk.prosecutor_max)}, mean "
                f"{percent(risk.prosecutor_mean)}, unique rows {percent(risk.unique_share)}"
                for known, risk in risks
                if risk
            ],
        ),
        *_entry("Note", record.notes),
    )


def inspect(record: Inspection) -> Text:
    columns = [
        (c.name, c.type, count(c.missing), c.role + ", protected" * c.protected, c.reason)
        for c in record.columns
    ]
    return _joined(
        Text.assemble(
            (f"{counted(record.rows, 'row')}, {counted(len(columns), 'column')}", "bold")
        ),
        *_entry("Read", record.reading),
        Text(),
        *_table([("Column", "Type", "Missing", "Likely role", "Why"), *columns]),
        Text(),
        *_entry("Doubt", record.doubts.values(), _TONES["caution"]),
        *_entry("Risk", verdict.of_inspection(record).findings),
    )


def _joined(*lines: Text) -> Text:
    return Text("\n").join(lines)


def _entry(label: str, lines: Iterable[str], style: str = "bold") -> Iterator[Text]:
    for number, line in enumerate(lines):
        yield Text.assemble((f"{'' if number else label:10}", style), printable(line))


def _verdict(said: verdict.Verdict, checks: Sequence[Check]) -> Iterator[Text]:
    yield Text.assemble((said.title, _TONES[said.tone]))
    yield from _entry("Failed", [str(c) for c in checks if not c.passed], _TONES["failed"])
    yield from _entry("Caution", said.cautions, _TONES["caution"])


def _changes(topics: Sequence[verdict.Topic]) -> Iterator[Text]:
    width = max((len(change.label) for topic in topics for change in topic.changes), default=0)
    for topic in topics:
        lines = [
            f"{c.label:{width}}  {point(c.before, c.style):>6} → {point(c.after, c.style)}"
            for c in topic.changes
        ]
        yield from _entry(topic.name, lines or [topic.absent])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[Text]:
    """Aligned columns under a bold first row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(28, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        yield Text.assemble(("  ".join(padded).rstrip(), "" if number else "bold"))
