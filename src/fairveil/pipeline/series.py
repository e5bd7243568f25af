"""A release as one of a series: what may follow an earlier one, and what they tell together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from fairveil.arrays import Indexes
from fairveil.compat import as_text
from fairveil.errors import InputError
from fairveil.findings import Caution, Check
from fairveil.formats import listed
from fairveil.pipeline.guiding import takes_guide
from fairveil.pipeline.options import budget_terms, guarded_by
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.related.plans import events_known, hidden_by, plan_of
from fairveil.pipeline.related.tracing import event_keys, telling_columns
from fairveil.pipeline.source import Source, alike, one_row_each, person_ids
from fairveil.pipeline.treating import secret_of
from fairveil.plan import Plan
from fairveil.plan.base import folded
from fairveil.privacy.events.fitting import Histories
from fairveil.privacy.risk import classes_of
from fairveil.privacy.secret import Secret
from fairveil.privacy.series.records import ALIKE, CLASS, ITEM, OWNER, TABLE, Earlier, Series
from fairveil.privacy.series.verifier import cross
from fairveil.privacy.verifier import unpooled
from fairveil.table.cells import Labels

_FAIRNESS = {
    "resample": "drops other people each time, who would stand out by going missing",
    "sanitize": "changes cells anew each time, and two versions could give the group away",
}
_LINEAGE = "lineage"
# Whether a higher value is the stronger promise.
_TERMS = {"k": True, "l": True, "c": False, "t": False}


def unfit_for_series(plan: Plan) -> str | None:
    """Why no promise could span a release under this plan and another."""
    privacy, fairness = methods_of(plan)
    if privacy.spends_budget:
        return None
    if privacy.guarantee != "k-anonymity" or not plan.columns.quasi:
        return "its method gives neither k-anonymity nor differential privacy"
    if fairness.stage == "sanitize":
        return f"its [fairness] method {_FAIRNESS['sanitize']}"
    return None


def following_mistakes(plan: Plan) -> Iterator[str]:
    """Of a plan that is to follow earlier releases, whichever they are."""
    privacy, fairness = methods_of(plan)
    if privacy.spends_budget:
        return
    if not takes_guide(plan):
        yield (
            "--previous needs a [privacy] method that can keep the earlier classes apart. Use "
            '"mondrian" or "microaggregation".'
        )
    if not plan.columns.person:
        yield "--previous needs [columns] person, the ID that a person has in every release."
    if plan.fairness and fairness.stage in _FAIRNESS:
        yield (
            f"[fairness] {plan.fairness.method!r} {_FAIRNESS[fairness.stage]}. It takes no "
            '--previous: use "reweigh" or "relabel".'
        )


def described(plan: Plan, id: str = "", created: str = "") -> Earlier:
    """A release under this plan, as a later one needs to know it."""
    options, hidden = plan.privacy.options if plan.privacy else {}, hidden_by(plan)
    plans = [plan, *(plan_of(plan, name) for name in plan.tables)]
    shown = dict.fromkeys(name for one in plans for name in one.released)
    rules = {folded(name): rule for one in plans for name, rule in one.treated.items()}
    return Earlier(
        id=id,
        created=created,
        privacy=budget_terms(plan) or {key: options[key] for key in _TERMS if key in options},
        counted="people" if plan.columns.person else "rows",
        quasi=hidden,
        exact=[name for name in shown if folded(name) not in map(folded, hidden)],
        guarded=list(guarded_by(plan)),
        drawn={name: rule.given for name, rule in rules.items() if rule.is_secret},
        tables=list(plan.tables),
        events_known=events_known(plan),
    )


def told_by(source: Source) -> dict[str, list[str]]:
    related = source.related if events_known(source.plan) else {}
    return {name.lower(): telling_columns(one.source) for name, one in related.items()}


def with_people(
    release: Earlier,
    ids: pd.Index,
    codes: pd.Index,
    secret: Secret,
    classes: Indexes,
    table: pd.DataFrame,
    labels: Mapping[str, Labels],
) -> Earlier:
    """`ids`, `codes` and `classes` are those of the rows of its main `table`."""
    columns = {ALIKE: secret.numbers(alike(ids), ALIKE).view("int64"), CLASS: classes}
    for number, name in enumerate(release.guarded):
        columns[str(number)] = unpooled(table[name], labels.get(name)).array
    return replace(release, people=pd.DataFrame(columns, codes))


def weakenings(plan: Plan, earlier: Earlier) -> Iterator[str]:
    """What in a plan would undo an earlier release's promise, or be undone by that release."""
    now, which = described(plan), f"the release of {earlier.created[:10]}"
    if ("epsilon" in now.privacy) != ("epsilon" in earlier.privacy):
        yield (
            f"Of this release and {which}, one is differentially private and the other has k. No "
            "guarantee spans the two."
        )
        return
    if "epsilon" in now.privacy:
        return
    for key, higher in _TERMS.items():
        old, new = earlier.privacy.get(key), now.privacy.get(key)
        if old is not None and (new is None or (new < old if higher else new > old)):
            yield f"[privacy] needs {key} = {old:g} or stricter, as {which} promised that."
    for quasi, exact in ((earlier.quasi, now.exact), (now.quasi, earlier.exact)):
        if both := [name for name in exact if folded(name) in map(folded, quasi)]:
            yield (
                f"{listed(list(map(repr, both)))} would be a quasi-identifier in one release and "
                f"exact in the other. Keep the role from {which}, or withhold it."
            )
    shown = map(folded, (name for name in plan.released if name not in now.guarded))
    for name in {*shown} & {*map(folded, earlier.guarded)}:
        yield f"l and t covered {name!r} in {which}. Keep it under sensitive, or withhold it."
    if earlier.events_known and plan.tables and not now.events_known:
        yield f"[sharing] needs events_known, as {which} hid whose events they are."
    elif earlier.events_known and not earlier.had_secret:
        yield (
            f"No release can follow {which}. It had related tables and no secret, so it kept "
            "neither its people in fixed groups nor a way to know its events again."
        )
    elif earlier.tables and now.events_known and not earlier.events_known:
        yield f"[sharing] events_known cannot hide the events that {which} showed as they are."


