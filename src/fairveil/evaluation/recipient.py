"""The model that a recipient would train on a release."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from fairveil.models import classifiers
from fairveil.pipeline.line import Protected, basis_of, in_notation, sanitize_others
from fairveil.pipeline.source import Source
from fairveil.table.cells import WEIGHT
from fairveil.table.encoding import CellEncoder
from fairveil.table.groups import NO_OUTCOME


class Unmeasurable(Exception):
    """The rows at hand cannot support a model. The message says why."""


class Recipient:
    """Trained on `release`, which was made from `training`."""

    def __init__(
        self, training: Source, release: Protected, estimator: str | BaseEstimator, seed: int
    ) -> None:
        training, self.release = basis_of(training, release), release
        assert training.outcomes is not None
        assert training.plan.target is not None
        others = (training.plan.target.column, WEIGHT if release.weighted else None)
        self.features = [name for name in release.table if name not in others]
        outcomes = training.outcomes[release.source_rows]
        known = outcomes != NO_OUTCOME
        if len(np.unique(outcomes[known])) < 2:
            raise Unmeasurable("the training rows have one outcome only")
        self.encoder = CellEncoder(types=training.types, labels=training.labels)
        X = self.encoder.fit_transform(release.table.loc[known, self.features]).to_numpy()
        if not X.shape[1]:
            raise Unmeasurable("the release has no column for a model to learn from")
        weights = None if release.weights is None else release.weights[known]
        model = classifiers.classifier(estimator, seed)
        self.model = classifiers.fit(model, X, outcomes[known], weights)

    @property
    def encodes(self) -> bool:
        return self.release.sanitizer is not None and self.release.sanitizer.latent

    def reads_exact_rows(self, people: Source) -> bool:
        return self.encodes or set(self.features) <= set(people.table.columns)

    def scores(self, people: Source) -> NDArray[np.float64]:
        """On exact rows, as when the model is put to use. A latent method encodes them first."""
        if self.encodes:
            people = sanitize_others(self.release, people)
        return self.scores_of(in_notation(people.table[self.features], ()))

    def scores_of(self, cells: pd.DataFrame) -> NDArray[np.float64]:
        return classifiers.scores(self.model, self.encoder.transform(cells).to_numpy())
