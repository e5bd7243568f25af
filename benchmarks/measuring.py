"""What the scripts that rewrite a table of docs/figures.md share."""

import os
import platform
import re
import resource
import time
from pathlib import Path

FIGURES = Path(__file__).resolve().parents[1] / "docs" / "figures.md"
# An installed package has its bytecode, so a checkout's commands may keep theirs.
ENVIRONMENT = {key: text for key, text in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


def hardware():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores of {model[1] if model else platform.machine()}"


def cpu_seconds():
    """Of this process, and of those that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def block(marker):
    return re.compile(rf"(?<=<!-- {marker} -->).*?(?=<!-- /{marker} -->)", re.DOTALL)


def write_row(marker, line, header, titles, footer=()):
    """Put the line in the marked table, in place of the one that has its title."""
    page = FIGURES.read_text(encoding="utf-8")
    lines = [*block(marker).search(page)[0].splitlines(), line]
    by_title = {line.split("|")[1].strip(): line for line in lines if line.startswith("|")}
    rows = [by_title[title] for title in titles if title in by_title]
    table = "\n".join(["", "", *header, *rows, *footer, "", ""])
    FIGURES.write_text(block(marker).sub(lambda _: table, page), encoding="utf-8")