def redrawn(source: Source) -> Iterator[Caution]:
    """Columns whose random changes would differ from those of an earlier release."""
    now, names = described(source.plan), dict[str, None]()
    for name in (*now.quasi, *now.exact):
        new = now.drawn.get(folded(name), {})
        for release in source.earlier:
            old = release.drawn.get(folded(name))
            same = old == new and ("pseudonym" in new or (release.had_secret and "swap" not in new))
            if old and not same:
                names[name] = None
    if names:
        text = (
            f"The random changes to {listed(list(names))} are not those of an earlier release, so "
            "the two versions together come closer to the true values. Keep the treatment and the "
            "secret, or withhold the column."
        )
        yield Caution("redrawn", text, tuple(names))


def check_same_people(source: Source, secret: Secret) -> None:
    """Someone whose ID is respelled would pass for a newcomer, and lose their earlier cover."""
    ids = one_row_each(source, "--previous needs one row a person")
    codes = source.codes_under(secret)
    people = pd.concat([one.people[ALIKE] for one in source.earlier])
    new = ids[~codes.isin(people.index)]
    spellings = pd.Index(secret.numbers(alike(new), ALIKE).view("int64"))
    name = source.plan.columns.person
    if slips := int(spellings.isin(people[~people.index.isin(codes)]).sum()):
        raise InputError(
            f"{slips:,} IDs in {name!r} differ from those of an earlier release only in case or "
            "leading zeros. Spell them as they were."
        )
    if len(new) == len(ids):
        raise InputError(
            f"No ID in {name!r} is in an earlier release. If people were given new IDs, restore "
            "the old ones. If they really are all others, leave out --previous."
        )


def as_earlier(
    made: Run, table: pd.DataFrame, related: Mapping[str, pd.DataFrame]
) -> Earlier | None:
    """The run's release as a later one would see it. None if none could follow its people."""
    source = made.source
    if unfit_for_series(source.plan) or made.synthetic or source.person is None:
        return None
    whose, ids = person_ids(source.table, source.plan)
    if len(ids) < len(whose):
        return None
    secret = secret_of(source, made.seed)
    latest = replace(described(source.plan), told_by=told_by(source))
    classes = classes_of(table, source.plan.columns.quasi)
    if latest.events_known:
        written = pd.Index(as_text(table[source.plan.columns.person]))
        events = {name: _events(made, name, own, secret) for name, own in related.items()}
        tables = [
            (written.get_indexer(one[OWNER]), classes_of(one, [ITEM, _LINEAGE]))
            for one in events.values()
        ]
        classes = Histories(classes, tables).whole
        latest = replace(latest, events=pd.concat(events.values()).drop(columns=_LINEAGE))
    rows, codes = made.source_rows, source.codes_under(secret)
    return with_people(latest, ids[rows], codes[rows], secret, classes, table, source.labels)


def _events(made: Run, name: str, written: pd.DataFrame, secret: Secret) -> pd.DataFrame:
    """A related table's events, by key: whose each is, its class now, and its lineage."""
    (source, _, lineages), rows = made.source.related[name], made.related[name].source_rows
    found = {
        TABLE: name.lower(),
        OWNER: as_text(written[source.plan.columns.person]).to_numpy(),
        ITEM: classes_of(written, source.plan.columns.quasi),
        _LINEAGE: lineages[rows],
    }
    return pd.DataFrame(found, event_keys(source, name, telling_columns(source), secret)[rows])


def series_of(
    made: Run, table: pd.DataFrame, related: Mapping[str, pd.DataFrame]
) -> tuple[Series | None, list[Check]]:
    source = made.source
    if not source.earlier or budget_terms(source.plan):
        return budget_of(source), []
    latest = as_earlier(made, table, related)
    assert latest is not None
    assert source.plan.privacy is not None
    codes = source.codes_under(secret_of(source, made.seed))
    found, checks = cross(source.earlier, latest, codes, source.plan.privacy)
    return Series(list(source.earlier), found, doubts=(*source.doubts, *redrawn(source))), checks


def budget_of(source: Source) -> Series | None:
    """By basic composition (Dwork and others, 2006), which holds however the plans were chosen."""
    if not (source.earlier and budget_terms(source.plan)):
        return None
    releases = [*source.earlier, described(source.plan)]
    epsilon, delta = (
        math.fsum(one.privacy[key] for one in releases) for key in ("epsilon", "delta")
    )
    counted = "people" if all(one.counted == "people" for one in releases) else "rows"
    return Series(list(source.earlier), None, epsilon, delta, counted)
