"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Table = Annotated[Path, Argument(help="The source table.", show_default=False)]
File = Annotated[Path, Argument(help="A table, whoever made it.", show_default=False)]
PlanFile = Annotated[Path, Option("--plan", help="The plan, a TOML file.", show_default=False)]
Out = Annotated[Path, Option(help="The folder to write to.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and no summary.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier output.")]
Seed = Annotated[int | None, Option(min=0, help="Repeat a run exactly.")]
Key = Annotated[Path | None, Option(help="The release's private/key.csv.")]
Jobs = Annotated[int | None, Option(min=1, help="How many processes; by default, all cores.")]
