"""What a method says of itself. The run, the checks and the reports know nothing else of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from fairveil.errors import InputError, suggest

# In the order of the run.
Stage = Literal["synthesize", "resample", "sanitize", "deidentify", "relabel", "weigh"]
Cells = Literal["exact", "range", "mean", "separate", "drawn", "changed", "latent"]
Guarantee = Literal["k-anonymity", "l-diversity", "differential privacy"]

STAGES: tuple[Stage, ...] = get_args(Stage)

# For each stage, the forms of cell that it can make, and what each of those can guarantee.
_POSSIBLE: dict[Stage | None, dict[Cells, Guarantee | None]] = {
    None: {"exact": None},
    "synthesize": {"drawn": "differential privacy"},
    "resample": {"exact": None},
    "sanitize": {"changed": None, "latent": None},
    "deidentify": {
        "exact": "k-anonymity",
        "range": "k-anonymity",
        "mean": "k-anonymity",
        "separate": "l-diversity",
    },
    "relabel": {"exact": None},
    "weigh": {"exact": None},
}


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a method does to a table, what it guarantees, and the words to tell a reader with.

    A method holds one as its class attribute `description`, which a subclass inherits.

    Parameters
    ----------
    stage : str
        Where it runs: "synthesize", "resample", "sanitize", "deidentify", "relabel" or "weigh", in
        that order. None stands for no method.
    cells : str, default "exact"
        What it makes of the columns that it treats. A de-identifier leaves quasi-identifiers
        "exact", writes a "range" or set that is true of the row, writes its class's "mean", or
        keeps the sensitive columns "separate". A synthesizer's rows are "drawn". A sanitizer's
        cells are "changed", or replaced by "latent" columns.
    guarantee : str, default None
        "k-anonymity", "l-diversity" for separate cells, or "differential privacy" for drawn ones.
        With None, the report and the data card say that it gives no formal guarantee.
    suppresses : bool, default False
        Whether a de-identifier may leave rows out.
    refuses : dict, default {}
        Keys of a plan that it cannot be combined with, such as "columns.person", each with the
        message for the user. What `cells` and `guarantee` rule out is refused anyway.
    title : str, default ""
        Its name in the report, with its authors.
    summary : str, default ""
        A paragraph of Markdown for the data card. `$method` stands for its name in the plan,
        `$groups` for the protected groups, `$weight` for the column of weights, and `$balanced`
        for "the rate of the favorable outcome" or its like for the kind of target.
    caveats : tuple of str, default ()
        Sentences on where a privacy method's protection ends, for the report and the data card.
    regional : bool, default False
        Whether a cluster can run it. That takes Mondrian's cuts, or a weigher.
    slow : bool, default False
        Whether `tune` should try it only when it is named.
    common_values : bool, default False
        Whether a synthesizer draws no value that fewer than its `k` people have. The run checks it.

    Examples
    --------
    >>> from fairveil.privacy import Mondrian
    >>> class Mine(Mondrian):
    ...     description = Mondrian.description.changed(title="my own cuts")
    >>> Mine.description.cells, Mine.description.guarantee
    ('range', 'k-anonymity')
    """

    stage: Stage | None
    cells: Cells = "exact"
    guarantee: Guarantee | None = None
    suppresses: bool = False
    refuses: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    summary: str = ""
    caveats: tuple[str, ...] = ()
    regional: bool = False
    slow: bool = False
    common_values: bool = False

    searches: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.stage not in _POSSIBLE:
            raise InputError(
                f"There is no stage {self.stage!r}. {suggest(str(self.stage), STAGES)}"
            )
        if self.cells not in (forms := _POSSIBLE[self.stage]):
            raise InputError(
                f"The stage {self.stage!r} makes no {self.cells!r} cells. "
                + suggest(str(self.cells), forms)
            )
        if self.guarantee not in (None, possible := forms[self.cells]):
            raise InputError(
                f"With {self.cells!r} cells, the guarantee cannot be {self.guarantee!r}. "
                f"Say {possible!r}."
            )
        by_region = self.stage == "weigh" or (self.cells == "range" and not self.suppresses)
        if self.regional and not by_region:
            raise InputError(
                "A cluster runs only ranges that keep every row, and weights. Say regional=False."
            )
        if isinstance(self.caveats, str):
            raise InputError("caveats should be a tuple of sentences, even where there is one.")

    @property
    def spends_budget(self) -> bool:
        """Whether every look at the real rows, by any step, would have to count towards ε."""
        return self.guarantee == "differential privacy"

    def changed(self, **fields: Any) -> Self:
        """A copy with these fields set, for a subclass that differs from its parent.

        Parameters
        ----------
        **fields
            Any of the parameters of `Description`.

        Examples
        --------
        >>> Description(stage="sanitize", cells="changed").changed(slow=True).slow
        True
        """
        return replace(self, **fields)


class Searched(Description):
    """Of a weigher whose `weights` Mitiband searches for, where the plan has none."""

    searches = True


NO_METHOD = Description(stage=None)


class Methods(NamedTuple):
    """The descriptions of a plan's two methods."""

    privacy: Description = NO_METHOD
    fairness: Description = NO_METHOD
