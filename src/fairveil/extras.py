"""Optional dependencies."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from types import ModuleType

from fairveil.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # An installed package that is broken needs its own traceback, not this advice.
        if (error.name or "").partition(".")[0] != package:
            raise
        raise InputError(
            f"This needs {package}, which is not installed. {_how_to_add(extra)}"
        ) from None


def _how_to_add(extra: str) -> str:
    # Always with a source: by its bare name, pip could fetch a stranger's package.
    if source := _installed_from():
        return f'To add it, run: pip install "fairveil[{extra}] @ {source}"'
    return (
        f'Install fairveil again with its extra: pip install ".[{extra}]" in a clone, '
        f'pip install "FILE.whl[{extra}]" for a wheel, or '
        f'pip install "fairveil[{extra}] @ git+ADDRESS" for a git address.'
    )


def _installed_from() -> str | None:
    """The commit or the wheel that the installer recorded (PEP 610), if it is fit to show."""
    from importlib import metadata
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    try:
        origin = json.loads(metadata.distribution("fairveil").read_text("direct_url.json") or "")
        url, parts = origin["url"], urlsplit(origin["url"])
        # These could hold a token, or mean something to a shell.
        if parts.netloc.rpartition("@")[0] not in ("", "git") or set(url) & set('?"$`!\\'):
            return None
        if (git := origin.get("vcs_info")) and "subdirectory" not in origin:
            return f"{git['vcs']}+{url}@{git['commit_id']}"
        return url if parts.scheme == "file" and Path(url2pathname(parts.path)).is_file() else None
    except (metadata.PackageNotFoundError, OSError, ValueError, LookupError, TypeError):
        return None
