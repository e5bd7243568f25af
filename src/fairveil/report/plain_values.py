"""The data card's lines of pandas and of R that turn ranges and sets into plain values.

They follow `utility.plain`, and a test holds them equal. Users' text enters only as a literal.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairveil.results import PublicColumn, PublicRecord, PublicTreatment
from fairveil.table.kinds import Kind
from fairveil.table.reading.formulas import guarded
from fairveil.table.reading.text import strings
from fairveil.utility.plain import SEVERAL, midpoint

_RANGE = r"^\[(.+)\.\.(.+)\]\??$"


class _Language(NamedTuple):
    """`lines` are for the columns of each type, and `label` puts a number in a label's place."""

    csv: str
    parquet: str
    listing: str
    label: str
    lines: dict[Kind, str]


_ENDS = rf"""for name in @names:
    text = table[name].astype('string')
    ends = [text.str.replace(r'{_RANGE}', end, regex=True) for end in (r'\1', r'\2')]
    low, high = (@read(end, @how) for end in ends)
    table[name] = (low + (high - low) / 2)@as"""
_PANDAS = _Language(
    "import pandas as pd\n\ntable = pd.read_csv(@file, keep_default_na=False, na_values=[''],\n"
    "                    dtype=dict.fromkeys(@text, str))",
    "import pandas as pd\n\ntable = pd.read_parquet(@file)",
    "[{}]",
    "table[{0}] = table[{0}].replace({1}, {2})",
    {
        "number": _ENDS.replace("@read", "pd.to_numeric")
        .replace("@how", "errors='coerce'")
        .replace("@as", ".astype(float)"),
        "date": _ENDS.replace("@read", "pd.to_datetime")
        .replace("@how", "format='ISO8601', errors='coerce'")
        .replace("@as", ""),
        "category": rf"""for name in @names:
    table[name] = table[name].replace(r'(?s)^(\{{.*|\*)$', '{SEVERAL}', regex=True)""",
    },
)
_R_ENDS = r"""for (name in @names) {
  end <- function(which) @read
  table[[name]] <- end("\\1") + (end("\\2") - end("\\1")) / 2
}"""
_R_SUB = f"sub({json.dumps(_RANGE)}, which, table[[name]])"
_R = _Language(
    'table <- read.csv(@file, colClasses = sapply(@text, function(name) "character"),\n'
    '                  na.strings = "", check.names = FALSE, encoding = "UTF-8")',
    "table <- as.data.frame(arrow::open_dataset(@file))",
    "c({})",
    "table[[{0}]] <- c({2}, table[[{0}]])[match(table[[{0}]], c({1}, table[[{0}]]))]",
    {
        "number": _R_ENDS.replace("@read", f"suppressWarnings(as.numeric({_R_SUB}))"),
        "date": _R_ENDS.replace("@read", f'as.Date({_R_SUB}, "%Y-%m-%d")'),
        "category": f"""for (name in @names) {{
  table[[name]] <- sub("^([{{].*|[*])$", "{SEVERAL}", table[[name]])
}}""",
    },
)


def plain_values(public: PublicRecord) -> Iterator[str]:
    columns = [_unbanded(column, public.treatments.get(column.name)) for column in public.columns]
    blurred = [c for c in columns if c.treatment.endswith("generalized") or c.labels]
    if not blurred:
        return
    yield "## Plain values, for a regression or a table"
    yield (
        f"A range becomes its midpoint, and every set the one level `{SEVERAL}`, which keeps "
        "the row and dilutes no other level. If the sender checked an analysis, it was in this way."
    )
    if any(column.type == "category" for column in blurred):
        yield (
            f"**Count the rows of `{SEVERAL}` first.** They are missing from the other levels’ "
            "totals, and rare values are among them most often. It also sorts first, so name a "
            "regression’s reference level yourself."
        )
    yield f"```python\n{_code(_PANDAS, public, blurred)}\n```"
    yield f"```r\n{_code(_R, public, blurred)}\n```"


def _unbanded(column: PublicColumn, found: PublicTreatment | None) -> PublicColumn:
    """Labels that a treatment made of numbers are read as numbers again."""
    return replace(column, type=found.kind, labels=found.bands) if found and found.bands else column


def _code(language: _Language, public: PublicRecord, blurred: list[PublicColumn]) -> str:
    is_csv = public.file.endswith(".csv")

    def written(texts: list[str]) -> list[str]:
        return guarded(strings(texts)).to_pylist() if is_csv else texts

    def listing(texts: list[str]) -> str:
        return language.listing.format(", ".join(map(_literal, texts)))

    text = written([c.name for c in public.columns if c in blurred or c.type == "category"])
    read = (language.csv if is_csv else language.parquet).replace("@file", _literal(public.file))
    lines = [read.replace("@text", listing(text))]
    for column in blurred:
        if column.type != "category" and (labels := [*column.labels]):
            middles = [_spelled(midpoint(label, column.labels), column.type) for label in labels]
            name = _literal(*written([column.name]))
            lines.append(language.label.format(name, listing(written(labels)), listing(middles)))
    for kind, line in language.lines.items():
        if names := written([column.name for column in blurred if column.type == kind]):
            lines.append(line.replace("@names", listing(names)))
    return "\n".join(lines)


def _literal(text: str) -> str:
    """JSON's string is one in Python and in R alike."""
    return json.dumps(text, ensure_ascii=False)


def _spelled(place: float, kind: Kind) -> str:
    return (
        str(np.datetime64(round(place * 86_400), "s"))
        if kind == "date" and place == place
        else str(place)
    )
