"""The edits of a plan that answer cautions, in a steward's words."""

from __future__ import annotations

from collections.abc import Sequence

from fairveil.findings import Mend
from fairveil.formats import listed
from fairveil.pipeline.registry import DEFAULT_PRIVACY
from fairveil.plan.editing import WITHHELD

_MOST_NAMES = 3


def blur(names: Sequence[str]) -> Mend:
    return _role("Blur {} too", names, "quasi")


def withhold(names: Sequence[str]) -> Mend:
    return _role("Leave out {}", names, WITHHELD)


def no_secret(names: Sequence[str]) -> Mend:
    return _role("Treat {} as no secret", names, "keep")


def count_people(name: str) -> Mend:
    return _role("Count people by {}", [name], "person")


def _role(title: str, names: Sequence[str], role: str) -> Mend:
    return Mend(title.format(listed(names, _MOST_NAMES)), roles=dict.fromkeys(names, role))


def raise_k(k: int) -> Mend:
    return Mend(f"Hide each person among {k:,}", {("privacy", "k"): k})


def generalize(k: int) -> Mend:
    section = {"method": DEFAULT_PRIVACY, "k": k}
    return Mend(f"Use ranges that hide each person among {k:,}", {("privacy",): section})


def mitigate(title: str, method: str | None) -> Mend:
    return Mend(title, {("fairness",): method and {"method": method}})
