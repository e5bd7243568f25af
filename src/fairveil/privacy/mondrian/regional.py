"""Mondrian on one region of a table that is too large to hold."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.privacy.mondrian import Mondrian


class RegionalMondrian(Mondrian):
    def locate(self, table: pd.DataFrame) -> NDArray[np.intp]:
        """The class that the fitted cuts lead each row to."""
        return self.partition_.locate(self._encode(table))

    def fit_region(self, table: pd.DataFrame, whole: Mapping[str, pd.Series]) -> pd.DataFrame:
        """`whole` counts each column's values in the whole table: loss and t are measured by it."""
        return self._generalize(table, self._fit(table, whole))
