"""De-identify a table about people, mitigate its bias, and hand it over with the evidence."""

from typing import TYPE_CHECKING

from fairveil.errors import FairveilError, GuaranteeError, InputError
from fairveil.lazy import exports

if TYPE_CHECKING:
    from fairveil.description import Description
    from fairveil.jobs.assess import assess
    from fairveil.jobs.attack import attack
    from fairveil.jobs.dataset import dataset
    from fairveil.jobs.demo import demo
    from fairveil.jobs.inspect import inspect
    from fairveil.jobs.metrics import metrics
    from fairveil.jobs.release import release
    from fairveil.jobs.tune import tune
    from fairveil.jobs.verify import verify
    from fairveil.page.serving import app
    from fairveil.pipeline.estimator import FairPipeline
    from fairveil.pipeline.registry import register
    from fairveil.plan import Plan
    from fairveil.progress import Cancelled, watching
    from fairveil.table.encoding import CellEncoder
    from fairveil.table.reading import read_table

__version__ = "0.2.0"

__all__ = [
    "Cancelled",
    "CellEncoder",
    "Description",
    "FairPipeline",
    "FairveilError",
    "GuaranteeError",
    "InputError",
    "Plan",
    "app",
    "assess",
    "attack",
    "dataset",
    "demo",
    "inspect",
    "metrics",
    "read_table",
    "register",
    "release",
    "tune",
    "verify",
    "watching",
]

_JOBS = ("assess", "attack", "dataset", "demo", "inspect", "metrics", "release", "tune", "verify")

__getattr__, __dir__ = exports(
    __name__,
    {job: f"jobs.{job}" for job in _JOBS}
    | {"CellEncoder": "table.encoding", "Plan": "plan", "read_table": "table.reading"}
    | {"app": "page.serving"}
    | {"Description": "description", "register": "pipeline.registry"}
    | {"FairPipeline": "pipeline.estimator", "Cancelled": "progress", "watching": "progress"}
    | dict.fromkeys(("FairveilError", "GuaranteeError", "InputError"), "errors")
    | {name: name for name in ("datasets", "fairness", "privacy", "search", "testing")},
)
