"""The `assess` command."""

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
from fairveil.cli.terminal import progress_bars, say, show


@reads_table
def assess(
    table: Table,
    plan: PlanFile,
    out: Out,
    k: Annotated[str | None, Option("--k", help="Levels of k, such as 4,8,16.")] = None,
    privacy: Annotated[str | None, Option(help="Methods for k, such as mondrian,bands.")] = None,
    epsilon: Annotated[str | None, Option(help="Levels of ε, such as 0.1,1.")] = None,
    against: Annotated[
        list[str] | None, Option(help="A file that another tool de-identified. Repeatable.")
    ] = None,
    fairness: Annotated[str | None, Option(help="Mitigations, such as reweigh,resample.")] = None,
    strength: Annotated[
        str | None, Option(help="Strengths of the mitigation, such as 0,0.5,1.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="How many splits.")] = 5,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    deidentify: Annotated[
        str | None, Option(help="training, or everyone before the split, which flatters.")
    ] = None,
    categories: Annotated[
        str | None, Option(help="How the model at each ε takes them: counts or gaussian.")
    ] = None,
    *,
    settings: Settings,
) -> None:
    """Show what each privacy level costs each group, with and without mitigation."""
    with progress_bars():
        result = fairveil.assess(
            table,
            plan_with(plan, settings),
            out=out,
            k=split_list("--k", k, int),
            privacy=split_list("--privacy", privacy, str),
            epsilon=split_list("--epsilon", epsilon, float),
            against=against,
            fairness=split_list("--fairness", fairness, str),
            strength=split_list("--strength", strength, float),
            repeats=repeats,
            seed=seed,
            scheduler=scheduler,
            jobs=jobs,
            force=force,
            deidentify=deidentify,
            categories=categories,
        )
    show(result.report, as_json, out)
    say(f"Every figure is in {out / 'results.csv'}")
