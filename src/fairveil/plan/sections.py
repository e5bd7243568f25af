"""The sections of a plan, each with the checks that need no table."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from fairveil.plan.base import Section
from fairveil.plan.mistakes import Lack


def _listed(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    return [value] if isinstance(value, str | int | float) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Value = str | bool | int | float
Names = Annotated[list[str], BeforeValidator(_listed)]
Values = Annotated[list[Value], BeforeValidator(_listed)]
Word = BeforeValidator(_lowered)
Finite = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]

ROLES = ("quasi", "sensitive", "keep", "identifiers")
# Each of these keys names one column.
SINGLE_ROLES = ("person", "survey_weight", "household")


class Columns(Section):
    quasi: Names = Field(default_factory=list)
    sensitive: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    identifiers: Names = Field(default_factory=list)
    person: str | None = None
    person_codes: bool = False
    survey_weight: str | None = None
    household: str | None = None
    categorical: Names = Field(default_factory=list)
    missing: Values = Field(default_factory=list)
    hierarchies: dict[str, str] = Field(default_factory=dict)

    def _conflicts(self) -> Iterator[str]:
        seen: dict[str, str] = {}
        for role in ROLES:
            for name in getattr(self, role):
                if name in seen:
                    yield (
                        f"{name!r} is named in {seen[name]} and again in {role}; "
                        "a column has one role"
                    )
                seen[name] = role
        if self.person is not None and seen.get(self.person, "identifiers") != "identifiers":
            yield f"the person column {self.person!r} is never released as it is"
        if self.person_codes and self.person is None:
            text = "person_codes needs person, the column that says whose row each is"
            yield Lack(text, "columns.person")
        for key, allowed in (("survey_weight", ["keep"]), ("household", ["keep", "identifiers"])):
            name = getattr(self, key)
            if name in seen and seen[name] not in allowed:
                yield f"{name!r} is named in {seen[name]} and again in {key}; a column has one role"
            if name is not None and [self.person, *self.design].count(name) > 1:
                yield f"{name!r} can be only one of person, survey_weight and household"
                return
        if self.survey_weight in self.categorical:
            yield f"survey_weight needs numbers, so take {self.survey_weight!r} out of categorical"

    @property
    def design(self) -> list[str]:
        """A survey's weight and household. They describe the sample, so no method is given them."""
        return [name for name in (self.survey_weight, self.household) if name is not None]

    @property
    def design_released(self) -> list[str]:
        """The weight always is, and the household where `keep` names it."""
        return [name for name in self.design if name == self.survey_weight or name in self.keep]


class Bounded(Section):
    """A rule that may pick out the numbers on one side of a bound, the bound included."""

    at_least: Finite | None = None
    at_most: Finite | None = None

    @property
    def cut(self) -> float | None:
        """The least number of the upper side, whichever side is picked."""
        return self.at_least if self.at_most is None else math.nextafter(self.at_most, math.inf)

    def picks(self, numbers: Any) -> Any:
        """Whether a number, or each of an array, is on the side picked. NaN is not."""
        return numbers >= self.at_least if self.at_most is None else numbers <= self.at_most

    def _given(self, *others: str) -> list[str]:
        return [key for key in (*others, "at_least", "at_most") if getattr(self, key) is not None]


TargetKind = Literal["classes", "number"]
NO_RULE = "give either favorable = [...] or at_least = NUMBER or at_most = NUMBER"


class Target(Bounded):
    """With no `kind`, an outcome is favorable or not."""

    column: str
    kind: Annotated[TargetKind, Word] | None = None
    favorable: Values | None = Field(default=None, min_length=1)

    def lacks_favorable(self, needing: str, instead: str = "") -> str:
        """The refusal of whatever cannot work on classes or numbers."""
        how = f"{instead}, or replace" if instead else "Replace"
        return (
            f'{needing} needs a favorable outcome, and [target] kind = "{self.kind}" has none. '
            f"{how} kind with favorable = [...] or at_least = NUMBER."
        )

    def _conflicts(self) -> Iterator[str]:
        given = self._given("favorable")
        if self.kind:
            for key in given:
                yield f'kind = "{self.kind}" has no favorable outcome; remove kind, or {key}'
        elif len(given) != 1:
            keys = "target.favorable", "target.at_least", "target.at_most"
            yield NO_RULE if given else Lack(NO_RULE, *keys)


