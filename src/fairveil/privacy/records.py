"""What the privacy measures return."""

from __future__ import annotations

from dataclasses import dataclass, field

from fairveil.findings import UNLISTED, Check
from fairveil.privacy.events.records import EventRisk
from fairveil.privacy.identifiers.records import Identifier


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
class PopulationUniques:
    """The estimated `share` of the rows whose person is alone in a population of this `size`."""

    size: int
    share: float


@dataclass(frozen=True)
class SampleRisk:
    """Risk from an outsider who does not know who was sampled, by person.

    `population` is the sum of the survey weights. Without those, individual risk is one over the
    size of the class, an upper bound. A person's household risk is the chance that any member is
    re-identified, and `expected_by_household` is its sum.
    """

    population: float | None
    individual_max: float
    individual_mean: float
    expected_reidentifications: float
    population_uniques: list[PopulationUniques] = field(default_factory=list)
    households: int | None = None
    household_max: float | None = None
    household_mean: float | None = None
    expected_by_household: float | None = None


@dataclass(frozen=True)
class Diversity:
    """What one sensitive column achieves in its worst class.

    `c` is the ratio that the plan's c must exceed, and None where no c would do or none was asked.
    `homogeneous_rows` are in classes of several rows and one known value, and `blank_rows` in
    those that have a second, or meet l, only by a blank.
    """

    column: str
    l: int
    t: float
    c: float | None
    homogeneous_rows: int = 0
    blank_rows: int = 0


@dataclass(frozen=True)
class RepeatedPeople:
    """Counted by `column`, the smallest class has `k` people. `rows` are in classes too small."""

    column: str
    k: int
    rows: int


@dataclass(frozen=True)
class Outlier:
    """`rows` lie far from all the others. `first_row` counts data rows from 1."""

    column: str
    rows: int
    first_row: int


@dataclass(frozen=True)
class Verification:
    """What a table achieves, counted from its own cells. `k` is None with no quasi-identifier.

    With person codes, `linked_unique_share` is the share of people whose series of classes is
    theirs alone. `unlisted` are the columns of the file that the plan names nowhere.
    `unique_with` is, for each exact column, the share of rows that are unique on it and the
    quasi-identifiers, worst first. `risk_in_context` is from the outsider of `[sharing]`, where
    that one knows more than the quasi-identifiers. With household codes, `unique_households` is
    the share of households whose members' classes, taken together, are theirs alone. `events` is
    what the related tables add.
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
    identifiers: list[Identifier] = field(default_factory=list)
    repeated_people: list[RepeatedPeople] = field(default_factory=list)
    unique_with: dict[str, float] = field(default_factory=dict)
    risk_in_context: Risk | None = None
    sample_risk: SampleRisk | None = None
    unique_households: float | None = None
    events: EventRisk | None = None
    file: str | None = None
    sha256: str | None = None
    kinds: dict[str, str] = field(default_factory=dict, metadata=UNLISTED)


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
    """`trimmed_ncp` is NCP over each column's usual span, which no stray value can widen."""

    ncp: float
    by_column: dict[str, float]
    by_group: list[GroupLoss]
    mean_class_size: float | None = None
    suppressed_share: float = 0.0
    discernibility: float | None = None
    classification_metric: float | None = None
    trimmed_ncp: float | None = None


@dataclass(frozen=True)
class Copies:
    """`share` of the source's `unique_rows` are in a synthetic release too, cell for cell.

    The other two are of a second release, made of some of the people: `members` is the share of
    their unique rows that it has, and `control` that of the people whom it never saw.
    """

    unique_rows: int
    share: float | None
    members: float | None = None
    control: float | None = None
