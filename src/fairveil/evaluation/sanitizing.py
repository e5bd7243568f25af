"""What a release's sanitizer did to its table."""

from __future__ import annotations

from dataclasses import replace

from fairveil.estimates import Estimate
from fairveil.fairness.sanitizers.effects import effects_of
from fairveil.fairness.sanitizers.records import Sanitizing
from fairveil.pipeline.line import Protected, seen_by_mitigation
from fairveil.pipeline.source import Source
from fairveil.progress import step
from fairveil.table.groups import with_intersections

SANITIZING_METRICS = ("fidelity", "cells_changed")


def sanitizing_of(source: Source, release: Protected) -> Sanitizing | None:
    if release.sanitized is None:
        return None
    source = release.synthetic or source
    with step("Measuring what was changed"):
        found = effects_of(
            seen_by_mitigation(source),
            release.sanitized,
            release.sanitizer.columns_,
            with_intersections(source.groups),
        )
    return replace(
        found,
        collapsed=found.collapsed or release.sanitizer.collapsed_,
        notes=list(dict.fromkeys([*found.notes, *release.sanitizer.notes_])),
    )


def sanitizing_metrics(found: Sanitizing | None) -> dict[str, Estimate]:
    reason = "latent columns have no cells to compare" if found else "the plan has no sanitizer"
    values = {name: getattr(found, name, None) for name in SANITIZING_METRICS}
    return {
        name: Estimate.undefined(reason) if value is None else Estimate.exact(value)
        for name, value in values.items()
    }
