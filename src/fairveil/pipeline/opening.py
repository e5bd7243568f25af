"""Reads a table under a plan, checks each against the other, and makes the source of them."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairveil.errors import InputError, refuse, suggest
from fairveil.findings import Note
from fairveil.pipeline.names import anchors_of, bind, leveled, named_by
from fairveil.pipeline.public import domains_of, fit_notes, in_domain, possible_values, readers_of
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.rules import check_kinds
from fairveil.pipeline.source import Source, household_numbers, person_numbers, rows_of, source_of
from fairveil.pipeline.treatment_checks import (
    budget_mistakes,
    role_mistakes,
    screen_treated,
    value_mistakes,
)
from fairveil.plan import Plan
from fairveil.plan.sections import CLAUSES, Bounded, Value
from fairveil.privacy.harbor.clauses import Treated, check_released, treat
from fairveil.privacy.treatments.coarsening import Treatments
from fairveil.privacy.treatments.domains import treated_domains
from fairveil.table.assigning import with_columns
from fairveil.table.groups import require_numbers
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import distinct, kind_of, loose, spell
from fairveil.table.reading import Loaded, TableLike, load
from fairveil.table.reading.raw import headers_for
from fairveil.table.targets import values_of
from fairveil.table.weights import survey_weights_in


def open_source(
    table: TableLike,
    plan: Plan,
    *,
    to_publish: bool = False,
    people: pd.Index | None = None,
    read: Callable[..., Loaded] = load,
) -> Source:
    """A table `to_publish` under ε is read and judged by its domains, and not by its rows.

    Of a related table, only the rows of the main table's `people` are kept.
    """
    by_domain, used = to_publish and methods_of(plan).privacy.spends_budget, used_by(plan)
    refuse(budget_mistakes(plan) if by_domain else ())
    loaded = read(table, with_codes(plan), used=used, alone=readers_of(plan) if by_domain else None)
    frame, pools = loaded.frame, {}
    # A reading decision that is a Note left rows out or merged values, so every summary tells it.
    told = [one for one in loaded.decisions if isinstance(one, Note)]
    unused = set(frame).difference(*(headers_for(name, frame) for name in used))
    notes: list[str] = [one for one in told if not (one.columns and unused.issuperset(one.columns))]
    notes += fit_notes(loaded.fits)
    if not len(frame) and not by_domain:
        raise InputError("The table has a header and no rows.")
    plan = bind(plan, list(frame.columns), named_by(plan))
    if plan.safe_harbor and plan.safe_harbor.birth_dates and not plan.safe_harbor.year:
        # The plan as run must pool the same birth years after New Year too.
        plan = plan.changed(safe_harbor={"year": dt.date.today().year})
    refuse(role_mistakes(plan))
    of_someone = np.empty(0, dtype=bool)
    if people is not None:
        of_someone = rows_of(frame[plan.columns.person], people)
        frame = frame[of_someone].reset_index(drop=True)
    possible, anchors = possible_values(plan) if by_domain else None, frame
    if plan.safe_harbor:
        treated = under_harbor(frame, plan, possible)
        frame, pools, notes = treated.table, treated.pools, [*notes, *treated.notes]
    if by_domain and (named := plan.columns.person) and (empty := frame[named].isna()).any():
        frame, anchors = (one[~empty].reset_index(drop=True) for one in (frame, anchors))
        text = f"Rows left out, as {named!r} does not say whose they are: {empty.sum():,}."
        notes.append(Note("no_person", text, [named]))
    if not by_domain:
        frame = with_design(frame, plan, loaded.doubts)
    whose = person_numbers(frame, plan) if plan.columns.person else None
    treatments, exact = Treatments(plan.treated, hierarchies_of(plan, possible or frame)), None
    domains = None
    if by_domain and treatments.rules:
        domains = treated_domains(plan.to_dict()["domains"], treatments)
        possible = possible_values(plan.changed(domains=domains))
    if treatments.rules:
        exact = treatments.exact(frame, anchors)
        refuse(() if by_domain else value_mistakes(treatments, exact))
        treatments, said = treatments.fitted(exact, whose)
        frame, notes = treatments.applied(frame, exact), [*notes, *said]
        screen_treated(plan, possible or frame)
    plan = with_table_values(plan, possible or frame, by_domain, domains)
    check_kinds(plan, possible or frame)
    if (target := plan.target) and target.kind:
        # Under ε it is the domain that must suit the kind.
        found = values_of((possible or frame)[target.column], target.kind)
        if not found.known.any():
            raise InputError(f"The [target] column {target.column!r} is empty. Name another.")
    trees = {n: treatments.hierarchy_after(n) for n in treatments.hierarchies}
    hierarchies = {n: tree for n, tree in trees.items() if tree and n in plan.columns.quasi}
    notes += [note for tree in treatments.hierarchies.values() for note in tree.notes]
    about = loaded.decisions, loaded.name, loaded.sha256, pools, population_of(plan), tuple(notes)
    source = Source(frame, plan, [], None, hierarchies, *about, fits=loaded.fits)
    source = replace(source, treatments=treatments, exact=exact, domains=domains)
    source = replace(source, of_someone=of_someone)
    # Too many groups among the real rows are the private evaluation's trouble alone.
    with suppress(*[InputError] * by_domain):
        source = source_of(frame, source)
    return source


def used_by(plan: Plan) -> list[str]:
    """The columns that must be read without a doubt."""
    ids = filter(None, [plan.columns.person, plan.columns.household])
    return [*plan.released, *plan.protected, *ids, *anchors_of(plan)]


def with_codes(plan: Plan) -> Plan:
    """The plan to read by. ZIPs, and values that become pseudonyms, keep their spelling."""
    codes = [*plan.columns.categorical, *(plan.safe_harbor.zip if plan.safe_harbor else [])]
    codes += [name for name, rule in plan.treated.items() if rule.pseudonym]
    return plan.changed(columns={"categorical": codes})


def under_harbor(
    frame: pd.DataFrame, plan: Plan, possible: Mapping[str, pd.Series] | None = None
) -> Treated:
    """Screen the released columns, or their `possible` values, and apply the clauses."""
    assert plan.safe_harbor
    # A label can spell an old age or a month in any way, so what is under it is screened.
    screened_later = plan.treated.keys() - set(leveled(plan))
    untreated = [name for name in plan.released if name not in screened_later]
    check_released(possible or frame, untreated, plan.safe_harbor)
    return treat(frame, plan.safe_harbor)


def with_design(frame: pd.DataFrame, plan: Plan, doubts: Mapping[str, str]) -> pd.DataFrame:
    """The table, once what the plan says of it as a sample has been checked."""
    if plan.columns.household:
        household_numbers(frame, plan)
    if size := plan.risk.population_size:
        people = person_numbers(frame, plan).max() + 1 if plan.columns.person else len(frame)
        if size < people:
            raise InputError(f"[risk] population_size is less than the table's {people:,} people.")
    if (weights := survey_weights_in(frame, plan)) is None:
        return frame
    if (name := str(plan.columns.survey_weight)) in doubts:
        raise InputError(f"[columns] survey_weight: {doubts[name]}")
    return frame if kind_of(frame[name]) == "number" else with_columns(frame, {name: weights})


def population_of(plan: Plan) -> pd.DataFrame | None:
    """The quasi-identifiers of everyone whom the table's people were drawn from."""
    if plan.risk.population is None:
        return None
    if not plan.columns.quasi:
        raise InputError("[risk] population needs quasi-identifiers. Name some, or remove it.")
    quasi, keys = plan.columns.quasi, plan.to_dict()
    roles = {"keep": quasi} | {"categorical": [n for n in plan.columns.categorical if n in quasi]}
    harbor = {
        key: [name for name in value if name in quasi] if key in CLAUSES else value
        for key, value in keys.get("safe_harbor", {}).items()
    }
    rules = {name: rule for name, rule in keys.get("treatments", {}).items() if name in quasi}
    trees = {
        n: path for n, path in plan.columns.hierarchies.items() if n in leveled(plan) and n in quasi
    }
    own = {
        "columns": roles | {"missing": plan.columns.missing, "hierarchies": trees},
        "treatments": rules,
    }
    try:
        read = open_source(
            plan.risk.population, Plan.from_dict(own | ({"safe_harbor": harbor} if harbor else {}))
        )
    except InputError as error:
        raise InputError(f"In the population table: {error}") from None
    return read.table[read.plan.columns.keep].set_axis(quasi, axis="columns")


