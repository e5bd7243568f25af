"""Sets a release before the attacks, and names what they found for `[limits]`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from fairveil.attacks.attribute import unknown_worst
from fairveil.attacks.exposure import Exposure, NotRun, People
from fairveil.attacks.records import Attacks
from fairveil.attacks.suite import CONTROLLED, run_attacks
from fairveil.estimates import Estimate
from fairveil.evaluation.recipient import Unmeasurable
from fairveil.evaluation.trial import MAX_TRIAL_ROWS, Rehearsal
from fairveil.pipeline.line import Protected, seen_by_mitigation
from fairveil.pipeline.sanitizing import latent_among
from fairveil.pipeline.source import Source
from fairveil.table.cells import WEIGHT
from fairveil.table.kinds import Kind

# The attack that gives each metric.
ATTACK_METRICS = {
    "balanced_error": "attribute_inference",
    "balanced_error_with_target": "attribute_inference",
    "mutual_information": "mutual_information",
    "reconstruction_gain": "reconstruction",
    "reconstructed_balanced_error": "reconstruction",
} | {f"{name}_risk": name for name in CONTROLLED}


def people_of(source: Source) -> People:
    person = np.arange(len(source.table)) if source.person is None else source.person
    return People(seen_by_mitigation(source), source.groups, person)


def exposure_of(source: Source, release: Protected, control: Source | None = None) -> Exposure:
    plan, cells = source.plan, release.table.reset_index(drop=True)
    latent: dict[str, Kind] = dict.fromkeys(latent_among(cells), "number")
    return Exposure(
        released=cells.drop(columns=WEIGHT) if release.weighted else cells,
        weights=release.weights,
        members=people_of(source if release.synthetic else source.take(release.source_rows)),
        control=None if control is None else people_of(control),
        quasi=plan.columns.quasi,
        sensitive=plan.columns.sensitive,
        target=plan.target.column if plan.target else None,
        types=latent | source.types,
        labels=source.labels,
    )


def row_by_row(release: Protected, exposure: Callable[[], Exposure]) -> Exposure:
    """For the attacks that score each released row against its person."""
    if release.synthetic:
        raise NotRun("no synthetic row stands for a person")
    return exposure()


def quick_attacks(source: Source, release: Protected, rehearsal: Rehearsal, seed: int) -> Attacks:
    """A release of everyone has no control, so those that need one attack the trial's release.

    `release` is shuffled, so its first rows are a random sample.
    """

    @cache
    def trial() -> Exposure:
        try:
            *_, last = rehearsal.releases.values()
        except Unmeasurable as reason:
            raise NotRun(str(reason)) from None
        return exposure_of(rehearsal.people.training, last, rehearsal.held_out)

    real = cache(lambda: exposure_of(source, release.head(MAX_TRIAL_ROWS)))
    return run_attacks(
        lambda: row_by_row(release, real), trial, source.plan.attacks, seed=seed, quick=True
    )


def attack_parts(attacks: Attacks) -> dict[str, dict[str, Estimate]]:
    """The metrics that have a value for each protected column."""
    inferred = attacks.attribute_inference.by_protected
    no_target = Estimate.undefined("the release has no target")
    return {
        "balanced_error": {name: one.released.balanced_error for name, one in inferred.items()},
        "balanced_error_with_target": {
            name: one.with_target.balanced_error if one.with_target else no_target
            for name, one in inferred.items()
        },
        "reconstructed_balanced_error": attacks.reconstruction.balanced_error,
    }


def attack_metrics(attacks: Attacks) -> dict[str, Estimate]:
    inference, information = attacks.attribute_inference, attacks.mutual_information
    parts = attack_parts(attacks)
    chance = {name: one.chance for name, one in inference.by_protected.items()}

    def worst(metric: str, not_run: str | None) -> Estimate:
        def leak(name: str) -> float:
            value = parts[metric][name].value
            return np.inf if value is None else abs(value - chance.get(name, 0.5))

        if not parts[metric]:
            return Estimate.undefined(not_run or "there was nothing to guess from")
        return parts[metric][max(parts[metric], key=leak)]

    told = [
        column.after
        for columns in information.by_protected.values()
        for column in columns
        if column.after is not None
    ]
    metrics = {
        "balanced_error": inference.balanced_error,
        "balanced_error_with_target": worst("balanced_error_with_target", inference.not_run),
        "mutual_information": Estimate(max(told))
        if told
        else Estimate.undefined(information.not_run or "the release has no other column"),
        "reconstruction_gain": attacks.reconstruction.gain,
        "reconstructed_balanced_error": worst(
            "reconstructed_balanced_error", attacks.reconstruction.not_run
        ),
    } | {f"{name}_risk": getattr(attacks, name).risk for name in CONTROLLED}
    if inference.skipped:
        metrics["balanced_error_with_target"] = unknown_worst(inference.skipped)
    if information.skipped:
        metrics["mutual_information"] = unknown_worst(information.skipped)
    return metrics
