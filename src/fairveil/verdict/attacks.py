"""What each attack found, in words that name no group or value."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from fairveil.attacks.controlled.inference import KNOWN_ALREADY
from fairveil.attacks.records import (
    Attacks,
    AttributeInference,
    ControlledAttack,
    GroupInference,
    Reconstruction,
)
from fairveil.attacks.suite import CONTROLLED
from fairveil.estimates import Estimate
from fairveil.findings import Caution, Mend, Note
from fairveil.formats import Style, interval, listed, percent, point, precise
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.sanitizing import untrue_columns
from fairveil.privacy.risk import SMALLEST_CLASS, highest_risk
from fairveil.verdict import mends
from fairveil.verdict.context import Context

# How far a whole interval must clear chance or zero. The best of many tries lies a little off.
MARGIN = 0.02
PROVES_NOTHING = "A failed attack proves nothing: a better attacker may succeed."
_MOST_NAMES, _FEW_NAMES = 8, 4
_SANITIZE = (
    'Set [fairness] method = "transport".',
    mends.mitigate("Change cells to hide the group", "transport"),
)
_LARGER = "Make its groups larger under [protected]."
_STRONGER = {
    "membership": (
        "Withhold the quasi-identifiers that the recipient does not need, or raise [privacy] k{}, "
        "which costs much detail."
    ),
    "inference": "Raise [privacy] k{}, or set t.",
}
# Drawn rows have no smallest class to bound the risk when an attempt is unlikely. This stands in.
_MOST_IF_DRAWN = 1 / SMALLEST_CLASS
# With fewer rows, the attacks' intervals are too wide to exclude a leak.
FEWEST_TO_VOUCH = 100

State = Literal[
    "leak", "within threshold", "no leak seen", "too weak to tell", "ruled out", "moot", "not run"
]


class Attack(NamedTuple):
    title: str
    meaning: str


ATTACKS = {
    "attribute_inference": Attack(
        "Attribute inference", "Guesses a person’s protected group from the rest of their row."
    ),
    "reconstruction": Attack(
        "Reconstruction", "Learns from some original rows to turn the others back."
    ),
    "singling_out": Attack("Singling out", "Writes a description that fits exactly one person."),
    "linkage": Attack("Linkage", "Matches what an outsider knows of a person to their row."),
    "inference": Attack(
        "Sensitive inference", "Guesses a person’s sensitive value from the rows most like them."
    ),
    "membership": Attack("Membership", "Tells whether a person is in the release at all."),
}


@dataclass(frozen=True)
class Finding:
    """One attack's outcome. `told` is its figure in a phrase, or why it has none.

    `worst_case` is the figure of an outsider whom the plan rules out.
    """

    name: str
    state: State
    told: str
    cautions: list[Caution] = field(default_factory=list)
    worst_case: str | None = None

    @property
    def title(self) -> str:
        return ATTACKS[self.name].title


def findings(attacks: Attacks, context: Context) -> list[Finding]:
    return [
        _guessing(attacks.attribute_inference, context),
        _reconstruction(attacks.reconstruction, attacks.attribute_inference, context),
        *(_in_context(name, attacks, context) for name in CONTROLLED),
    ]


def attack_cautions(
    attacks: Attacks | None, context: Context, *, has_control: bool = True
) -> list[Caution]:
    """An audit that was given no control publishes nothing, so that lack refuses nothing."""
    found = findings(attacks, context) if attacks else []
    said = [caution for one in found for caution in one.cautions]
    asked = [name for name in _applying(context) if name not in _not_asked(context)]
    told = {one.name for one in found if one.state != "not run" or one.cautions}
    if failed := [name for name in asked if name not in told]:
        reasons = unrun([one for one in found if one.name in failed]) or [_titles(failed)]
        fix = f"Give it more rows{', or lower [privacy] k' * bool(context.k)}."
        fix = fix if has_control else "Give --control."
        text = f"Some attacks could not run, so a leak would go unseen: {'; '.join(reasons)}. {fix}"
        said.append(Caution("attacks_not_run", text, binding=has_control))
    return said


def ran_in_full(attacks: Attacks | None, context: Context, rows: int) -> bool:
    """Whether each attack with a control was made, on a table of enough `rows` to tell."""
    asked = set(CONTROLLED).intersection(_applying(context))
    found = findings(attacks, context) if attacks and rows >= FEWEST_TO_VOUCH else []
    return bool(asked) and asked <= {one.name for one in found if one.state != "not run"}


def left_out(context: Context) -> Iterator[Caution]:
    if names := [name for name in _applying(context) if name in _not_asked(context)]:
        text = f"The plan leaves out {_titles(names)}, so a leak would go unseen."
        every = Mend("Try every attack", {("attacks", "run"): None})
        yield Caution("attacks_not_run", text).advising("Remove run from [attacks].", every)


def attack_notes(attacks: Attacks | None, context: Context) -> Iterator[Note]:
    found = findings(attacks, context) if attacks else []
    if weak := [one.name for one in found if one.state == "too weak to tell"]:
        text = f"Too weak to tell whether the risk is within the threshold: {_titles(weak)}."
        yield Note("weak_attack", text)


def _titles(names: list[str]) -> str:
    return listed([ATTACKS[name].title.lower() for name in names])


def _not_asked(context: Context) -> set[str]:
    run = context.plan.get("attacks", {}).get("run")
    return set() if run is None else set(ATTACKS) - set(run)


def _applying(context: Context) -> list[str]:
    """The attacks that could find something in a release of this plan."""
    plan = context.parsed
    (privacy, fairness), released = methods_of(plan), set(plan.released)
    shared = released - set(untrue_columns(plan) if fairness.cells == "latent" else ())
    secrets = plan.columns.sensitive or ([plan.target.column] if plan.target else [])
    applies = dict.fromkeys(CONTROLLED, bool(shared)) | {
        "attribute_inference": privacy.cells != "drawn" and not released >= set(plan.protected),
        "reconstruction": privacy.cells != "drawn" and fairness.stage == "sanitize",
        "inference": len(shared) > 1 and not shared.isdisjoint(secrets),
    }
    return [name for name in ATTACKS if applies[name]]


def variant(attack: str, name: str) -> str:
    """A variant's name in words. Those of inference hold a user's column, and stay as they are."""
    return name if attack == "inference" else name.replace("_", " ")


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


def _ranged(estimate: Estimate, style: Style) -> str:
    span = interval(estimate, style)
    return point(estimate, style) + (f" ({span})" if span else "")


def _not_run(name: str, reason: str | None) -> Finding:
    return Finding(name, "not run", (reason or "no reason was given").rstrip("."))


def _guessing(attack: AttributeInference, context: Context) -> Finding:
    name = "attribute_inference"
    if attack.not_run:
        return _not_run(name, attack.not_run)
    found = _guessing_each(attack, context)
    if not attack.skipped:
        return found
    unknown = f"{listed(attack.skipped, _MOST_NAMES)} could not be attacked"
    text = f"The protected {unknown}, so a leak there would go unseen. {_LARGER}"
    said = [*found.cautions, Caution("attacks_not_run", text, tuple(attack.skipped))]
    if found.state == "leak":
        return Finding(name, "leak", f"{found.told}; {unknown}", said)
    return Finding(name, "not run", f"{unknown}; otherwise {found.told}", said)


def _guessing_each(attack: AttributeInference, context: Context) -> Finding:
    name = "attribute_inference"
    withheld = {c: one for c, one in attack.by_protected.items() if not one.column_is_released}
    if not withheld:
        columns = listed(list(attack.by_protected), _MOST_NAMES)
        return Finding(name, "moot", f"the release shows {columns} openly")
    errors = [
        f"{point(one.released.balanced_error, percent)} on {column} (a coin: {percent(one.chance)})"
        for column, one in withheld.items()
    ]
    said = [
        Caution(name, text, (column,)).advising(*_SANITIZE)
        for column, one in withheld.items()
        for text in _gives_away(column, one, context)
    ]
    if all(one.released.balanced_error.value is None for one in withheld.values()):
        return _not_run(name, next(iter(withheld.values())).released.balanced_error.reason)
    told = f"balanced error {listed(errors, _MOST_NAMES)}"
    return Finding(name, "leak" if said else "no leak seen", told, said[:_MOST_NAMES])


def _gives_away(column: str, found: GroupInference, context: Context) -> Iterator[str]:
    error, opening = found.released.balanced_error, f"The column {column} is withheld, but"
    if beats_chance(error, found.chance) and _matters(error, found.chance, context):
        turned = " Guesses so often wrong can be turned round." * is_above(error, found.chance)
        yield (
            f"{opening} it can be guessed: the best attacker’s balanced error is "
            f"{point(error, percent)}, and a coin’s is {percent(found.chance)}.{turned}"
        )
    elif found.with_target and found.target_alone and found.target_alone.value is not None:
        floor = min(found.target_alone.value, found.chance)
        error = found.with_target.balanced_error
        if is_below(error, floor) and _matters(error, floor, context):
            yield (
                f"{opening} with the target it can be guessed: the balanced error is "
                f"{point(found.with_target.balanced_error, percent)}, against "
                f"{point(found.target_alone, percent)} from the target alone."
            )


def _matters(error: Estimate, chance: float, context: Context) -> bool:
    """As a risk, the error that is saved is a share of a coin's."""
    ends = [end for end in (error.low, error.value, error.high) if end is not None]
    saved = min(abs(chance - end) for end in ends) / chance
    return context.sharing is None or context.exceeds(saved)


