"""The estimator that changes outcomes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Floats, Indexes, Mask
from fairveil.description import Description
from fairveil.errors import InputError
from fairveil.fairness.base import Mitigator, TargetLike
from fairveil.fairness.relabeling.aims import aims_of
from fairveil.fairness.relabeling.outcomes import Guard, common_rows, drawn, guarded
from fairveil.formats import counted
from fairveil.table.assigning import with_columns
from fairveil.table.cells import Labels
from fairveil.table.encoding import CellEncoder
from fairveil.table.groups import NO_OUTCOME, Groups, ProtectedLike, as_rules, column_of
from fairveil.table.kinds import Kind, kind_of, position

_LEAST_GROUP, _MOST_GROUPS = 20, 50


class Relabeling(Mitigator):
    """Change few outcomes, so that a model of any common kind that is trained on them is fair.

    After the massaging of Kamiran and Calders (2012). It finds the most accurate way to decide
    that evens out the groups, and sets labels near the boundary to that decision. Logistic
    regression, boosting and a forest are trained on the result, to correct how far it goes.
    **A changed label is not true of its person.** Judge a model on rows that were not relabeled.

    Every column but the target and `person` is an input, in cell notation or exact. Where
    `X` is de-identified, or lacks a protected column, give `fit` the `original` rows too.

    Parameters
    ----------
    protected : str, list or dict
        Names, or what a plan's `[protected]` holds. Several columns are intersected.
    target : str or dict, default None
        What a plan's `[target]` holds, or the name of a column of two values, of which the one
        that sorts last is favorable. `fit` needs it, as a `y` cannot be changed.
    strength : float, default 1.0
        From 0, which changes no label, to 1: the share of each gap to close.
    threshold : float, default 0.5
        The probability at which the recipient will decide.
    limits : dict, default None
        What a plan's `[limits]` holds. The rates that they compare are the ones evened out. With
        none, it is the share of favorable decisions.
    person : str, default None
        The column that says whose row each is.
    labels : dict, default None
        For each column with hierarchy labels in it, the values under each label.
    random_state : int, default None
        Seeds the models, and the values that changed outcomes take.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairveil.fairness import Relabeling
    >>> table = pd.DataFrame({"sex": ["F", "M"] * 100, "score": range(200)})
    >>> table["hired"] = table["score"] > table["sex"].map({"F": 150, "M": 50})
    >>> fair = Relabeling("sex", "hired", random_state=0).fit_transform(table)
    >>> fair[fair["hired"] != table["hired"]].groupby("sex")["hired"].mean().to_dict()
    {'F': 1.0, 'M': 0.0}
    """

    description = Description(
        stage="relabel",
        title="relabeling, after Kamiran and Calders, 2012",
        summary=(
            "Some outcomes were changed so that a model trained on this table treats $groups more "
            "alike. Train on the table as it is, with no weights. Judge your model on true "
            "outcomes from elsewhere, since these would flatter it."
        ),
    )
    # How a release keeps its l, t and rules. The run sets it.
    _guard: Guard | None = None

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        threshold: float = 0.5,
        limits: Mapping[str, Sequence[float]] | None = None,
        person: str | None = None,
        labels: Mapping[str, Labels] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.protected = protected
        self.target = target
        self.strength = strength
        self.threshold = threshold
        self.limits = limits
        self.person = person
        self.labels = labels
        self.random_state = random_state

    def fit(
        self,
        X: pd.DataFrame,
        y: Any = None,
        *,
        original: pd.DataFrame | None = None,
    ) -> Self:
        """`original` holds the same rows in the same order, exact, with every protected column.

        It sets how far each group's rate is moved, and a group that `X` does not show is guessed
        by a model of other people's.
        """
        self._begin_fit(X)
        if not (isinstance(self.threshold, int | float) and 0 <= self.threshold <= 1):
            raise InputError("threshold should be a number between 0 and 1.")
        if original is not None and len(original) != len(X):
            raise InputError("original should hold the rows of X, in the same order.")
        self.threshold_ = float(self.threshold)
        self.rule_: Any = None
        self.changed_, self.donors_ = np.zeros(len(X), dtype=bool), np.arange(len(X))
        labels = self._outcomes(X)
        groups = self._groups(X if original is None else original, self.labels)
        self.keys_ = self._compared(groups, labels)
        if self.strength == 0:
            return self
        if len(np.unique(labels[labels != NO_OUTCOME])) < 2:
            return self._idle("the table does not have both outcomes")
        if len(self.keys_) < 2:
            return self._idle(f"no two groups have {_LEAST_GROUP} rows with an outcome each")
        if not self._inputs(X):
            return self._idle("there is no other column for a model to learn from")
        self._relabel(X, original, labels, groups)
        return self if self.changed_.any() else self._idle("no change would even out the groups")

    def _relabel(
        self,
        X: pd.DataFrame,
        original: pd.DataFrame | None,
        labels: NDArray[np.intp],
        groups: Groups,
    ) -> None:
        # These take long to import, and every plan's check imports this module.
        from fairveil.fairness.relabeling.models import GroupModel, LinearView, OutcomeModel
        from fairveil.fairness.relabeling.rule import Rows, Rule, Setting, rule_for
        from fairveil.fairness.relabeling.steering import People, steer

        # One stream each, so that what one step draws does not depend on another's rows.
        rngs = iter(np.random.default_rng(self.random_state).spawn(4))
        known, favorable, size = labels != NO_OUTCOME, labels == 1, len(self.keys_)
        person = np.arange(len(X))
        if self.person is not None:
            person = pd.factorize(column_of(X, self.person), use_na_sentinel=False)[0]
        released, exact = self._encode(X, original)
        numbers = self._numbers(groups)
        people = People(
            released[known], exact[known], favorable[known], numbers[known], size, person[known]
        )
        self.outcome_model_ = OutcomeModel(people.released, people.favorable, next(rngs))
        chances = self.outcome_model_.chances(released)

        # A class's commonest value looks like a group, and may not be the row's.
        self.shows_groups_ = set(as_rules(self.protected)) <= set(X)
        shown, hidden = self._shown(X)
        if (shown != numbers)[~hidden].any():
            self.shows_groups_, hidden = False, np.ones(len(X), dtype=bool)
        members, rng = np.eye(size + 1)[shown], next(rngs)
        self.group_model_ = None
        if hidden.any():
            model = GroupModel(released[hidden], numbers[hidden], person[hidden], rng, size + 1)
            self.group_model_, members[hidden] = model, model.out_of_fold
        members = members[:, :size]
        self.linear_view_ = LinearView(released, members, chances, self.threshold_)
        rows = Rows(chances, members, self.linear_view_.of(released))

        column = X[self._column()]
        pools = [common_rows(column, labels == side, person) for side in (0, 1)]
        donors, aims = drawn(labels, pools, next(rngs)), aims_of(self.limits or {})
        self.values_ = [column.take(pool).reset_index(drop=True) for pool in pools]

        def changes(setting: Setting) -> tuple[Rule, Floats, Mask]:
            rule = rule_for(rows.take(known), aims, self.threshold_, setting)
            urges = rule.urges(rows, favorable) * known
            return rule, urges, guarded(urges, donors, favorable, self._guard)

        def labels_for(setting: Setting) -> Mask:
            return (favorable ^ changes(setting)[2])[known]

        decisions = chances[known] >= self.threshold_
        moves, breadth = steer(people, decisions, aims, self.threshold_, labels_for, next(rngs))
        self.rule_, urges, self.changed_ = changes(Setting(self.strength * moves, breadth))
        self.donors_ = np.where(self.changed_, donors, self.donors_)
        if kept := int((urges > 0).sum() - self.changed_.sum()):
            text = (
                f"{kept:,} of the {(urges > 0).sum():,} labels that relabeling chose were left as "
                "they are, so that l and t hold for the target. A gap between groups may remain."
            )
            self._note("labels_kept", text, [self._column()])

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **given: Any) -> pd.DataFrame:
        """`X` with its outcomes changed. It takes what `fit` does."""
        column = self.fit(X, y, **given)._column()
        return with_columns(X, {column: X[column].take(self.donors_).set_axis(X.index)})

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Other people's rows, under the fitted rule. Without the target they stay as they are."""
        from fairveil.fairness.relabeling.rule import Rows

        check_is_fitted(self)
        if self.rule_ is None or (name := self._column()) not in X or not len(X):
            return X.copy()
        labels, released = self._outcomes(X), self.encoder_.transform(X).to_numpy()
        shown, hidden = self._shown(X)
        members = np.eye(len(self.keys_) + 1)[shown]
        if self.group_model_ and hidden.any():
            members[hidden] = self.group_model_.chances(released[hidden])
        chances, linear = self.outcome_model_.chances(released), self.linear_view_.of(released)
        urges = self.rule_.urges(Rows(chances, members[:, :-1], linear), labels == 1)
        values = pd.concat([X[name], *self.values_])
        pools = np.split(np.arange(len(X), len(values)), [len(self.values_[0])])
        donors = drawn(labels, pools, np.random.default_rng(self.random_state))
        rows = np.where((urges > 0) & (labels != NO_OUTCOME), donors, np.arange(len(X)))
        return with_columns(X, {name: values.take(rows).set_axis(X.index)})

    def _column(self) -> str:
        if (target := self._target()) is None:
            raise InputError("Relabeling changes a column, so it needs `target` and takes no `y`.")
        if not isinstance(target, str) and target.kind:
            raise InputError(target.lacks_favorable("Relabeling", "Use Reweighing"))
        return target if isinstance(target, str) else target.column

    def _inputs(self, X: pd.DataFrame) -> list[str]:
        return [name for name in X if name not in (self._column(), self.person)]

    def _outcomes(self, X: pd.DataFrame) -> NDArray[np.intp]:
        """1 where favorable. The sides of a bare column are those of the rows fitted on."""
        column, (codes, names) = self._column(), self._labels(X, None)
        if self.rule_ is None:
            self.sides_ = sorted(filter(None, names), key=lambda n: (position(n) or 0, n))
        if len(self.sides_) > 2 or not set(names) <= {"", *self.sides_}:
            raise InputError(
                f"{column!r} has more than two values. Say which are favorable, as in "
                f"target={{'column': {column!r}, 'favorable': [...]}}."
            )
        sides = np.array([self.sides_.index(n) if n else NO_OUTCOME for n in names] + [NO_OUTCOME])
        return sides[codes]

    def _compared(self, groups: Groups, labels: NDArray[np.intp]) -> list[str]:
        """The keys of the groups that are large enough to even out."""
        rows = np.bincount(groups.codes[labels != NO_OUTCOME], minlength=len(groups.keys))
        rows = rows * groups.known
        largest = np.argsort(-rows, kind="stable")[:_MOST_GROUPS]
        chosen = sorted(largest[rows[largest] >= _LEAST_GROUP])
        if len(chosen) > 1 and (left := np.count_nonzero(rows) - len(chosen)):
            text = (
                f"Relabeling leaves out {counted(int(left), 'group')} of {groups.title} "
                f"({counted(int(rows.sum() - rows[chosen].sum()), 'row')}). It evens out the "
                f"largest {_MOST_GROUPS} at most, of {_LEAST_GROUP} rows or more."
            )
            self._note("small_groups", text, groups.columns)
        return [groups.keys[one] for one in chosen]

    def _numbers(self, groups: Groups) -> Indexes:
        """Each row's place in `keys_`, or the one after the last."""
        places = {key: place for place, key in enumerate(self.keys_)}
        return np.array([places.get(key, len(places)) for key in groups.keys])[groups.codes]

    def _shown(self, X: pd.DataFrame) -> tuple[Indexes, Mask]:
        """The group that each row's cells show, and the rows whose cells show none."""
        if not self.shows_groups_:
            return np.full(len(X), len(self.keys_)), np.ones(len(X), dtype=bool)
        groups = self._groups(X, self.labels)
        return self._numbers(groups), ~groups.known[groups.codes]

    def _encode(self, X: pd.DataFrame, original: pd.DataFrame | None) -> tuple[Floats, Floats]:
        """The inputs as a recipient trains on them, and as their model will meet them."""
        names, types = self._inputs(X), dict[str, Kind]()
        if original is not None:
            types = {name: kind_of(column_of(original, name)) for name in names}
        self.encoder_ = CellEncoder(types=types, labels=self.labels)
        released = self.encoder_.fit_transform(X[names]).to_numpy()
        return released, released if original is None else self.encoder_.transform(
            original
        ).to_numpy()

    def _idle(self, reason: str) -> Self:
        self._note("nothing_relabeled", f"No label was changed: {reason}.", [self._column()])
        return self
