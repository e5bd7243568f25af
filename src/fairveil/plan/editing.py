"""Changes to a plan's keys. Each returns a copy, which may have mistakes and is not checked.

The keys are spelled as `Plan.to_dict` spells them: in lower case, and a list even for one name.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from fairveil.findings import Mend
from fairveil.plan.sections import CLAUSES, ROLES, SINGLE_ROLES

Keys = dict[str, Any]

WITHHELD = "withheld"
OF_TARGET = ("sensitive", "keep")
_RELEASED = ("quasi", *OF_TARGET)


def key_at(keys: Keys, path: Sequence[str]) -> Any:
    found: Any = keys
    for key in path:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def with_key(keys: Keys, path: Sequence[str], value: Any) -> Keys:
    """None removes the key, and with it each section that is left empty and so means nothing."""
    keys = copy.deepcopy(keys)
    _set(keys, path, value)
    return keys


def _set(keys: Keys, path: Sequence[str], value: Any) -> None:
    *above, last = path
    if value is None and key_at(keys, path) is None:
        return
    holder = keys
    for key in above:
        if not isinstance(holder.get(key), dict):
            holder[key] = {}
        holder = holder[key]
    if value is not None:
        holder[last] = value
        return
    del holder[last]
    meant = above == ["columns"] or (len(above) == 2 and above[0] == "protected")
    if above and not holder and not meant:
        _set(keys, above, None)


def with_member(keys: Keys, path: Sequence[str], value: Any, member: bool) -> Keys:
    """With `value` in the list at `path`, or out of it."""
    keys = copy.deepcopy(keys)
    _list(keys, path, value, member)
    return keys


def _list(keys: Keys, path: Sequence[str], value: Any, member: bool) -> None:
    listed = found if isinstance(found := key_at(keys, path), list) else []
    if member != (value in listed):
        others = [one for one in listed if one != value]
        _set(keys, path, [*others, *[value] * member] or None)


def role_of(keys: Keys, name: str, table: str | None = None) -> str:
    """The key that lists a column, of the main table or a related one. A target is kept."""
    section = key_at(keys, _section(table)) or {}
    for role in SINGLE_ROLES:
        if section.get(role) == name:
            return role
    for role in ROLES:
        if name in section.get(role, ()):
            return role
    return "keep" if not table and key_at(keys, ["target", "column"]) == name else WITHHELD


def with_role(keys: Keys, names: Iterable[str], role: str, table: str | None = None) -> Keys:
    """A column that is no longer to be released stops being the target, which would release it."""
    keys, section = copy.deepcopy(keys), _section(table)
    for name in [name for name in names if role_of(keys, name, table) != role]:
        if role in SINGLE_ROLES and (displaced := key_at(keys, [*section, role])):
            # A household in `keep` is released as codes, and would now be released as it is.
            _list(keys, [*section, "keep"], displaced, False)
        for key in SINGLE_ROLES:
            if key == role or key_at(keys, [*section, key]) == name:
                _set(keys, [*section, key], name if key == role else None)
        for key in ROLES:
            _list(keys, [*section, key], name, key == role)
        if table:
            continue
        if not key_at(keys, ["columns", "person"]):
            _set(keys, ["columns", "person_codes"], None)
        if role not in ("sensitive", "keep"):
            _list(keys, ["sharing", "outsider_knows"], name, False)
        if role not in _RELEASED and key_at(keys, ["target", "column"]) == name:
            del keys["target"]
    return keys


def clause_of(keys: Keys, name: str) -> str | None:
    clauses = key_at(keys, ["safe_harbor"]) or {}
    return next((key for key in CLAUSES if name in clauses.get(key, ())), None)


def with_clause(keys: Keys, name: str, clause: str | None) -> Keys:
    """With a column under one clause of `[safe_harbor]`, or under none."""
    keys = copy.deepcopy(keys)
    for key in sorted(CLAUSES, key=lambda key: key != clause):
        _list(keys, ["safe_harbor", key], name, key == clause)
    return keys


def with_mend(keys: Keys, mend: Mend) -> Keys:
    for name, role in mend.roles.items():
        keys = with_role(keys, [name], role)
    for path, value in mend.keys.items():
        keys = with_key(keys, path, value(key_at(keys, path)) if callable(value) else value)
    return keys


def with_new_guesses(keys: Keys, old: Keys, new: Keys, names: Iterable[str]) -> Keys:
    """A plan that grew from the starter plan `old`, with `new`'s guesses where it kept `old`'s."""
    # A guess must not take the place of a column that the user chose.
    paths = [["target", "column"], *(["columns", role] for role in SINGLE_ROLES)]
    chosen = {p[-1]: name for p in paths if (name := key_at(keys, p)) not in (None, key_at(old, p))}
    for name in names:
        guess, own = role_of(new, name), role_of(keys, name)
        if guess != own == role_of(old, name) and name not in chosen.values():
            keys = with_role(keys, [name], WITHHELD if guess in chosen else guess)
    for path in (["columns", "categorical"], ["columns", "missing"]):
        before, after = key_at(old, path) or [], key_at(new, path) or []
        for value in [one for one in (*before, *after) if (one in before) != (one in after)]:
            keys = with_member(keys, path, value, value in after)
    return keys


def _section(table: str | None) -> list[str]:
    return ["tables", table] if table else ["columns"]
