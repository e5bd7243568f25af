"""What the privacy measures return."""

from __future__ import annotations

from dataclasses import dataclass, field

from fairveil.errors import Check


@dataclass(frozen=True)
class GroupRisk:
    protected: str
    group: str
    prosecutor_max: float
    prosecutor_mean: float
    share_above_threshold: float


@dataclass(frozen=True)
class Risk:
    """Re-identification risk, for an outsider who knows the values of `columns`.

    With no `population`, journalist and marketer risk are upper bounds. `drivers` is how far the
    mean risk would fall were a column unknown.
    """

    columns: tuple[str, ...]
    classes: int
    unique_share: float
    prosecutor_max: float
    prosecutor_mean: float
    rows_by_class_size: dict[str, int]
    journalist_max: float | None = None
    marketer: float | None = None
    population: bool = False
    threshold: float | None = None
    share_above_threshold: float | None = None
    by_group: list[GroupRisk] = field(default_factory=list)
    drivers: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Diversity:
    """What one sensitive column achieves in its worst class.

    `c` is the ratio that the plan's c must exceed, and None where no c would do or none was asked.
    """

    column: str
    l: int
    t: float
    c: float | None


@dataclass(frozen=True)
class Verification:
    """What a table achieves, counted from its own cells. `k` is None with no quasi-identifier.

    With person codes, `linked_unique_share` is the share of people whose series of classes is
    theirs alone. `unlisted` are the columns of the file that the plan names nowhere.
    """

    passed: bool
    rows: int
    counted: str
    k: int | None
    l: int | None
    t: float | None
    sensitive: list[Diversity]
    risk: Risk | None
    risk_with_all_columns: Risk
    checks: list[Check]
    notes: list[str]
    linked_unique_share: float | None = None
    people: int | None = None
    anatomy: bool = False
    unlisted: list[str] = field(default_factory=list)
    file: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class GroupLoss:
    """What de-identification cost one group. Each measure is a mean over its rows."""

    protected: str
    group: str
    rows: int
    ncp: float | None
    mean_class_size: float | None
    suppressed_share: float
    discernibility: float | None = None
    classification_metric: float | None = None


@dataclass(frozen=True)
class InformationLoss:
    ncp: float
    by_column: dict[str, float]
    by_group: list[GroupLoss]
    mean_class_size: float | None = None
    suppressed_share: float = 0.0
    discernibility: float | None = None
    classification_metric: float | None = None
