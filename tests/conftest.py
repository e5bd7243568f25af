import gc
import os
import shutil
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from fairveil.evaluation import holdout, panel
from fairveil.pipeline import registry

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# Hypothesis also draws constants from whatever modules are loaded, which varies with test order.
providers._get_local_constants = lambda: providers._local_constants

# Hundreds of tests release a small table. Those that are not about the panel get a short one.
WHOLE_PANEL = panel.ESTIMATORS, holdout.FOLDS
panel.ESTIMATORS, holdout.FOLDS = SHORT_PANEL = ("logistic",), 2

AT_START = dict(os.environ)

# A long file that starts late leaves the other cores idle.
LONGEST_FIRST = [
    "test_manual.py",
    "test_testing.py",
    "test_cluster.py",
    "test_own_privacy.py",
    "test_tune.py",
    "test_neural_sanitizers.py",
]


def pytest_configure(config):
    # Or xdist would sort the files again, by their number of tests.
    config.option.loadscopereorder = False


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Among processes, the longest files start first, and then those with the most tests."""
    if hasattr(config, "workerinput"):
        tests = Counter(item.path for item in items)
        rank = {name: place for place, name in enumerate(LONGEST_FIRST)}
        items.sort(key=lambda item: (rank.get(item.path.name, len(rank)), -tests[item.path]))


def pytest_collection_finish():
    """What is loaded by now stays to the end, so the garbage collector need not walk it."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)


def folder_from(variable, holding):
    if not AT_START.get(variable):
        pytest.skip(f"set {variable} to a folder with {holding}")
    return Path(AT_START[variable])


@pytest.fixture(scope="session")
def real_data():
    return folder_from("FAIRVEIL_DATA", "the benchmark tables")


@pytest.fixture(scope="session")
def format_samples():
    return folder_from("FAIRVEIL_FORMATS", "the sample spreadsheets and statistics files")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("put chromium on PATH to test the pages in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        yield launched
        launched.close()


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch, tmp_path_factory):
    """With a data folder named, a loader never turns to its publisher."""
    if not os.environ.get("FAIRVEIL_DATA"):
        monkeypatch.setenv("FAIRVEIL_DATA", str(tmp_path_factory.getbasetemp() / "no-data"))


@pytest.fixture(scope="module", autouse=True)
def _own_methods():
    """A method that one file registers would be among those that `tune` tries in the next."""
    with mock.patch.dict(registry._registered):
        yield


@pytest.fixture(scope="module")
def whole_panel():
    panel.ESTIMATORS, holdout.FOLDS = WHOLE_PANEL
    yield
    panel.ESTIMATORS, holdout.FOLDS = SHORT_PANEL


@contextmanager
def _compiling_quickly(tmp_path_factory):
    """On tables this small, compiling takes far longer than training.

    The last digits change, and adversarial training magnifies that. So a test of how well a
    network learns should keep the compiler that users have.
    """
    config = pytest.importorskip("jax").config
    from jax._src import compiler
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    def options(*given, usual=compiler.get_compile_options, env_options_overrides=None, **more):
        # XLA_FLAGS, the public way to say this, would hold for the whole process.
        older = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
        return usual(*given, env_options_overrides=older | (env_options_overrides or {}), **more)

    # Each fit compiles anew, even a program that an earlier fit has compiled.
    quick = {
        "jax_disable_most_optimizations": True,
        "jax_compilation_cache_dir": str(tmp_path_factory.getbasetemp() / "compiled"),
        "jax_persistent_cache_min_compile_time_secs": 0.1,
    }
    before = {key: config.values[key] for key in quick}

    def configure(values):
        for key, value in values.items():
            config.update(key, value)
        reset_cache()

    configure(quick)
    with mock.patch.object(compiler, "get_compile_options", options):
        yield
    configure(before)


@pytest.fixture(scope="module")
def quick_compiler(tmp_path_factory):
    """From the first test that asks for it to the end of its file."""
    with _compiling_quickly(tmp_path_factory):
        yield


@pytest.fixture
def quick_compiler_here(tmp_path_factory):
    """For one test only."""
    with _compiling_quickly(tmp_path_factory):
        yield
