"""Guesses a column's role. Releasing one as it is takes a reason; withholding is the default."""

from __future__ import annotations

import datetime as dt

import pandas as pd

from fairveil.privacy.roles import identifier_kinds as kinds
from fairveil.privacy.roles import name_clues as words
from fairveil.privacy.roles.name_clues import NameClues
from fairveil.privacy.roles.records import ColumnGuess, ColumnType, Role
from fairveil.privacy.roles.value_clues import RARE_BELOW, ValueClues

_MOST_CODES = 50
_RARE = f"values that fewer than {RARE_BELOW} rows share"


def guess(
    name: str, column: pd.Series, *, doubtful: bool = False, year: int | None = None
) -> ColumnGuess:
    """The likely role of a typed column; `doubtful` says that it may have been misread.

    Ages are reckoned from birth years in `year`, by default this one.
    """
    named, values = NameClues(name), ValueClues(column)
    topic, direct = _topic(named, values), kinds.direct_kind(named, values)
    role, reason = _role(named, values, topic, direct[1] if direct else None)
    kind = direct[0] if direct else _kind(named, values, role, year or dt.date.today().year)
    is_key = named.keys_a_person() or kind in words.ONE_TO_A_PERSON
    person = role == "identifier" and is_key and values.distinct > 1 and values.repeats
    if kind and values.distinct and kind not in reason:
        reason += f" Under Safe Harbor, it looks like {kind}."
    if person:
        reason += " Its values repeat, so some people seem to have several rows."
    if doubtful:
        role, reason = "withhold", f"How to read it is in doubt. {reason}"
    is_code = named.mentions(f"{words.LABELS} {words.CODES} fips icd")
    is_code |= topic in ("a postal code", "sex or gender", "race or origin")
    return ColumnGuess(
        name=name,
        type=_type(values),
        missing=len(column) - values.present,
        distinct=values.distinct,
        role=role,
        protected=topic in words.PROTECTED and role != "identifier" and values.distinct > 1,
        reason=reason,
        categorical=is_code and values.whole_numbers and role != "identifier",
        placeholders=values.placeholders,
        looks_like=kind if values.distinct else None,
        person=person and not doubtful,
    )


def _topic(named: NameClues, values: ValueClues) -> str | None:
    private = named.topic(words.PRIVATE)
    by_values = None if private and values.only_initials else values.knowable()
    return named.knowable() or by_values or private


def _kind(named: NameClues, values: ValueClues, role: Role, year: int) -> str | None:
    if values.free_text or named.mentions(words.FREE_TEXT):
        return kinds.FREE_TEXT
    if kind := kinds.indirect_kind(named, values, year):
        return kind
    if role == "identifier" and named.mentions("name"):
        return "names"
    return kinds.OTHER if role == "identifier" or _type(values) == "text" else None


def _type(values: ValueClues) -> ColumnType:
    if values.kind == "category" and (values.nearly_unique or values.free_text):
        return "text"
    return values.kind


def _role(
    named: NameClues, values: ValueClues, topic: str | None, direct: str | None
) -> tuple[Role, str]:
    if values.distinct == 0:
        return "withhold", "It is empty."
    if reason := direct or _identifies(named, values, topic):
        return "identifier", reason
    if values.free_text or named.mentions(words.FREE_TEXT):
        return "withhold", "It looks like free text, which can say anything about a person."
    if values.distinct == 1:
        return "withhold", "It has only one value."
    if values.kind == "date":
        return "quasi", "It holds dates, which an outsider could know."
    if topic in words.KNOWABLE:
        if _type(values) == "text" and topic != "a postal code":
            return "withhold", f"It suggests {topic}, but as text that differs on nearly every row."
        clue = "Its name suggests" if named.knowable() else "Its values suggest"
        return "quasi", f"{clue} {topic}, which an outsider could know."
    if values.nearly_unique and (values.kind == "category" or values.whole_numbers) and not topic:
        return "identifier", "Nearly every row has a value of its own."
    if named.mentions(words.CALENDAR):
        return "withhold", "Its name suggests a date or a time span, which an outsider might know."
    if not values.coarse:
        return "withhold", f"It has {_RARE}, which could single a person out."
    if topic:
        return "sensitive", f"Its name suggests {topic}, which people keep private."
    if named.is_label():
        return "withhold", "It looks like a code. Keep it if no outsider could know it."
    if values.has_rare and values.kind == "category":
        return "withhold", f"It has {_RARE}, which could single a person out."
    if named.mentions(words.MEASURED):
        return (
            "keep",
            "Its name suggests a measure or an outcome, and few rows have a rare value.",
        )
    if values.yes_or_no:
        return "keep", "It says only yes or no, and its name suggests nothing personal."
    return "withhold", "Its meaning is unclear. Keep it if no outsider could know it."


def _identifies(named: NameClues, values: ValueClues, topic: str | None) -> str | None:
    # `state_name` and `visit_type_id` label something that many people share.
    is_code = named.mentions(words.CODES) or values.distinct <= _MOST_CODES
    shared = values.coarse and (topic is not None or is_code)
    if not named.labels_a_person() and (shared or not named.is_label()):
        return None
    return "Its name suggests a name or a reference number."
