"""The run: from a source to the tables to publish. Every job that releases anything calls it."""

from __future__ import annotations

from threading import Event

from fairveil.pipeline import steps
from fairveil.pipeline.cache import Cache
from fairveil.pipeline.records import Run
from fairveil.pipeline.related.step import relate
from fairveil.pipeline.source import Source
from fairveil.pipeline.survey import average_weights
from fairveil.pipeline.treating import treat
from fairveil.progress import Listener, watching


def run(
    source: Source,
    seed: int,
    *,
    cache: Cache | None = None,
    progress: Listener | None = None,
    cancel: Event | None = None,
) -> Run:
    """Apply the source's plan to its rows. Nothing is written.

    Runs of one table and seed can share a `cache`. `progress` is told of each long step. Once
    `cancel` is set, the run raises Cancelled at the next step or part of one.
    """
    # A stage is skipped unless one of the plan's methods says that it runs there.
    stage = (cache or Cache()).stage
    with watching(progress, cancel):
        made = treat(Run.of(source, seed))
        made = stage(steps.synthesize, made)
        made = stage(steps.resample, made)
        made = stage(steps.sanitize, made)
        # The last step to change a quasi-identifier, so its guarantee holds for what is written.
        made = stage(steps.deidentify, made)
        made = steps.spell(made)
        made = average_weights(made)
        made = stage(steps.relabel, made)
        made = stage(steps.weigh, made)
        made = steps.shuffle(made)
        made = steps.code_people(made)
        made = steps.code_households(made)
        made = relate(made)
        return steps.vouch(made)