def _reconstruction(
    attack: Reconstruction, guessing: AttributeInference, context: Context
) -> Finding:
    if attack.not_run or attack.gain.value is None:
        return _not_run("reconstruction", attack.not_run or attack.gain.reason)
    said = []
    gains = worst_first({one.column: one.gain for one in attack.columns})
    if rebuilt := [column for column, gain in gains if is_above(gain)]:
        text = (
            f"An attacker who holds some original rows can partly rebuild "
            f"{listed(rebuilt, _MOST_NAMES)} for the others. Withhold the columns that predict "
            "them, or raise [privacy] k."
        )
        said.append(Caution("reconstruction", text, tuple(rebuilt)))
    exposed = [
        column
        for column, one in guessing.by_protected.items()
        if not one.column_is_released
        and not beats_chance(one.released.balanced_error, one.chance)
        and beats_chance(attack.balanced_error.get(column), one.chance)
    ]
    if exposed:
        text = f"From rebuilt rows, {listed(exposed, _MOST_NAMES)} can be guessed."
        said.append(Caution("reconstruction", text, tuple(exposed)).advising(*_SANITIZE))
    told = f"largest gain {_ranged(attack.gain, precise)}"
    asked = context.parsed.attacks
    if not said and context.knows_all and asked and (keys := asked.weakening):
        text = (
            f"With [attacks] {listed(keys)}, reconstruction may find less than it does by default, "
            f"so a leak could go unseen. Remove {'them' if keys[1:] else 'it'}."
        )
        weak = Caution("attacks_not_run", text)
        return Finding("reconstruction", "too weak to tell", told, [weak])
    # It takes whole original rows, which only an outsider who knows every column has.
    if said and not context.knows_all:
        return Finding("reconstruction", "ruled out", told)
    return Finding("reconstruction", "leak" if said else "no leak seen", told, said)


