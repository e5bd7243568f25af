"""A column of text held as its distinct values, so that work is done once for each."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairveil.arrays import Mask
from fairveil.compat import TEXT
from fairveil.table.kinds import distinct


def strings(values: Iterable[str]) -> pa.Array:
    return pa.array(list(values), pa.large_string())


def matches(values: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(values, f"(?s)^(?:{pattern})$")
    return found.to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Text:
    """Row i holds `values[codes[i]]`. Every value is distinct and in use; `""` is missing."""

    values: pa.Array
    codes: NDArray[np.integer]

    @classmethod
    def encode(cls, cells: pa.Array | pa.ChunkedArray) -> Text:
        if not len(cells):
            # pyarrow 18 cannot join the chunks of an empty dictionary.
            cells = strings([])
        encoded = pc.dictionary_encode(cells.cast(pa.large_string()).fill_null(""))
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return cls(encoded.dictionary, encoded.indices.to_numpy())

    @classmethod
    def of(cls, column: Text | pd.Series) -> Text:
        """Any column, spelled as `kinds.spell` does."""
        if isinstance(column, Text):
            return column
        if isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column.dtype):
            return cls.encode(pa.array(column))
        if column.dtype == object and pd.api.types.infer_dtype(column) == "string":
            # pandas' own hash table would end each text at its first NUL.
            return cls.encode(pa.array(column, pa.large_string()))
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = cls.of(pd.Series(column.cat.categories))
            values = pa.concat_arrays([strings([""]), labels.values.take(labels.codes)])
            text = cls(values, column.cat.codes.to_numpy(dtype=np.int32) + 1)
            return text.rows(slice(None)).respelled()
        codes, spellings = distinct(column)
        return cls(strings(spellings), codes)

    def respelled(self, values: pa.Array | None = None) -> Text:
        """The column with these values in place of its own; those that are now equal merge."""
        merged = Text.encode(self.values if values is None else values)
        if len(merged.values) == len(self.values):
            return Text(merged.values, self.codes)
        return Text(merged.values, merged.codes[self.codes])

    def stripped(self) -> Text:
        bare = pc.utf8_trim_whitespace(self.values)
        return self if bare.equals(self.values) else self.respelled(bare)

    def composed(self) -> Text:
        """The column in Unicode's form NFC, in which an accent has one spelling."""
        foreign = pc.invert(pc.string_is_ascii(self.values))
        given = self.values.filter(foreign).to_pylist()
        composed = [unicodedata.normalize("NFC", value) for value in given]
        if composed == given:
            return self
        return self.respelled(pc.replace_with_mask(self.values, foreign, strings(composed)))

    def without(self, unwanted: Mask) -> Text:
        """The column with these of its values made missing."""
        return self.respelled(pc.if_else(unwanted, "", self.values)) if unwanted.any() else self

    def rows(self, wanted: Mask | slice) -> Text:
        codes = self.codes[wanted]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        return Text(self.values.filter(used), (np.cumsum(used, dtype=np.int32) - 1)[codes])

    def equal_to(self, value: str) -> Mask:
        return pc.equal(self.values, value).to_numpy(zero_copy_only=False)

    def holds(self, value: str) -> bool:
        return bool(self.equal_to(value).any())

    @property
    def filled(self) -> Mask:
        return ~self.equal_to("")

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.values))

    def first_row(self, among: Mask) -> int:
        return int(among[self.codes].argmax())

    def to_category(self) -> pd.Series:
        """Categories are sorted, so that they say nothing of the order of rows."""
        order = pc.sort_indices(self.values).to_numpy()
        order = order[self.filled[order]]
        rank = np.full(len(self.values), -1, dtype=np.int32)
        rank[order] = np.arange(len(order))
        categories = pd.Index(self.values.take(order).to_pandas(), dtype=TEXT)
        return pd.Series(pd.Categorical.from_codes(rank[self.codes], categories))
