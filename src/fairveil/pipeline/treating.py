"""The run's first step: the treatments that follow from a secret.

The others are applied as the source is opened. So a source holds what an outsider can work out
from a person's true values, and people who are held out of a run stay that way.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from fairveil.errors import InputError
from fairveil.findings import Note
from fairveil.pipeline.records import Run
from fairveil.pipeline.registry import methods_of
from fairveil.pipeline.source import Source, person_ids, source_of
from fairveil.privacy.secret import Secret
from fairveil.privacy.treatments.domains import treated_domains
from fairveil.privacy.treatments.perturbing import perturb
from fairveil.progress import step
from fairveil.table.assigning import with_columns
from fairveil.table.cells import parse
from fairveil.table.kinds import distinct, kind_of, position


def secret_of(source: Source, seed: int) -> Secret:
    """A seed is easy to guess. Under ε, the digest would tell two neighbouring tables apart."""
    if methods_of(source.plan).privacy.spends_budget:
        return Secret.fresh()
    return source.secret or replace(Secret.of(seed, source.digest), shared=bool(source.plan.tables))


def treat(made: Run, whole: dict[str, list[str]] | None = None) -> Run:
    """Shift, swap, add noise, apply PRAM and make pseudonyms.

    For some people of a cluster's table, `whole` has the values that PRAM draws among.
    """
    source, treatments = made.source, made.source.treatments
    if not (names := source.drawn_columns):
        return made
    secret, plan = secret_of(source, made.seed), source.plan
    private = methods_of(plan).privacy.spends_budget
    domains = treated_domains(plan.to_dict()["domains"], treatments, secret) if private else {}
    values = whole or domains
    people = None if source.person is None else person_ids(source.table, plan)
    # Draws by row would fall on other rows next time, and tell how their values differ.
    by_row = secret if people or private else Secret.of(made.seed, source.digest)
    with step("Treating columns"):
        columns = {
            name: perturb(source.untreated[name], treatments, key, people, values.get(name))
            for name in names
            for key in [secret if name in source.pseudonymous else by_row]
        }
    # Groups stay people's true ones: they are what fairness is measured by, and attacks aim at.
    drawn = replace(source, table=with_columns(source.table, columns))
    # Under ε, too many groups among the real rows are the private evaluation's trouble alone.
    with suppress(*[InputError] * private):
        drawn = source_of(drawn.table, drawn)
    drawn = replace(drawn, groups=source.groups, known=source.table[names], domains=domains or None)
    # With related tables, their step looks at the dates of all.
    notes = () if source.related else unshifted([source])
    return replace(Run.of(drawn.sharing_digest(source), made.seed), notes=notes)


def bands_of(source: Source, cells: pd.Series) -> dict[str, tuple[str, ...]]:
    """Where `level` made labels of numbers or dates, those that each released cell stands for.

    They are the hierarchy's and not the table's, so that a recipient can be told them.
    """
    name, under = str(cells.name), defaultdict[str, list[str]](list)
    rule = source.treatments.rules.get(name)
    if not (rule and rule.level) or kind_of(source.untreated[name]) == "category":
        return {}
    for value, label in source.treatments.leveled(name):
        under[label] += [value] * (position(value) is not None)
    parsed = {text: parse(text, source.labels.get(name)) for text in distinct(cells)[1]}
    return {
        text: (*values, *[""] * cell.missing)
        for text, cell in parsed.items()
        if (values := [value for label in cell.values for value in under[label]])
    }


def unshifted(sources: list[Source]) -> tuple[Note, ...]:
    dates = [
        (name, source.treatments.rules.get(name))
        for source in sources
        for name in source.released
        if source.types[name] == "date"
    ]
    others = [name for name, rule in dates if not (rule and rule.shift_days)]
    if len(others) in (0, len(dates)):
        return ()
    text = (
        f"Some dates are shifted, and {', '.join(map(repr, others))} not. If the two are tied, as "
        "an admission is to its discharge, the one gives the other's offset away."
    )
    return (Note("unshifted_dates", text, others),)
