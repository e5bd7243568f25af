"""A Dask cluster on this machine, or a stand-in for one, for tests."""

from contextlib import contextmanager

from distributed import Client, LocalCluster

from fairveil import parallel
from fairveil.cluster import pieces, sampling

# A worker collects garbage after each task. Walking the libraries' objects every time takes far
# longer than a task on a small table, so they are loaded first and set aside.
_PRELOAD = """
import gc
import fairveil.jobs.releasing.on_cluster
import fairveil.privacy.mondrian
from numba.core.registry import cpu_target
cpu_target.target_context.refresh()
gc.freeze()
"""


@contextmanager
def client_of(workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=workers, preload=[_PRELOAD], **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def in_small_pieces_here(monkeypatch, *, rows, sampled):
    """Any scheduler's tasks run in this process, and no chart is drawn."""
    monkeypatch.setattr(pieces, "ROWS_AT_ONCE", rows)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", sampled)
    monkeypatch.setattr(parallel, "_connect", lambda address, stack: None)
    for chart in ("bars", "lines", "intervals"):
        monkeypatch.setattr(f"fairveil.report.charts.{chart}", lambda *_, **__: "")
