import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import pytest

from fairveil.privacy.compiled import compiled
from fairveil.progress import Cancelled, handing_on, watching

DECORATED = "from fairveil.privacy.compiled import compiled\n@compiled\n"
FILES = {
    "__init__": "",
    "sizes": "SIZE = 100",
    "inner": DECORATED + "def inner(): return 1",
    "middle": "from made import inner\n" + DECORATED + "def middle(): return inner.inner()",
    "outer": "from made.middle import middle\nfrom made.sizes import SIZE\n"
    + DECORATED
    + "def outer(): return SIZE + middle()",
}
# Each change is followed by a fresh import, which finds only what is on disk.
SCRIPT = """
import importlib, pathlib, sys
for name, old, new in [("inner", "", ""), ("inner", "", ""), ("inner", "1", "2"), ("sizes", "1", "3")]:
    if old:
        file = pathlib.Path("made", name + ".py")
        file.write_text(file.read_text().replace(old, new))
    for module in [one for one in sys.modules if one.startswith("made")]:
        del sys.modules[module]
    outer = importlib.import_module("made.outer").outer
    print(outer(), bool(outer.stats.cache_hits))
"""  # noqa: E501


def test_the_cache_is_used_until_something_that_a_kernel_holds_changes(tmp_path):
    (tmp_path / "made").mkdir()
    for name, text in FILES.items():
        (tmp_path / "made" / f"{name}.py").write_text(text + "\n")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-B", "-c", SCRIPT]
    said = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert said.splitlines() == ["101 False", "101 True", "102 False", "302 False"]


def fresh_kernel():
    """It has no file, and so no cache."""
    names = {"__name__": __name__, "compiled": compiled}
    exec("@compiled\ndef inner(): return 1\n@compiled\ndef outer(): return inner()", names)
    return names["outer"]


def test_compiling_is_one_step_in_any_thread():
    kernel, titles = fresh_kernel(), []
    with (
        watching(lambda title, _: titles.append(title) or nullcontext(lambda: None)),
        ThreadPoolExecutor(2, initializer=handing_on()) as threads,
    ):
        assert list(threads.map(lambda _: kernel(), range(3))) == [1, 1, 1]
    assert titles == ["Compiling, on the first run only"]


def test_a_kernel_compiles_after_a_cancelled_try():
    kernel, cancel = fresh_kernel(), Event()

    def cancelled():
        with watching(cancel=cancel):
            cancel.set()
            kernel()

    with pytest.raises(Cancelled):
        cancelled()
    assert kernel() == 1
