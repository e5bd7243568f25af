"""The plan that a related table has alone, and the plans that cannot have any."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fairveil.errors import InputError, mistakes_in, refuse
from fairveil.findings import Note
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.related import SHARED_INPUT
from fairveil.plan import Plan
from fairveil.plan.base import folded
from fairveil.plan.mistakes import Lack

MAIN_ALONE = Note(
    "main_alone", "Models, attacks and loss are of the main table alone, without its [tables]."
)

_CELLS = {
    "separate": "keeps a person's sensitive values apart, and their events could give those away",
    "drawn": "draws rows that are nobody's, so no event could belong to one",
}


def events_known(plan: Plan) -> int | None:
    return plan.sharing.events_known if plan.sharing and plan.tables else None


def plan_of(plan: Plan, name: str) -> Plan:
    """Under `events_known`, Mondrian cuts its events, so each alone fits k people too."""
    related, keys = plan.tables[name], plan.to_dict()
    own = keys["tables"][name]
    columns = related.columns.model_dump(exclude_unset=True) | {"person_codes": True}
    shared = {key: value for key, value in keys.get("input", {}).items() if key in SHARED_INPUT}
    privacy: dict[str, object] = {"method": "none"}
    if events_known(plan) and related.quasi and plan.privacy:
        privacy = {"method": "mondrian", "k": plan.privacy.k}
    return Plan.from_dict(
        {
            "input": shared | own.get("input", {}),
            "columns": {"missing": plan.columns.missing} | columns,
            "treatments": own.get("treatments", {}),
            "privacy": privacy,
        }
    )


def in_its_terms(text: str, name: str) -> str:
    """A sentence about a related table's own plan, with the keys as the steward wrote them."""
    for section, keys in (("columns", ""), ("treatments", " treatments"), ("input", " input")):
        text = text.replace(f"[{section}]", f"[tables.{name}]{keys}")
    return text if f"[tables.{name}]" in text else f"In [tables.{name}]: {text}"


@contextmanager
def about_table(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        refuse(in_its_terms(one, name) for one in mistakes_in(error))


def table_mistakes(plan: Plan) -> Iterator[str]:
    if not plan.tables:
        return
    privacy, fairness = methods_of(plan)
    if plan.privacy and privacy.cells in _CELLS:
        yield (
            f"[privacy] {plan.privacy.method!r} {_CELLS[privacy.cells]}. It takes no [tables]: "
            'remove them, or use "mondrian".'
        )
    elif events_known(plan) and not (plan.privacy and plan.privacy.k):
        text = "[sharing] events_known needs [privacy] k, the fewest people that events may fit."
        yield Lack(text, "privacy.k")
    if plan.fairness and fairness.stage == "sanitize":
        yield (
            f"[fairness] {plan.fairness.method!r} hides the group in one table, and events could "
            'give it away. It takes no [tables]: remove them, or use "reweigh".'
        )
    if plan.safe_harbor:
        yield "[safe_harbor] covers one table, so it takes no [tables]. Remove one of the two."
    yield from _shift_mistakes(plan)
    hidden = set(map(folded, hidden_by(plan)))
    shown = {"[columns]": [name for name in plan.released if name not in plan.columns.quasi]}
    shown |= {f"[tables.{n}]": [*one.keep, *one.sensitive] for n, one in plan.tables.items()}
    for where, columns in shown.items():
        for column in [name for name in columns if folded(name) in hidden]:
            yield (
                f"{where} would release {column!r} as it is, and another table hides a column of "
                "that name. Move it to quasi, or withhold it."
            )


def hidden_by(plan: Plan) -> list[str]:
    """The quasi-identifiers, of any table, that the guarantee covers."""
    related = plan.tables.values() if events_known(plan) else ()
    return list(dict.fromkeys([*plan.columns.quasi, *(n for one in related for n in one.quasi)]))


def _shift_mistakes(plan: Plan) -> Iterator[str]:
    sections = [plan.treatments, *(related.treatments for related in plan.tables.values())]
    days = [{rule.shift_days for rule in one.values()} - {None} for one in sections]
    # Within one table, its own checks say so.
    if max(map(len, days)) == 1 and len(set().union(*days)) > 1:
        yield (
            "shift_days differs between the tables. A person has one offset for all their dates, "
            "so give each the same."
        )
