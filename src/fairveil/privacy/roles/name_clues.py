"""What the words in a column's name suggest. The lists are English and far from complete."""

from __future__ import annotations

import re
from collections.abc import Mapping

# A term of several words is written as one, and so matches `zipcode`, `zip_code` and `ZipCode`.
# The first match counts, so `ip_address` and `license_plate` come before `address` and `license`.
IDENTIFYING = {
    "names": "firstname lastname fullname givenname familyname middlename maidenname surname "
    "forename nickname fname lname initials nextofkin",
    "fax numbers": "fax",
    "phone numbers": "phone telephone tel mobile cellphone pager",
    "e-mail addresses": "email",
    "Social Security numbers": "ssn socialsecurity",
    "medical record numbers": "mrn medicalrecord medrec recordnumber chartnumber chartno nhs",
    "health plan numbers": "mbi hicn beneficiaryid beneficiarynumber beneid subscriberid "
    "policynumber policyno policyid insuranceid insurancenumber medicareid medicarenumber "
    "medicaidid medicaidnumber healthplanid healthplannumber",
    "account numbers": "iban creditcard cardnumber accountnumber accountno accountid acct",
    "vehicle identifiers": "plate vin vehicleid",
    "certificate or license numbers": "license licence certificate passport npi",
    "device identifiers": "imei udi serial deviceid macaddress",
    "web addresses": "url website homepage",
    "IP addresses": "ip ipv4 ipv6",
    "biometric identifiers": "fingerprint voiceprint biometric retinascan irisscan faceprint",
    "photographs": "photo photograph picture portrait headshot selfie image",
    "street addresses": "address addr street",
    "exact places": "latitude longitude lat lon lng gps coordinates geocode",
    "unique numbers or codes": "nino taxid nationalid username login password uuid guid",
}
ONE_TO_A_PERSON = ("Social Security numbers", "medical record numbers", "health plan numbers")
NAME_PARTS = frozenset({"first", "middle", "last", "given", "family"})
LABELS = "id identifier key ref name"
NUMBERING = frozenset({"number", "num", "nbr", "nr", "no"})
PEOPLE = "patient person member customer client user employee student subject respondent"
FREE_TEXT = "note comment remark narrative freetext memo"

AGE = "age agegroup"
BIRTH = "dob birth birthdate birthday birthyear yob born"
POSTAL = "zip zipcode postcode postal zcta"
SMALL_PLACES = (
    "city town village county district borough municipality neighborhood neighbourhood tract "
    "precinct parish blockgroup fips"
)
_DATES = "date datetime dob dod birthdate birthday timestamp admitted discharged born died"
_DATE_PARTS = frozenset({"month", "day", "week", "weekday", "quarter"})
_QUANTITIES = frozenset(
    {"time", "hours", "days", "weeks", "months", "years", "length", "duration", "distance"}
    | {"count", "visits", "stays"}
)

KNOWABLE = {
    "a date or time": "date dob dod birthdate birthday birthyear yob born died admitted discharged "
    "timestamp",
    "an age": AGE,
    "sex or gender": "sex gender male female",
    "race or origin": "race racial ethnic ethnicity hispanic nationality citizenship ancestry "
    "birthplace nativecountry language white black asian",
    "a postal code": POSTAL,
    "a place": f"{SMALL_PLACES} state country region province location residence hospital clinic "
    "facility",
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

    def identifying(self) -> str | None:
        if self.labels_a_person() and (self._ends_in("name") or self.words[0] in NAME_PARTS):
            return "names"
        return "names" if self.words == ["name"] else self.topic(IDENTIFYING)

    def knowable(self) -> str | None:
        """What an outsider could know of it. An amount, such as `days_in_clinic`, is no place."""
        topics = {t: terms for t, terms in KNOWABLE.items() if t != "a place"}
        return self.topic(topics if self.is_quantity() else KNOWABLE)

    def is_quantity(self) -> bool:
        ends = self.words[:1] + self.words[-1:]
        return not _QUANTITIES.isdisjoint(ends) or not NUMBERING.isdisjoint(self.words[:-1][:1])

    def is_date(self) -> bool:
        """Whether it names a date or a part of one: `visit_month` does, `per_month` does not."""
        is_part = not _DATE_PARTS.isdisjoint(self.words) and "per" not in self.words
        return self.mentions(_DATES) or (is_part and not self.is_quantity())

    def keys_a_person(self) -> bool:
        """`patient_nbr` does. `patient_type_id` does not, nor a name, which people can share."""
        keys = (*NUMBERING, "id", "identifier", "key", "ref")
        fused = [who + key for who in PEOPLE.split() for key in keys]
        return self.words == ["id"] or any(map(self._ends_in, fused))

    def _ends_in(self, term: str) -> bool:
        return "".join(self.words).endswith(term)

    def is_label(self) -> bool:
        """Whether it names or numbers something: `case_number` does, `number_of_cases` does not."""
        return self.mentions(LABELS) or (len(self.words) > 1 and self.words[-1] in NUMBERING)

    def labels_a_person(self) -> bool:
        if len(self.words) == 1 and self.words[0] in NAME_PARTS:
            return True
        fused = " ".join(who + label for who in PEOPLE.split() for label in LABELS.split())
        return self.mentions(fused) or (self.mentions(PEOPLE) and self.is_label())