def _in_context(name: str, attacks: Attacks, context: Context) -> Finding:
    worst = getattr(attacks, name)
    found = _controlled(name, attacks.in_context.get(name, worst), context)
    if worst is attacks.in_context.get(name, worst) or worst.risk.value is None:
        return found
    # Linkage is tried on the quasi-identifiers alone, which is no worst case.
    return found if name == "linkage" else replace(found, worst_case=_told(name, worst))


def _told(name: str, attack: ControlledAttack) -> str:
    told = f"risk {_ranged(attack.risk, percent)}"
    if attack.difference:
        told = f"attack − control {_ranged(attack.difference, percent)}; {told}"
    if attack.worst and len(attack.variants) > 1:
        told += f"; worst variant: {variant(name, attack.worst)}"
    return told


def _controlled(name: str, attack: ControlledAttack, context: Context) -> Finding:
    if attack.not_run == KNOWN_ALREADY:
        return Finding(name, "moot", "the outsider knows every sensitive column already")
    if attack.not_run:
        return _not_run(name, attack.not_run)
    judged = attack.difference or attack.risk
    if judged.value is None:
        return Finding(name, "too weak to tell", (judged.reason or "").rstrip("."))
    about = context.privacy
    exact = [] if about.cells == "drawn" else context.exposing(attack.columns)
    # One pick in k is right in any class of k, and the classes are judged by their own rule.
    k = 1 if about.cells == "drawn" else context.k or 1
    allowed = 1 / k if name == "linkage" and k > 1 else 0

    def too_high(risk: float | None) -> bool:
        if risk is None or risk <= allowed:
            return False
        return context.exceeds(risk) or (about.cells == "drawn" and risk > _MOST_IF_DRAWN)

    by_group = {} if attack.difference else attack.by_group
    uneven = [
        of for of, groups in by_group.items() if any(too_high(g.low) for g in groups.values())
    ]
    title, told = ATTACKS[name].title, _told(name, attack)
    if too_high(judged.low):
        text = f"{title}: {_outsider(name, attack, judged)}"
    elif uneven:
        text = (
            f"{title} works better on people in the release than on others within a group of "
            f"{listed(uneven, _MOST_NAMES)}, if not overall."
        )
    elif too_high(judged.high):
        return Finding(name, "too weak to tell", told)
    elif (judged.low or 0) > max(allowed, highest_risk(context.threshold)):
        return Finding(name, "within threshold", f"only as an attempt is unlikely: {told}")
    else:
        return Finding(name, "no leak seen", told)
    secret = [
        n for n in exact if name == "inference" and (attack.worst or "").startswith(f"{n} from")
    ]
    if name == "inference":
        known = context.exact if context.knows_all or not context.sharing else context.sharing.named
        exact = [n for n in exact if n in known and n not in secret]
    caution = Caution(name, text, (*secret, *exact) or tuple(attack.columns))
    caution = context.of_exact(caution, exact) if exact else _stronger(caution, judged, context)
    return Finding(name, "leak", told, [caution])


