"""The steps of the run. Each takes what has been made so far, and returns it one step on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.compat import TEXT, as_text
from fairveil.errors import GuaranteeError, InputError
from fairveil.findings import Check, Note
from fairveil.pipeline.notation import in_notation, pooled
from fairveil.pipeline.options import build
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import is_built_in
from fairveil.pipeline.relabeling import diversity_guard, rule_guard
from fairveil.pipeline.rules import for_synthesizer, within_rules
from fairveil.pipeline.sanitizing import in_scope, latent_among
from fairveil.pipeline.source import household_ids, person_ids, source_of
from fairveil.pipeline.treating import secret_of
from fairveil.pipeline.verification import budget_checks, verify_run
from fairveil.plan import Plan
from fairveil.privacy.promise import BLOCK, HELD_BACK
from fairveil.privacy.secret import DIGITS, LETTERS
from fairveil.privacy.treatments.domains import coarsen_drawn
from fairveil.progress import step
from fairveil.table.assigning import with_columns
from fairveil.table.cells import CLASS
from fairveil.table.kinds import kind_of

_SMOOTHED = Note(
    "smoothed", "Noise weakens every relation, so synthetic rows can look fairer than their source."
)


def synthesize(made: Run) -> Run:
    """Replace the rows by drawn ones. Those are nobody, so the later steps cost no privacy."""
    source = made.source
    plan, method = source.plan, build("privacy", for_synthesizer(source), made.seed)
    wanted = [*plan.released, *plan.protected, plan.columns.person]
    with step("Synthesizing"):
        table = method.fit_transform(source.table[[n for n in source.table if n in wanted]])
    needed = list(source.used)
    table = _with_columns(method, table, needed)[needed].reset_index(drop=True)
    # Rounding a pooled value could turn it into one that few people have.
    if not method.description.common_values:
        table = coarsen_drawn(table, source.treatments)
    for name in source.pools.keys() & set(table.columns):
        if kind_of(table[name]) != "number":
            raise InputError(f"[safe_harbor] makes {name!r} a number. Give it a domain of numbers.")
        # An outside method may draw past the value that stands for the oldest people.
        pool = source.pools[name]
        table[name] = table[name].clip(*sorted((pool.value, pool.far)))
    like = replace(source, plan=plan_for_drawn(plan), population=None, exact=None, known=None)
    drawn = source_of(table, like)
    made = replace(made, table=table[drawn.released], synthetic=drawn, synthesizer=method)
    made = _with_notes(made, method)
    return replace(made, notes=made.notes + (_SMOOTHED,) * method.description.spends_budget)


def plan_for_drawn(plan: Plan) -> Plan:
    keys = plan.to_dict()
    target = plan.target and plan.target.column
    keys["columns"] = {"keep": [name for name in plan.released if name != target]}
    keys["privacy"] = {"method": "none"}
    return Plan.from_dict(keys)


def resample(made: Run) -> Run:
    """Drop rows to even out the groups' outcomes."""
    method = build("fairness", made.origin, made.seed)
    with step("Mitigating bias"):
        table = method.fit_transform(rows := made.origin.used)
    table = _with_columns(method, table, names := made.origin.released)[names]
    known = table.index.is_unique and table.index.isin(rows.index).all()
    if not (known and table.equals(rows.loc[table.index, names])):
        raise _broken(method, "only leave rows out, and keep the others' index and cells")
    return _with_notes(replace(made, table=table), method)


def sanitize(made: Run) -> Run:
    """Change the other columns so that they hide the protected group."""
    origin = made.origin
    method = build("fairness", origin, made.seed).set_params(columns=in_scope(origin.plan))
    if method.latent and (taken := latent_among(origin.table)):
        raise InputError(
            f"The table has a column {taken[0]!r}, and latent columns need that name. Rename it."
        )
    with step("Sanitizing"):
        sanitized = method.fit_transform(origin.used)
    before = origin.used
    added = [name for name in sanitized if name not in before]
    if method.latent and not (added and latent_among(map(str, added)) == added):
        raise _broken(method, "name its new columns latent_1, latent_2 and so on")
    sanitized, notes = within_rules(made.source.plan, sanitized, before)
    made = replace(made, sanitizer=method, sanitized=sanitized, notes=(*made.notes, *notes))
    return _with_notes(replace(made, table=sanitized[made.basis.released]), method)


def deidentify(made: Run, whole: dict[str, pd.Series] | None = None) -> Run:
    """Apply the privacy method. In a cluster's region, `whole` counts the whole table's values."""
    origin, before, columns = made.origin, made.table, made.basis.plan.columns
    method = build("privacy", origin.under(made.basis.plan), made.seed)
    if whole is not None:
        method._whole = whole
    about, whose = method.description, {n: origin.table[n] for n in [columns.person] if n}
    given = with_columns(before, whose)
    if origin.guide:
        given = given[origin.guide.blocks[given.index] != HELD_BACK]
        method._guide = origin.guide.take(given.index.to_numpy())
        given = with_columns(given, {BLOCK: method._guide.blocks})
    with step("De-identifying"):
        table = method.fit_transform(given)
    table = _with_columns(method, table, [*before, *[CLASS] * (about.cells == "separate")])
    if not (table.index.is_unique and table.index.isin(given.index).all()):
        raise _broken(method, "keep the index of each row that it returns")
    if len(table) < len(given) and not about.suppresses:
        raise _broken(method, "return every row, or its description should say suppresses=True")
    if not len(table):
        raise GuaranteeError([Check("rows", "rows", "at least one", "all suppressed", False)])
    if about.cells == "mean" and not hasattr(method, "covering_"):
        raise _broken(method, "set covering_, the ranges and sets that its means stand for")
    made = replace(
        made,
        table=table[before.columns],
        suppressed=before.index.difference(table.index).to_numpy(),
        generalized=tuple(columns.quasi) if about.cells == "range" else (),
        deidentifier=method,
        classes=table[CLASS] if about.cells == "separate" else None,
        covering=method.covering_ if about.cells == "mean" else None,
    )
    return _with_notes(made, method)


