"""Turns the arguments of `assess` into the settings that it sweeps, or refuses them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairveil.assessment.records import DP, Section, Sweep
from fairveil.errors import InputError, refuse
from fairveil.evaluation.evaluate import compares_decisions
from fairveil.extras import require
from fairveil.jobs.inputs.arguments import method_names
from fairveil.jobs.inputs.foreign_release import read_aligned
from fairveil.pipeline.checks import check_fairness, check_privacy
from fairveil.pipeline.names import require as require_column
from fairveil.pipeline.options import loss_options
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import (
    DEFAULT_PRIVACY,
    DEFAULT_UNWEIGHTED,
    DEFAULT_WEIGHER,
    NONE,
    methods_of,
    names_of,
)
from fairveil.pipeline.source import Source
from fairveil.pipeline.treatment_checks import budget_mistakes
from fairveil.plan import Plan
from fairveil.privacy.treatments.domains import treated_domains
from fairveil.table.cells import ANYTHING
from fairveil.table.public_domain import domains_from_data
from fairveil.table.reading import TableLike, path_of


def sweep_of(
    source: Source,
    *,
    k: Sequence[int],
    privacy: Sequence[str] | None,
    epsilon: Sequence[float],
    against: Sequence[TableLike],
    fairness: Sequence[str] | None,
    strength: Sequence[float],
    estimator: Any,
    repeats: int,
) -> tuple[Sweep, list[str]]:
    """The sweep, and notes on how it was set up."""
    plan, notes = source.plan, list[str]()
    sweep = Sweep(
        source=source,
        estimator=plan.model.estimator if estimator is None else estimator,
        privacy=_privacy(plan, privacy, k),
        mitigations=_mitigations(plan, fairness, strength),
        files=_files(against, source, notes),
        domains=_domains(source, epsilon, notes),
        # Repeats average the luck of a split away, and ε and files are compared on one split.
        cross_fit=repeats == 1 and not (epsilon or against or plan.assess.deidentify != "training"),
        synthesizers=_synthesizers(plan) if epsilon else {},
    )
    notes += _protocol_notes(sweep, k)
    own = plan.privacy.method if plan.privacy and methods_of(plan).privacy.stage else None
    if k and privacy is None and own and own not in (*sweep.privacy, *sweep.synthesizers):
        notes.append(f"The plan's {own} has no k to sweep, so {DEFAULT_PRIVACY} stands in for it.")
    return sweep, notes


def _protocol_notes(sweep: Sweep, levels: Sequence[int]) -> list[str]:
    """What `[assess]` changes in this sweep. What cannot be split afterwards is refused."""
    plan, notes = sweep.source.plan, []
    if plan.assess.categories == "gaussian":
        notes.append(
            "The model at each ε takes categories as Gaussian indicators, which trusts rare ones "
            "too much."
            if sweep.has_model and sweep.domains
            else "[assess] categories has no effect: no model is trained at an ε."
        )
    if plan.assess.deidentify == "training":
        return notes
    if not (sweep.has_model and levels):
        return [*notes, "[assess] deidentify has no effect: no model is trained at a k."]
    for name, section in sweep.privacy.items():
        if methods_of(plan.changed(privacy=section)).privacy.cells == "drawn":
            raise InputError(
                f'deidentify = "everyone" splits the release by person, and {name} draws rows that '
                "are nobody's. Leave out one of the two."
            )
    for section in sweep.mitigations:
        if methods_of(plan.changed(fairness=section)).fairness.stage not in (None, "weigh"):
            raise InputError(
                'With deidentify = "everyone", the finished table can only be weighted, which '
                f"{section['method']} does not do. Name another with --fairness, or none."
            )
    return [
        *notes,
        "Everyone was de-identified before the split, so test people shaped their own classes. "
        "That flatters each k: a model meets no such luck on new people.",
    ]


def _privacy(plan: Plan, names: Sequence[str] | None, levels: Sequence[int]) -> dict[str, Section]:
    """The plan's own method where it has a k, else Mondrian; each with the plan's l and t."""
    own = plan.to_dict().get("privacy", {"method": NONE})
    criteria = {key: own[key] for key in ("l", "c", "t") if key in own}
    if names is None:
        has_k = methods_of(plan).privacy.guarantee == "k-anonymity"
        names = [own["method"] if has_k else DEFAULT_PRIVACY]
        if methods_of(plan).privacy.common_values:
            names = [*names * bool(plan.columns.quasi), own["method"]]
    sections, plans = {}, {}
    for name in method_names(names):
        sections[name], plans[name] = {"method": name} | criteria | loss_options(plan, name), plan
        if methods_of(plan.changed(privacy={"method": name})).privacy.cells == "drawn":
            # l, t and hierarchies are for the other methods of the sweep.
            sections[name], plans[name] = (
                {"method": name},
                plan.changed(columns={"hierarchies": {}}),
            )
        if name == own["method"]:
            sections[name] = own
    for level in levels:
        if not isinstance(level, int) or level < 1:
            raise InputError("Each k should be a whole number, 1 or more.")
        for name, section in sections.items():
            check_privacy(plans[name].changed(privacy=section | {"k": level}))
    return sections


def _synthesizers(plan: Plan) -> dict[str, Section]:
    """The plan's own method where it spends an ε, else the first that does."""
    own = plan.to_dict().get("privacy", {"method": NONE})
    for section in (own, *({"method": name} for name in names_of("privacy"))):
        if methods_of(plan.changed(privacy=section)).privacy.spends_budget:
            return {section["method"]: section}
    return {}