class Protected(Bounded):
    """How one column's values fall into groups. With no rule, each value is a group.

    So it is with `reference`, the group that each of the others is compared with.
    """

    privileged: Values | None = Field(default=None, min_length=1)
    reference: Value | None = None

    def _conflicts(self) -> Iterator[str]:
        if len(given := self._given("privileged", "reference")) > 1:
            yield f"give {given[0]} or {given[1]}, not both"

    @property
    def has_sides(self) -> bool:
        """Whether it makes two groups, the privileged and the rest."""
        return self.privileged is not None or self.cut is not None


class MethodSection(Section):
    """A method owns its further options, so the registry checks those and not this class."""

    model_config = ConfigDict(extra="allow")
    method: Annotated[str, Word]

    @property
    def options(self) -> dict[str, Any]:
        """Every key that the plan gave, but the method's name."""
        return self.model_dump(exclude={"method"}, exclude_unset=True, exclude_none=True)


class Privacy(MethodSection):
    k: int | None = Field(default=None, ge=1)
    l: int | None = Field(default=None, ge=1)
    c: Finite | None = Field(default=None, gt=0)
    t: Share | None = None

    def _conflicts(self) -> Iterator[str]:
        if self.c is not None and self.l is None:
            yield Lack("c belongs to recursive (c, l)-diversity, so it needs l", "privacy.l")


class Fairness(MethodSection):
    strength: Share = 1.0
    weight_column: str | None = None

    def _conflicts(self) -> Iterator[str]:
        name = self.weight_column
        if name is not None and not (name and name.isprintable() and name == name.strip()):
            yield "weight_column should be a name on one line, with no space around it"


AttackName = Literal[
    "attribute_inference",
    "mutual_information",
    "reconstruction",
    "singling_out",
    "linkage",
    "inference",
    "membership",
]
Reconstructor = Literal["trees", "autoencoder", "variational", "adversarial"]
NETWORKS = ("autoencoder", "variational", "adversarial")


class Attacks(Section):
    """With no `run`, all that apply are run. `run = []` is for data whose terms forbid them."""

    run: Annotated[list[Annotated[AttackName, Word]], BeforeValidator(_listed)] | None = None
    folds: int | None = Field(default=None, ge=2, le=20)
    reconstructor: Annotated[Reconstructor, Word] = "trees"
    loss: Annotated[Literal["l1", "l2"], Word] = "l1"
    inversion: bool = True
    group_output: bool = False
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    epochs: int | None = Field(default=None, ge=1, le=100_000)

    @property
    def weakening(self) -> list[str]:
        """The keys in use with which reconstruction may find less than it does by default."""
        given = {"inversion": not self.inversion}
        if self.reconstructor in NETWORKS:
            given |= {
                key: getattr(self, key) for key in ("group_output", "learning_rate", "epochs")
            }
        return [key for key, value in given.items() if value]


class SafeHarbor(Section):
    """Where HIPAA's clauses apply. `small_zips` replaces the dated list of small ZIP prefixes."""

    zip: Names = Field(default_factory=list)
    dates: Names = Field(default_factory=list)
    birth_dates: Names = Field(default_factory=list)
    ages: Names = Field(default_factory=list)
    allow: Names = Field(default_factory=list)
    small_zips: list[Annotated[str, Field(pattern=r"^[0-9]{3}$")]] | None = None
    year: int | None = Field(default=None, ge=1900, le=9999)

    @property
    def treated(self) -> dict[str, str]:
        """Each column that a clause changes, and that clause."""
        return {name: key for key in CLAUSES if key != "allow" for name in getattr(self, key)}


CLAUSES = ("zip", "dates", "birth_dates", "ages", "allow")


class Risk(Section):
    """0.09 is the threshold of the EMA and Health Canada."""

    population: str | None = None
    population_size: int | None = Field(default=None, ge=1, le=10**12)
    threshold: Share = 0.09


class Assess(Section):
    """Chester (2021) de-identified everyone before the split, and took categories as Gaussian."""

    deidentify: Annotated[Literal["training", "everyone"], Word] = "training"
    categories: Annotated[Literal["counts", "gaussian"], Word] = "counts"


class Model(Section):
    estimator: Annotated[Literal["logistic", "naive_bayes", "boosting", "forest"], Word] = (
        "logistic"
    )
    threshold: Annotated[Literal["balanced"] | Share, Word] = "balanced"
    judge: Annotated[Literal["plan", "worst"], Word] = "plan"
    bound: Annotated[Literal["estimate", "interval"], Word] = "estimate"
    uses_protected: bool = True
