"""Runs fairness_intervals.py, which needs both tools in one process, on the given rows."""

import contextlib
import importlib
import io
import site
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from exchange import SETTINGS, answer, table

# Last on the path, so that Fairlearn and what it needs still come from its own environment.
site.addsitedir(SETTINGS["packages"])
sys.path.append(str(Path(__file__).parents[1]))
script = importlib.import_module("fairness_intervals")
script.PEER_DRAWS = SETTINGS["draws"]
frame = table(dtype={"sex": "category"})
with (
    patch("fairveil.dataset", return_value=SimpleNamespace(table=frame)),
    contextlib.redirect_stdout(io.StringIO()) as printed,
):
    script.main()
answer(printed=printed.getvalue(), draws=script.DRAWS)
