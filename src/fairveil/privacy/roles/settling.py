"""Settles the doubts about a table's reading that its values answer."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from fairveil.compat import as_text
from fairveil.formats import listed
from fairveil.privacy.roles.people import likely_people
from fairveil.privacy.roles.value_clues import PLACEHOLDERS
from fairveil.table.kinds import NUMBER

# Among numbers these mean that there is none. Elsewhere they can be answers, as N is for no.
_NO_NUMBER = ("N", "X", "U", "NK", "DK", "NR", "NIU", "UNK", "Refused", "Not applicable")
_SPELLINGS = {each.lower(): each for each in reversed((*PLACEHOLDERS, *_NO_NUMBER))}
_SURE = {each.lower() for each in PLACEHOLDERS}
_CODE = r"[A-Za-z]{1,3}[0-9][0-9A-Za-z.]{0,7}"


@dataclass(frozen=True)
class Settlement:
    """Keys for `[columns]`. A spelling of missing comes from a fixed list, never from a row."""

    categorical: list[str] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)
    """The spellings in each column."""

    @property
    def spellings(self) -> list[str]:
        return list(dict.fromkeys(each for found in self.missing.values() for each in found))

    def told(self) -> dict[str, str]:
        codes = {name: f"The starter plan reads {name!r} as codes." for name in self.categorical}
        return codes | {
            name: f"The starter plan reads {listed([*map(repr, found)])} as missing in {name!r}."
            for name, found in self.missing.items()
        }


def settle(table: pd.DataFrame, doubted: Collection[str]) -> Settlement:
    """Of columns that mix numbers with text, those whose text is all codes, or all missing."""
    if not doubted:
        return Settlement()
    texts = {
        name: as_text(pd.Series(column.cat.categories)).str.strip().str.lower()
        for name, column in table.select_dtypes("category").items()
    }
    # An ID is text, whatever it holds.
    codes, absent = [name for name in likely_people(table) if name in doubted], {}
    for name in [name for name in doubted if name in texts and name not in codes]:
        strays = texts[name][~texts[name].str.fullmatch(NUMBER)]
        others = strays[~strays.isin(_SPELLINGS)]
        if len(strays) in (0, len(texts[name])):
            continue
        if others.empty:
            absent[name] = sorted(set(strays))
        elif len(others) > 1 and others.str.fullmatch(_CODE).all():
            codes.append(name)
    # `missing` applies to every column, so it must not blank a real answer in another.
    unsure = {each for found in absent.values() for each in found} - _SURE
    answers = {
        each for name in texts.keys() - absent for each in texts[name][texts[name].isin(unsure)]
    }
    missing = {
        name: [_SPELLINGS[each] for each in found]
        for name, found in absent.items()
        if answers.isdisjoint(found)
    }
    return Settlement(codes, missing)