def hierarchies_of(
    plan: Plan, table: Mapping[str, pd.Series] | None = None
) -> dict[str, Hierarchy]:
    for name in plan.columns.hierarchies:
        if name not in (*plan.columns.quasi, *leveled(plan)):
            raise InputError(
                f"[columns] hierarchies names {name!r}, which is not in quasi. "
                + suggest(name, plan.columns.quasi)
            )
    return {
        name: Hierarchy.read(path, None if table is None else table.get(name))
        for name, path in plan.columns.hierarchies.items()
    }


def with_table_values(
    plan: Plan,
    table: Mapping[str, pd.Series],
    by_domain: bool = False,
    treated: dict[str, Any] | None = None,
) -> Plan:
    """The plan with favorable and privileged values spelled as in the table, or its domains."""
    keys, public = plan.to_dict(), plan.changed(domains=treated) if treated else plan
    rules: list[tuple[str, Bounded, dict[str, Any]]] = [
        (name, rule, keys["protected"][name]) for name, rule in plan.protected.items()
    ]
    if plan.target:
        rules.append((plan.target.column, plan.target, keys["target"]))
    for name, rule, given in rules:
        for key in given.keys() & {"favorable", "privileged", "reference"}:
            values = [given[key]] if key == "reference" else given[key]
            if by_domain:
                values = in_domain(values, name, domains_of(public)[name], key)
            else:
                values = _as_in_table(values, table[name], key)
            given[key] = values[0] if key == "reference" else values
        if rule.cut is not None:
            require_numbers(table[name], rule)
            if not rule.picks(table[name]).any():
                where = f"[domains] {name}" if by_domain else repr(name)
                key = "at_least" if rule.at_most is None else "at_most"
                raise InputError(f"No value of {where} reaches {key} = {given[key]:g}.")
    return Plan.from_dict(keys)


def _as_in_table(values: list[Value], column: pd.Series, key: str) -> list[Value]:
    texts = [text for text in distinct(column)[1] if text]
    found: list[Value] = []
    for value in values:
        alike = [text for text in texts if loose(text) == loose(value)]
        if not alike:
            raise InputError(
                f"The {key} value {spell(value)!r} never occurs in {column.name!r}, which has "
                f"{len(texts):,} distinct values. Spell it as the table does."
            )
        is_number = kind_of(column) == "number"
        found += [pd.to_numeric(text).item() if is_number else text for text in alike]
    return found