def _mitigations(
    plan: Plan, names: Sequence[str] | None, strengths: Sequence[float]
) -> list[Section]:
    planned = plan.to_dict().get("fairness", {"method": NONE})
    if names is None:
        usable = (
            DEFAULT_WEIGHER if set(plan.protected) <= set(plan.released) else DEFAULT_UNWEIGHTED
        )
        unweighable = usable == DEFAULT_UNWEIGHTED and plan.columns.survey_weight
        if unweighable or not compares_decisions(plan):
            usable = NONE
        names = [usable if planned["method"] == NONE else planned["method"]]
    sections = {
        name: planned if name == planned["method"] else {"method": name}
        for name in [NONE, *method_names(names)]
    }
    for section in sections.values():
        weighs = methods_of(plan.changed(fairness=section)).fairness.stage == "weigh"
        if weighs and "weight_column" in planned:
            section["weight_column"] = planned["weight_column"]
        check_fairness(plan.changed(fairness=section))
    if not strengths:
        return list(sections.values())
    if not all(isinstance(level, int | float) and 0 <= level <= 1 for level in strengths):
        raise InputError("Each strength should be a number from 0 to 1.")
    untreated, *mitigations = sections.values()
    if not mitigations:
        raise InputError("A strength needs a mitigation. Name one with --fairness.")
    levels = sorted(set(map(float, strengths)))
    return [untreated, *(one | {"strength": level} for one in mitigations for level in levels)]


def _files(tables: Sequence[TableLike], source: Source, notes: list[str]) -> dict[str, Run]:
    files: dict[str, Run] = {}
    for number, table in enumerate(tables, start=1):
        name = path.name if (path := path_of(table)) else f"table {number}"
        if name in (*files, *names_of("privacy"), NONE, DP):
            name = f"{name} ({number})"
        files[name] = _without_blank_rows(read_aligned(table, source), source)
        notes += [f"{name}: {note}" for note in files[name].notes]
    if files:
        split_first = source.plan.assess.deidentify == "training"
        notes.append(
            "Other tools' files were de-identified whole, so test people shaped their classes"
            + "; fairveil's methods saw the training people only" * split_first
            + "."
        )
    return files


def _without_blank_rows(release: Run, source: Source) -> Run:
    """ARX suppresses a row by writing `*` in every quasi-identifier."""
    quasi = [name for name in source.plan.columns.quasi if name in release.table]
    blank = release.table[quasi].isin([ANYTHING]).all(axis=1).to_numpy()
    if blank.all():
        return release
    suppressed = np.union1d(release.suppressed, release.source_rows[blank])
    return replace(release, table=release.table[~blank], suppressed=suppressed)


def _domains(source: Source, levels: Sequence[float], notes: list[str]) -> dict[str, Any]:
    if not levels:
        return {}
    if not all(isinstance(level, int | float) and 0 < level < np.inf for level in levels):
        raise InputError("Each epsilon should be a number above 0.")
    if source.plan.columns.survey_weight:
        raise InputError(
            "The methods behind --epsilon count every row alike. Leave out --epsilon, or "
            "[columns] survey_weight."
        )
    require("opendp", "dp")
    headers = list(source.table.columns)
    public = {
        require_column(name, headers, "[domains]"): domain
        for name, domain in source.plan.to_dict().get("domains", {}).items()
    }
    for name in source.drawn_columns:
        raise InputError(
            f"The ε rows of assess train on exact rows, so they cannot apply [treatments] {name}. "
            "Leave out --epsilon, or that treatment."
        )
    refuse(budget_mistakes(source.plan))
    public = treated_domains(public, source.treatments)
    unknown = [name for name in source.used if name not in public]
    has_model = compares_decisions(source.plan)
    if silent := [name for name in unknown if name in source.features or not has_model]:
        notes.append(
            f"[domains] is silent on {', '.join(map(repr, silent))}, so bounds and categories came "
            "from the data. That leaks: ε is illustrative here, and no guarantee."
        )
    if others := [name for name in unknown if name not in silent]:
        notes.append(
            f"The synthetic tables also need [domains] for {', '.join(map(repr, others))}. Those "
            "came from the data, so these tables' ε is no guarantee."
        )
    if has_model:
        notes.append(
            "The model at each ε is naive Bayes, whatever the plan's estimator, and its losses "
            "are against that model with no noise. ε covers its training, not the choice of a "
            "threshold."
        )
    return public | domains_from_data(source.table, unknown)
