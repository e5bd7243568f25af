"""What a column is about, from its name, its label and its values together."""

from __future__ import annotations

from dataclasses import dataclass

from fairveil.privacy.roles import name_clues as words
from fairveil.privacy.roles import vocabulary as known
from fairveil.privacy.roles.name_clues import NameClues
from fairveil.privacy.roles.value_clues import ValueClues

_DATE = "a date or time"
_YEARS = (1850, 2100)
_HEAVIEST, _NEWBORN_GRAMS = 700, (300, 7000)
_NEVER_FRACTIONS = ("sex or gender", "race or origin", "work", "housing")
_DIAGNOSES = "diagnosis diagnoses diag dx icd"
_NOMINAL = "marital occupation industry region state country puma ownrent"


@dataclass(frozen=True)
class Meaning:
    topic: str | None
    clue: str
    """What shows the topic, as the start of a sentence."""
    amount: bool
    measure: bool
    diagnoses: bool
    coded: bool
    """Its numbers are codes."""
    survey_weight: bool
    household: bool
    labelled_id: bool


def meaning_of(named: NameClues, values: ValueClues, label: NameClues | None) -> Meaning:
    """A label says more than a name that has to be guessed at, and less than a plain one."""
    said, clue = named, "Its name suggests"
    if label and not named.plain_topic() and _tells(label, values):
        said, clue = label, "Its label suggests"
    both = [named, label] if label else [named]
    survey_weight = any(_weighs(each, values) for each in both)
    household = any(each.keys_a_household() for each in both) and _numbers_groups(values)
    topic, by_values = _knowable(said, values), values.knowable
    if not topic and by_values and not (said.private() and values.only_initials):
        topic, clue = by_values, "Its values suggest"
    topic = None if survey_weight or household else topic or said.private()
    diagnoses = said.suggests(_DIAGNOSES) and not said.is_quantity() and topic == "health"
    coded = said.mentions(f"{words.LABELS} {known.CODES} fips icd")
    coded |= topic in ("a postal code", "sex or gender", "race or origin")
    coded |= topic in known.OUTWARD and said.suggests(_NOMINAL) and not said.is_quantity()
    is_id = label and (label.identifying() or label.labels_a_person())
    return Meaning(
        topic=topic,
        clue=clue,
        amount=values.kind == "number" and said.suggests(known.AMOUNTS),
        measure=said.suggests(known.MEASURED) or said.is_quantity(),
        diagnoses=diagnoses,
        coded=(coded and values.whole_numbers) or (diagnoses and values.kind == "number"),
        survey_weight=survey_weight,
        household=household,
        labelled_id=bool(is_id) and values.nearly_unique,
    )


def _tells(label: NameClues, values: ValueClues) -> bool:
    return bool(_knowable(label, values) or label.private() or label.suggests(known.ABOUT))


def _knowable(said: NameClues, values: ValueClues) -> str | None:
    topic = said.knowable()
    if topic == "a place" and values.tally:
        return None
    if topic in _NEVER_FRACTIONS and values.kind == "number" and not values.whole_numbers:
        # A share or a rate, unless it is a yes or no that has been centered.
        return topic if values.distinct == 2 else None
    if topic or not values.whole_numbers:
        return topic
    # A tumor's grade ends at 4, and a mark at 100.
    if said.is_only("grade", "highest current") and 4 < values.quantile(1) <= 20:
        return "education"
    if said.suggests("year") and values.between(*_YEARS):
        return _DATE
    # Years of two digits, as against years since a study began.
    return _DATE if said.is_only("year", "survey") and values.between(40, 99) else None


def _weighs(said: NameClues, values: ValueClues) -> bool:
    """A bare `weight` is a survey's where no body could have its values."""
    if not values.between(0, float("inf")):
        return False
    if said.weighs_a_sample():
        return True
    if not said.is_only("weight", ""):
        return False
    middle = values.quantile(0.5)
    if 0.5 <= middle <= 1.5 and not values.whole_numbers:
        return True
    is_body = values.between(0, _HEAVIEST) or values.between(*_NEWBORN_GRAMS)
    return values.distinct > 2 and (values.long_tailed or not is_body)


def _numbers_groups(values: ValueClues) -> bool:
    """A bare `household` or `family` can also be a size or a type, which takes few values."""
    return values.distinct > 20 or (values.distinct > 2 and values.present <= 6 * values.distinct)
