"""The command line: arguments in, exit code out."""

import atexit
import gc
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

import fairveil
from fairveil.cli import assess, attack, metrics, page, publishing, tune
from fairveil.cli.passwords import passwords_hidden
from fairveil.cli.terminal import say, unmet
from fairveil.errors import GuaranteeError, InputError

app = typer.Typer(
    name="fairveil",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    publishing.demo,
    page.app,
    publishing.inspect,
    publishing.release,
    publishing.verify,
    metrics.metrics,
    assess.assess,
    attack.attack,
    tune.tune,
    publishing.dataset,
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairveil {fairveil.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """De-identify a table about people, mitigate its bias, and hand it over with the evidence."""


def main() -> None:
    # Nearly all objects are the libraries' own, and stay. By default Python searches them for
    # cycles again and again as they load, and several times more as it exits.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    with passwords_hidden(sys.argv[1:]):
        _run()


def _run() -> None:
    # As an exception, a termination unwinds through the code that removes unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    debugging = bool(os.environ.get("FAIRVEIL_DEBUG"))
    if not debugging:
        # Other libraries' warnings and errors may quote the values that they were given.
        warnings.simplefilter("ignore")
    try:
        app()
    except GuaranteeError as error:
        _stop(1, unmet(error))
    except InputError as error:
        as_option = "[input]" in str(error) and "--" not in str(error)
        gap = "\n" if "\n" in str(error) else " "
        hint = f"{gap}Each key of [input] is an option too; see --help."
        _stop(2, f"Error: {error}" + hint * as_option)
    except MemoryError:
        _stop(2, "Error: there is not enough memory for this table. Nothing was written.")
    except Exception as error:
        if debugging:
            raise
        _stop(
            3,
            f"fairveil failed with an unexpected {type(error).__name__}; this is a bug. Set "
            "FAIRVEIL_DEBUG=1 for the traceback, which may show values from the table.",
        )


def _stop(code: int, message: str) -> None:
    say(message)
    sys.exit(code)
