"""The edits of a plan that answer cautions, in a steward's words."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fairveil.findings import Mend
from fairveil.formats import listed
from fairveil.pipeline.registry import DEFAULT_PRIVACY
from fairveil.plan.editing import WITHHELD

_MOST_NAMES = 3


def blur(names: Sequence[str]) -> list[Mend]:
    return _role("Blur {} too", names, "quasi")


def withhold(names: Sequence[str]) -> list[Mend]:
    return _role("Leave out {}", names, WITHHELD)


def no_secret(names: Sequence[str]) -> list[Mend]:
    return _role("Treat {} as no secret", names, "keep")


def count_people(name: str) -> list[Mend]:
    return _role("Count people by {}", [name], "person")


def _role(title: str, names: Sequence[str], role: str) -> list[Mend]:
    mend = Mend(title.format(listed(names, _MOST_NAMES)), roles=dict.fromkeys(names, role))
    return [mend] if names else []


def raise_k(k: int) -> Mend:
    return Mend(f"Hide each person among {k:,}", {("privacy", "k"): partial(_at_least, k)})


def _at_least(least: int, k: object) -> int:
    return max(k, least) if isinstance(k, int) else least


def no_household_codes(name: str | None) -> Mend:
    keys = partial(_without, name)
    return Mend("Release no code for each household", {("columns", "keep"): keys})


def _without(name: str | None, names: Sequence[str] | None) -> list[str] | None:
    return [one for one in names or () if one != name] or None


def generalize(k: int) -> Mend:
    section = {"method": DEFAULT_PRIVACY, "k": k}
    return Mend(f"Use ranges that hide each person among {k:,}", {("privacy",): section})


def mitigate(title: str, method: str | None) -> Mend:
    return Mend(title, {("fairness",): method and {"method": method}})
