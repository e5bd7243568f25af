"""Choices that a change made moot. They are kept, so that to take it back loses nothing."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from fairveil.plan.editing import Keys, key_at, role_of, with_key

_ACCEPT = ("sharing", "accept")


class Aside:
    """`reasons` are those that were given for cautions, and that no longer stand."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}
        self._kept: dict[Hashable, dict[tuple[str, ...], Any]] = {}

    def put(self, keys: Keys, label: Hashable, paths: Iterable[tuple[str, ...]]) -> Keys:
        for path in paths:
            if (value := key_at(keys, path)) is not None:
                self._kept.setdefault(label, {})[path] = value
                keys = with_key(keys, path, None)
        return keys

    def bring_back(self, keys: Keys, label: Hashable) -> Keys:
        for path, value in self._kept.pop(label, {}).items():
            keys = with_key(keys, path, value)
        return keys

    def following_roles(self, old: Keys, keys: Keys, names: Iterable[str]) -> Keys:
        """A hierarchy stays in the plan only while its column's role has a use for it."""
        for name in names:
            if (role := role_of(keys, name)) == role_of(old, name):
                continue
            path, leveled = (
                ("columns", "hierarchies", name),
                key_at(keys, ["treatments", name, "level"]),
            )
            used = role in ("sensitive", "keep") or key_at(keys, ["protected", name]) is not None
            if not (role == "quasi" or (leveled and used)):
                keys = self.put(keys, path, [path])
            elif key_at(keys, path) is None:
                keys = self.bring_back(keys, path)
        return keys

    def following_reasons(self, old: Keys, keys: Keys) -> Keys:
        """A reason covers its whole code, so under other choices it could excuse something else."""
        return keys if _reasoned(old) == _reasoned(keys) else self.without_reasons(keys)

    def without_reasons(self, keys: Keys) -> Keys:
        self.reasons |= key_at(keys, _ACCEPT) or {}
        return with_key(keys, _ACCEPT, None)


def _reasoned(keys: Keys) -> Keys:
    """All that a reason may have been about."""
    for path in (_ACCEPT, ("sharing", "assessor")):
        keys = with_key(keys, path, None)
    return keys
