"""The `tune` command."""

from typing import Annotated

from typer import Option

import fairveil
from fairveil.cli.options import Force, Json, Out, PlanFile, Scheduler, Seed, Table, split_list
from fairveil.cli.reading import Settings, plan_with, reads_table
from fairveil.cli.terminal import progress_bars, say, show
from fairveil.errors import GuaranteeError


@reads_table
def tune(
    table: Table,
    plan: PlanFile,
    out: Out,
    budget: Annotated[int, Option(min=1, help="The most plans to try.")] = 24,
    fairness: Annotated[str | None, Option(help="Methods, such as reweigh,transport.")] = None,
    seed: Seed = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Search methods and settings for the most useful plan that meets your limits."""
    from fairveil.jobs.tune import PLAN, folder_for

    methods = split_list("--fairness", fairness, lambda name: name.strip().lower())
    try:
        with progress_bars():
            found = fairveil.tune(
                table,
                plan_with(plan, settings),
                out=out,
                budget=budget,
                fairness=methods,
                seed=seed,
                scheduler=scheduler,
                force=force,
            )
    except GuaranteeError as error:
        show(error.report, as_json)
        say(f"The report is {folder_for(out, passed=False) / 'report.html'}")
        raise
    show(found.report, as_json)
    say(f"The best plan is {out / PLAN}, and the report is {out / 'report.html'}")