def spell(made: Run) -> Run:
    """Write each cell as a reader will see it."""
    return replace(made, table=pooled(in_notation(made.table, made.generalized), made.origin))


def relabel(made: Run) -> Run:
    """Change outcomes, by a rule that reads a row's released cells and nothing else of it."""
    origin, rows = made.origin, made.table.index
    plan, method = origin.plan, build("fairness", origin, made.seed)
    assert plan.target is not None
    column, original = plan.target.column, in_notation(origin.used.loc[rows])
    # Separate cells are not their row's, and Safe Harbor's `90+` is still a number.
    cells = made.table.drop(columns=[] if made.classes is None else plan.columns.sensitive)
    if not plan.model.uses_protected:
        # The recipient will not see the groups, so the rule has to work without them.
        cells = cells.drop(columns=list(plan.protected), errors="ignore")
    cells[column] = original[column]
    whose = {
        name: origin.person[rows]
        for name in [plan.columns.person]
        if name and origin.person is not None
    }
    method._guard = diversity_guard(made, column) or rule_guard(made, column)
    with step("Relabeling"):
        method.fit(with_columns(cells, whose), original=original)
    donors = np.arange(len(origin.table))
    donors[rows] = rows[method.donors_]
    table = with_columns(
        made.table, {column: made.table[column].take(method.donors_).set_axis(rows)}
    )
    relabeled = origin.table[column].take(donors).set_axis(origin.table.index)
    return _with_notes(replace(made, table=table, relabeled=relabeled, relabeler=method), method)


def weigh(made: Run) -> Run:
    """Add weights. The method sees only released cells, so they can leak nothing more."""
    method = build("fairness", made.origin, made.seed)
    if (survey := made.sample_weight) is None:
        table = method.fit_transform(made.table)
    else:
        table = method.fit(made.table, sample_weight=survey).transform(made.table)
        table[method.weight_column] = table[method.weight_column] * survey
    return _with_notes(replace(made, table=table, weight_column=method.weight_column), method)


def shuffle(made: Run) -> Run:
    """Put the rows in random order.

    A seed is easy to guess, so the order depends on the private digest of the rows too.
    """
    order = np.random.default_rng([made.seed, made.origin.digest]).permutation(len(made.table))
    return replace(made, table=made.table.take(order))


def code_people(made: Run) -> Run:
    """Give each person a random code, if the plan asks for that."""
    source = made.source
    if not source.plan.columns.person_codes or source.person is None:
        return made
    return replace(made, codes=_codes(made, *person_ids(source.table, source.plan), "person"))


def code_households(made: Run) -> Run:
    """Give each household a random code, if the plan releases that column."""
    source, columns = made.source, made.source.plan.columns
    if columns.household not in columns.keep or source.household is None:
        return made
    return replace(
        made, households=_codes(made, *household_ids(source.table, source.plan), "household")
    )


def _codes(made: Run, whose: Indexes, ids: pd.Index, of: str) -> pd.Series:
    """They are sparse, so they tell neither the source's order nor who is gone."""
    if (secret := secret_of(made.source, made.seed)).shared:
        return pd.Series(secret.codes(ids, of), dtype=TEXT).take(whose).reset_index(drop=True)
    rng = np.random.default_rng([made.seed, made.source.digest, 1 if of == "person" else 2])
    letters = "".join(rng.choice(list(LETTERS), 4))
    numbers = pd.Series(rng.choice(10**DIGITS, len(ids), replace=False))
    codes = f"{letters}-" + as_text(numbers).str.zfill(DIGITS)
    return codes.take(whose).reset_index(drop=True)


def vouch(made: Run) -> Run:
    """Verify what an outside method made, as `assess` and `tune` would take it on trust."""
    if not all(check.passed for check in budget_checks(made)):
        raise GuaranteeError(budget_checks(made))
    if made.deidentifier is not None and not is_built_in(type(made.deidentifier)):
        found = verify_run(made, made.published, made.published_related)
        if not found.passed:
            raise GuaranteeError(found.checks)
    return made


def _with_notes(made: Run, method: Any) -> Run:
    said = getattr(method, "notes_", ())
    notes = (note if isinstance(note, Note) else Note("method", note) for note in said)
    return replace(made, notes=(*made.notes, *notes))


def _with_columns(method: Any, table: Any, names: list[str]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise _broken(method, "return a DataFrame")
    if lacking := [name for name in names if name not in table]:
        raise _broken(method, f"return the column {lacking[0]!r}")
    return table


def _broken(method: Any, duty: str) -> InputError:
    return InputError(f"{type(method).__name__}.fit_transform should {duty}.")
