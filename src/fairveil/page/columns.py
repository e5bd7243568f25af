"""What the page shows of a column: its role, its treatment, its values and their groups."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.page.draft import Draft
from fairveil.page.words import CLAUSES, CODED, FATES, NOT_RELEASED
from fairveil.plan.editing import WITHHELD, clause_of, key_at, role_of
from fairveil.plan.sections import ROLES, SINGLE_ROLES
from fairveil.privacy.roles.records import ColumnGuess
from fairveil.report.treatments import in_words
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.hierarchy_building import Grouping
from fairveil.table.kinds import distinct, kind_of, loose, spell

MOST_TO_GROUP = 2_000
MOST_TO_LIST = 60


def with_roles(draft: Draft, *roles: str) -> list[str]:
    return [one.name for one in draft.guesses if role_of(draft.keys, one.name) in roles]


def is_coded(draft: Draft, name: str) -> bool:
    """Whether codes are released in the place of its values."""
    keys, role = draft.keys, role_of(draft.keys, name)
    if role == "household":
        return name in (key_at(keys, ["columns", "keep"]) or ())
    if role == "person" and (key_at(keys, ["columns", "person_codes"]) or keys.get("tables")):
        return True
    return role != WITHHELD and bool(key_at(keys, ["treatments", name, "pseudonym"]))


def by_fate(draft: Draft) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {fate: [] for fate in (*FATES.values(), CODED, NOT_RELEASED)}
    for name in (one.name for one in draft.guesses):
        fate = FATES.get(role_of(draft.keys, name), NOT_RELEASED)
        found[CODED if is_coded(draft, name) else fate].append(name)
    return found


def absent(draft: Draft) -> list[str]:
    """The columns that have a role in the plan, and that the table lacks."""
    listed = [name for role in ROLES for name in key_at(draft.keys, ["columns", role]) or ()]
    listed += filter(None, (key_at(draft.keys, ["columns", role]) for role in SINGLE_ROLES))
    present = {one.name for one in draft.guesses}
    return [name for name in dict.fromkeys(listed) if name not in present]


def type_of(draft: Draft, guess: ColumnGuess) -> str:
    """As the plan reads it, which may take numbers for codes."""
    assert draft.preview
    kind = kind_of(draft.preview.loaded.frame[guess.name])
    return "text" if kind == "category" and guess.type == "text" else kind


def placeholders(draft: Draft) -> dict[str, list[str]]:
    """The entries that may stand for a missing value, each with its columns."""
    found: dict[str, list[str]] = {}
    for guess in draft.guesses:
        for text in guess.placeholders:
            found.setdefault(text, []).append(guess.name)
    return found


def treatment_of(draft: Draft, name: str) -> str:
    assert draft.preview
    rule, clause = draft.preview.plan.treatments.get(name), clause_of(draft.keys, name)
    said = [in_words(rule.given)] if rule and rule.given else []
    said += [f"{CLAUSES[clause]}."] if clause else []
    said += [f"{CODED}."] * (not said and is_coded(draft, name))
    said += ["It has a hierarchy."] * bool(key_at(draft.keys, ["columns", "hierarchies", name]))
    return " ".join(said)


def among(value: str, listed: Iterable[object]) -> list[object]:
    """Those of a plan's values that spell this one."""
    return [one for one in listed if loose(spell(one)) == loose(value)]


def as_treated(draft: Draft, name: str) -> pd.Series:
    """The values that the plan's other keys speak of."""
    assert draft.preview
    return (draft.preview.source.table if draft.preview.source else draft.preview.loaded.frame)[
        name
    ]


def counts_of(column: pd.Series, most: int) -> dict[str, int] | None:
    """Each value's number of rows, in the values' order. None, if there are more than `most`."""
    present = column.dropna()
    if present.nunique() > most:
        return None
    codes, spelled = distinct(present.sort_values())
    return dict(zip(spelled, np.bincount(codes).tolist(), strict=True))


def counts_to_group(draft: Draft, name: str) -> dict[str, int] | None:
    """A hierarchy lists the treated values, unless the treatment is a level of it."""
    assert draft.preview
    leveled = key_at(draft.keys, ["treatments", name, "level"])
    column = draft.preview.loaded.frame[name] if leveled else as_treated(draft, name)
    return counts_of(column, MOST_TO_GROUP)


def grouping_of(draft: Draft, name: str) -> Grouping:
    if draft.preview is None or (counts := counts_to_group(draft, name)) is None:
        raise InputError(f"There are over {MOST_TO_GROUP:,} values to group. Load a file instead.")
    file = draft.preview.plan.columns.hierarchies.get(name)
    like = draft.preview.loaded.frame[name]
    return Grouping.of(counts, Hierarchy.read(file, like) if file else None)
