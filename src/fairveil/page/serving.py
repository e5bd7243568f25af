"""Starts the page's server on this machine alone, and removes its files when it ends."""

from __future__ import annotations

import html
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fairveil.addresses import file_of
from fairveil.errors import InputError
from fairveil.extras import require

HOST = "127.0.0.1"


def app(
    table: str | os.PathLike[str] | None = None, *, port: int | None = None, browser: bool = True
) -> None:
    """Serve the page that leads from a file to a signed-off release, until it is closed.

    It prints the address to open, which holds a secret token. Uploads and releases are kept in a
    private temporary folder, and removed at the end. It needs the extra `app`.

    Parameters
    ----------
    table : path or address, default None
        A table to open at once. Without it, the page asks for a file.
    port : int, default None
        The port on 127.0.0.1: by default, any that is free.
    browser : bool, default True
        Whether to open the page in the default browser.

    Examples
    --------
    >>> import fairveil
    >>> fairveil.app("patients.xlsx")  # doctest: +SKIP
    >>> fairveil.app("absent.xlsx")
    Traceback (most recent call last):
    fairveil.errors.InputError: There is no file absent.xlsx.
    """
    require("starlette", "app")
    uvicorn = require("uvicorn", "app")
    if table is not None and (path := file_of(table)) and not path.expanduser().exists():
        raise InputError(f"There is no file {path}.")
    from fairveil.page.guard import Guard
    from fairveil.page.routes import routes
    from fairveil.page.workspace import Workspace

    def stop(*_: Any) -> None:
        server.should_exit = True

    with (
        _listening(port) as listener,
        # Only its owner can enter a folder that is made so.
        tempfile.TemporaryDirectory(prefix="fairveil-", ignore_cleanup_errors=True) as folder,
        closing(Workspace(Path(folder))) as workspace,
        # Other libraries' warnings may quote the values that they were given.
        warnings.catch_warnings(action="ignore"),
    ):
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        guarded = Guard(routes(workspace, token, stop), token, port)
        # A line of the server's log would hold the token.
        quiet = {"log_config": None, "log_level": "critical", "access_log": False}
        plain = {"ws": "none", "lifespan": "off", "proxy_headers": False, "server_header": False}
        server = uvicorn.Server(
            uvicorn.Config(guarded, timeout_graceful_shutdown=2, **quiet, **plain)
        )
        with _ended_by_signals(stop):
            address = f"http://{HOST}:{port}/?token={token}"
            sys.stdout.write(address + "\n")
            sys.stdout.flush()
            if browser:
                _open(address, Path(folder))
            if table is not None:
                workspace.open(os.fspath(table))
            server.run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, port or 0))
    except (OSError, OverflowError):
        raise InputError(f"Port {port} cannot be used. Name another, or leave it out.") from None


@contextmanager
def _ended_by_signals(stop: Any) -> Iterator[None]:
    """Closing the terminal must remove the files too."""
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    in_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, stop) for number in numbers if in_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _open(address: str, folder: Path) -> None:
    """Through a private file, as any user of the machine can read a program's arguments."""
    link = html.escape(address)
    (file := folder / "open.html").write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">'
        f'<a href="{link}">Open fairveil</a>',
        encoding="utf-8",
    )
    threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
