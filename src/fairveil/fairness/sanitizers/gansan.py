"""GANSan (Aïvodji et al., 2021): a network rewrites rows until another cannot tell their group."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairveil.arrays import Indexes
from fairveil.extras import require
from fairveil.fairness.base import TargetLike
from fairveil.fairness.sanitizers.adversarial import require_count
from fairveil.fairness.sanitizers.base import Sanitizer
from fairveil.fairness.sanitizers.gansan_levels import TableLevels
from fairveil.progress import step
from fairveil.table.groups import ProtectedLike

MOST_PRESSURE = 10.0
HELD_SHARE, MOST_HELD, FEWEST_HELD = 0.2, 8_000, 10
MOST_JUDGED = 10
# A group that still shows is worse than the same shortfall in fidelity.
LEAK_WEIGHT = 4.0
WORRYING_LEAK = 0.1


def _networks() -> ModuleType:
    return require("fairveil.fairness.sanitizers.gansan_networks", "neural")


class GANSan(Sanitizer):
    """Rewrites cells with values that their columns hold. Needs the `neural` extra.

    `strength` weighs the discriminator against fidelity. After `fit`, `history_` has the balanced
    error and fidelity of the epochs judged on held-out rows, and `epoch_` is the one kept.
    """

    slow = True

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        columns: Sequence[str] | None = None,
        epochs: int = 40,
        random_state: int | None = None,
    ) -> None:
        super().__init__(
            protected, target, strength=strength, columns=columns, random_state=random_state
        )
        self.epochs = epochs

    def _begin_fit(self, table: pd.DataFrame) -> None:
        super()._begin_fit(table)
        require_count("epochs", self.epochs)

    def learn(
        self, table: pd.DataFrame, groups: Indexes, labels: Indexes | None, rng: np.random.Generator
    ) -> None:
        self.levels_ = TableLevels(table)
        columns = self.levels_.columns
        self.shape_ = tuple((len(c.sizes), name in self.columns_) for name, c in columns.items())
        held = _hold_out(groups, rng)
        seed = int(rng.integers(2**31))
        trained = _networks().train(
            self.shape_,
            [column.distances for column in columns.values()],
            self.levels_.encode(table)[~held],
            groups[~held],
            pressure=MOST_PRESSURE * self.strength**2,
            epochs=self.epochs,
            seed=seed,
        )
        check, truth = table[held].reset_index(drop=True), groups[held]
        judged = range(self.epochs, 0, -max(self.epochs // MOST_JUDGED, 1)) if held.any() else ()
        history, candidates = [], {}
        with step("Training GANSan", self.epochs) as advance:
            for epoch, self.layers_ in enumerate(trained, 1):
                if epoch in judged:
                    moved = self.move(check, truth, np.random.default_rng(seed))
                    history.append((epoch, *self._judge(check, moved, truth, seed)))
                    candidates[epoch] = self.layers_
                advance()
        self.history_ = pd.DataFrame(history, columns=["epoch", "balanced_error", "fidelity"])
        self.epoch_ = self.epochs
        if history:
            self._choose(candidates, chance=1 - 1 / len(np.unique(truth)))
        self._note_unjudged(groups, held)
        sample = rng.permutation(len(table))[:MOST_HELD]
        self._note_collapse(table.iloc[sample], self.move(table.iloc[sample], groups[sample], rng))

    def move(self, table: pd.DataFrame, groups: Indexes, rng: np.random.Generator) -> pd.DataFrame:
        cells, seed = self.levels_.encode(table), int(rng.integers(2**31))
        drawn = _networks().sanitize(self.shape_, self.layers_, cells, groups, seed)
        # The discriminator sees no finer than a level, so at full strength nothing finer is kept.
        return self.levels_.decode(drawn, table, 1 - self.strength, rng)[self.columns_]

    def _judge(
        self, table: pd.DataFrame, moved: pd.DataFrame, groups: Indexes, seed: int
    ) -> tuple[float, float]:
        """The balanced error of the better outside classifier, and fidelity."""
        published = table.copy()
        published[self.columns_] = moved
        before, after = self.levels_.encode(table), self.levels_.encode(published)
        columns = self.levels_.columns.values()
        distance = [c.distances[before[:, j], after[:, j]].mean() for j, c in enumerate(columns)]
        boosting = HistGradientBoostingClassifier(
            max_iter=30,
            learning_rate=0.2,
            max_leaf_nodes=12,
            categorical_features=[not column.domain.ordered for column in columns],
            class_weight="balanced",
            early_stopping=False,
            random_state=seed,
        )
        linear = make_pipeline(
            OneHotEncoder(handle_unknown="ignore"), RidgeClassifier(10, class_weight="balanced")
        )
        folds = StratifiedKFold(2, shuffle=True, random_state=seed)
        best = max(
            balanced_accuracy_score(groups, cross_val_predict(model, after, groups, cv=folds))
            for model in (boosting, linear)
        )
        return 1 - float(best), 1 - float(np.mean(distance))

    def _choose(self, candidates: dict[int, Any], chance: float) -> None:
        leak = (self.history_.balanced_error - chance).abs()
        best = int(np.argmin(np.hypot(LEAK_WEIGHT * leak, 1 - self.history_.fidelity)))
        self.epoch_ = int(self.history_.epoch[best])
        self.layers_ = candidates[self.epoch_]
        if self.history_.balanced_error[best] < chance - WORRYING_LEAK:
            self.notes_.append(
                "GANSan left the group readable: the balanced error on held-out rows is "
                f"{self.history_.balanced_error[best]:.2f}, where chance is {chance:.2f}."
            )

    def _note_unjudged(self, groups: Indexes, held: Any) -> None:
        unjudged = len(np.setdiff1d(groups, groups[held]))
        if not held.any():
            self.notes_.append(
                "The groups have too few rows to judge GANSan's epochs, so it kept the last."
            )
        elif unjudged:
            self.notes_.append(
                f"{unjudged} of the groups had too few rows to count in the choice of "
                "GANSan's epoch."
            )

    def _note_collapse(self, table: pd.DataFrame, moved: pd.DataFrame) -> None:
        before, after = (len(t[self.columns_].drop_duplicates()) for t in (table, moved))
        if after < before / 4 or after == 1 < before:
            self.collapsed_ = True
            self.notes_.append(
                f"GANSan's training collapsed: {before:,} distinct rows became {after:,}. "
                "Try a lower strength or another seed."
            )


def _hold_out(groups: Indexes, rng: np.random.Generator) -> Any:
    """Marks some rows of each group that can spare them, or none unless two groups can."""
    counts = np.bincount(groups)
    wanted = np.maximum(counts * min(HELD_SHARE, MOST_HELD / len(groups)), FEWEST_HELD)
    able = np.flatnonzero(counts * HELD_SHARE >= FEWEST_HELD)
    held = np.zeros(len(groups), dtype=bool)
    for group in able if len(able) > 1 else ():
        held[rng.choice(np.flatnonzero(groups == group), int(wanted[group]), replace=False)] = True
    return held
