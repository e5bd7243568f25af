"""LAFTR (Madras et al., 2018): latent columns that predict the target and hide the group."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.fairness.base import TargetLike
from fairveil.fairness.sanitizers.adversarial import adversary_weights, chunks, require_count
from fairveil.fairness.sanitizers.base import Sanitizer
from fairveil.models.layout import Layout, Matrix
from fairveil.progress import step
from fairveil.table.groups import NO_OUTCOME, ProtectedLike

MOST_GAMMA = 4.0
DIGITS = 3
# More rows than training would ever draw often enough to matter.
MOST_ROWS = 500_000
# Latent columns that all vary less than this, or than half their noise, carry nothing.
LEAST_SPREAD = 0.01


def _networks() -> ModuleType:
    return require("fairveil.fairness.sanitizers.laftr_networks", "neural")


class LAFTR(Sanitizer):
    """Replaces the columns with `latent_1`, `latent_2` and so on. Needs the `neural` extra.

    The adversary guesses the group among all rows ("parity"), among those with the same outcome
    ("odds"), or among those with the favorable one ("opportunity"). `strength` is its weight.
    `reconstruction` is the weight of a decoder, which keeps more than the target needs.
    `noise` is the standard deviation of what is added to the latent values, which lie from −1
    to 1. It covers the fine detail that the adversary misses and a later attacker would not.
    """

    latent = True

    slow = True

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        columns: Sequence[str] | None = None,
        epochs: int = 20,
        objective: Literal["parity", "odds", "opportunity"] = "parity",
        latent_size: int = 8,
        reconstruction: float = 0.0,
        noise: float = 0.2,
        random_state: int | None = None,
    ) -> None:
        super().__init__(
            protected, target, strength=strength, columns=columns, random_state=random_state
        )
        self.epochs = epochs
        self.objective = objective
        self.latent_size = latent_size
        self.reconstruction = reconstruction
        self.noise = noise

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        kept = [name for name in super().get_feature_names_out() if name not in self.columns_]
        return np.array([*self.latent_names_, *kept], dtype=object)

    def _begin_fit(self, table: pd.DataFrame) -> None:
        super()._begin_fit(table)
        require_count("epochs", self.epochs)
        require_count("latent_size", self.latent_size)
        if self.objective not in ("parity", "odds", "opportunity"):
            raise InputError('objective should be "parity", "odds" or "opportunity".')
        for name in ("reconstruction", "noise"):
            if not 0 <= getattr(self, name) < np.inf:
                raise InputError(f"{name} should be a number, 0 or more.")
        self.latent_names_ = [f"latent_{number + 1}" for number in range(self.latent_size)]
        self._refuse_clash(table)

    def _refuse_clash(self, table: pd.DataFrame) -> None:
        for name in self.latent_names_:
            if name in table.columns:
                raise InputError(f"LAFTR writes a column {name!r}, which the table has. Rename it.")

    def _inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        self._refuse_clash(table)
        return super()._inputs(table)

    def _labels(self, table: pd.DataFrame, y: Any) -> tuple[Indexes, list[str]]:
        """For "opportunity", label 1 is the favorable one."""
        labels, names = super()._labels(table, y)
        if self.objective != "opportunity":
            return labels, names
        meanings = [name.lower() for name in names]
        if not set(meanings) <= {"", "0", "1", "false", "true"}:
            raise InputError(
                'The objective "opportunity" needs to know the favorable outcome. '
                'Give the target as {"column": ..., "favorable": [...]}.'
            )
        favorable = np.isin(meanings, ["1", "true"])[labels]
        return np.where(labels == NO_OUTCOME, NO_OUTCOME, favorable), ["0", "1"]

    def learn(
        self, table: pd.DataFrame, groups: Indexes, labels: Indexes | None, rng: np.random.Generator
    ) -> None:
        if labels is None:
            raise InputError("LAFTR needs `target`, or a `y` with one label a row.")
        sample = rng.permutation(len(table))[:MOST_ROWS]
        groups, labels = groups[sample], labels[sample]
        if len(np.unique(labels[labels != NO_OUTCOME])) < 2:
            raise InputError("LAFTR needs a target with at least two outcomes.")
        strata = {
            "parity": np.zeros_like(labels),
            "odds": labels,
            "opportunity": np.where(labels == 1, 0, NO_OUTCOME),
        }[self.objective]
        learned = table[self.columns_].iloc[sample]
        self.layout_ = Layout(learned)
        rows = self.layout_.encode(learned)
        self.center_ = rows.mean(axis=0)
        self.scale_ = np.where(self.layout_.one_hot, 1, rows.std(axis=0).clip(1e-3))
        trained = _networks().train(
            self.layout_,
            rows,
            self._standardized(rows),
            labels,
            groups,
            adversary_weights(groups, strata),
            given_label=self.objective == "odds",
            gamma=MOST_GAMMA * self.strength**2,
            reconstruction=self.reconstruction,
            size=self.latent_size,
            noise=self.noise,
            epochs=self.epochs,
            seed=int(rng.integers(2**31)),
        )
        with step("Training LAFTR", self.epochs) as advance:
            for encoder in trained:
                self.encoder_ = encoder
                advance()
        if self._encode(learned).std(axis=0).max() < max(LEAST_SPREAD, self.noise / 2):
            self.collapsed_ = True
            self.notes_.append(
                "LAFTR's training collapsed: the latent columns hardly depend on the row. "
                "Try a lower strength or another seed."
            )

    def move(self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator) -> pd.DataFrame:
        latent = self._encode(table)
        latent += rng.normal(0, self.noise, latent.shape)
        return pd.DataFrame(latent.round(DIGITS), columns=self.latent_names_)

    def _standardized(self, rows: Matrix) -> Matrix:
        standard: Matrix = ((rows - self.center_) / self.scale_).astype(np.float32)
        return standard

    def _encode(self, table: pd.DataFrame) -> NDArray[np.float64]:
        parts = (self.layout_.encode(table.iloc[rows]) for rows in chunks(len(table)))
        encoded = [_networks().encode(self.encoder_, self._standardized(part)) for part in parts]
        latent = np.concatenate(encoded, dtype=np.float64)
        if not np.isfinite(latent).all():
            raise InputError("A number is infinite, or too large for LAFTR. Make it missing.")
        return latent
