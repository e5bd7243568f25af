"""The plan's keys and values, in a steward's words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from fairveil.description import Description
from fairveil.formats import listed
from fairveil.plan.editing import WITHHELD
from fairveil.plan.sections import NO_RULE


class Words(NamedTuple):
    title: str
    meaning: str = ""


ROLES = {
    "identifiers": Words(
        "Names a person", "A name, a record number or an address. Never released."
    ),
    "quasi": Words(
        "An outsider could know it",
        "Age, sex, postcode or a date. Together they point to a person, so they are blurred.",
    ),
    "sensitive": Words(
        "A private fact",
        "A diagnosis or an income. Released as it is, and checked so that it cannot be read off.",
    ),
    "keep": Words("Harmless", "Released as it is, outside the guarantee."),
    WITHHELD: Words("Leave it out", "Not needed, and so not released."),
    "person": Words(
        "Says whose row it is", "An ID, where people have several rows. People are then counted."
    ),
    "survey_weight": Words(
        "Survey weight", "How many people a row stands for. Released as a mean."
    ),
    "household": Words("Household", "Who lives together. Used to measure risk."),
}
FATES = {"quasi": "An outsider could know"} | dict.fromkeys(
    ("sensitive", "keep", "survey_weight"), "Also released"
)
CODED, NOT_RELEASED = "Released as codes", "Not released"
GUESSED = {"identifier": "identifiers", "withhold": WITHHELD}


class Setting(NamedTuple):
    """With no `choices`, the answer is typed, and is of the `kind` text or number."""

    question: str
    choices: tuple[tuple[Any, str], ...] = ()
    kind: str = "text"


SETTINGS = {
    "sheet": Setting("Which sheet holds the table?"),
    "table_name": Setting("Which table has one row for each person?"),
    "header": Setting(
        "What is in the first row?", ((True, "The columns’ names"), (False, "A person’s data"))
    ),
    "skip_lines": Setting("How many lines lie above the columns’ names?", kind="number"),
    "units_row": Setting(
        "What is in the row under the names?", ((True, "Units: skip it"), (False, "Data: keep it"))
    ),
    "skip_footer": Setting("How many lines of notes lie under the table?", kind="number"),
    "day_first": Setting(
        "Which day is 01/02/2020?",
        ((True, "1 February: day first"), (False, "January 2: month first")),
    ),
    "latest_year": Setting("What is the last year that a date can fall in?", kind="number"),
    "dates": Setting(
        "Are these numbers dates?",
        ((True, "Yes"), ("1960-01-01", "Yes, as SAS and Stata count days"), (False, "No")),
    ),
    "decimal": Setting(
        "Which mark sets off decimals?", ((".", "A point, as in 1.5"), (",", "A comma, as in 1,5"))
    ),
    "mixed": Setting(
        "What about text among numbers or dates?",
        (("missing", "Read those entries as missing"), ("text", "Read such columns as text")),
    ),
    "case": Setting(
        "Are “Male” and “male” the same?", (("merge", "Yes, merge them"), ("keep", "No, keep both"))
    ),
    "separator": Setting(
        "What stands between the columns?",
        ((",", "Comma"), (";", "Semicolon"), ("\t", "Tab"), ("|", "Bar"), (" ", "Space")),
    ),
    "encoding": Setting("If accents look wrong: which encoding, such as cp1252?"),
    "labels": Setting(
        "Read codes as their labels?", ((True, "Yes"), (False, "No, keep the codes"))
    ),
}
ANSWER_IT = "Answer the question about it in the first step."

TREATMENTS = {
    "number": {
        "top": Words("Cap at", "Higher values become this one."),
        "bottom": Words("Raise to", "Lower values become this one."),
        "round": Words("Round to a multiple of", "Such as 5 or 1000."),
        "noise": Words("Add noise of about", "A standard deviation, in the column’s unit."),
        "swap": Words("Swap with nearby values", "How far: a share of the rows, such as 0.05."),
    },
    "date": {
        "shift_days": Words("Shift by up to this many days", "One secret shift for each person.")
    },
    "category": {
        "rare": Words("Pool values held by fewer people than", "They become “(rare)”."),
        "prefix": Words("Keep this many first characters", "3 makes E11 of E11.65."),
        "pram": Words("Change at random, with the chance", "Such as 0.1."),
    },
}
UNITS = ("year", "quarter", "month", "week")
CLAUSES = {
    "zip": "A ZIP code: keep three digits",
    "dates": "A date: keep the year",
    "birth_dates": "A birth date: keep the year, and pool from age 90",
    "ages": "An age: pool from 90",
    "allow": "I have checked that it is no identifier",
}
ATTEMPTS = (
    (0.6, "0.6: weak controls, and a motive"),
    (0.3, "0.3: an agreement, and ordinary controls"),
    (0.1, "0.1: audited controls, and no motive"),
)
OUTCOMES = (
    (None, "Good or bad for the person"),
    ("classes", "Classes, none of them better"),
    ("number", "An amount"),
)
LEVELS = {
    "k": Words("Hide each person among (k)", "At least this many people look alike."),
    "l": Words("Values of each private fact (l)", "The fewest among people who look alike."),
    "t": Words("Distance from the whole table (t)", "From 0 to 1, for each private fact."),
    "epsilon": Words("Privacy budget (ε)", "Lower is safer. 1 is usual."),
}
MODELS = {
    "table": "A cross-table with each",
    "linear": "A linear regression",
    "log linear": "A linear regression of its logarithm",
    "logistic": "A logistic regression",
}
CAUTIONS = {
    "identifier": "A released column names people",
    "no_privacy": "Nothing hides people",
    "repeated_people": "People have several rows",
    "reidentification": "People could be picked out",
    "unique_rows": "Some rows are unique",
    "linked_rows": "A person’s rows can be linked",
    "linked_events": "A person’s events could give them away",
    "unique_households": "A household could be recognized",
    "exact_quasi": "What an outsider knows stays exact",
    "weak_epsilon": "The guarantee is weak",
    "no_guarantee": "There is no formal guarantee",
    "singling_out": "Someone could be singled out",
    "linkage": "A person could be matched to their row",
    "homogeneous": "A private fact could be read off",
    "inference": "A private fact could be guessed",
    "membership": "An outsider could tell who is in the table",
    "attribute_inference": "A withheld group could be guessed",
    "reconstruction": "Original values could be rebuilt",
    "attacks_not_run": "Not every attack was tried",
    "outlier": "A value lies far from the others",
    "outside_domain": "Many values do not fit their domain",
    "untrue_label": "A group’s name is untrue of its values",
    "nothing_sanitized": "The fairness step changed nothing",
    "collapsed": "The fairness step erased too much",
    "finding_lost": "A finding does not survive",
    "made_worse": "The gap between groups grew",
    "useless_model": "A model learns next to nothing",
    "unfair_recipient": "Some models would be unfair",
    "unknown_group": "People whose group is unknown are treated differently",
    "fairness_undefined": "Fairness could not be judged",
    "no_model": "No model could be trained",
}
# A larger k mends these at much cost in detail.
EASED_BY_FEWER = ("membership", "linkage", "inference")

_CELLS = {
    "range": Words("Ranges", "Each value becomes a range or a set that is true of its person."),
    "mean": Words("Averages", "People who are alike get their average, which is true of none."),
    "drawn": Words("Synthetic rows", "New rows are drawn, and none is a real person."),
    "separate": Words("Two tables", "Private facts are taken apart from their rows."),
    "exact": Words("Exact values", "Values stay as they are."),
}
_BANDS = Words("Even bands", "The same bands in every row. Rows that stand out are left out.")
_STAGES = {
    None: Words("No fairness step"),
    "weigh": Words("Weights", "A column of weights to train with evens out the groups."),
    "relabel": Words(
        "Changed outcomes", "A few outcomes are changed, so that models turn out fair."
    ),
    "resample": Words("Fewer rows", "Rows are dropped until the groups are even."),
    "sanitize": Words("Changed cells", "Cells are changed to hide the group."),
}


def of_privacy(about: Description) -> Words:
    return _BANDS if about.cells == "range" and about.suppresses else _CELLS[about.cells]


def of_fairness(about: Description) -> Words:
    return _STAGES[about.stage]


def level(privacy: Mapping[str, Any] | None) -> str:
    given = {"ε" if key == "epsilon" else key: (privacy or {}).get(key) for key in LEVELS}
    return "".join(f", {key} = {value}" for key, value in given.items() if value is not None)


def of_analysis(keys: Mapping[str, Any]) -> str:
    if table := keys.get("table"):
        return f"A cross-table of {listed(table)}."
    of = f"{'the logarithm of ' * bool(keys.get('log'))}{keys.get('outcome')}"
    return f"A {keys.get('model', 'linear')} regression of {of} on {listed(keys.get('on', ()))}."


def screen_to_mend(code: str) -> str:
    """For a caution whose mend takes judgement."""
    if screen := {"unknown_group": "open", "fairness_undefined": "sharing"}.get(code):
        return screen
    of_columns = ("identifier", "reconstruction", "outlier", "untrue_label", "useless_model")
    return "columns" if code in of_columns else "choose"


def of_caution(code: str) -> str:
    return CAUTIONS.get(code) or code.replace("_", " ").capitalize()


def plainly(mistake: str) -> str:
    said = "Say, in one way, which values of the outcome are good for the person."
    return said if NO_RULE in mistake else mistake.replace("a valid integer", "a whole number")


def beside_its_field(mistake: str) -> str:
    """Without the name of the key, where the field's own label says it."""
    text = re.sub(r"^In the plan, (\[\w+\][^:]*: )?", "", plainly(mistake))
    text = re.sub(r"^should\b", "This should", text)
    return text[:1].upper() + text[1:]
