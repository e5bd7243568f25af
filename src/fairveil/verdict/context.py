"""Risk in context: the outsider whom a plan describes, and the rule for its kind of access.

The rules are El Emam's (2013), as in the guidelines of Ontario's privacy commissioner (2016, 2025).
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairveil.description import Description
from fairveil.findings import Caution, Check
from fairveil.formats import listed, percent
from fairveil.pipeline.registry import methods_of
from fairveil.plan import Plan
from fairveil.plan.sections import Risk as RiskSection
from fairveil.plan.sharing import Sharing
from fairveil.privacy.records import Risk, Verification
from fairveil.privacy.risk import SMALLEST_CLASS, highest_risk, needed_class
from fairveil.verdict import mends

REIDENTIFICATION = "reidentification"

_MOST_NAMES = 5
_ROUNDING = 1e-9
_COARSER = {"number": "round = …, top = …", "date": 'unit = "year"', "category": "rare = 11"}


@dataclass(frozen=True)
class Context:
    """With no `sharing`, nothing rules out the outsider who knows every column and is sure to try.

    `exact` are the released columns outside the guarantee, those that make most rows unique first.
    """

    plan: Mapping[str, Any]
    sharing: Sharing | None
    threshold: float
    exact: tuple[str, ...]
    kinds: Mapping[str, str]

    @classmethod
    def of(cls, plan: Mapping[str, Any], found: Verification | None = None) -> Context:
        sharing = Sharing(**plan["sharing"]) if plan.get("sharing") else None
        threshold = plan.get("risk", {}).get("threshold", RiskSection().threshold)
        exact, kinds = (tuple(found.unique_with), found.kinds) if found else ((), {})
        return cls(plan, sharing, threshold, exact, kinds)

    @cached_property
    def parsed(self) -> Plan:
        return Plan.from_dict({"columns": {}} | dict(self.plan))

    @property
    def privacy(self) -> Description:
        return methods_of(self.parsed).privacy

    @property
    def attempt(self) -> float:
        return (self.sharing and self.sharing.attempt) or 1.0

    @property
    def is_public(self) -> bool:
        return self.sharing is None or self.sharing.access == "public"

    @property
    def knows_all(self) -> bool:
        return self.sharing is None or self.sharing.outsider_knows == "all"

    @property
    def k(self) -> int | None:
        return self.plan.get("privacy", {}).get("k")

    def exceeds(self, risk: float | None) -> bool:
        """Whether a risk, once someone tries, is too high for the chance that anyone does."""
        return (risk or 0) * self.attempt > highest_risk(self.threshold) + _ROUNDING

    def judged(self, risk: Risk) -> float:
        """The figure that the rule goes by. Without a population, these are the prosecutor's."""
        if self.is_public:
            return risk.journalist_max or risk.prosecutor_max
        return risk.marketer or risk.prosecutor_mean

    def smallest(self, risk: Risk) -> int:
        return round(1 / (risk.journalist_max or risk.prosecutor_max))

    def allows(self, risk: Risk) -> bool:
        crowded = self.is_public or self.smallest(risk) >= SMALLEST_CLASS
        return crowded and not self.exceeds(self.judged(risk))

    @property
    def rule(self) -> str:
        if self.is_public:
            return f"a highest risk of at most {percent(self.threshold)}"
        return (
            f"mean risk × attempt of at most {percent(self.threshold)}, and no class under "
            f"{SMALLEST_CLASS}"
        )

    def found(self, risk: Risk) -> str:
        figure, among = self.judged(risk), " in the population" * risk.population
        if self.is_public:
            return percent(figure) + among
        return (
            f"{percent(figure)} × {self.attempt:g} = {percent(figure * self.attempt)}{among}, and "
            f"a smallest class of {self.smallest(risk):,}"
        )

    def exposing(self, columns: Sequence[str]) -> list[str]:
        """Those of these columns that are exact, worst first."""
        return [name for name in self.exact if name in columns]

    def of_exact(self, caution: Caution, names: Sequence[str]) -> Caution:
        """The caution, with what to do about these exact columns."""
        weight = self.plan.get("columns", {}).get("survey_weight")
        others = self.but_target(names)
        offered = mends.blur([name for name in others if name != weight]) + mends.withhold(others)
        return caution.advising(self._advice_on_exact(names), *offered)

    def but_target(self, names: Sequence[str]) -> list[str]:
        """To blur or withhold the target would end the release's purpose."""
        return [name for name in names if name != self.plan.get("target", {}).get("column")]

    def _advice_on_exact(self, names: Sequence[str]) -> str:
        listed_there = self.sharing and names[0] in self.sharing.named
        other = "take it out of outsider_knows" if listed_there else "say so under [sharing]"
        if names[0] == self.plan.get("columns", {}).get("survey_weight"):
            return f"Set [privacy] k, so that each class has one {names[0]}, or withhold it."
        keys = _COARSER.get(self.kinds.get(names[0], ""))
        coarsen = f", coarsen it with {treatment(names[0], keys)}" if keys else ""
        if names[0] in self.plan.get("treatments", {}):
            coarsen = ", coarsen it further under [treatments]"
        return (
            f"Move {names[0]}{' and the like' * (len(names) > 1)} to [columns] quasi{coarsen}, or "
            f"withhold it. If no outsider knows it, {other}."
        )


def treatment(column: str, keys: str) -> str:
    """The line of a plan that a caution suggests."""
    name = (
        column
        if re.fullmatch(r"[A-Za-z0-9_-]+", column)
        else json.dumps(column, ensure_ascii=False)
    )
    return f"[treatments] {name} = {{ {keys} }}"


def _class_risk(found: Verification | None, context: Context) -> Risk | None:
    """Where the plan names no quasi-identifier, whatever the outsider knows makes the classes."""
    if context.sharing is None or found is None or context.privacy.cells == "drawn":
        return None
    return found.risk or found.risk_in_context


def context_checks(found: Verification | None, context: Context) -> list[Check]:
    if (risk := _class_risk(found, context)) is None:
        return []
    name, passed = "re-identification risk", context.allows(risk)
    return [Check(REIDENTIFICATION, name, context.rule, context.found(risk), passed, risk.columns)]


def context_cautions(found: Verification, context: Context) -> Iterator[Caution]:
    if context.sharing is None:
        return
    if (risk := _class_risk(found, context)) and not context.allows(risk):
        method = "" if context.k else 'method = "mondrian" and '
        k = needed_class(context.sharing, context.threshold)
        mend = f"[privacy] {method}k = {k}"
        if not context.threshold:
            mend = "[risk] threshold above 0, which no table meets"
        verb = "Set" if found.risk else "List what an outsider knows in [columns] quasi, and set"
        text = (
            f"Classes of {listed(risk.columns, _MOST_NAMES)} are too small for "
            f"{context.sharing.access} access, which asks for {context.rule}. Found: "
            f"{context.found(risk)}."
        )
        offered = [mends.raise_k(k) if context.k else mends.generalize(k)]
        offered *= bool(found.risk and context.threshold)
        yield Caution(REIDENTIFICATION, text, risk.columns).advising(f"{verb} {mend}.", *offered)
    if found.risk and (risk := found.risk_in_context) and not context.allows(risk):
        exact = context.exposing(risk.columns)
        text = (
            f"To an outsider who knows the exact {listed(exact, _MOST_NAMES)}, "
            f"{percent(risk.unique_share)} of rows are unique, and the risk is "
            f"{context.found(risk)}."
        )
        yield context.of_exact(Caution("singling_out", text, tuple(exact)), exact)
