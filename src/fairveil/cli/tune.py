"""The `tune` command."""

from typing import Annotated

from typer import Option

import fairveil
from fairveil.cli.options import (
    Force,
    Jobs,
    Json,
    Out,
    PlanFile,
    Scheduler,
    Seed,
    Table,
    split_list,
)
from fairveil.cli.reading import Settings, plan_with, reads_table
from fairveil.cli.terminal import failure_shown, progress_bars, say, show


@reads_table
def tune(
    table: Table,
    plan: PlanFile,
    out: Out,
    budget: Annotated[int, Option(min=1, help="The most plans to try.")] = 24,
    fairness: Annotated[str | None, Option(help="Methods, such as reweigh,transport.")] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Search methods and settings for the most useful plan that meets your limits."""
    with failure_shown(as_json), progress_bars():
        found = fairveil.tune(
            table,
            plan_with(plan, settings),
            out=out,
            budget=budget,
            fairness=split_list("--fairness", fairness, str),
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
        )
    show(found.report, as_json, out)
    say(f"The best plan is {out / 'plan.toml'}")
