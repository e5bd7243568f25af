"""Linear and logistic regressions, from a design that is built of lists and never of a formula."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes, Mask
from fairveil.estimates import Estimate
from fairveil.table.encoding import OTHER
from fairveil.table.kinds import kind_of
from fairveil.utility.fits import Fit, Key
from fairveil.utility.plain import SEVERAL, levels, midpoints
from fairveil.utility.rows import Rows

MOST_LEVELS = 100
# A log odds this far out, for one standard deviation, has run off to infinity.
_RUNAWAY = 25


class Regression:
    """The original says which columns are numbers, and each other's reference: its commonest."""

    def __init__(
        self, original: Rows, on: list[str], outcome: Callable[[Rows], Floats], logistic: bool
    ) -> None:
        self.on, self.outcome, self.logistic = on, outcome, logistic
        complete = original.cells[on].notna().all(axis=1) & np.isfinite(outcome(original))
        self.references = {
            name: _by_size(levels(column))[:1]
            for name, column in original.cells.loc[complete, on].items()
            if kind_of(column) == "category"
        }

    def fit(self, rows: Rows) -> Fit:
        y = self.outcome(rows)
        plain = {
            name: levels(rows.cells[name])
            if name in self.references
            else midpoints(rows.cells[name], rows.labels.get(name))
            for name in self.on
        }
        used = np.isfinite(y) & (True if rows.weights is None else rows.weights > 0)
        for name, values in plain.items():
            used &= pd.notna(values) if name in self.references else np.isfinite(values)
        design, told = self._design({name: values[used] for name, values in plain.items()})
        count, y = int(used.sum()), y[used]
        if count <= len(design) + 1 or y.min() == y.max():
            lack = (
                "too few rows have every value"
                if count <= len(design) + 1
                else "the outcome has one value"
            )
            return Fit(count, reason=lack)
        X = np.column_stack([np.ones(count), *design.values()])
        weights = None if rows.weights is None else rows.weights[used]
        person = None if rows.person is None else rows.person[used]
        # On import, statsmodels asks for its warnings to be shown, which would undo the next line.
        importlib.import_module("statsmodels.tools.sm_exceptions")
        with warnings.catch_warnings(action="ignore"):
            found = dict(zip(design, _estimates(X, y, self.logistic, weights, person), strict=True))
        at = np.flatnonzero(used)
        told = [key for key in told if not key.level or rows.are_many(at[design[key] > 0])]
        support = {key: int(design[key].sum()) if key.level else count for key in told}
        for key in told:
            if self.logistic and key.level and np.ptp(y[design[key] > 0]) == 0:
                found[key] = Estimate.undefined("everyone at this level has the same outcome")
        return Fit(count, {key: found[key] for key in told}, support)

    def _design(
        self, plain: Mapping[str, Floats | pd.Categorical]
    ) -> tuple[dict[Key, Floats], list[Key]]:
        """Its columns, and those of them that are terms. Pooled levels only adjust the others."""
        design, told = {}, []
        for name, values in plain.items():
            if name not in self.references:
                design[Key(name)] = values
                told.append(Key(name))
                continue
            present, reference = _by_size(values), "".join(self.references[name])
            common = sorted(present[:MOST_LEVELS], key=lambda level: level != reference)
            own = {Key(name, level, reference): values == level for level in sorted(common[1:])}
            told += [key for key in own if key.level != SEVERAL and reference in common]
            if present[MOST_LEVELS:]:
                own[Key(name, OTHER)] = ~pd.Series(values).isin(common).to_numpy()
            design |= own
        return design, told


def _by_size(values: pd.Categorical) -> list[str]:
    sizes = values.value_counts().sort_values(ascending=False, kind="stable")
    return list(sizes[sizes > 0].index)


def _estimates(
    X: Floats, y: Floats, logistic: bool, weights: Floats | None, person: Indexes | None
) -> list[Estimate]:
    """Of each column but the first, which is the constant."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import WLS

    # Standardized, so that no unit decides what counts as collinear.
    X[:, 1:] -= X[:, 1:].mean(axis=0)
    scale = np.sqrt((X**2).mean(axis=0))
    X /= np.where(scale > 0, scale, 1)
    if not np.isfinite(X).all() or not np.isfinite(scale).all():
        return [Estimate.undefined("the numbers are too large to compute with")] * (len(scale) - 1)
    basis, identified = _basis(X)
    errors: dict[str, object] = {} if weights is None else {"cov_type": "HC1"}
    if person is not None and len(np.unique(person)) > 1:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(person)[0]}}
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    if logistic:
        fitted = GLM(y, X @ basis, Binomial(), var_weights=weights).fit(**errors)
    else:
        fitted = WLS(y, X @ basis, weights).fit(**errors)
    tested = fitted.t_test(basis)
    found = np.column_stack([np.ravel(tested.effect), tested.conf_int()])[1:]
    return [
        Estimate.undefined("it has one value, or follows from the other terms")
        if not known
        else Estimate.undefined("the fit does not settle, as the terms all but decide the outcome")
        if not np.isfinite(ends).all() or (logistic and abs(ends[0]) > _RUNAWAY)
        else Estimate(*(ends / unit).tolist())
        for ends, known, unit in zip(found, identified[1:], scale[1:], strict=True)
    ]


def _basis(X: Floats) -> tuple[Floats, Mask]:
    """Directions that span the design, and the columns whose coefficient the rows decide."""
    sizes, directions = np.linalg.eigh(X.T @ X / len(X))
    real = sizes > 1e-10
    return directions[:, real], (directions[:, ~real] ** 2).sum(axis=1) < 1e-8
