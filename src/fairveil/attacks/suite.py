"""Runs the attacks that a plan asks for, and records why any could not run."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from fairveil.attacks.attribute import attribute_inference
from fairveil.attacks.controlled.isolating import singling_out
from fairveil.attacks.controlled.linking import Outside, linkage
from fairveil.attacks.controlled.presence import membership
from fairveil.attacks.controlled.secret_values import inference
from fairveil.attacks.exposure import Exposure, NotRun
from fairveil.attacks.information import mutual_information
from fairveil.attacks.reconstruction import reconstruct
from fairveil.attacks.records import (
    Attacks,
    AttributeInference,
    ControlledAttack,
    MutualInformation,
    Reconstruction,
)
from fairveil.estimates import Estimate
from fairveil.plan import sections
from fairveil.progress import step

CONTROLLED = ("singling_out", "linkage", "inference", "membership")


def run_attacks(
    exposure: Callable[[], Exposure],
    with_control: Callable[[], Exposure],
    asked: sections.Attacks | None,
    *,
    seed: int,
    quick: bool,
    workers: int = 1,
    outside: Outside | None = None,
) -> Attacks:
    """The exposures are made on demand, and may raise NotRun themselves."""
    asked = asked or sections.Attacks()
    attacks: dict[str, Callable[..., Any]] = {
        "attribute_inference": partial(attribute_inference, quick=quick, workers=workers),
        "mutual_information": mutual_information,
        "reconstruction": partial(
            reconstruct, method=asked.reconstructor, loss=asked.loss, quick=quick
        ),
        "singling_out": partial(singling_out, quick=quick),
        "linkage": partial(linkage, quick=quick, outside=outside),
        "inference": partial(inference, quick=quick),
        "membership": partial(membership, quick=quick),
    }
    found = {}
    with step("Attacking the release", len(attacks)) as advance:
        for name, attack in attacks.items():
            try:
                if asked.run is not None and name not in asked.run:
                    raise NotRun("the plan's [attacks] section leaves it out")
                found[name] = attack(
                    with_control() if name in CONTROLLED else exposure(), seed=seed
                )
            except NotRun as reason:
                found[name] = _not_run(name, str(reason))
            advance()
    return Attacks(quick=quick, **found)


def _not_run(name: str, reason: str) -> Any:
    if name == "mutual_information":
        return MutualInformation(not_run=reason)
    record = {"attribute_inference": AttributeInference, "reconstruction": Reconstruction}
    return record.get(name, ControlledAttack)(Estimate.undefined(reason), not_run=reason)
