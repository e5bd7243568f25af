"""What is publicly known of a treated column: its `[domains]` entry, put through its treatments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.plan.treatments import OF_DATES, OF_NUMBERS, OF_TEXT
from fairveil.privacy.secret import Secret
from fairveil.privacy.treatments.coarsening import Treatments, level_labels
from fairveil.privacy.treatments.perturbing import pseudonyms
from fairveil.privacy.treatments.pooling import RARE
from fairveil.table.assigning import with_columns
from fairveil.table.kinds import FIRST_MOMENT, LAST_MOMENT, distinct, kind_of, loose, spell


def treated_domains(
    domains: Mapping[str, Any], treatments: Treatments, secret: Secret | None = None
) -> dict[str, Any]:
    """The keys of a `[domains]` section. Without the `secret`, pseudonyms are not made yet."""
    found = dict(domains)
    for name in [name for name in treatments.rules if name in domains]:
        found[name] = _treated(name, domains, treatments, secret)
    return found


def _treated(
    name: str, domains: Mapping[str, Any], treatments: Treatments, secret: Secret | None
) -> Any:
    rule, given = treatments.rules[name], domains[name]
    if rule.level:
        return _listed(level_labels(treatments.hierarchies[name], rule.level, name))
    values, listed = _values(given).rename(name), isinstance(given, list)
    if rule.days_since and kind_of(values) == "date":
        values = _days_between(values, rule.days_since, domains)
    if rule.pseudonym or rule.among(*OF_TEXT):
        _require(listed and not (kind_of(values) == "number" and rule.among(*OF_TEXT)), name, _TEXT)
        texts = _listed(distinct(treatments.coarsen(values))[1])
        if rule.pseudonym and secret:
            return sorted(pseudonyms(texts, name, secret))
        return _listed([*texts, *[RARE] * bool(rule.rare)])
    if rule.among(*OF_DATES):
        _require(kind_of(values) == "date", name, "bounds that are dates")
        wider = values + np.array([-1, 1], "timedelta64[D]") * (rule.shift_days or 0)
        ends = treatments.coarsen(wider.clip(FIRST_MOMENT, LAST_MOMENT).rename(name)).tolist()
        last = max(ends[1], ends[0] + np.timedelta64(1, "D"))
        return {"min": spell(ends[0]), "max": spell(last)}
    _require(kind_of(values) == "number", name, "numbers")
    ends = sorted(set(treatments.coarsen(values).tolist()))
    if len(ends) == 1 or (listed and not rule.noise):
        return ends
    # Bounds that are written as whole numbers ask for whole numbers.
    whole = values.dtype.kind == "i" and (rule.round or 1) % 1 == 0
    low, high = (end if whole else float(end) for end in (ends[0], ends[-1]))
    return {"min": low, "max": high}


_TEXT = "a list of values, with codes in quotes"


def _values(domain: Any) -> pd.Series:
    if isinstance(domain, list):
        numeric = all(type(value) in (int, float) for value in domain)
        return pd.Series(domain) if numeric else pd.Series(map(spell, domain), dtype="category")
    ends = [domain["min"], domain["max"]]
    return pd.Series(np.array(ends, "datetime64[us]") if isinstance(ends[0], str) else ends)


def _days_between(last: pd.Series, anchor: str, domains: Mapping[str, Any]) -> pd.Series:
    first = _values(domains.get(anchor, [0]))
    wanted = f"bounds in days, unless {anchor!r} has bounds that are dates"
    _require(kind_of(first) == "date", str(last.name), wanted)
    return (last.dt.floor("D") - first.dt.floor("D").to_numpy()[::-1]).dt.days.rename(last.name)


def _listed(texts: list[str]) -> list[str]:
    return sorted({loose(text): text for text in texts if text}.values()) or [""]


def _require(sound: bool, name: str, wanted: str) -> None:
    if not sound:
        raise InputError(f"[treatments] {name} needs [domains] {name} to be {wanted}.")


def coarsen_drawn(table: pd.DataFrame, treatments: Treatments) -> pd.DataFrame:
    """A synthesizer draws between the treated values, so its own are rounded as those were."""
    stepped = [n for n, rule in treatments.rules.items() if rule.among("unit", *OF_NUMBERS)]
    typed = [name for name in stepped if name in table and kind_of(table[name]) != "category"]
    return with_columns(table, {name: treatments.coarsen(table[name]) for name in typed})
