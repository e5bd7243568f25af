"""Frozen records of what each job measured. Their fields are the keys of the JSON reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from fairveil.assessment.records import Setting
from fairveil.attacks.records import Attacks
from fairveil.description import Methods
from fairveil.estimates import Estimate
from fairveil.evaluation.records import ModelResults, RecipientResult
from fairveil.fairness.records import GroupMetrics, Pair, ScoreCurves
from fairveil.fairness.relabeling.records import Relabeled
from fairveil.fairness.sanitizers.records import Sanitizing
from fairveil.fairness.target_records import TargetMetrics
from fairveil.findings import UNLISTED, Caution, Check
from fairveil.pipeline.columns import ColumnRecord, Role, Treatment
from fairveil.privacy.records import (
    Copies,
    InformationLoss,
    Outlier,
    Risk,
    SampleRisk,
    Verification,
)
from fairveil.privacy.series.records import Series
from fairveil.privacy.synthetic.records import Spend
from fairveil.search.records import GroupThresholds, PlanTrial, WeightSearch
from fairveil.table.kinds import Kind
from fairveil.table.reading.by_domain import Fit
from fairveil.utility.records import AnalysisResult, Marginals, WashedOut

Verdict = Literal["ready", "cautions", "refused"]


@dataclass(frozen=True)
class Rows:
    """`suppressed` rows were left out for privacy, and `dropped` ones by resampling."""

    read: int
    suppressed: int
    dropped: int
    released: int


@dataclass(frozen=True)
class Weight:
    """Where no outcome is favorable, `outcome` is the class, or the band of numbers."""

    group: str
    favorable: bool | None
    rows: int
    weight: float
    outcome: str | None = None


@dataclass(frozen=True)
class Provenance:
    """`hashes` maps a file's name to its SHA-256. The source is under `source`."""

    created: str
    seed: int
    source: str | None
    versions: dict[str, str]
    hashes: dict[str, str]


@dataclass(frozen=True)
class RelatedRecord:
    """Of the rows `read`, some are `without_person` in the main table, and some `of_left_out`
    people. Others are `over_limit` of `rows_per_person`, or `suppressed` to even out people's
    numbers of rows. `information_loss` is that of the `released` ones.
    """

    source: str | None
    columns: list[ColumnRecord]
    reading: list[str]
    read: int
    without_person: int
    of_left_out: int
    over_limit: int
    suppressed: int
    released: int
    information_loss: InformationLoss | None


@dataclass(frozen=True, kw_only=True)
class ReleaseRecord:
    """The evidence for one release. What a failed run never reached is None or empty.

    `checks` lists every guarantee and limit. `metrics` holds all that `[limits]` can name, for
    the table as released, and `pairs` the groups behind those between groups.
    `labels_before` and `labels_after` describe the outcomes in the table
    itself, the second with its weights. `trial` is the recipient's model on held-out people.
    `passed`, `verdict` and `cautions` are set by `verdict.decide`, and refuse until then.
    `uncounted_people` are columns that look like a person's ID, where no class was counted by
    them. `untrue_labels` counts, by column, the published labels whose text belies a member.
    `rules_broken` counts the source's rows that break one of `[rules]`.
    `secret` is the fingerprint of the secret's file, and `fingerprint` that of the source's rows.
    With `whole_histories`, people share all their events, and not only those that may be known.
    `told_by` has the columns by which a later release knows each related table's events again.
    """

    passed: bool = False
    verdict: Verdict = "refused"
    cautions: list[Caution] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    plan: dict[str, Any]
    rows: Rows
    columns: list[ColumnRecord]
    reading: list[str]
    provenance: Provenance
    risk_before: Risk | None
    sample_risk_before: SampleRisk | None = None
    notes: list[str] = field(default_factory=list)
    metrics: dict[str, Estimate] = field(default_factory=dict)
    pairs: dict[str, Pair] = field(default_factory=dict)
    verification: Verification | None = None
    information_loss: InformationLoss | None = None
    marginals: Marginals | None = None
    analyses: dict[str, AnalysisResult] = field(default_factory=dict)
    labels_before: GroupMetrics | None = None
    labels_after: GroupMetrics | None = None
    weights: list[Weight] = field(default_factory=list)
    trial: ModelResults | None = None
    recipients: list[RecipientResult] = field(default_factory=list)
    attacks: Attacks | None = None
    search: WeightSearch | None = None
    budget: list[Spend] = field(default_factory=list)
    sanitizing: Sanitizing | None = None
    relabeling: Relabeled | None = None
    rules_broken: int | None = None
    copies: Copies | None = None
    washed_out: list[WashedOut] = field(default_factory=list)
    outliers: list[Outlier] = field(default_factory=list)
    tables: dict[str, RelatedRecord] = field(default_factory=dict)
    whole_histories: bool = False
    told_by: dict[str, list[str]] = field(default_factory=dict)
    series: Series | None = None
    secret: str | None = None
    fingerprint: str | None = None
    fits: list[Fit] = field(default_factory=list, metadata=UNLISTED)
    uncounted_people: list[str] = field(default_factory=list, metadata=UNLISTED)
    untrue_labels: dict[str, int] = field(default_factory=dict, metadata=UNLISTED)
    methods: Methods = field(default_factory=Methods, metadata=UNLISTED)
    budget_terms: dict[str, Any] | None = field(default=None, metadata=UNLISTED)


