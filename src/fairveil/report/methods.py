"""What each privacy method does to a table, in the words that the page and the data card share."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from fairveil.report.formats import counted
from fairveil.results import PublicColumn, PublicRecord

K_METHODS = ("mondrian", "bands", "microaggregation")

ANATOMY_ENDS = (
    "Anatomy hides neither who is in the table nor which row is theirs. It hides only which of "
    "its class’s sensitive values is theirs."
)
LINKED_ENDS = "Rows linked by a person code have no k guarantee"
HARBOR_ENDS = (
    "Only the clauses listed were applied. Whether the table meets the rule is for a privacy "
    "officer to decide."
)

_CLAUSES = {
    "zip": "ZIP codes cut to three digits, and small areas to 000",
    "dates": "Dates cut to the year",
    "birth_dates": "Birth dates cut to the year, and pooled from age 90",
    "ages": "Ages pooled from 90",
}


def method_of(section: Mapping[str, Any] | None) -> str:
    return str((section or {}).get("method", "none"))


def is_tight(privacy: Mapping[str, Any] | None) -> bool:
    """Whether the ends of each range, and the members of each set, occur in its class."""
    return method_of(privacy) == "mondrian"


def having(public: PublicRecord, *roles: str) -> list[str]:
    return [column.name for column in public.columns if column.role in roles]


def separated(public: PublicRecord) -> list[PublicColumn]:
    """The columns of anatomy's second table."""
    return [c for c in public.columns if public.sensitive_file and c.role == "sensitive"]


def synthetic_settings(privacy: Mapping[str, Any]) -> dict[str, Any]:
    """The plan's section, with the method's own defaults for what it left out."""
    from fairveil.privacy.synthetic import Synthetic

    defaults = Synthetic(privacy["epsilon"], domains={}).get_params()
    return {key: privacy.get(key, defaults[key]) for key in ("epsilon", "delta", "rows_per_person")}


def synthetic_promise(privacy: Mapping[str, Any], by_person: bool) -> str:
    settings = synthetic_settings(privacy)
    unit = "one person, with all their rows," if by_person else "one row"
    further = (
        f"At most {counted(settings['rows_per_person'], 'row')} of each person went into the model."
        if by_person
        else "A person with several rows is protected less."
    )
    return (
        f"The table is differentially private at ε = {settings['epsilon']:g}, δ = "
        f"{settings['delta']:g}: adding or removing {unit} changes the chance of any result by a "
        f"factor of at most e^ε, plus δ. {further}"
    )


def harbor_clauses(
    section: Mapping[str, Any] | None, among: Collection[str]
) -> dict[str, list[str]]:
    """What each Safe Harbor clause did, and to which of these columns."""
    treated = {
        effect: [name for name in (section or {}).get(clause, []) if name in among]
        for clause, effect in _CLAUSES.items()
    }
    return {effect: names for effect, names in treated.items() if names}
