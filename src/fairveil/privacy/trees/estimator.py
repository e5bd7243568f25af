"""The estimator that draws a new table, one column after another."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Floats, Indexes, Mask
from fairveil.description import Description
from fairveil.errors import GuaranteeError, InputError, suggest
from fairveil.findings import Check
from fairveil.formats import listed, percent
from fairveil.plan.sections import Target
from fairveil.privacy.base import Deidentifier, check_count, listed_names
from fairveil.privacy.rule_mistakes import kind_mistakes
from fairveil.privacy.rules import Rulebook, RulesLike
from fairveil.privacy.trees.tree import tree_of
from fairveil.privacy.trees.values import UNDRAWN, Values, people_in, values_of
from fairveil.progress import step
from fairveil.table.combinations import combinations
from fairveil.table.groups import column_of
from fairveil.table.kinds import kind_of

MAX_ROWS = 20_000_000
# A combination of values that so few people have must not be drawn just as often.
_FEW = 2
_FRESH_STARTS, _FEWEST_AFRESH = 20, 200
_MOST_NAMES = 6


class Trees(Deidentifier):
    """Draw new rows from decision trees: each column from real values, given the earlier columns.

    It gives no formal guarantee, so attack what it draws, as `release` does. A fitted one holds
    real values: keep it as private as the table.

    Parameters
    ----------
    k : int
        The fewest people behind any leaf and any value. Rarer numbers and dates are pooled with
        their neighbours, and rarer categories are never drawn.
    rules : dict, default None
        What a plan's `[rules]` holds. No drawn row breaks one.
    quasi : list of str, default None
        Columns that an outsider could know. Their rare combinations are broken up.
    protected : list of str, default None
        Columns to draw first, so that their groups keep their sizes and their relations.
    target : str or a plan's target, default None
        The column to draw next, so that the gaps between those groups are kept.
    person : str, default None
        The column that says whose row each is. Without it, each row is a person.
    rows : int, default None
        How many rows `transform` draws. By default, as many as were fitted.
    random_state : int, default None
        Seeds the drawing of rows.

    Attributes
    ----------
    notes_ : list of str
        What was pooled or left out.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.privacy import Trees
    >>> table = pd.DataFrame({"age": [30, 60] * 20 + [97], "sex": ["F", "M"] * 20 + ["M"]})
    >>> sorted(set(Trees(k=5, random_state=0).fit_transform(table)["age"]))
    [30, 60]
    """

    description = Description(
        stage="synthesize",
        cells="drawn",
        common_values=True,
        title="sequential decision trees, Reiter, 2005",
        summary=(
            "Each column was drawn from real values, in the leaf of a decision tree on the columns "
            "before it. Numbers and dates that few people have were pooled with their neighbours, "
            "and categories that few have were replaced."
        ),
        caveats=(
            "Extremes and rare categories are gone, and weak relations may be too, so confirm a "
            "finding on real data.",
            "Each row was drawn by itself, so a person’s series of rows is not kept.",
        ),
    )

    def __init__(
        self,
        k: int,
        *,
        rules: RulesLike = None,
        quasi: Any = None,
        protected: Any = None,
        target: str | Target | None = None,
        person: str | None = None,
        rows: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.k = k
        self.rules = rules
        self.quasi = quasi
        self.protected = protected
        self.target = target
        self.person = person
        self.rows = rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        check_count("k", self.k, MAX_ROWS)
        check_count("rows", 1 if self.rows is None else self.rows, MAX_ROWS)
        names, person = [name for name in X if name != self.person], self._people(X)
        book, rng = self._rulebook(X, names), np.random.default_rng(self.random_state)
        first, quasi = listed_names(self.protected), listed_names(self.quasi)
        target = listed_names(
            self.target.column if isinstance(self.target, Target) else self.target
        )
        for name in (*first, *quasi, *target):
            column_of(X, name)
        shares = _shares(person, self.k, rng)
        with step("Growing the trees", len(names)) as advance:
            columns = {name: values_of(X[name], person, self.k, book.cuts(name)) for name in names}
            self._trees, earlier = {}, dict[str, Values]()
            alike = known = np.ones(len(X), dtype=np.intp)
            for name in sorted(names, key=lambda name: (name not in first, name not in target)):
                alike, *crowds = _parted(alike, columns[name].codes, person)
                if name in quasi:
                    known, crowd = _parted(known, columns[name].codes, person)
                    crowds.append(crowd)
                self._trees[name] = tree_of(columns[name], earlier, shares, self.k, crowds, rng)
                earlier[name] = columns[name]
                advance()
        self._values = {name: one.values for name, one in columns.items()}
        self._book, self._rng, self._fitted_rows = book, rng, len(X)
        self.rare_ = {name: one.rare for name, one in columns.items()}
        self._take_notes(X)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """New rows. Nothing of `X` is read, not even its length."""
        return self.sample(self.rows)

    def sample(self, rows: int | None = None) -> pd.DataFrame:
        """Draw a DataFrame of new rows, afresh at each call. More rows tell more of the real ones.

        Parameters
        ----------
        rows : int, default None
            How many to draw. By default, as many as were fitted.

        Examples
        --------
        >>> import pandas as pd
        >>> from fairveil.privacy import Trees
        >>> Trees(k=5).fit(pd.DataFrame({"sex": ["F", "M"] * 25})).sample(3).shape
        (3, 1)
        """
        check_is_fitted(self, "rare_")
        rows = self._fitted_rows if rows is None else rows
        check_count("rows", rows, MAX_ROWS)
        with step("Drawing synthetic rows"):
            parts = [self._draw(rows)]
            # Its earlier columns can leave a row no value that the rules allow.
            while (lacking := rows - sum(map(len, parts))) > 0:
                if len(parts) > _FRESH_STARTS:
                    raise InputError(
                        "[rules] allow next to none of the rows that the table's common values "
                        "make. Check the rules on "
                        f"{listed(list(map(repr, self._book.columns)), _MOST_NAMES)}."
                    )
                parts.append(self._draw(min(4 * lacking, rows) + _FEWEST_AFRESH)[:lacking])
            return pd.concat(parts, ignore_index=True)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self, "rare_")
        return np.array(list(self._values), dtype=object)

    def _draw(self, rows: int) -> pd.DataFrame:
        codes, kinds = dict[str, Indexes](), np.zeros(rows, dtype=np.intp)
        for name, tree in self._trees.items():
            rule = partial(self._allows, codes, name) if name in self._book.columns else None
            codes[name] = tree.draw(codes, kinds, self._rng, rule)
            if not (kept := codes[name] != UNDRAWN).all():
                codes, kinds = {one: found[kept] for one, found in codes.items()}, kinds[kept]
            kinds = np.unique(kinds * len(self._values[name]) + codes[name], return_inverse=True)[1]
        return self._decoded({name: codes[name] for name in self._values})

    def _allows(
        self, codes: Mapping[str, Indexes], name: str, rows: Indexes, tried: Indexes
    ) -> Mask:
        earlier = {one: codes[one][rows] for one in self._book.columns if one in codes}
        return self._book.allows(self._decoded(earlier | {name: tried}))

    def _decoded(self, codes: Mapping[str, Indexes]) -> pd.DataFrame:
        return pd.DataFrame(
            {name: self._values[name].take(at).reset_index(drop=True) for name, at in codes.items()}
        )

    def _people(self, table: pd.DataFrame) -> Indexes:
        person = np.arange(len(table))
        if self.person is not None:
            person = pd.factorize(column_of(table, self.person))[0]
            if (person < 0).any():
                raise InputError(f"{self.person!r} is empty in some rows. Each must have a person.")
        if (people := person.max(initial=-1) + 1) < self.k:
            found = f"only {people} {'rows' if self.person is None else 'people'} in all"
            raise GuaranteeError([Check("k", "k", f"at least {self.k}", found, False)])
        return person

    def _rulebook(self, table: pd.DataFrame, names: list[str]) -> Rulebook:
        if not names:
            raise InputError("Trees needs a column to draw, besides the person's.")
        book = Rulebook.of(self.rules)
        for name in (name for name in book.columns if name not in names):
            raise InputError(f"rules names {name!r}, which is not drawn. {suggest(name, names)}")
        for mistake in kind_mistakes(book, {name: kind_of(table[name]) for name in names}):
            raise InputError(mistake)
        return book

    def _take_notes(self, table: pd.DataFrame) -> None:
        rare = sorted(filter(self.rare_.get, self.rare_), key=lambda name: -self.rare_[name])
        emptied = [name for name in rare if self._values[name].isna().all()]
        replaced = [n for n in rare if kind_of(table[n]) == "category" and n not in emptied]
        pooled = [name for name in rare if name not in (*emptied, *replaced)]
        for names, fate in (
            (emptied, "left nothing to draw, so these columns are empty"),
            (replaced, "were replaced by common categories"),
            (pooled, "were pooled with their neighbours"),
        ):
            if names:
                each = [f"{name} ({percent(self.rare_[name] / len(table))})" for name in names]
                text = f"Values that fewer than {self.k} people have {fate}: "
                self._note("rare_values", f"{text}{listed(each, _MOST_NAMES)}.", names)
        if self.person is not None:
            text = (
                f"Leaves and values count people, by {self.person!r}. Each row is drawn by itself, "
                "so a person’s series of rows is not kept."
            )
            self._note("series_not_kept", text, [self.person])


def _parted(alike: Indexes, codes: Indexes, person: Indexes) -> tuple[Indexes, Indexes]:
    """Number the rows that are alike with one more column, and negate those that it makes rare."""
    after = combinations([alike, codes - UNDRAWN]) + 1
    now, before = (people_in(kinds, person)[kinds] for kinds in (after, alike))
    return after, np.where((now <= _FEW) & (before > _FEW), -alike, alike)


def _shares(person: Indexes, k: int, rng: np.random.Generator) -> Floats:
    """Each row's share of its person. Nobody gives more rows than k people have."""
    counts = np.bincount(person)
    most, order = np.sort(counts)[-k], np.lexsort((rng.random(len(person)), person))
    places = np.argsort(order) - (np.cumsum(counts) - counts)[person]
    return (places < most) / np.minimum(counts, most)[person]
