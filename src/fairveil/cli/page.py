"""The command that serves the page."""

from typing import Annotated

from typer import Argument, Option

import fairveil


def app(
    table: Annotated[
        str | None, Argument(help="A table to open at once.", show_default=False)
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="On 127.0.0.1; by default, any that is free.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a page that leads from a file to a signed-off release. Ctrl+C ends it."""
    fairveil.app(table, port=port, browser=not no_browser)
