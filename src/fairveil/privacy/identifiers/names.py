"""People's names: a column of them, or one among other values or in a sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairveil.arrays import Mask
from fairveil.privacy.identifiers.common_names import CHINESE, FAMILY, GIVEN, JAPANESE, KOREAN
from fairveil.privacy.identifiers.header import Header
from fairveil.privacy.identifiers.values import (
    LETTER,
    LETTERS,
    LOWER,
    UPPER,
    Found,
    Values,
    fits,
    holds,
    some,
)

KIND = "names"


def _any(names: str) -> str:
    return "|".join(map(str.title, names.split()))


_GIVEN, _FAMILY = _any(GIVEN), _any(FAMILY)
_TITLE = r"(?:Mr|Mrs|Ms|Miss|Mx|Dr|Prof|Herr|Frau|Mme|Mlle|Sra|Dott|Sig)\.?"
_CAPITAL = rf"(?:[A-Z]'|Ma?c)?{UPPER}{LOWER}+"
_SHAPE = rf"""{LETTER}[{LETTERS}'’.-]*(?:,? ?[ ,_^]["(]?{LETTER}[{LETTERS}'’.-]*[")]?){{0,6}}"""
# Things that are named after people.
_NAMESAKES = (
    r"(?i:\b(?:hospitals?|clinic|medical|health|memorial|center|centre|university|univ|college|"
    r"school|academy|institute|foundation|church|county|city|parish|islands?|lake|river|bay|park|"
    r"fort|port|mount|saint|st|ste|san|santa|sao|street|avenue|road|airport|station|stadium|inc|"
    r"ltd|llc|co|corp|company|group|bank|disease|syndrome|pepper|north|south|east|west|new|"
    r"mayen)\b)"
)
_FULL_NAME = rf"(?:{_GIVEN})(?: [A-Z]\.?)? (?:{_FAMILY})|(?:{_FAMILY}), (?:{_GIVEN})"
_MENTION = rf"\b(?:(?:{_TITLE}|(?:{_GIVEN})(?: [A-Z]\.?)?) {_CAPITAL}|(?i:{_FULL_NAME})\b)"
_MARKED = (
    rf"(?:ович|евич|овна|евна)(?: |$)|^(?:{_any(CHINESE)})\p{{Han}}{{1,2}}$"
    rf"|^(?:{_any(KOREAN)})\p{{Hangul}}{{2}}$|^(?:{_any(JAPANESE)})"
)
_SENTENCE = rf"(?:^|\s){LOWER}+[,.]?\s+\S+\s+\S|\S\s+\S+\s+{LOWER}+\b"
_RARE = 10


def find(values: Values, header: Header) -> Iterator[Found]:
    if values.numeric or not holds(values.text, rf"{LETTER}").any():
        return
    text = values.text
    if holds(text, r"[^\x00-\x7f]").any():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"\p{Mn}", "")
        text = pc.utf8_normalize(text, "NFC")
    shaped = fits(text, _SHAPE)
    if shaped.mean() >= 0.5 and _are_names(text.filter(shaped), values.counts[shaped], header):
        yield Found(KIND, shaped)
        return
    # All that follows takes two words, and the lists of names are slow to compile.
    if not holds(text, r"\s").any():
        return
    alone = fits(text, rf"(?i:{_FULL_NAME})|{_TITLE} {_CAPITAL}(?: {_CAPITAL})?")
    alone &= ~holds(text, _NAMESAKES) & (not header.thing)
    sentences = holds(text, rf"{_SENTENCE}|\b(?:{_FULL_NAME})\b") & ~alone
    # Among common labels of things, a name is an eponym or an institution's.
    rare = values.counts < _RARE
    mentions = _mentions(text, sentences & (rare | (not header.thing)))
    if (mentions | alone).any():
        yield Found(KIND, mentions | alone, bool(mentions.sum() > alone.sum()))


def _mentions(text: pa.Array, among: Mask) -> Mask:
    found = np.zeros(len(text), bool)
    if among.any():
        namesake = rf"(?:{_CAPITAL}\.?(?:'s)? ){{1,4}}{_NAMESAKES}|\b(?:St\.?|Saint|San) {_CAPITAL}"
        found[among] = holds(pc.replace_substring_regex(text.filter(among), namesake, ""), _MENTION)
    return found


def _within(text: pa.Array, names: str) -> str:
    """A pattern for those of the names that occur at all, which compiles far sooner than all do."""
    joined = " ".join(text.to_pylist())
    # RE2 ends a word at ß, which folds to ss, and reads ſ as s, which only folding does.
    words = set(re.findall("[a-z]+", f"{joined.lower()} {joined.casefold()}"))
    return "|".join(name for name in names.split() if name in words) or r"\b\B"


def _are_names(text: pa.Array, counts: np.ndarray, header: Header) -> bool:
    chosen = some(pa.array(np.arange(len(text))), 2_000).to_numpy()
    text, counts = text.take(chosen), counts[chosen]

    def share(listed: Mask) -> float:
        """Common names are few among the distinct ones, and many among the rows."""
        by_rows = np.average(listed, weights=counts) if listed.sum() >= _RARE else 0.0
        return float(max(listed.mean(), by_rows))

    if header.person_name:
        return len(text) > 3 or bool(holds(text, rf"(?i)\b(?:{_GIVEN}|{_FAMILY})\b").any())
    if holds(text, _NAMESAKES).mean() > 0.2:
        return False
    spaced = pc.replace_substring(text, "_", " ")
    first, last = _within(text, GIVEN), _within(text, FAMILY)
    given = holds(spaced, rf"(?i)(?:^|, ?|\^|\. )(?:{first})\b|\b(?:{first})$|\b{_TITLE} {LETTER}")
    known = given | holds(spaced, rf"(?i)^(?:{last})\b|\b(?:{last})$")
    if holds(text, r"[^\x00-\x7f]").any() and share(holds(text, _MARKED)) >= 0.4:
        return len(text) >= _RARE
    if header.any_name:
        # Names from a country that the lists miss still come in two or three words, and vary.
        unlisted = fits(text, rf"{UPPER}\S+(?: {UPPER}\S*){{1,2}}|[^\p{{Latin}}]+").mean() >= 0.9
        return bool(
            share(known) >= 0.08 or (unlisted and len(text) >= 10 and np.median(counts) < 3)
        )
    if header.thing:
        # Counties and towns bear family names, and some a given name.
        return bool(given.sum() >= 3 and given.mean() >= 0.4)
    return bool(known.sum() >= 3 and (share(given) >= 0.15 or share(known) >= 0.25))
