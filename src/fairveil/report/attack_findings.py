"""What each attack found, in words that name no group or value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fairveil.attacks.records import (
    Attacks,
    AttributeInference,
    ColumnInformation,
    ControlledAttack,
    GroupInference,
    Reconstruction,
)
from fairveil.attacks.suite import CONTROLLED
from fairveil.estimates import Estimate
from fairveil.report.formats import Style, interval, listed, percent, point, precise
from fairveil.report.terms import ATTACKS, variant

# How far a whole interval must clear chance or zero. The best of many tries lies a little off.
MARGIN = 0.02
PROVES_NOTHING = "A failed attack proves nothing: a better attacker may succeed."
_MOST_NAMES = 8

State = Literal["leak", "no leak seen", "moot", "not run"]


@dataclass(frozen=True)
class Finding:
    """One attack's outcome. `told` is its figure in a phrase, or why it has none."""

    name: str
    state: State
    told: str
    cautions: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return ATTACKS[self.name].title


def findings(attacks: Attacks) -> list[Finding]:
    return [
        _guessing(attacks.attribute_inference),
        _reconstruction(attacks.reconstruction, attacks.attribute_inference),
        *(_controlled(name, getattr(attacks, name)) for name in CONTROLLED),
    ]


def cautions(attacks: Attacks | None) -> list[str]:
    return [line for found in findings(attacks) for line in found.cautions] if attacks else []


def unrun(found: list[Finding]) -> list[str]:
    """A line for each reason that kept attacks from running."""
    titles: dict[str, list[str]] = {}
    for one in found:
        if one.state == "not run":
            titles.setdefault(one.told, []).append(one.title.lower())
    return [f"{listed(names)} ({reason})" for reason, names in titles.items()]


def is_above(estimate: Estimate | None, mark: float = 0) -> bool:
    if estimate is None or estimate.value is None:
        return False
    return (estimate.value if estimate.low is None else estimate.low) > mark + MARGIN


def is_below(estimate: Estimate | None, mark: float) -> bool:
    if estimate is None or estimate.value is None:
        return False
    return (estimate.value if estimate.high is None else estimate.high) < mark - MARGIN


def beats_chance(error: Estimate | None, chance: float) -> bool:
    """Either side counts: guesses that are reliably wrong can be turned round."""
    return is_below(error, chance) or is_above(error, chance)


def worst_first(by_name: dict[str, Estimate], lowest: bool = False) -> list[tuple[str, Estimate]]:
    """From the highest figure, or the lowest. Undefined ones come last."""
    sign = 1 if lowest else -1
    return sorted(by_name.items(), key=lambda p: (p[1].value is None, sign * (p[1].value or 0)))


def most_telling(columns: list[ColumnInformation]) -> list[ColumnInformation]:
    return sorted(columns, key=lambda one: -max(one.after or 0, one.before or 0))


def _ranged(estimate: Estimate, style: Style) -> str:
    span = interval(estimate, style)
    return point(estimate, style) + (f" ({span})" if span else "")


def _not_run(name: str, reason: str | None) -> Finding:
    return Finding(name, "not run", (reason or "no reason was given").rstrip("."))


def _guessing(attack: AttributeInference) -> Finding:
    name = "attribute_inference"
    if attack.not_run:
        return _not_run(name, attack.not_run)
    found = _guessing_each(attack)
    if not attack.skipped:
        return found
    unknown = f"{listed(attack.skipped, _MOST_NAMES)} could not be attacked"
    said = [*found.cautions, f"The protected {unknown}, so a leak there would go unseen."]
    if found.state == "leak":
        return Finding(name, "leak", f"{found.told}; {unknown}", said)
    return Finding(name, "not run", f"{unknown}; otherwise {found.told}", said)


def _guessing_each(attack: AttributeInference) -> Finding:
    name = "attribute_inference"
    withheld = {c: one for c, one in attack.by_protected.items() if not one.column_is_released}
    if not withheld:
        columns = listed(list(attack.by_protected), _MOST_NAMES)
        return Finding(name, "moot", f"the release shows {columns} openly")
    errors = [
        f"{point(one.released.balanced_error, percent)} on {column} (a coin: {percent(one.chance)})"
        for column, one in withheld.items()
    ]
    said = [line for column, one in withheld.items() for line in _gives_away(column, one)]
    if all(one.released.balanced_error.value is None for one in withheld.values()):
        return _not_run(name, next(iter(withheld.values())).released.balanced_error.reason)
    told = f"balanced error {listed(errors, _MOST_NAMES)}"
    return Finding(name, "leak" if said else "no leak seen", told, said[:_MOST_NAMES])