def _stronger(caution: Caution, judged: Estimate, context: Context) -> Caution:
    """By a rule of thumb: such a risk falls about as the classes grow."""
    about, hint, offered = context.privacy, "", []
    if context.k and context.threshold and judged.high:
        times = max(judged.high * context.attempt / context.threshold, 2)
        k = 5 * math.ceil(context.k * times / 5)
        hint, offered = f" (try {k})", [mends.raise_k(k)]
    if about.cells == "drawn":
        level = "Lower [privacy] epsilon" if about.spends_budget else "Raise [privacy] k"
        return caution.advising(f"{level}, or release fewer columns.", *offered)
    advice = _STRONGER.get(caution.code, "Raise [privacy] k{}.")
    return caution.advising(advice.format(hint), *offered)


def _outsider(name: str, attack: ControlledAttack, judged: Estimate) -> str:
    """Who succeeds at what. A risk means little without what the attacker is taken to know."""
    risk = f"with risk {_ranged(judged, percent)}"
    known = listed(attack.columns, _FEW_NAMES) or "quasi-identifiers"
    if name == "singling_out":
        return f"rare cells give descriptions that fit exactly one person, {risk}."
    if name == "linkage":
        return f"someone who knows a person’s {known} can pick their row, {risk}."
    if name == "membership":
        return f"someone who knows a person’s {known} can tell that they are in the table, {risk}."
    worst, alone = attack.worst or "a sensitive value", ""
    if attack.from_quasi:
        alone = f" From the quasi-identifiers alone it is {point(attack.from_quasi, percent)}."
    return f"an outsider can read off a person’s {worst}, {risk}.{alone}"
