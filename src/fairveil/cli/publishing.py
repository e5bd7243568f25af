"""The commands that lead to a release: demo, dataset, inspect, release and verify."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import fairveil
from fairveil.cli.options import (
    File,
    Force,
    Json,
    Key,
    Out,
    PlanFile,
    ReportOut,
    Scheduler,
    Seed,
    Table,
)
from fairveil.cli.reading import Settings, plan_with, reads_table
from fairveil.cli.terminal import failure_shown, progress_bars, say, show


def demo(
    out: Out = Path("fairveil-demo"), seed: Seed = None, force: Force = False, as_json: Json = False
) -> None:
    """Release a generated hospital table. Needs no file and no network."""
    with progress_bars():
        result = fairveil.demo(out, seed=seed, force=force)
    show(result.report, as_json)
    _point_to(out)


def dataset(
    name: Annotated[str, Argument(help="Such as adult.", show_default=False)],
    out: Out,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a public benchmark table and its plan."""
    from fairveil.jobs.dataset import file_names

    with progress_bars():
        found = fairveil.dataset(name, out=out, force=force)
    table, plan = (str(out / file) for file in file_names(found))
    if as_json:
        written = {"table": table, "plan": plan, "rows": len(found.table), "credit": found.credit}
        typer.echo(json.dumps(written))
    say(f"Wrote {table} ({len(found.table):,} rows) and {plan}.\nCredit: {found.credit}")


@reads_table
def inspect(
    table: Table,
    plan_out: Annotated[
        Path | None, Option(dir_okay=False, help="Write the starter plan here.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Show how a table reads, its columns' likely roles and its risk today."""
    with progress_bars():
        report = fairveil.inspect(table, plan_out=plan_out, force=force, **settings)
    show(report, as_json)
    if plan_out:
        say(f"Wrote {plan_out}. Its roles are guesses: read it before you release.")
        # A database's address may hold a password.
        source = table if "://" not in table else "ADDRESS"
        words = ["fairveil", "release", source, "--plan", str(plan_out), "--out", "release"]
        say(f"Then run: {shlex.join(words)}")
    elif not as_json and report["columns"]:
        say("Add --plan-out plan.toml to get a commented starter plan.")


@reads_table
def release(
    table: Table,
    plan: PlanFile,
    out: Out,
    format: Annotated[
        Literal["csv", "parquet"] | None,
        Option(case_sensitive=False, help="Of the data; csv by default."),
    ] = None,
    seed: Seed = None,
    secret: Annotated[
        Path | None, Option(help="Codes and shifts follow from this file; made if absent.")
    ] = None,
    previous: Annotated[
        list[Path] | None, Option(help="An earlier release about the same people. Repeatable.")
    ] = None,
    previous_source: Annotated[
        list[str] | None,
        Option(metavar="TABLE", help="The source of an earlier release that had no secret."),
    ] = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Protect a table, verify the written file, and report the evidence."""
    then = "Edit the plan, and release again with --force."
    if (out / "public").is_dir():
        # A refusal leaves it in place, where it could be taken for this run's.
        then = f"{out / 'public'} is still the earlier release. {then}"
    with failure_shown(as_json, then), progress_bars():
        result = fairveil.release(
            table,
            plan_with(plan, settings),
            out=out,
            format=format,
            seed=seed,
            scheduler=scheduler,
            force=force,
            secret=secret,
            previous=previous or (),
            previous_source=previous_source or (),
        )
    show(result.report, as_json)
    _point_to(out)


@reads_table
def verify(
    file: File,
    plan: PlanFile,
    original: Annotated[str | None, Option(help="The table that it was made from.")] = None,
    key: Key = None,
    out: ReportOut = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Count k, l, t and risk of any table, and check them against a plan."""
    with progress_bars():
        report = fairveil.verify(
            file,
            plan_with(plan, settings),
            original=original,
            key=key,
            out=out,
            scheduler=scheduler,
            force=force,
        )
    show(report, as_json, out)
    if not report["passed"]:
        raise typer.Exit(1)


def _point_to(out: Path) -> None:
    say(f"Share {out / 'public'}. The report, to keep, is {out / 'private' / 'report.html'}")