def _gives_away(column: str, found: GroupInference) -> Iterator[str]:
    error, opening = found.released.balanced_error, f"The column {column} is withheld, but"
    if beats_chance(error, found.chance):
        turned = " Guesses so often wrong can be turned round." * is_above(error, found.chance)
        yield (
            f"{opening} it can be guessed: the best attacker’s balanced error is "
            f"{point(error, percent)}, and a coin’s is {percent(found.chance)}.{turned}"
        )
    elif found.with_target and found.target_alone and found.target_alone.value is not None:
        floor = min(found.target_alone.value, found.chance)
        if is_below(found.with_target.balanced_error, floor):
            yield (
                f"{opening} with the target it can be guessed: the balanced error is "
                f"{point(found.with_target.balanced_error, percent)}, against "
                f"{point(found.target_alone, percent)} from the target alone."
            )


def _reconstruction(attack: Reconstruction, guessing: AttributeInference) -> Finding:
    if attack.not_run or attack.gain.value is None:
        return _not_run("reconstruction", attack.not_run or attack.gain.reason)
    said = []
    gains = worst_first({one.column: one.gain for one in attack.columns})
    if rebuilt := [column for column, gain in gains if is_above(gain)]:
        said.append(
            f"An attacker who holds some original rows can partly rebuild "
            f"{listed(rebuilt, _MOST_NAMES)} for the others."
        )
    exposed = [
        column
        for column, one in guessing.by_protected.items()
        if not one.column_is_released
        and not beats_chance(one.released.balanced_error, one.chance)
        and beats_chance(attack.balanced_error.get(column), one.chance)
    ]
    if exposed:
        said.append(f"From rebuilt rows, {listed(exposed, _MOST_NAMES)} can be guessed.")
    told = f"largest gain {_ranged(attack.gain, precise)}"
    return Finding("reconstruction", "leak" if said else "no leak seen", told, said)


def _controlled(name: str, attack: ControlledAttack) -> Finding:
    if attack.not_run:
        return _not_run(name, attack.not_run)
    if attack.risk.value is None:
        return _not_run(name, attack.risk.reason)
    told, said = f"risk {_ranged(attack.risk, percent)}", []
    if attack.worst and len(attack.variants) > 1:
        told += f"; worst variant: {variant(attack.worst)}"
    uneven = [of for of, groups in attack.by_group.items() if any(map(is_above, groups.values()))]
    title = ATTACKS[name].title
    if is_above(attack.risk):
        said.append(f"{title}: {_outsider(name, attack)}")
    elif uneven:
        said.append(
            f"{title} works better on people in the release than on others within a group of "
            f"{listed(uneven, _MOST_NAMES)}, if not overall."
        )
    return Finding(name, "leak" if said else "no leak seen", told, said)


def _outsider(name: str, attack: ControlledAttack) -> str:
    """Who succeeds at what. A risk means little without what the attacker is taken to know."""
    risk = f"with risk {_ranged(attack.risk, percent)}"
    if name == "singling_out":
        return (
            f"rare cells give descriptions that fit exactly one person, {risk}. They name nobody."
        )
    if name == "linkage":
        known = listed(attack.columns, _MOST_NAMES) or "quasi-identifiers"
        return f"someone who knows a person’s {known} can pick their row, {risk}."
    if name == "membership":
        return (
            "someone who already knows a person’s value in every released column can tell that "
            f"they are in the table, {risk}."
        )
    worst = attack.worst or "a sensitive value"
    secret = worst.rpartition(" from ")[0]
    modest = attack.variants.get(f"{secret} from quasi-identifiers")
    alone = ""
    if modest and modest is not attack.variants.get(worst):
        alone = f" From the quasi-identifiers alone it is {point(modest.risk, percent)}."
    return f"an outsider can read off a person’s {worst}, {risk}.{alone}"
