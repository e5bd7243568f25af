"""The first pass: opens each piece as a source is opened, and brings a person's rows together."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairveil.arrays import Indexes
from fairveil.cluster.carried import EXACT, LIKELY, ROW
from fairveil.cluster.exchange import keep, scatter
from fairveil.cluster.pieces import TEXT, Piece, outline, shares_of, summed, tally
from fairveil.cluster.reading import Reading, found_in
from fairveil.cluster.sampling import Sample, sample_of, sample_of_people
from fairveil.errors import InputError, refuse
from fairveil.findings import Note
from fairveil.parallel import run_tasks
from fairveil.pipeline.opening import open_source, under_harbor, used_by, with_codes, with_design
from fairveil.pipeline.source import Source, person_ids
from fairveil.pipeline.treatment_checks import screen_treated, value_mistakes
from fairveil.plan import Plan
from fairveil.privacy.harbor.zip_codes import prefixes
from fairveil.privacy.roles.people import likely_people
from fairveil.table.assigning import with_columns
from fairveil.table.kinds import Kind, kind_of
from fairveil.table.reading import load
from fairveil.table.reading.text import Text

# So many of the first rows show whether a column's values come in runs, as people's IDs do.
_FIRST_ROWS = 2000


@dataclass(frozen=True)
class Samples:
    """`source` holds whole people, and `rows` are its places in the table.

    `by_row` is drawn row by row, which makes it the better map of the table. With no `person` the
    two are one. `likely` are the columns that may say whose row each is, where the plan names none.
    """

    source: Source
    rows: Indexes
    by_row: Source
    reading: Reading
    likely: list[str]

    @property
    def blank(self) -> Source:
        """The source with no rows, which carries the plan and its hierarchies to the workers."""
        source = self.source.take(np.arange(0))
        return replace(source, table=pd.DataFrame(), exact=None)


@dataclass(frozen=True)
class Survey:
    """`files` hold the rows: by piece, or with `person` in a share of the people for each part.

    `known` counts values before the secret treatments, and `exact` before any.
    """

    rows: int
    files: list[Path]
    known: dict[str, pd.Series]
    exact: dict[str, pd.Series]
    notes: list[Note]
    digest: int


def take_samples(pieces: list[Piece], plan: Plan, seed: int) -> Samples:
    drawn = sample_of(pieces, seed)
    source = by_row = _opened(drawn, plan)
    plan = by_row.plan
    with found_in(drawn.place):
        typed = load(drawn.table, with_codes(plan)).frame
    if plan.columns.person and len(drawn.rows) < sum(piece.rows for piece in pieces):
        drawn = sample_of_people(pieces, seed, by_row)
        source = _opened(drawn, plan)
    likely = [] if plan.columns.person else _likely_people(pieces[0], typed, plan)
    used = [*used_by(plan), *plan.columns.design]
    harbor = plan.safe_harbor.treated if plan.safe_harbor else {}
    types: dict[str, Kind] = {
        name: kind_of(column) if name in (*used, *harbor) else "category"
        for name, column in typed.items()
        if name in (*used, *harbor, *likely)
    }
    reading = Reading(source.plan, types, used=[name for name in types if name in used])
    return Samples(source, drawn.rows, by_row, reading, likely)


def _opened(drawn: Sample, plan: Plan) -> Source:
    with found_in(drawn.place):
        return open_source(drawn.table, plan)


def _likely_people(first: Piece, sample: pd.DataFrame, plan: Plan) -> list[str]:
    """An ID can repeat in the table and not in a sample, so the sample is also tried twice over."""
    with found_in(first.place):
        top = load(first.read()[:_FIRST_ROWS], with_codes(plan)).frame
    tables = (sample, top, pd.concat([sample, sample], ignore_index=True))
    found = (name for one in tables for name in likely_people(one))
    return [name for name in dict.fromkeys(found) if name not in plan.columns.design]


@dataclass(frozen=True)
class _Opening:
    reading: Reading
    blank: Source
    likely: list[str]
    shares: int
    scratch: Path


class _Opened(NamedTuple):
    file: Path
    known: dict[str, pd.Series]
    exact: dict[str, pd.Series]
    spellings: dict[str, pd.Series]
    zips: dict[str, list[str]]
    notes: list[Note]
    digest: int


def survey(pieces: list[Piece], samples: Samples, scratch: Path) -> Survey:
    rows, blank = sum(piece.rows for piece in pieces), samples.blank
    opening = _Opening(samples.reading, blank, samples.likely, shares_of(rows), scratch)
    found = run_tasks("Reading", _open, opening, pieces)
    for name in found[0].zips:
        _check_zips(name, [text for one in found for text in one.zips[name]])
    known, exact = summed([one.known for one in found]), summed([one.exact for one in found])
    samples.reading.check_spellings(summed([one.spellings for one in found]))
    digest = sum(one.digest * (at + 1) for at, one in enumerate(found)) + samples.source.digest
    notes = {(note.code, note.columns): note for one in reversed(found) for note in one.notes}
    return Survey(rows, [one.file for one in found], known, exact, list(notes.values()), digest)


def _open(opening: _Opening, piece: Piece) -> _Opened:
    reading, treatments = opening.reading, opening.blank.treatments
    (read, notes), plan = reading.with_notes(piece), reading.plan
    frame, columns = read, plan.columns
    with found_in(piece.place):
        if plan.safe_harbor:
            treated = under_harbor(frame, plan)
            frame = treated.table
            notes += [one for one in treated.notes if isinstance(one, Note)]
        # Only a whole table is refused for having no weight at all.
        if columns.survey_weight and not (frame[columns.survey_weight] == 0).all():
            frame = with_design(frame, plan, {})
        exact = treatments.exact(frame, read)
        refuse(value_mistakes(treatments, exact))
        untreated, frame = frame, treatments.applied(frame, exact)
        screen_treated(plan, frame)
        shares = _shares(frame, plan, opening.shares) if columns.person else None

    drawn, rules = opening.blank.drawn_columns, treatments.rules
    lossy = [name for name in rules if name in columns.quasi and not rules[name].pseudonym]
    carried = {EXACT + name: exact[name] for name in rules if name in (*drawn, *columns.quasi)}
    carried |= {LIKELY + n: Text.of(untreated[n]).to_category() for n in opening.likely}
    carried[ROW] = np.arange(piece.start, piece.start + len(frame))
    wanted = (*plan.released, *plan.protected, columns.person, columns.survey_weight)
    rows = with_columns(frame[[name for name in frame if name in wanted]], carried)
    file = opening.scratch / f"opened-{piece.number}"
    grouped = [name for name, rule in plan.protected.items() if rule.cut is None]
    counted = [*grouped, *(name for name in rules if rules[name].pram)]
    zips = plan.safe_harbor.zip if plan.safe_harbor else []
    texts = {name for name, kind in reading.types.items() if kind == "category"} - set(zips)
    return _Opened(
        keep(rows, file) if shares is None else scatter(rows, shares, opening.shares, file),
        {name: tally(frame[name]) for name in counted},
        {name: outline(exact[name]) for name in lossy},
        {
            name: tally(read[name])
            for name in texts & {*counted, *columns.quasi, *columns.sensitive}
        },
        {name: _zip_forms(read[name]) for name in zips},
        [
            Note(one.code, f"In {piece.place}: {one}", one.columns)
            for one in notes
            if one.code != "ignored_key" and set(one.columns) <= set(reading.used)
        ],
        Source(read[list(reading.used)], plan, [], None).digest,
    )


def _shares(frame: pd.DataFrame, plan: Plan, count: int) -> Indexes:
    """IDs that differ only in case or spacing meet too, so that they can be refused."""
    whose, ids = person_ids(frame, plan)
    texts = pc.utf8_lower(pc.utf8_normalize(pa.array(ids, TEXT), "NFKD"))
    folded = pc.replace_substring(texts, " ", "").to_numpy(zero_copy_only=False)
    return (pd.util.hash_array(folded, categorize=False) % count).astype(np.intp)[whose]


def _zip_forms(column: pd.Series) -> list[str]:
    """The lowest ZIP of each length. Those are all that bear on how the others are read."""
    texts = pd.Series(Text.of(column).values.to_pylist(), dtype=object).sort_values()
    return list(texts[~texts.str.len().duplicated()])


def _check_zips(name: str, forms: list[str]) -> None:
    """A piece may take 2139 for 02139, or 606 for a prefix, where the whole table would not."""
    try:
        prefixes(pd.Series(forms, dtype=object, name=name), ())
    except InputError:
        raise InputError(
            f"[safe_harbor] zip names {name!r}, and the files do not write it alike. Write each "
            "value with five or nine digits, leading zeros included."
        ) from None
