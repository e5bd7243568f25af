"""The sections of a plan, each with the checks that need no table."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from fairveil.plan.base import Section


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


class Columns(Section):
    quasi: Names = Field(default_factory=list)
    sensitive: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    identifiers: Names = Field(default_factory=list)
    person: str | None = None
    person_codes: bool = False
    categorical: Names = Field(default_factory=list)
    missing: Values = Field(default_factory=list)
    hierarchies: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        seen: dict[str, str] = {}
        for role in ROLES:
            for name in getattr(self, role):
                if name in seen:
                    raise ValueError(
                        f"{name!r} is named in {seen[name]} and again in {role}; "
                        "a column has one role"
                    )
                seen[name] = role
        if self.person is not None and seen.get(self.person, "identifiers") != "identifiers":
            raise ValueError(f"the person column {self.person!r} is never released as it is")
        if self.person_codes and self.person is None:
            raise ValueError("person_codes needs person, the column that says whose row each is")
        return self


class Target(Section):
    column: str
    favorable: Values | None = Field(default=None, min_length=1)
    at_least: Finite | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.favorable is None) == (self.at_least is None):
            raise ValueError("give either favorable = [...] or at_least = NUMBER")
        return self


class Protected(Section):
    """How one column's values fall into groups. With neither rule, each value is a group."""

    privileged: Values | None = Field(default=None, min_length=1)
    at_least: Finite | None = None

    @model_validator(mode="after")
    def _at_most_one_rule(self) -> Self:
        if self.privileged is not None and self.at_least is not None:
            raise ValueError("give privileged or at_least, not both")
        return self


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

    @model_validator(mode="after")
    def _c_needs_l(self) -> Self:
        if self.c is not None and self.l is None:
            raise ValueError("c belongs to recursive (c, l)-diversity, so it needs l")
        return self


class Fairness(MethodSection):
    strength: Share = 1.0


AttackName = Literal[
    "attribute_inference",
    "mutual_information",
    "reconstruction",
    "singling_out",
    "linkage",
    "inference",
    "membership",
]


class Attacks(Section):
    """With no `run`, all that apply are run. `run = []` is for data whose terms forbid them."""

    run: Annotated[list[Annotated[AttackName, Word]], BeforeValidator(_listed)] | None = None
    reconstructor: Annotated[Literal["trees", "autoencoder", "variational"], Word] = "trees"
    loss: Annotated[Literal["l1", "l2"], Word] = "l1"


class SafeHarbor(Section):
    """Where HIPAA's clauses apply. `small_zips` replaces the dated list of small ZIP prefixes."""

    zip: Names = Field(default_factory=list)
    dates: Names = Field(default_factory=list)
    birth_dates: Names = Field(default_factory=list)
    ages: Names = Field(default_factory=list)
    allow: Names = Field(default_factory=list)
    small_zips: list[Annotated[str, Field(pattern=r"^[0-9]{3}$")]] | None = None
    year: int | None = Field(default=None, ge=1900, le=9999)


CLAUSES = ("zip", "dates", "birth_dates", "ages", "allow")


class Risk(Section):
    """0.09 is the threshold of the EMA and Health Canada."""

    population: str | None = None
    threshold: Share = 0.09


class Model(Section):
    estimator: Annotated[Literal["logistic", "naive_bayes", "boosting", "forest"], Word] = (
        "logistic"
    )
    threshold: Annotated[Literal["balanced"] | Share, Word] = "balanced"
