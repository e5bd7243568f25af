"""The methods and a classifier as one scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from fairveil.arrays import Floats
from fairveil.description import NO_METHOD, STAGES
from fairveil.errors import InputError
from fairveil.fairness.base import Mitigator
from fairveil.models import classifiers
from fairveil.pipeline.notation import in_notation
from fairveil.plan import section
from fairveil.plan.sections import Target
from fairveil.privacy.base import Deidentifier
from fairveil.table.assigning import with_columns
from fairveil.table.cells import CLASS, WEIGHT, Labels
from fairveil.table.encoding import CellEncoder, indicators_of
from fairveil.table.groups import as_rules, column_of, outcomes
from fairveil.table.hierarchy import as_hierarchy
from fairveil.table.kinds import distinct, kind_of, loose


def _classifier_has(name: str) -> Callable[[FairPipeline], bool]:
    return lambda self: hasattr(classifiers.classifier(self.estimator, 0), name)


class FairPipeline(ClassifierMixin, BaseEstimator):
    """Train a classifier on de-identified, mitigated rows, and predict for exact ones.

    `fit` applies the methods in the order of a release. Weights go to the classifier's `fit` and
    never among its inputs. `X` is a DataFrame with the protected columns and without the outcome,
    and to the methods `y` is one more column: the one that their `target` names, or else `y.name`.
    Their `target`, `protected`, `labels` and `random_state` are filled in where they are None.

    Parameters
    ----------
    estimator : str or classifier, default "logistic"
        A plan's name for one, or any classifier. With a weigher, it must take sample weights.
    privacy : Deidentifier, default None
        Such as `Mondrian` or `Synthetic`. It treats the training rows only.
    fairness : mitigation, default None
        Such as `Reweighing`, `Resampling`, `Relabeling` or `Transport`. If it has a `threshold`,
        `predict` decides at that. A sanitizer also changes the rows to predict for.
    encoder : transformer or "passthrough", default None
        What turns cells into the classifier's inputs: by default a `CellEncoder`. Pass the cells
        through to a classifier that reads them itself, as `Mitiband` does.
    uses_protected : bool, default True
        Whether the methods' protected columns are among the inputs.
    random_state : int, default None
        Seeds each part that has no seed of its own.

    Attributes
    ----------
    estimator_, privacy_, fairness_, encoder_
        The fitted parts.
    notes_ : list of str
        What the methods say a reader of the result should know.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> from sklearn.model_selection import cross_val_score
    >>> X = pd.DataFrame({"sex": ["F", "M"] * 100, "score": [*range(50)] * 4})
    >>> model = fairveil.FairPipeline(
    ...     privacy=fairveil.privacy.Mondrian(k=5), fairness=fairveil.fairness.Reweighing("sex")
    ... )
    >>> bool(cross_val_score(model, X, X["score"] > 30, cv=2).min() > 0.9)
    True
    """

    def __init__(
        self,
        estimator: Any = "logistic",
        *,
        privacy: Any = None,
        fairness: Any = None,
        encoder: Any = None,
        uses_protected: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.privacy = privacy
        self.fairness = fairness
        self.encoder = encoder
        self.uses_protected = uses_protected
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self._check(X, y)
        seed = int(np.random.default_rng(self.random_state).integers(2**32))
        model = classifiers.classifier(self.estimator, seed)
        self.feature_names_in_, self.n_features_in_ = np.array(X.columns, object), X.shape[1]
        self.classes_, outcome = np.unique(y), self._outcome_column(X, y)
        table = X.reset_index(drop=True)
        table[outcome] = np.asarray(y)
        hierarchies = getattr(self.privacy, "hierarchies", None) or {}
        labels = {name: as_hierarchy(one).labels for name, one in hierarchies.items()}
        self._make_methods(table, outcome, labels, seed)
        cells, weights = self._treat(table, outcome)

        # A synthesizer spells outcomes as its domain does, and may draw one that y lacks.
        rows, texts = distinct(cells[outcome])
        places = {loose(label): place for place, label in enumerate(self.classes_)}
        places |= {label: place for place, label in enumerate(self.classes_)}
        codes = np.array([places.get(t, places.get(loose(t), -1)) for t in texts], np.intp)[rows]
        known = codes >= 0
        if len(np.unique(codes[known])) < len(self.classes_):
            raise InputError("The methods left no training row of one of the classes of y.")
        y, weights = self.classes_[codes[known]], None if weights is None else weights[known]

        left_out = [outcome, *self._named("person")]
        left_out += [] if self.uses_protected else as_rules(self._protected())
        self.inputs_ = [name for name in cells if name not in left_out]
        if not self.inputs_:
            raise InputError("X has no column left for the classifier to learn from.")
        self.encoder_, inputs = None, cells.loc[known, self.inputs_]
        if self.encoder != "passthrough":
            types = {name: kind_of(X[name]) for name in self.inputs_ if name in X}
            encoder = CellEncoder() if self.encoder is None else self.encoder
            self.encoder_ = _filled(encoder, types=types, labels=labels)
            inputs = _bare(self.encoder_.fit_transform(inputs, y))
        if isinstance(self.encoder_, CellEncoder):
            model = classifiers.classifier(self.estimator, seed, indicators_of(self.encoder_))
        # With routing on, a Pipeline would refuse weights that its last step has not asked for.
        with config_context(enable_metadata_routing=False):
            self.estimator_ = classifiers.fit(model, inputs, y, weights)
        methods = (self.privacy_, self.fairness_)
        self.notes_ = [note for method in methods for note in getattr(method, "notes_", ())]
        return self

    def _check(self, X: pd.DataFrame, y: Any) -> None:
        if not (isinstance(X, pd.DataFrame) and X.columns.is_unique):
            raise InputError("FairPipeline takes a pandas DataFrame whose columns' names differ.")
        if np.shape(y) != (len(X),) or pd.isna(np.asarray(y)).any():
            raise InputError("y should have one class for each row of X, and none missing.")
        if type_of_target(y) == "continuous" or len(np.unique(y)) < 2:
            raise InputError("y should have two or more classes.")
        if not isinstance(self.privacy, Deidentifier | None):
            raise InputError("privacy should be a privacy method, such as Mondrian(k=10).")
        if not isinstance(self.fairness, Mitigator | None):
            raise InputError(
                "fairness should be a mitigation, such as Reweighing('sex'). Mitiband is a "
                "classifier: give it as the estimator, with encoder='passthrough'."
            )
        if not (self.uses_protected or self._protected()):
            raise InputError("uses_protected=False needs a method that names protected columns.")

    def _named(self, parameter: str) -> list[Any]:
        found = (getattr(method, parameter, None) for method in (self.fairness, self.privacy))
        return [value for value in found if value is not None]

    def _protected(self) -> Any:
        return next(iter(self._named("protected")), None)

    def _targets(self) -> list[Target | str]:
        return [t if isinstance(t, str) else section("target", t) for t in self._named("target")]

    def _outcome_column(self, X: pd.DataFrame, y: Any) -> str:
        named = {one if isinstance(one, str) else one.column for one in self._targets()}
        if len(named) > 1:
            raise InputError("privacy and fairness name two targets, and there is only one y.")
        if not named:
            own = getattr(y, "name", None)
            return _free(own if isinstance(own, str) else "y", X.columns)
        if (name := named.pop()) in X:
            raise InputError(f"X holds the target {name!r}, which would give y away. Drop it.")
        return name

    def _make_methods(
        self, table: pd.DataFrame, outcome: str, labels: Mapping[str, Labels], seed: int
    ) -> None:
        target = next(iter(self._targets()), outcome)
        self._favorable = self.classes_ == self.classes_[-1]
        if isinstance(target, Target) and (target.favorable or target.cut is not None):
            self._favorable = outcomes(pd.Series(self.classes_, name=outcome), target) == 1
            if self._favorable.all() or not self._favorable.any():
                raise InputError("target should call some classes of y favorable, and not all.")
        given = {"target": target, "protected": self._protected(), "random_state": seed}
        self.fairness_ = _filled(self.fairness, labels=labels, **given)
        # Left to itself, a method takes every column for a quasi-identifier, the outcome too.
        sensitive = getattr(self.privacy, "sensitive", None) or ()
        others = [outcome, *self._named("person"), *np.atleast_1d(sensitive)]
        quasi = [name for name in table if name not in others]
        self.privacy_ = _filled(self.privacy, quasi=quasi, **given)
        if outcome in np.atleast_1d(getattr(self.privacy_, "quasi", ())).tolist():
            raise InputError(f"{outcome!r} is the outcome, so it cannot be in quasi.")
        apart = getattr(self.privacy, "description", NO_METHOD).cells == "separate"
        if apart and {outcome, *as_rules(self._protected() or [])} & {*np.atleast_1d(sensitive)}:
            raise InputError(
                "Anatomy takes a sensitive column away from its row, so it cannot be the outcome "
                "or protected too."
            )
        if (domains := getattr(self.privacy_, "domains", None)) is not None:
            self.privacy_.domains = {outcome: self.classes_.tolist()} | dict(domains)

    def _treat(self, table: pd.DataFrame, outcome: str) -> tuple[pd.DataFrame, Floats | None]:
        """The cells to train on, and their weights."""
        methods = [method for method in (self.privacy_, self.fairness_) if method is not None]
        exact, weights = table, None
        generalized: tuple[str, ...] = (outcome,)
        for method in sorted(methods, key=lambda one: STAGES.index(one.description.stage)):
            about = method.description
            if about.stage == "weigh":
                method.weight_column = _free(WEIGHT, table.columns)
                weighed = method.fit_transform(in_notation(table, generalized))
                weights = weighed[method.weight_column].to_numpy()
            elif about.stage == "relabel":
                original = in_notation(exact.loc[table.index], (outcome,))
                changed = method.fit_transform(in_notation(table, generalized), original=original)
                table = with_columns(table, {outcome: changed[outcome]})
            else:
                table = method.fit_transform(table)
                if about.stage == "synthesize":
                    exact = table
                elif about.cells == "latent" and hasattr(self.privacy_, "quasi"):
                    # As in a release, latent columns are quasi-identifiers in place of their own.
                    quasi = np.atleast_1d(self.privacy_.quasi).tolist()
                    self.privacy_.quasi = [n for n in table if n in quasi or n not in exact]
                elif about.cells == "separate":
                    table = table.drop(columns=CLASS)
                elif about.cells == "range":
                    generalized += tuple(np.atleast_1d(method.quasi))
        return in_notation(table, generalized), weights

    def _inputs(self, X: pd.DataFrame) -> Any:
        check_is_fitted(self, "estimator_")
        if not isinstance(X, pd.DataFrame):
            raise InputError(f"FairPipeline takes a pandas DataFrame, not {type(X).__name__}.")
        if getattr(self.fairness_, "description", NO_METHOD).stage == "sanitize":
            X = self.fairness_.transform(X)
        cells = in_notation(X[[column_of(X, name).name for name in self.inputs_]])
        if self.encoder_ is None:
            return cells
        return classifiers.bounded(_bare(self.encoder_.transform(cells)))

    def predict(self, X: pd.DataFrame) -> NDArray[Any]:
        inputs, threshold = self._inputs(X), getattr(self.fairness_, "threshold", None)
        if threshold is None or len(self.classes_) > 2:
            return self.estimator_.predict(inputs)
        favorable, scores = self._favorable.argmax(), classifiers.scores(self.estimator_, inputs)
        chosen = (scores if favorable else 1 - scores) >= threshold
        return self.classes_[np.where(chosen, favorable, 1 - favorable)]

    @available_if(_classifier_has("predict_proba"))
    def predict_proba(self, X: pd.DataFrame) -> Floats:
        inputs = self._inputs(X)
        return self.estimator_.predict_proba(inputs)

    @available_if(_classifier_has("decision_function"))
    def decision_function(self, X: pd.DataFrame) -> Floats:
        inputs = self._inputs(X)
        return self.estimator_.decision_function(inputs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _filled(part: Any, **defaults: Any) -> Any:
    """A fresh copy, with `defaults` for those of its parameters that are None."""
    if part is None:
        return None
    unset = {name for name, value in part.get_params(deep=False).items() if value is None}
    return clone(part).set_params(**{n: value for n, value in defaults.items() if n in unset})


def _free(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"({name})"
    return name


def _bare(inputs: Any) -> Any:
    """Without the columns' names, which hold characters that some classifiers refuse."""
    return inputs.to_numpy() if isinstance(inputs, pd.DataFrame) else inputs
