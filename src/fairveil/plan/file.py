"""Reads a plan's file, as editors save it."""

from __future__ import annotations

import io
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from fairveil.errors import InputError

MAX_PLAN_BYTES = 5_000_000

# The time and memory that tomllib takes grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"(?:\.[^.,=#\n]++){100}")
_SLIPS = {
    "[“”„‘’«»]": 'It has curly quotes, as a word processor types them. Use straight ones: ".',
    "[\u00a0\u200b\u202f\ufeff]": "It has a non-breaking or invisible space. Type it again.",
    r"\\": "Write a path with / and not with a backslash.",
    r"= *(True|TRUE|False|FALSE)": "Write true and false in lower case.",
}


def read_keys(path: Path) -> dict[str, Any]:
    return parse_keys(read_text(path), f"The plan {path}")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_PLAN_BYTES + 1)
        if len(raw) > MAX_PLAN_BYTES:
            raise InputError(f"{path} is over {MAX_PLAN_BYTES:,} bytes, the limit for a plan.")
        # Unicode only: a wrong guess at a code page would change the values that the plan names.
        return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The plan {path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_keys(text: str, name: str) -> dict[str, Any]:
    too_deep = InputError(f"{name} nests its keys or lists too deeply to be a plan.")
    if _ENDLESS_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        fix = next((fix for slip, fix in _SLIPS.items() if re.search(slip, line)), "")
        raise InputError(f"{name} is not valid TOML: {error}. {fix}".strip()) from None
