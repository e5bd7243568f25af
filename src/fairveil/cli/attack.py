"""The `attack` command."""

from typing import Annotated

import typer
from typer import Option

import fairveil
from fairveil.cli.options import File, Force, Jobs, Json, Key, PlanFile, ReportOut, Scheduler, Seed
from fairveil.cli.reading import Settings, plan_with, reads_table
from fairveil.cli.terminal import progress_bars, show


@reads_table
def attack(
    file: File,
    original: Annotated[str, Option(help="The table that it was made from.")],
    plan: PlanFile,
    key: Key = None,
    control: Annotated[str | None, Option(help="People who were not released.")] = None,
    outside: Annotated[str | None, Option(help="A table that an outsider could link.")] = None,
    out: ReportOut = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Measure what the holder of a release could learn, whoever made it."""
    with progress_bars():
        report = fairveil.attack(
            file,
            plan_with(plan, settings),
            original=original,
            key=key,
            control=control,
            outside=outside,
            out=out,
            seed=seed,
            scheduler=scheduler,
            jobs=jobs,
            force=force,
        )
    show(report, as_json, out)
    if not report["passed"]:
        raise typer.Exit(1)
