"""Frozen records of what each job measured. Their fields are the keys of the JSON reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from fairveil.attacks.records import Attacks
from fairveil.errors import Check
from fairveil.estimates import Estimate
from fairveil.evaluation.records import Setting, Trial
from fairveil.fairness.records import GroupMetrics
from fairveil.fairness.sanitizers.records import Sanitizing
from fairveil.privacy.records import InformationLoss, Risk, Verification
from fairveil.privacy.synthetic.records import Spend
from fairveil.search.records import PlanTrial, WeightSearch
from fairveil.table.kinds import Kind

Role = Literal["quasi", "sensitive", "keep", "target", "identifier", "person", "unlisted"]
# `coarsened` is by Safe Harbor alone, and `separated` is anatomy's move to a table of its own.
# A `replaced` source column is encoded in the `latent` ones, and is not released itself.
Treatment = Literal[
    "generalized",
    "unchanged",
    "withheld",
    "sanitized",
    "sanitized and generalized",
    "latent",
    "replaced",
    "averaged",
    "separated",
    "synthetic",
    "coarsened",
    "coded",
]


@dataclass(frozen=True)
class ColumnRecord:
    name: str
    type: Kind
    role: Role
    protected: bool
    treatment: Treatment


@dataclass(frozen=True)
class Rows:
    """`suppressed` rows were left out for privacy, and `dropped` ones by resampling."""

    read: int
    suppressed: int
    dropped: int
    released: int


@dataclass(frozen=True)
class Weight:
    group: str
    favorable: bool
    rows: int
    weight: float


@dataclass(frozen=True)
class Provenance:
    """`hashes` maps a file's name to its SHA-256. The source is under `source`."""

    created: str
    seed: int
    source: str | None
    versions: dict[str, str]
    hashes: dict[str, str]


@dataclass(frozen=True)
class ReleaseRecord:
    """The evidence for one release. What a failed run never reached is None or empty.

    `checks` lists every guarantee and limit. `metrics` holds all that `[limits]` can name, for
    the table as released. `labels_before` and `labels_after` describe the outcomes in the table
    itself, the second with its weights.
    """

    passed: bool
    checks: list[Check]
    plan: dict[str, Any]
    rows: Rows
    columns: list[ColumnRecord]
    reading: list[str]
    provenance: Provenance
    risk_before: Risk | None
    notes: list[str] = field(default_factory=list)
    metrics: dict[str, Estimate] = field(default_factory=dict)
    verification: Verification | None = None
    information_loss: InformationLoss | None = None
    labels_before: GroupMetrics | None = None
    labels_after: GroupMetrics | None = None
    weights: list[Weight] = field(default_factory=list)
    trial: Trial | None = None
    attacks: Attacks | None = None
    search: WeightSearch | None = None
    budget: list[Spend] = field(default_factory=list)
    sanitizing: Sanitizing | None = None


@dataclass(frozen=True)
class PublicColumn:
    """`labels` says what each hierarchy label in the column covers."""

    name: str
    type: Kind
    role: Role | Literal["weight", "class"]
    treatment: Treatment
    labels: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class PublicRecord:
    """All that a recipient is told. It holds nothing that is measured on the original table.

    `privacy` and `fairness` are the plan's sections, and `target` its `[target]`.
    """

    file: str
    sha256: str
    rows: int
    columns: list[PublicColumn]
    privacy: dict[str, Any]
    fairness: dict[str, Any]
    target: dict[str, Any] | None
    protected: list[str]
    version: str
    counted: str = "rows"
    safe_harbor: dict[str, Any] | None = None
    sensitive_file: str | None = None
    sensitive_sha256: str | None = None
    in_parts: bool = False
    threshold: float | Literal["balanced"] = "balanced"


@dataclass(frozen=True)
class GroupName:
    """`key` is how `Setting.metrics` and `results.csv` name the group."""

    key: str
    protected: str
    group: str
    rows: int
    privileged: bool


@dataclass(frozen=True)
class AssessRecord:
    """`skipped` says which settings could not run, and why."""

    plan: dict[str, Any]
    estimator: str
    rows: int
    seeds: list[int]
    groups: list[GroupName]
    thresholds: list[float]
    settings: list[Setting]
    skipped: list[str]
    notes: list[str]
    provenance: Provenance


@dataclass(frozen=True)
class Flag:
    """A ratio, named by `metric`, or a `group`, that calls for attention."""

    kind: Literal["outside_four_fifths", "too_small"]
    protected: str
    metric: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class MetricsRecord(GroupMetrics):
    """`rows` were judged; those `without_outcome` or else `without_decision` were left out.

    `outcomes` has the figures of the labels, where the others are of predictions.
    """

    file: str | None
    target: str
    prediction: str | None
    weights: str | None
    without_outcome: int
    without_decision: int
    flags: list[Flag]
    notes: list[str]
    outcomes: GroupMetrics | None = None
    plan: dict[str, Any] = field(default_factory=dict)
    created: str = ""


@dataclass(frozen=True, kw_only=True)
class AttackRecord(Attacks):
    """An audit of any release. `checks` are the plan's limits on the attacks' `metrics`."""

    passed: bool
    checks: list[Check]
    metrics: dict[str, Estimate]
    file: str | None
    rows: int
    control_rows: int
    notes: list[str]
    plan: dict[str, Any]
    provenance: Provenance


@dataclass(frozen=True)
class TuneRecord:
    """`best` and `frontier` index `trials`. Where nothing qualified, `best` is the nearest miss.

    `axes` names the metric for `privacy`, `fairness` and `utility`. `possible` counts the plans
    that a larger budget would try. `on_test` is the winner on people whom the search never saw.
    """

    passed: bool
    checks: list[Check]
    plan: dict[str, Any]
    rows: int
    axes: dict[str, str]
    trials: list[PlanTrial]
    possible: int
    resumed: int
    best: int | None
    frontier: list[int]
    on_test: GroupMetrics | None
    provenance: Provenance
