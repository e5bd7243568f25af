"""Writes a table's values as the cells that a reader sees."""

from __future__ import annotations

import pandas as pd

from fairveil.compat import own_copy
from fairveil.pipeline.source import Source
from fairveil.plan import Plan
from fairveil.privacy.harbor.clauses import treat
from fairveil.privacy.harbor.pooling import Pool
from fairveil.table.cells import Labels, as_cells


def in_notation(table: pd.DataFrame, generalized: tuple[str, ...] = ()) -> pd.DataFrame:
    """The `generalized` columns are in notation already. In the others, it is escaped."""
    cells = {name: one if name in generalized else as_cells(one) for name, one in table.items()}
    return own_copy(pd.DataFrame(cells, index=table.index, copy=False))


def pooled(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Respell Safe Harbor's pooled values, which are numbers to the methods, as `90+`."""
    for name in source.pools.keys() & set(table.columns):
        table[name] = source.pools[name].respell(table[name], source.labels.get(name))
    return table


def planned_pools(plan: Plan) -> dict[str, Pool]:
    """Safe Harbor's, whether or not any row reaches them."""
    if (harbor := plan.safe_harbor) is None:
        return {}
    no_rows = pd.DataFrame({name: [] for name in (*harbor.ages, *harbor.birth_dates)})
    return treat(no_rows, harbor.model_copy(update={"zip": [], "dates": []})).pools


def pool_labels(plan: Plan) -> dict[str, Labels]:
    """They mark a pooled column as numbers."""
    return {name: pool.labels for name, pool in planned_pools(plan).items()}