@dataclass(frozen=True)
class Unsuppressed:
    """What a file would achieve with its suppressed rows taken out."""

    rows: int
    k: int | None
    l: int | None
    t: float | None
    passed: bool


@dataclass(frozen=True, kw_only=True)
class VerifyRecord(Verification):
    """`suppressed_rows` have `*` for every quasi-identifier. The other figures count them too."""

    verdict: Verdict = "refused"
    cautions: list[Caution] = field(default_factory=list)
    plan: dict[str, Any] = field(default_factory=dict, metadata=UNLISTED)
    drawn: bool = field(default=False, metadata=UNLISTED)
    suppressed_rows: int = 0
    without_suppressed: Unsuppressed | None = None


@dataclass(frozen=True)
class PublicColumn:
    """`labels` says what each hierarchy label in the column covers."""

    name: str
    type: Kind
    role: Role | Literal["weight", "class"]
    treatment: Treatment
    labels: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class PublicTreatment:
    """A column's `keys` in the plan, and what each label that they made `covers`.

    PRAM drew among `value_count` values. `values` lists them, unless that would tell of one more.
    Where `level` made labels of numbers or dates, `bands` has those of each cell, of this `kind`.
    """

    keys: dict[str, Any]
    covers: dict[str, list[str]] = field(default_factory=dict)
    value_count: int = 0
    values: tuple[str, ...] = ()
    bands: dict[str, tuple[str, ...]] = field(default_factory=dict)
    kind: Kind = "category"


@dataclass(frozen=True)
class PublicRecord:
    """All that a recipient is told. It holds nothing that is measured on the original table.

    `privacy` and `fairness` are the plan's sections, and `target` its `[target]`. Under ε,
    `privacy` has the defaults too, as the guarantee is stated in them. `terms` are the access,
    recipient and purpose of `[sharing]`. `fair_for` says yes or no of each model of the panel; it
    is the one thing told of the real rows, and so is empty under ε. Each related table has a record
    of its own. `earlier` counts the releases that this one follows.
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
    methods: Methods
    counted: str = "rows"
    safe_harbor: dict[str, Any] | None = None
    sensitive_file: str | None = None
    sensitive_sha256: str | None = None
    in_parts: bool = False
    threshold: float | Literal["balanced"] = "balanced"
    terms: dict[str, str] = field(default_factory=dict)
    treatments: dict[str, PublicTreatment] = field(default_factory=dict)
    estimator: str = "logistic"
    uses_protected: bool = True
    fair_for: dict[str, bool] = field(default_factory=dict)
    sensitive_target: bool = False
    tables: dict[str, PublicRecord] = field(default_factory=dict)
    rows_per_person: int | None = None
    events_known: int | None = None
    earlier: int = 0
    budget_so_far: dict[str, float] | None = None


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
    """`skipped` says which settings could not run, and why.

    `settings` hold a model's figures, if the plan has one to judge. `utility` holds what a release
    of the whole table keeps for an analyst.
    """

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
    utility: list[Setting] = field(default_factory=list)
    synthetic_methods: list[str] = field(default_factory=list, metadata=UNLISTED)


@dataclass(frozen=True)
class Flag:
    """A gap, named by `metric`, or a `group`, that calls for attention."""

    kind: Literal["outside_four_fifths", "large_difference", "too_small"]
    protected: str
    metric: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class MetricsRecord(GroupMetrics):
    """`rows` were judged; those `without_outcome` or else `without_decision` were left out.

    Of those judged, `outcome_unknown` count toward favorable rates only. `outcomes` has the figures
    of the labels, where the others are of predictions. `passed` is None unless limits were checked.
    """

    file: str | None
    target: str | None
    prediction: str | None
    weights: str | None
    without_outcome: int
    without_decision: int
    flags: list[Flag]
    notes: list[str]
    outcomes: GroupMetrics | None = None
    plan: dict[str, Any] = field(default_factory=dict)
    created: str = ""
    outcome_unknown: int = 0
    scores: ScoreCurves | None = None
    passed: bool | None = None
    checks: list[Check] = field(default_factory=list)


@dataclass(frozen=True)
class TargetMetricsRecord(MetricsRecord, TargetMetrics):
    """The same, for a target of classes or numbers."""


@dataclass(frozen=True, kw_only=True)
class AttackRecord(Attacks):
    """An audit of any release. `checks` are the plan's limits on the attacks' `metrics`."""

    passed: bool = False
    verdict: Verdict = "refused"
    cautions: list[Caution] = field(default_factory=list)
    verification: Verification | None = field(default=None, metadata=UNLISTED)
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

    `axes` names the metric for `privacy`, `fairness` and `utility`, of which the first two may be
    absent. `possible` counts the plans that a larger budget would try. `on_test` is the winner's
    model on people whom the search never saw. `group_thresholds` is only a comparison.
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
    group_thresholds: GroupThresholds | None = None
