"""Writes guessed roles as a commented plan for the steward to correct."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import tomli_w

from fairveil.formats import listed
from fairveil.plan.base import folded
from fairveil.privacy.roles.identifier_kinds import CLAUSES, DATES, OLD_AGES
from fairveil.privacy.roles.records import ColumnGuess, RelatedGuess, Role
from fairveil.privacy.roles.settling import Settlement
from fairveil.report.repeats import said_once
from fairveil.table.cells import WEIGHT

K = 11
EVENTS_KNOWN = 2
ROWS_PER_PERSON = 20
_MANY_QUASI = 8

_OTHER_WEIGHT = re.compile(r"wgtp|hh|house|rep|.*\d$", re.IGNORECASE)
_LISTS: dict[Role, tuple[str, str]] = {
    "identifier": ("identifiers", "Never released."),
    "quasi": ("quasi", "An outsider could know these, so they are generalized."),
    "sensitive": ("sensitive", "Released as they are. Set l or t below to protect them."),
    "keep": ("keep", "Released as they are, outside the guarantee."),
}
_OF_EVENTS: dict[Role, str] = {
    "quasi": "An outsider could know these of an event. Each costs much detail, so name few.",
    "sensitive": "Released as they are.",
}
_SHARING = [
    "[sharing]",
    '# "public": anyone may get it. "controlled": a known recipient, under an agreement.',
    'access = "public"',
    "# attempt = 0.3  # controlled only: the chance that anyone tries to identify a person",
    '# Exact columns that an outsider knows besides the quasi-identifiers, or "all".',
    "outsider_knows = []",
]
_EVENTS = [
    "# Someone who knows this many of a person's events, and their number, finds k people.",
    f"events_known = {EVENTS_KNOWN}",
]
_SIGNING = [
    '# recipient = ""  # who gets it',
    '# purpose = ""  # and why',
    '# assessor = ""  # who signs the report',
    "# A caution refuses the release, unless you mend it or accept it with a reason.",
    '# accept = { membership = "Being in this table is no secret." }',
]
_ANALYSES = [
    "# To check that a regression or a cross-table survives, name released columns here.",
    "# [analyses]",
    '# regression = { outcome = "OUTCOME", on = ["COLUMN", "OTHER"] }',
    '# crossed = { table = ["COLUMN", "OTHER"] }',
]


def starter_plan(
    columns: Sequence[ColumnGuess],
    rows: int,
    doubts: Mapping[str, str],
    settings: Mapping[str, Any],
    settlement: Settlement,
    person: str | None = None,
    related: Sequence[RelatedGuess] = (),
    not_followed: Mapping[str, str] | None = None,
) -> str:
    """`settings` are those the table was read with; they become the `[input]` section."""
    header = [
        "# A starter plan. Every role is a guess from names and values: check each one.",
        "format = 1",
    ]
    blocks = [
        header,
        tomli_w.dumps({"input": settings}).split("\n")[:-1] if settings else [],
        ["[columns]", *_person(person, bool(related))],
        *([*_too_many(columns, role), *_role_list(columns, role)] for role in _LISTS),
        _reading(columns, settlement),
        _design(columns, person),
        _withheld(columns, doubts),
        *(block for table in related for block in _related(table)),
        _not_followed(not_followed or {}),
        _privacy(columns, rows, person, bool(related)),
        [*_SHARING, *_EVENTS * bool(related), *_SIGNING],
        _ANALYSES,
        [] if related else _safe_harbor(columns),
        _fairness(columns),
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _person(name: str | None, joins: bool) -> Iterator[str]:
    if joins:
        yield "# The tables join on this. It is released as a random code."
    elif name:
        yield "# Rows that share this value are one person's, so k counts people and not rows."
    if name:
        yield f"person = {_quoted(name)}"


def _related(table: RelatedGuess) -> Iterator[Iterable[str]]:
    columns = [replace(c, survey_weight=False) for c in table.columns if c.name != table.person]
    settings = ", ".join(f"{key} = {_value(value)}" for key, value in table.input.items())
    yield [
        f"[tables.{table.name}]",
        *[f"input = {{ {settings} }}"] * bool(settings),
        f"person = {_quoted(table.person)}",
        f"rows_per_person = {ROWS_PER_PERSON}  # a longer history is trimmed, as it stands out",
    ]
    yield from (_role_list(columns, role, _OF_EVENTS.get(role)) for role in _LISTS)
    yield _reading(columns, table.settlement)
    yield _withheld(columns, table.doubts)


def _not_followed(tables: Mapping[str, str]) -> Iterator[str]:
    if tables:
        yield "# These tables were not followed, and are not released. To add one, write its"
        yield "# [tables.NAME], with input = { query = … } if it needs a join to reach the person."
    yield from (f"#   {_quoted(name)}: {_printable(why)}." for name, why in tables.items())


def _role_list(columns: Sequence[ColumnGuess], role: Role, said: str | None = None) -> list[str]:
    key, meaning = _LISTS[role]
    items = [f"    {_quoted(c.name)},  # {_printable(c.reason)}" for c in columns if c.role == role]
    return [f"# {said or meaning}", *([f"{key} = [", *items, "]"] if items else [f"{key} = []"])]


def _too_many(columns: Sequence[ColumnGuess], role: Role) -> Iterator[str]:
    if role == "quasi" and (found := sum(c.role == role for c in columns)) > _MANY_QUASI:
        yield f"# {found} quasi-identifiers are many: each blurs the others, and together they can"
        yield "# show who is in the table. To withhold one that is not needed, delete its line."


def _reading(columns: Sequence[ColumnGuess], settlement: Settlement) -> Iterator[str]:
    if codes := [c.name for c in columns if c.categorical or c.name in settlement.categorical]:
        yield "# Numbers that look like codes."
        yield f"categorical = {_array(codes)}"
    if settled := settlement.spellings:
        yield f"# These stand in place of a number in {_array(settlement.missing)}."
        yield f"missing = {_array(settled)}  # it applies to every column"
    others = {c.name: [p for p in c.placeholders if p not in settled] for c in columns}
    if spellings := dict.fromkeys(p for found in others.values() for p in found):
        yield f"# These may stand for a missing value in {_array(filter(others.get, others))}."
        if settled:
            yield f"# If they do, add them to missing: {_array(spellings)}"
        else:
            yield "# If they do, uncomment the next line. It applies to every column."
            yield f"# missing = {_array(spellings)}"


def _weight_among(columns: Sequence[ColumnGuess]) -> ColumnGuess | None:
    """A person's weight comes before a household's, a replicate, or one with gaps."""
    weights = [c for c in columns if c.survey_weight and c.role == "withhold"]
    return min(weights, key=lambda c: (_gapped(c), bool(_OTHER_WEIGHT.match(c.name))), default=None)


def _gapped(column: ColumnGuess) -> bool:
    return bool(column.missing or column.placeholders)


def _design(columns: Sequence[ColumnGuess], person: str | None) -> Iterator[str]:
    if weight := _weight_among(columns):
        yield "# How many people each row stands for. It is released as its class's mean, and"
        yield "# weights every figure. Remove this line to withhold it."
        yield _key("survey_weight", weight)
        if others := [c.name for c in columns if c.survey_weight and c is not weight]:
            yield f"# or one of {_array(others)}"
        yield "# To keep the totals of a quasi-identifier's groups, name it under [protected] too."
    if households := [c for c in columns if c.household and c.name != person]:
        yield "# Who lives together, for the risk of a household. To release it as random codes,"
        yield "# move it from identifiers to keep. k counts people, who may all live together."
        yield _key("household", min(households, key=_gapped))


def _key(key: str, column: ColumnGuess) -> str:
    line = f"{key} = {_quoted(column.name)}"
    return f"# {line}  # first give every row a value" if _gapped(column) else line


def _withheld(columns: Sequence[ColumnGuess], doubts: Mapping[str, str]) -> Iterator[str]:
    weight = _weight_among(columns)
    withheld = [c for c in columns if c.role == "withhold" and (c is not weight or _gapped(c))]
    if withheld:
        yield "# A column with no role is withheld. To release one, add it to a list above."
    yield from (f"#   {_quoted(column.name)}: {column.reason}" for column in withheld)
    yield from (f"# {_printable(doubt)}" for doubt in said_once(doubts))


def _privacy(
    columns: Sequence[ColumnGuess], rows: int, person: str | None, related: bool
) -> Iterator[str]:
    roles = {c.role for c in columns}
    if "quasi" not in roles:
        yield "# No quasi-identifier was found. Name those that an outsider could know in quasi."
    if rows < K:
        yield f"# The table has fewer than {K} rows, too few for this k."
    yield "[privacy]"
    if not related:
        refused = listed(_not_drawn(columns, person))
        yield f'# For synthetic rows, set method = "trees" and delete {refused}.'
    yield 'method = "mondrian"'
    counted = "people" if related or any(c.person for c in columns) else "rows"
    yield f"k = {K}  # at least this many {counted} share each combination of quasi-identifiers"
    yield "refine = true  # loses less detail, but is slower and may show who is in the table"
    if "sensitive" in roles:
        yield "# l = 2  # and they have at least this many values of each sensitive column"


def _not_drawn(columns: Sequence[ColumnGuess], person: str | None) -> list[str]:
    """The keys of the starter plan that synthetic rows refuse."""
    design = (line.partition(" = ")[0] for line in _design(columns, person))
    return ["refine", *(key for key in design if not key.startswith("#"))]


def _safe_harbor(columns: Sequence[ColumnGuess]) -> Iterator[str]:
    found = [c for c in columns if c.looks_like and c.role not in ("identifier", "withhold")]
    if not found:
        return
    treated = {
        key: [c.name for c in found if c.looks_like == kind and _treatable(c)]
        for kind, key in CLAUSES.items()
    }
    yield "# For the ZIP, date and age clauses of HIPAA's Safe Harbor method, uncomment these."
    yield "# [safe_harbor]"
    yield from (f"# {key} = {_array(names)}" for key, names in treated.items() if names)
    for column in found:
        if not any(column.name in names for names in treated.values()):
            name, kind = _quoted(column.name), column.looks_like
            yield f"# # {name} looks like {kind}: withhold it, or check it and list it in allow."


def _treatable(column: ColumnGuess) -> bool:
    """Ages must be numbers, and a month or a weekday has no year to keep."""
    if column.looks_like == OLD_AGES:
        return column.type == "number"
    return column.looks_like != DATES or column.type == "date"


def _fairness(columns: Sequence[ColumnGuess]) -> list[str]:
    outcomes = [c for c in columns if c.role not in ("identifier", "quasi") and not c.protected]
    outcomes = [c for c in outcomes if not c.survey_weight]
    # An outcome tends to have two or three values, and to come last.
    target = max(reversed(outcomes), key=lambda c: c.distinct in (2, 3), default=None)
    groups = [c for c in columns if c.protected and c.role != "withhold"]
    group = min(groups, key=lambda c: c.distinct, default=None)
    many = group and group.type == "number" and group.distinct > 2
    rule = "at_least = NUMBER" if many else 'privileged = ["VALUE"]'
    return [
        "# To measure and mitigate bias, uncomment these and replace each word in capitals.",
        "# [target]",
        f"# column = {_quoted(target.name if target else 'OUTCOME')}",
        '# favorable = ["VALUE"]  # or: at_least = 10. The value that earns a loan, a job or care',
        "#",
        "# [protected]",
        f"# {_quoted(group.name if group else 'GROUP')} = {{ {rule} }}"
        "  # against all others; {} compares each group",
        "#",
        "# [fairness]",
        *_mitigation(columns),
        "#",
        "# [limits]",
        "# disparate_impact = [0.8, 1.25]",
    ]


def _mitigation(columns: Sequence[ColumnGuess]) -> Iterator[str]:
    """Relabeling is the likeliest to meet the example's limit, but takes no survey weight."""
    weight = _weight_among(columns)
    if is_survey := bool(weight and not _gapped(weight)):
        yield '# # If these weights miss the limit, delete survey_weight and use "relabel".'
        yield '# method = "reweigh"'
    else:
        yield '# # This changes some outcomes. "reweigh" changes none, but often misses the limit.'
        yield '# method = "relabel"'
    taken, name = {folded(c.name) for c in columns}, WEIGHT
    while name in taken:
        name = f"training_{name}"
    if name != WEIGHT:
        line = f'# weight_column = {_quoted(name)}  # for "reweigh", as the table has a weight'
        yield line if is_survey else f"# {line}"


def _array(names: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, names))}]"


def _value(value: str | int | bool) -> str:
    return _quoted(value) if isinstance(value, str) else str(value).lower()


def _quoted(name: str) -> str:
    """A TOML string on one line, so that it is as safe in a comment as outside one."""
    return '"' + _printable(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)
