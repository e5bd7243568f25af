"""The sample that types the columns, and on which models, attacks and the top cuts are made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairveil.arrays import Indexes, Mask
from fairveil.cluster.pieces import Piece
from fairveil.cluster.reading import found_in
from fairveil.errors import InputError
from fairveil.parallel import run_tasks
from fairveil.pipeline.source import Source, person_ids
from fairveil.plan import Plan
from fairveil.table.reading import load

SAMPLE_ROWS = 100_000

# Where people have more rows than this, the sample takes only some, so as to hold enough people.
_ROWS_A_PERSON = 10


class Sample(NamedTuple):
    """`rows` are the places in the whole table."""

    table: pa.Table
    rows: Indexes

    @property
    def place(self) -> str:
        return f"a sample of {len(self.rows):,} rows"


@dataclass(frozen=True)
class _Drawing:
    """This share of the `rows` of this share of the plan's `people`."""

    seed: int
    rows: float
    people: float = 1
    plan: Plan | None = None


def sample_of(pieces: list[Piece], seed: int) -> Sample:
    return _drawn(pieces, _Drawing(seed, _share(pieces)))


def sample_of_people(pieces: list[Piece], seed: int, by_row: Source) -> Sample:
    """A sample of rows, such as `by_row`, would hardly show that anyone has several."""
    assert by_row.person is not None
    share, counts = _share(pieces), np.bincount(by_row.person)
    # Each other row of a sampled row's person is in the sample with the chance `share`.
    each = 1 + (counts * (counts - 1)).sum() / (counts.sum() * share)
    people = min(share * max(each / _ROWS_A_PERSON, 1), 1)
    return _drawn(pieces, _Drawing(seed, share / people, people, by_row.plan))


def _share(pieces: list[Piece]) -> float:
    return min(SAMPLE_ROWS / sum(piece.rows for piece in pieces), 1)


def _drawn(pieces: list[Piece], drawing: _Drawing) -> Sample:
    samples = run_tasks("Sampling", _sample, drawing, pieces)
    declared = {name for _, names in samples for name in names}
    columns = {}
    for name in samples[0][0].table.column_names:
        try:
            parts = [one.table.select([name]) for one, _ in samples]
            column = pa.concat_tables(parts, promote_options="permissive")[name]
        except pa.ArrowException:
            raise InputError(f"The files store {name!r} as different types. Use one.") from None
        columns[name] = column.dictionary_encode() if name in declared else column
    return Sample(pa.table(columns), np.concatenate([one.rows for one, _ in samples]))


def _sample(drawing: _Drawing, piece: Piece) -> tuple[Sample, list[str]]:
    """Some rows, and the columns that are declared to be categories."""
    table = piece.read()
    drawn = np.random.default_rng([drawing.seed, piece.number]).random(len(table)) < drawing.rows
    if drawing.plan:
        with found_in(piece.place):
            drawn &= _of_chosen(table, drawing, drawing.plan)
    for column in table.columns:
        # A column that is nearly empty must still show its type.
        present = ~column.is_null(nan_is_null=True).to_numpy()
        if present.any() and not present[drawn].any():
            drawn[present.argmax()] = True
    declared = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    # A dictionary would carry the values of the rows that were not drawn.
    plain = [(f.name, f.type.value_type if f.name in declared else f.type) for f in table.schema]
    table = table.filter(drawn).cast(pa.schema(plain))
    return Sample(table, piece.start + np.flatnonzero(drawn)), declared


def _of_chosen(table: pa.Table, drawing: _Drawing, plan: Plan) -> Mask:
    whose, ids = person_ids(load(table.select([plan.columns.person]), plan).frame, plan)
    key = np.random.default_rng(drawing.seed).bytes(8).hex()
    words = pd.util.hash_array(ids.to_numpy(object), hash_key=key, categorize=False)
    return np.asarray(words / 2**64 <= drawing.people)[whose]
