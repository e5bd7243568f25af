"""What must be known of the whole table before any region of it is cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.cluster.pieces import Piece, conformed, joined, summed, tally
from fairveil.parallel import run_tasks
from fairveil.pipeline.source import Source, open_source
from fairveil.plan import Plan
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.reading import load

SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Reading:
    """How each piece is typed, so that all are typed as the sample is."""

    plan: Plan
    types: dict[str, Kind]

    def __call__(self, piece: Piece) -> pd.DataFrame:
        codes = [name for name, kind in self.types.items() if kind == "category"]
        plan = self.plan.changed(columns={"categorical": codes})
        return conformed(load(piece.read(), plan, used=list(self.types)).frame, self.types)


@dataclass(frozen=True)
class Survey:
    """`tallies` counts each category or sensitive value; of other numbers it has the two ends."""

    sample: Source
    reading: Reading
    rows: int
    tallies: dict[str, pd.Series]
    fractional: set[str]
    digest: int


def survey(pieces: list[Piece], plan: Plan, seed: int) -> Survey:
    rows = sum(piece.rows for piece in pieces)
    samples = run_tasks("Sampling", _sample, (seed, min(SAMPLE_ROWS / rows, 1)), pieces)
    sample = open_source(joined(samples), plan)
    needed = (*sample.released, *sample.plan.protected)
    types = {name: kind for name, kind in sample.types.items() if name in needed}
    reading = Reading(sample.plan, types)
    found = run_tasks("Counting", _count, reading, pieces)
    tallies = {name: summed([counts[name] for counts, _, _ in found]) for name in found[0][0]}
    fractional = {name for _, names, _ in found for name in names}
    digest = sum(part * (number + 1) for number, (_, _, part) in enumerate(found)) + sample.digest
    return Survey(sample, reading, rows, tallies, fractional, digest)


def _sample(shared: tuple[int, float], piece: Piece) -> pd.DataFrame:
    seed, share = shared
    frame = piece.read()
    return joined([frame[np.random.default_rng([seed, piece.number]).random(len(frame)) < share]])


def _count(reading: Reading, piece: Piece) -> tuple[dict[str, pd.Series], list[str], int]:
    frame, plan = reading(piece), reading.plan
    tallies = {name: tally(frame[name]) for name in plan.columns.sensitive}
    for name in plan.columns.quasi:
        column = frame[name]
        ordered = kind_of(column) != "category"
        tallies[name] = tally(column.agg(["min", "max"]) if ordered else column)
    fractional = [name for name, column in frame.items() if column.dtype.kind == "f"]
    digest = Source(frame, plan, [], None).digest
    return tallies, fractional, digest
