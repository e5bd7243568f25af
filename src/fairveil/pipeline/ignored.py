"""Finds the keys of a plan that have no effect on its release. Such a plan still publishes.

A rule is given the source and the key's value, and says why the key is idle, if it is. The keys
of `[input]` that depend on the table's format are in `table/reading/unused.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fairveil.findings import Note
from fairveil.pipeline.options import parameters_of
from fairveil.pipeline.registry import is_built_in, method_class, methods_of
from fairveil.pipeline.sanitizing import in_scope
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.plan.sections import NETWORKS
from fairveil.table.reading.raw import headers_for


class Part(NamedTuple):
    """Some of the names that a key lists are idle: columns, unless it says otherwise."""

    names: list[str]
    why: str
    columns: bool = True


Rule = Callable[[Source, Any], str | Part | None]

_ROW_BY_ROW = ("attribute_inference", "mutual_information", "reconstruction")
_OF_GROUPS = ("attribute_inference", "mutual_information")
_DRAWN = "the rows are drawn, and none stands for a person"


def ignored_keys(source: Source) -> list[Note]:
    """A note for each key, or part of one, that this release would be the same without."""
    notes = []
    for key, value in _given(source.plan):
        section, _, name = key.partition(".")
        where = f"[{section}] {name}".strip()
        for rule in IDLE.get(key, IDLE.get(f"{section}.*", NEVER)):
            found = rule(source, value)
            if isinstance(found, str):
                notes.append(Note("ignored_key", f"{where} has no effect: {found}."))
                break
            if found and found.names:
                text = (
                    f"{where} has no effect for {', '.join(map(repr, found.names))}: {found.why}."
                )
                notes.append(Note("ignored_key", text, found.names if found.columns else ()))
                value = [name for name in value if name not in found.names]
    return notes


def _given(plan: Plan) -> Iterator[tuple[str, Any]]:
    """A section with an entry of its own is taken whole. An empty one asks for nothing."""
    for section, keys in plan.to_dict().items():
        if section in IDLE:
            pairs = [(section, keys)]
        else:
            pairs = [(f"{section}.{name}", value) for name, value in keys.items()]
        yield from ((key, value) for key, value in pairs if value != {})


def _absent(source: Source, names: Any) -> Part:
    return Part(
        [name for name in names if name not in source.table], "the table has no such column"
    )


def _withheld(source: Source, names: Any) -> Part:
    return Part([n for n in names if n not in source.plan.released], "the plan does not release it")


def _unused(source: Source, names: Any) -> Part:
    used = (*source.plan.released, *source.plan.protected)
    return Part([name for name in names if name not in used], "it is not released or protected")


def _no_treatment(source: Source, names: Any) -> Part:
    return Part([n for n in names if not source.plan.treatments[n].given], "it is given none")


def _unread(source: Source, names: Any) -> Part:
    """People are told apart by `person`, and found in an outside table by the identifiers."""
    columns = source.plan.columns
    read = (columns.person, columns.household, *columns.identifiers)
    return _unused(source, [name for name in names if name not in read])


def _no_risk_judged(source: Source, value: Any) -> str | None:
    attacked = source.plan.attacks is None or source.plan.attacks.run != []
    return None if attacked else _drawn(source, value) or _no_quasi(source, value)


def _no_limits(source: Source, _: Any) -> str | None:
    return None if source.plan.limits else "the plan sets no limit"


def _no_protected_input(source: Source, _: Any) -> str | None:
    released = any(name in source.plan.released for name in source.plan.protected)
    return None if released else "no protected column is released"


def _no_tables(source: Source, _: Any) -> str | None:
    return None if source.plan.tables else "the plan has no [tables]"


def _known_anyway(source: Source, names: Any) -> Part:
    quasi = source.plan.columns.quasi
    return Part([n for n in quasi if isinstance(names, list) and n in names], "it is in quasi")


def _read_by_domain(source: Source, _: Any) -> str | None:
    private = methods_of(source.plan).privacy.spends_budget
    return "under ε, each column is read by its domain" if private else None


def _dates_unread(source: Source, dates: Any) -> Part:
    """The reader tells of a name that the table lacks."""
    headers = list(source.table.columns)
    return _unread(source, [one for name in dates or () for one in headers_for(name, headers)])


def _dates_as_codes(source: Source, _: Any) -> Part:
    dates, codes = source.plan.input.dates or {}, source.plan.columns.categorical
    asked = [one for name in dates if dates[name] for one in headers_for(name, codes)]
    return Part(asked, "[columns] categorical keeps it as codes")


def _no_groups_measured(source: Source, _: Any) -> str | None:
    plan = source.plan
    if plan.target or plan.columns.quasi or not plan.attacks or plan.attacks.run != []:
        return None
    synthesized = methods_of(plan).privacy.stage == "synthesize"
    return None if synthesized else "with no target, quasi-identifier or attack, no group is judged"


def _no_person(source: Source, _: Any) -> str | None:
    idle = methods_of(source.plan).privacy.spends_budget and not source.plan.columns.person
    return "without [columns] person, each row is a person" if idle else None


def _no_domains_taken(source: Source, _: Any) -> str | None:
    plan = source.plan
    taken = "domains" in parameters_of(method_class("privacy", plan))
    if taken or methods_of(plan).privacy.spends_budget:
        return None
    return "only a method with ε uses it, and `assess --epsilon`"


def _drawn(source: Source, _: Any) -> str | None:
    return _DRAWN if methods_of(source.plan).privacy.cells == "drawn" else None


def _not_drawn(source: Source, _: Any) -> str | None:
    return None if _drawn(source, None) else "only drawn rows are made to keep rules"


def _no_quasi(source: Source, _: Any) -> str | None:
    return None if source.plan.columns.quasi else "with no quasi-identifier, no risk is measured"


def _no_household_risk(source: Source, name: Any) -> str | None:
    return None if name in source.plan.columns.keep else _no_quasi(source, name)


def _population_known(source: Source, _: Any) -> str | None:
    if source.plan.columns.survey_weight:
        return "the survey weights say how large the population is"
    return "[risk] population gives the population itself" if source.plan.risk.population else None


def _fairness(source: Source) -> dict[str, Any]:
    section = source.plan.fairness
    return section.options if section else {}


def _switched_off(source: Source, _: Any) -> str | None:
    """An encoder replaces its columns at any strength."""
    about = methods_of(source.plan).fairness
    idle = about.cells == "changed" or about.searches
    return (
        "strength = 0 changes nothing" if idle and _fairness(source).get("strength") == 0 else None
    )


def _fixed_weights(source: Source, _: Any) -> str | None:
    fixed = methods_of(source.plan).fairness.searches and "weights" in _fairness(source)
    return "the plan gives its weights, so there is no search" if fixed else None


def _nothing_compared(source: Source, value: Any) -> str | None:
    return None if _fairness(source).get("no_worse") else _fixed_weights(source, value)


def _no_numbers(source: Source, _: Any) -> str | None:
    ordered = any(source.types[name] != "category" for name in in_scope(source.plan))
    ours = is_built_in(method_class("fairness", source.plan))
    return "no column that it may change holds numbers or dates" if ours and not ordered else None


def _one_column(source: Source, _: Any) -> str | None:
    ours = is_built_in(method_class("fairness", source.plan))
    return "only one column may change" if ours and len(in_scope(source.plan)) == 1 else None


def _no_adversary(source: Source, _: Any) -> str | None:
    ours = is_built_in(method_class("fairness", source.plan))
    idle = ours and _fairness(source).get("strength") == 0
    return "at strength = 0 the adversary has no weight" if idle else None


def _other_threshold(source: Source, value: Any) -> str | None:
    """The plan as run states one threshold in both places."""
    if value == "balanced" and methods_of(source.plan).fairness.stage == "relabel":
        return "changed outcomes are made for a fixed threshold, here 0.5"
    weighs = methods_of(source.plan).fairness.stage == "weigh"
    own = _fairness(source).get("threshold", value)
    other = weighs and own != value and not isinstance(own, str)
    return "the weights were made for [fairness] threshold, which is used" if other else None


def _treated_anyway(source: Source, names: Any) -> Part:
    harbor = source.plan.safe_harbor
    assert harbor is not None
    return Part([name for name in names if name in harbor.treated], "another clause treats it")


def _no_zip(source: Source, _: Any) -> str | None:
    harbor = source.plan.safe_harbor
    return None if harbor and harbor.zip else "[safe_harbor] zip names no column"


def _no_years(source: Source, _: Any) -> str | None:
    """The year also says whether an untreated column holds birth years of people over 89."""
    harbor = source.plan.safe_harbor
    assert harbor is not None
    untreated = set(source.released) - set(harbor.treated) - set(harbor.allow)
    if harbor.dates or harbor.birth_dates or any(source.types[n] != "category" for n in untreated):
        return None
    return "no column holds dates or years to reckon an age from"


def _no_person_to_attack(source: Source, names: Any) -> Part:
    idle = [name for name in names if name in _ROW_BY_ROW and _drawn(source, None)]
    return Part(idle, _DRAWN, columns=False)


def _no_group_to_guess(source: Source, names: Any) -> Part:
    idle = [name for name in names if name in _OF_GROUPS and not source.plan.protected]
    return Part(idle, "the plan has no [protected] column", columns=False)


def _no_secret_to_guess(source: Source, names: Any) -> Part:
    secrets = source.plan.columns.sensitive or source.plan.target
    idle = [name for name in names if name == "inference" and not secrets]
    return Part(idle, "the plan has no sensitive column and no target", columns=False)


def _no_guess(source: Source, _: Any) -> str | None:
    asked = source.plan.attacks and source.plan.attacks.run
    if isinstance(asked, list) and not {"attribute_inference", "reconstruction"} & {*asked}:
        return "[attacks] run leaves out the attacks that guess the group"
    return _no_group(source, None)


def _no_reconstruction(source: Source, _: Any) -> str | None:
    asked = source.plan.attacks and source.plan.attacks.run
    left_out = isinstance(asked, list) and "reconstruction" not in asked
    return "[attacks] run leaves reconstruction out" if left_out else None


def _no_network(source: Source, _: Any) -> str | None:
    asked = source.plan.attacks
    trains = asked and asked.reconstructor in NETWORKS
    return None if trains else "the reconstructor is not a network"


def _no_group(source: Source, _: Any) -> str | None:
    return None if source.plan.protected else "the plan has no [protected] column"


def _not_assessing(source: Source, _: Any) -> str:
    return "only `assess` uses it"


# It always has an effect, or the plan is refused where it would have none.
NEVER: tuple[Rule, ...] = ()
_OF_SEARCH = (_fixed_weights, _switched_off)

# Every key has a line, and a test fails if one lacks it. `*` stands for an outside method's option.
IDLE: dict[str, tuple[Rule, ...]] = {
    "format": NEVER,
    "sharing.access": NEVER,
    "sharing.recipient": NEVER,
    "sharing.purpose": NEVER,
    "sharing.assessor": NEVER,
    "sharing.attempt": NEVER,
    "sharing.outsider_knows": (_known_anyway,),
    # The verdict tells of a code that no caution has.
    "sharing.accept": NEVER,
    "sharing.events_known": (_no_tables,),
    "tables": NEVER,
    "input.dates": (_dates_unread, _dates_as_codes),
    "input.mixed": (_read_by_domain,),
    "input.case": (_read_by_domain,),
    "columns.quasi": NEVER,
    "columns.sensitive": NEVER,
    "columns.keep": NEVER,
    "columns.identifiers": NEVER,
    "columns.person": NEVER,
    "columns.person_codes": NEVER,
    "columns.survey_weight": NEVER,
    "columns.household": (_no_household_risk,),
    "columns.categorical": (_read_by_domain, _unread),
    "columns.missing": NEVER,
    "columns.hierarchies": NEVER,
    "target.column": NEVER,
    "target.kind": NEVER,
    "target.favorable": NEVER,
    "target.at_least": NEVER,
    "target.at_most": NEVER,
    "protected": (_no_groups_measured,),
    "treatments": (_unused, _no_treatment),
    "privacy.method": NEVER,
    "privacy.k": NEVER,
    "privacy.l": NEVER,
    "privacy.c": NEVER,
    "privacy.t": NEVER,
    "privacy.refine": NEVER,
    "privacy.importance": NEVER,
    "privacy.suppression": NEVER,
    "privacy.epsilon": NEVER,
    "privacy.delta": NEVER,
    "privacy.rows": NEVER,
    "privacy.relations": NEVER,
    "privacy.rows_per_person": (_no_person,),
    "fairness.method": NEVER,
    "fairness.strength": (_fixed_weights,),
    "fairness.weight_column": NEVER,
    "fairness.strategy": _OF_SEARCH,
    "fairness.utility_metric": _OF_SEARCH,
    "fairness.fairness_metric": (_nothing_compared,),
    "fairness.alpha": _OF_SEARCH,
    "fairness.box": _OF_SEARCH,
    "fairness.rungs": _OF_SEARCH,
    "fairness.trials": _OF_SEARCH,
    "fairness.folds": _OF_SEARCH,
    "fairness.no_worse": NEVER,
    "fairness.weights": NEVER,
    "fairness.threshold": NEVER,
    "fairness.columns": (_switched_off,),
    "fairness.ties": (_switched_off, _no_numbers),
    "fairness.destination": (_switched_off,),
    "fairness.epochs": (_switched_off,),
    "fairness.objective": (_switched_off, _no_adversary),
    "fairness.latent_size": NEVER,
    "fairness.reconstruction": NEVER,
    "fairness.noise": NEVER,
    "fairness.sees_group": NEVER,
    "fairness.adversary_loss": (_switched_off, _no_adversary),
    "fairness.output": (_switched_off,),
    "fairness.distance": (_switched_off, _no_numbers),
    "fairness.update": (_switched_off, _one_column),
    "fairness.*": (_switched_off,),
    "model.estimator": NEVER,
    "model.judge": (_no_limits,),
    "model.bound": (_no_limits,),
    "model.uses_protected": (_no_protected_input,),
    "model.threshold": (_other_threshold,),
    "safe_harbor.zip": (_unused,),
    "safe_harbor.dates": (_unused,),
    "safe_harbor.birth_dates": (_unused,),
    "safe_harbor.ages": (_unused,),
    "safe_harbor.allow": (_withheld, _treated_anyway),
    "safe_harbor.small_zips": (_no_zip,),
    "safe_harbor.year": (_no_years,),
    "risk.population": (_drawn,),
    "risk.population_size": (_no_quasi, _population_known),
    "risk.threshold": (_no_risk_judged,),
    "attacks.run": (_no_person_to_attack, _no_group_to_guess, _no_secret_to_guess),
    "attacks.folds": (_no_guess, _drawn),
    "attacks.reconstructor": (_no_reconstruction, _drawn),
    "attacks.loss": (_no_reconstruction, _drawn),
    "attacks.inversion": (_no_reconstruction, _drawn),
    "attacks.group_output": (_no_reconstruction, _drawn, _no_network, _no_group),
    "attacks.learning_rate": (_no_reconstruction, _drawn, _no_network),
    "attacks.epochs": (_no_reconstruction, _drawn, _no_network),
    "domains": (_no_domains_taken, _absent, _unused),
    "assess.deidentify": (_not_assessing,),
    "assess.categories": (_not_assessing,),
    "limits": NEVER,
    "analyses": NEVER,
    "rules.ordered": (_not_drawn,),
    "rules.never": (_not_drawn,),
}
