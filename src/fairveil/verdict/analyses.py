"""The caution that a release would lead an analyst to another conclusion."""

from __future__ import annotations

from collections.abc import Iterator

from fairveil.findings import Caution
from fairveil.formats import counted, significant
from fairveil.results import ReleaseRecord
from fairveil.verdict import mends

CHANGES = {
    "reversed": "changes sign",
    "vanished": "vanishes",
    "appeared": "appears, which the original lacks",
    "unfitted": "can no longer be fitted",
}


def lost_findings(record: ReleaseRecord) -> Iterator[Caution]:
    for name, analysis in record.analyses.items():
        lost = [term for change in CHANGES for term in analysis.terms if term.change == change]
        if not lost:
            continue
        worst, more = lost[0], len(lost) - 1
        figures = f"{significant(worst.original.value)} in the original"
        if worst.released.value is not None:
            figures += f", {significant(worst.released.value)} in the release"
        others = f", and {counted(more, 'other')} changed too" * bool(more)
        text = (
            f"In the analysis {name}, the finding on {worst.title} {CHANGES[str(worst.change)]} "
            f"({figures}){others}."
        )
        columns = tuple(dict.fromkeys(term.column for term in lost))
        yield _advised(Caution("finding_lost", text, columns), record)


def _advised(caution: Caution, record: ReleaseRecord) -> Caution:
    privacy, fairness = record.methods
    if fairness.stage in ("relabel", "sanitize", "resample"):
        advice = "A mitigation changes findings on purpose: remove [fairness] for an analyst."
        return caution.advising(advice, mends.mitigate("Take out the fairness step", None))
    if privacy.spends_budget:
        return caution.advising("Raise [privacy] epsilon, or release fewer columns.")
    if privacy.cells == "drawn":
        return caution.advising("Release fewer columns, or lower [privacy] k.")
    return caution.advising("Lower [privacy] k, or name fewer quasi-identifiers.")
