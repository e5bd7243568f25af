"""What `[treatments]` did, in words and in the data card's code. It tells no draw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fairveil.pipeline.related.plans import plan_of
from fairveil.plan import Plan
from fairveil.plan.treatments import Treatment
from fairveil.privacy.treatments.pooling import RARE
from fairveil.results import PublicTreatment
from fairveil.table.kinds import spell

_WORDS = {
    "days_since": "counted in days since {}",
    "shift_days": "shifted by up to {} days either way, alike for all of a person’s shifted dates",
    "unit": "set to the first day of its {}",
    "swap": "swapped with another person’s value, at most {} of the ranks away",
    "noise": "given normal noise with a standard deviation of {}",
    "round": "rounded to a multiple of {}",
    "bottom": "raised to {0} where lower, so {0} means that or less",
    "top": "capped at {0}, so {0} means that or more",
    "level": "replaced by its label at level {} of a hierarchy",
    "prefix": "cut after character {}",
    "rare": "pooled where fewer than {} people have a value",
    "pram": "changed to another of its values with the chance {} (PRAM)",
    "pseudonym": "replaced by a pseudonym, the same for equal values",
}
_PERIODS = {"year": "Y", "quarter": "Q", "month": "M", "week": "W"}


def in_words(keys: Mapping[str, Any], quote: Callable[[str], str] = str) -> str:
    """`quote` sets off the name of a column, which is a user's text."""
    said = (
        _WORDS[key].format(quote(value) if key == "days_since" else spell(value))
        for key, value in Treatment(**keys).given.items()
    )
    text = "; ".join(said)
    return f"{text[0].upper()}{text[1:]}."


def of_plan(plan: Mapping[str, Any]) -> dict[str, str]:
    treated = Plan.from_dict(dict(plan)).treated if plan.get("treatments") else {}
    return {name: in_words(rule.given) for name, rule in treated.items()}


def of_table(plan: Mapping[str, Any], name: str) -> dict[str, str]:
    return of_plan(plan_of(Plan.from_dict(dict(plan)), name).to_dict())


def pram_chances(found: PublicTreatment) -> tuple[float, float]:
    """That a value stays, and that it becomes any given other one."""
    chance = found.keys["pram"] * (found.value_count > 1)
    return 1 - chance, chance / max(found.value_count - 1, 1)


def counting_lines(treated: Mapping[str, PublicTreatment]) -> Iterator[str]:
    """The dates are read first, as one that is counted from may have a treatment of its own."""
    anchors = {n: one.keys["days_since"] for n, one in treated.items() if "days_since" in one.keys}
    if dates := list(dict.fromkeys([*anchors, *anchors.values()])):
        yield f"dates = {dates!r}"
        yield "day = {n: pd.to_datetime(rows[n], format='ISO8601') for n in dates}"
        yield "day = {n: one.dt.tz_localize(None).dt.floor('D') for n, one in day.items()}"
    for name, anchor in anchors.items():
        yield f"rows[{name!r}] = (day[{name!r}] - day[{anchor!r}]).dt.days"


def coarsening_lines(treated: Mapping[str, PublicTreatment]) -> Iterator[str]:
    for name, found in treated.items():
        rule, column = Treatment(**found.keys), f"rows[{name!r}]"
        if rule.unit:
            yield f"{column} = {_dates(name)}.dt.to_period('{_PERIODS[rule.unit]}').dt.start_time"
        if rule.among("round", "bottom", "top"):
            yield f"exact = pd.to_numeric({column}).clip({rule.bottom}, {rule.top})"
            step, ends = rule.round, [end for end in (rule.bottom, rule.top) if end is not None]
            near = f"(np.floor((exact / {step}).round(9) + 0.5) * {step})"
            near += f".clip({rule.bottom}, {rule.top}).mask(exact.isin({ends}), exact)" * bool(ends)
            yield f"{column} = {near if step else 'exact'}"
        if rule.prefix:
            yield f"{column} = {column}.astype('string').str[:{rule.prefix}]"
        if found.covers:
            yield f"covers = about[{name!r}]['treated']['covers']"
            yield "wider = {plain(one): label for label in covers for one in covers[label]}"
            text = "str(v).removesuffix(' 00:00:00')" if found.kind == "date" else "str(v)"
            yield f"{column} = {column}.map(lambda v: wider.get(plain({text}), v))"
        if rule.rare:
            yield f"shown = [v for c in table[{name!r}].unique() for v in members(c, {name!r})]"
            yield f"kept = {column}.isna() | {column}.astype('string').isin(['', *shown])"
            yield f"{column} = {column}.astype(object).where(kept, {RARE!r})"


def _dates(name: str) -> str:
    return f"pd.to_datetime(rows[{name!r}], format='ISO8601')"
