"""A Dask cluster on this machine, for tests."""

from contextlib import contextmanager

from distributed import Client, LocalCluster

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
