"""The second pass: secret treatments for whole people, and each row sent to its region."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fairveil.cluster.carried import CODE, EXACT, KNOWN, WHO, own_columns, under
from fairveil.cluster.exchange import gather, keep, remove, scatter, whole_file
from fairveil.cluster.pieces import outline, shares_of, summed, tally
from fairveil.cluster.reading import Reading
from fairveil.cluster.survey import Samples, Survey
from fairveil.parallel import run_tasks
from fairveil.pipeline import steps
from fairveil.pipeline.options import build
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import with_registered
from fairveil.pipeline.source import Source, source_of
from fairveil.pipeline.treating import treat
from fairveil.privacy.mondrian import Mondrian
from fairveil.privacy.secret import Secret
from fairveil.privacy.treatments.perturbing import pram_values
from fairveil.table.assigning import with_columns
from fairveil.table.writing import write_table

# People are numbered within their share, and the shares lie this far apart.
_STRIDE = 2**32


@dataclass(frozen=True)
class Routed:
    """`files` have a block for each of the `regions`.

    `tallies` counts the values of each column whose values matter; of a range, a few. In a
    sensitive column, a person counts once for each value that they have. With person codes,
    `people` hold the real IDs, and `persons` the lines that pair them with their codes.
    """

    files: list[Path]
    regions: int
    tallies: dict[str, pd.Series]
    fractional: set[str]
    people: list[Path]
    persons: list[Path]


@dataclass(frozen=True)
class _Routing:
    """`top` has the top cuts, with the sample's distinct values."""

    reading: Reading
    blank: Source
    top: Mondrian
    secret: Secret
    values: dict[str, list[str]]
    files: list[Path]
    scratch: Path


class _Sent(NamedTuple):
    file: Path
    tallies: dict[str, pd.Series]
    fractional: list[str]
    coded: tuple[Path, Path] | None


def route(samples: Samples, found: Survey, scratch: Path, seed: int) -> Routed:
    blank, parts = samples.blank, shares_of(found.rows)
    rules = blank.treatments.rules
    values = {n: pram_values(pd.Series(found.known[n].index)) for n in rules if rules[n].pram}
    # Shared, so that what it draws for a person or a value is the same on every worker.
    secret = replace(Secret.of(seed, found.digest), shared=True)
    drawn = treat(Run.of(replace(samples.by_row, secret=secret), seed), values)
    top = _top_cuts(drawn, parts)
    routing = _Routing(samples.reading, blank, top, secret, values, found.files, scratch)
    shares = range(parts if blank.plan.columns.person else len(found.files))
    each = run_tasks("Sending rows to their regions", with_registered(_route), routing, shares)
    remove(found.files)
    sent = [one for one in each if one]
    return Routed(
        [one.file for one in sent],
        len(top.partition_.starts),
        summed([one.tallies for one in sent]),
        {name for one in sent for name in one.fractional},
        [one.coded[0] for one in sent if one.coded],
        [one.coded[1] for one in sent if one.coded],
    )


def _top_cuts(made: Run, parts: int) -> Mondrian:
    sample, table, person = made.source, made.table, made.source.plan.columns.person
    top: Mondrian = build("privacy", sample, made.seed)
    people = len(table) if sample.person is None else int(sample.person.max()) + 1
    top.k = min(max(people // (2 * parts), top.k), people)
    # Only the cuts are used, and refining moves none.
    top.refine = False
    return top.fit(with_columns(table, {person: sample.person} if person else {}))


def _route(routing: _Routing, share: int) -> _Sent | None:
    plan, person = routing.blank.plan, routing.blank.plan.columns.person
    rows = gather(routing.files, [share]) if person else gather([routing.files[share]], [0])
    if not len(rows):
        return None
    exact = pd.DataFrame(under(EXACT, rows), index=rows.index)
    source = source_of(own_columns(rows), replace(routing.blank, exact=exact))
    # With no `person`, draws follow the seed and the rows at hand. No two shares may draw alike.
    seed = int.from_bytes(routing.secret.rng("share", share).bytes(32))
    made = treat(Run.of(replace(source, secret=routing.secret), seed), routing.values)
    drawn = source.drawn_columns
    carried = {name: made.source.table[name] for name in drawn}
    carried |= {KNOWN + name: rows[name] for name in drawn if name in plan.protected}
    spent = [EXACT + name for name in exact if name not in plan.columns.quasi]
    coded = None
    if person and source.person is not None:
        routing.reading.check_spellings({person: rows[person].value_counts(sort=False)})
        carried[WHO], spent = share * _STRIDE + source.person, [*spent, person]
        if (codes := steps.code_people(made).codes) is not None:
            carried[CODE], coded = codes, _keep_codes(codes, rows[person], routing.scratch, share)
    rows = with_columns(rows, carried).drop(columns=spent)
    regions, file = len(routing.top.partition_.starts), routing.scratch / f"routed-{share}"
    return _Sent(
        scatter(rows, routing.top._locate(rows), regions, file),
        _tallies(rows, source),
        [name for name, column in own_columns(rows).items() if column.dtype.kind == "f"],
        coded,
    )


def _keep_codes(codes: pd.Series, real: pd.Series, scratch: Path, share: int) -> tuple[Path, Path]:
    pairs = pd.DataFrame({"code": codes, "person": real})[~real.duplicated()]
    with whole_file(lines := scratch / f"persons-{share}.csv") as partial:
        write_table(pairs, partial)
    return keep(pairs[["person"]], scratch / f"people-{share}"), lines


def _tallies(rows: pd.DataFrame, source: Source) -> dict[str, pd.Series]:
    plan, columns = source.plan, source.plan.columns
    grouped = [name for name, rule in plan.protected.items() if rule.cut is None]
    whole = {*columns.hierarchies, *grouped, *source.pools} & set(rows.columns)
    found = {name: outline(rows[name]) for name in columns.quasi if name not in whole}
    found |= {name: tally(rows[name]) for name in whole}
    for name in columns.sensitive:
        counted = rows[[WHO, name]].drop_duplicates() if columns.person else rows
        found[name] = tally(counted[name])
    return found
