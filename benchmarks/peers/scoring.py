"""NCP from released cells, with no code of any tool that is scored."""

import numpy as np
import pandas as pd


def cells_of_classes(table, classes):
    """Each class's actual ranges and sets, for a tool that returns only the classes."""

    def cell(column):
        if pd.api.types.is_numeric_dtype(column):
            return f"[{column.min()}..{column.max()}]"
        return "{" + "|".join(column.unique()) + "}"

    cells = pd.DataFrame([{n: cell(c) for n, c in table.iloc[rows].items()} for rows in classes])
    return cells.loc[cells.index.repeat([len(rows) for rows in classes])]


def _loss(cell, domain, hierarchy):
    if cell == "*":
        return 1.0
    numeric = np.issubdtype(domain.dtype, np.number)
    present = set(map(str, domain))
    if cell in present:
        return 0.0
    if cell[0] in "[{":
        covered = cell[1:-1].split(".." if cell[0] == "[" else "|")
    else:
        covered = [row[0] for row in hierarchy if cell in row and row[0] in present]
    if not covered:
        raise ValueError("A cell is neither a value, a range, a set nor a hierarchy's label.")
    if numeric:
        return np.ptp(np.clip(np.array(covered, float), domain.min(), domain.max())) / np.ptp(
            domain
        )
    return len(covered) / len(domain) if len(covered) > 1 else 0.0


def ncp(original, released, hierarchies=None):
    """The mean loss per cell: a range's share of the span, or a set's of the domain.

    A row that is not released loses 1 in every cell.
    """
    lost = (len(original) - len(released)) * original.shape[1]
    for name, column in original.items():
        domain, hierarchy = np.unique(column.to_numpy()), (hierarchies or {}).get(name, [])
        counts = released[name].astype(str).value_counts()
        lost += sum(rows * _loss(cell, domain, hierarchy) for cell, rows in counts.items())
    return lost / original.size
