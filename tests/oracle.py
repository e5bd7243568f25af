"""Slow, literal readings of the definitions. Nothing here imports fairveil."""

import datetime as dt
from collections import Counter, defaultdict
from fractions import Fraction

import pandas as pd
from hypothesis import strategies as st


def plain(value):
    return None if pd.isna(value) else value


def classes(table, quasi):
    found = defaultdict(list)
    for row, cells in enumerate(zip(*(table[name] for name in quasi), strict=True)):
        found[tuple(map(plain, cells))].append(row)
    return list(found.values())


def earth_movers(part, whole, ordered):
    inside, overall = Counter(part), Counter(whole)
    values = sorted(overall, key=lambda value: (value is None, value))
    gaps = [Fraction(inside[v], len(part)) - Fraction(overall[v], len(whole)) for v in values]
    if not ordered:
        return sum(map(abs, gaps)) / 2
    carried = [sum(gaps[: stop + 1]) for stop in range(len(gaps))]
    return sum(map(abs, carried)) / max(len(values) - 1, 1)


def recursive_ratio(part, l):
    counts = sorted(Counter(part).values(), reverse=True)
    return Fraction(counts[0], sum(counts[l - 1 :])) if len(counts) >= l else None


def sensitive_parts(table, quasi, name):
    whole = [plain(value) for value in table[name]]
    return [[whole[row] for row in rows] for rows in classes(table, quasi)], whole


def members(cell):
    found, escaped = [""], False
    for character in cell[1:-1]:
        if escaped or character not in "\\|":
            found[-1] += character
        elif character == "|":
            found.append("")
        escaped = character == "\\" and not escaped
    return found


def covers(cell, value, labels=None):
    cell, value = plain(cell), plain(value)
    if cell == "*":
        return True
    if cell is None or value is None:
        return value is None and (cell is None or cell.endswith(("]?", "}?")))
    read = {str: str, pd.Timestamp: dt.datetime.fromisoformat}.get(type(value), float)
    if labels and cell in labels:
        return value in map(read, labels[cell])
    if cell.endswith(("]?", "}?")):
        cell = cell[:-1]
    if cell.startswith("{") and cell.endswith("}"):
        return value in map(read, members(cell))
    if cell.startswith("[") and read is not str:
        low, high = map(read, cell[1:-1].split(".."))
        return low <= value <= high
    return read(cell) == value


def ncp(original, released, quasi):
    """For tables with no missing value and no hierarchy."""
    total = 0
    for name in quasi:
        for cell, count in Counter(released[name]).items():
            if cell.startswith("["):
                low, high = map(float, cell[1:-1].split(".."))
                total += count * (high - low) / (original[name].max() - original[name].min())
            elif cell.startswith("{"):
                total += count * len(members(cell)) / original[name].nunique()
    return total / len(original) / len(quasi)


AWKWARD = ["a", "b", "c", "NA", "02139", "x|y", "{z}", "*", "back\\", "[1..2]", "=1+1", "?"]


@st.composite
def tables(draw, min_rows=1, max_rows=60):
    rows = draw(st.integers(min_rows, max_rows))

    def column(values, dtype):
        pool = draw(st.lists(st.none() | values, min_size=1, max_size=9))
        return pd.Series(
            draw(st.lists(st.sampled_from(pool), min_size=rows, max_size=rows)), dtype=dtype
        )

    days = st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1))
    return pd.DataFrame(
        {
            "number": column(st.integers(-50, 50) | st.floats(-1e6, 1e6), float),
            "word": column(st.sampled_from(AWKWARD), "str"),
            "day": column(days, "datetime64[us]"),
            "illness": column(st.sampled_from("pqrst"), "str"),
            "salary": column(st.integers(0, 20), float),
        }
    )
