"""What the words in a column's name suggest. The lists are English and far from complete."""

from __future__ import annotations

import re
from collections.abc import Mapping

# A term of several words is written as one, and so matches `zipcode`, `zip_code` and `ZipCode`.
IDENTIFYING = {
    "a person's name": "firstname lastname fullname givenname familyname middlename maidenname "
    "surname forename nickname fname lname initials",
    "contact details": "email phone telephone tel mobile cellphone fax address addr street",
    "an official or account number": "ssn socialsecurity nino nhs npi mrn passport license licence "
    "iban creditcard taxid nationalid plate vin",
    "a login or a device": "username login password ip url imei uuid guid serial",
    "an exact place": "latitude longitude lat lon lng gps coordinates",
}
NAME_PARTS = frozenset({"first", "middle", "last", "given", "family"})
LABELS = "id identifier key ref name"
NUMBERING = frozenset({"number", "num", "nbr", "nr", "no"})
PEOPLE = "patient person member customer client user employee student subject respondent"
FREE_TEXT = "note comment remark narrative freetext memo"

KNOWABLE = {
    "a date or time": "date dob dod birthdate birthday birthyear yob born died admitted discharged "
    "timestamp",
    "an age": "age agegroup",
    "sex or gender": "sex gender male female",
    "race or origin": "race racial ethnic ethnicity hispanic nationality citizenship ancestry "
    "birthplace nativecountry language white black asian",
    "a postal code": "zip zipcode postcode postal",
    "a place": "city town county state country region province district borough municipality "
    "neighborhood neighbourhood tract fips location residence hospital clinic facility",
    "family status": "marital maritalstatus married spouse relationship children dependents "
    "household familysize",
    "work": "occupation job jobtitle profession employer employment workclass industry veteran",
    "education": "education educ edu school university",
    "appearance": "height weight bmi",
}
PRIVATE = {
    "health": "diagnosis diagnoses diag dx icd disease illness condition disorder symptom hiv "
    "cancer medication drug treatment procedure pregnant pregnancy mental smoker smoking alcohol",
    "disability": "disability disabled",
    "belief or sexuality": "religion religious faith political sexual sexuality orientation",
    "money": "income salary wage earnings debt loan balance wealth capital savings",
    "a criminal record": "offense offence charge conviction arrest crime felony recid recidivism "
    "priors",
}
PROTECTED = frozenset(
    {"an age", "sex or gender", "race or origin", "disability", "belief or sexuality"}
)
CALENDAR = "year month day week birth"
CODES = "code type status category class"
MEASURED = (
    "count total num number visit score rate level result outcome target label duration hours "
    "dose lab pressure bp glucose cholesterol hba1c a1c pulse temperature"
)


class NameClues:
    """The words of one column's name, however it joins them."""

    def __init__(self, name: str) -> None:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
        self.words: list[str] = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
        runs = {
            "".join(self.words[start : start + length])
            for start in range(len(self.words))
            for length in (1, 2, 3, 4)
        }
        self._terms = runs | {run.removesuffix("s") for run in runs}

    def mentions(self, terms: str) -> bool:
        return not self._terms.isdisjoint(terms.split())

    def topic(self, topics: Mapping[str, str]) -> str | None:
        return next((topic for topic, terms in topics.items() if self.mentions(terms)), None)

    def is_label(self) -> bool:
        """Whether it names or numbers something: `case_number` does, `number_of_cases` does not."""
        return self.mentions(LABELS) or (len(self.words) > 1 and self.words[-1] in NUMBERING)

    def labels_a_person(self) -> bool:
        if len(self.words) == 1 and self.words[0] in NAME_PARTS:
            return True
        fused = " ".join(who + label for who in PEOPLE.split() for label in LABELS.split())
        return self.mentions(fused) or (self.mentions(PEOPLE) and self.is_label())
