"""The cautions that a release, or any verified file, draws."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fairveil.attacks.records import Attacks
from fairveil.findings import Caution, Mend
from fairveil.formats import listed, percent
from fairveil.pipeline.options import budget_terms
from fairveil.privacy.records import Verification
from fairveil.privacy.series.records import Series
from fairveil.results import ReleaseRecord
from fairveil.verdict import mends
from fairveil.verdict.analyses import lost_findings
from fairveil.verdict.attacks import FEWEST_TO_VOUCH, attack_cautions, left_out, ran_in_full
from fairveil.verdict.contents import of_classes, of_identifiers, of_source
from fairveil.verdict.context import Context, context_cautions
from fairveil.verdict.events import of_events
from fairveil.verdict.fairness import fairness_cautions

SEPARATE_ENDS = (
    "Anatomy hides neither who is in the table nor which row is theirs. It hides only which of "
    "its class’s sensitive values is theirs."
)
LINKED_ENDS = "Rows linked by a person code have no k guarantee"
HOUSEHOLD_ENDS = "Rows linked by a household code have no k guarantee"
NO_GUARANTEE = "The method gives no formal guarantee, so only the attacks speak for its privacy."

_MOST_NAMES = 8
_WEAK_EPSILON = 10
_MANY_HELD = 0.1
_GENERALIZE = 'Set [privacy] method = "mondrian" and k = 11.', mends.generalize(11)
_NO_CODES = Mend("Release no code for each person", {("columns", "person_codes"): None})


def release_cautions(record: ReleaseRecord, context: Context) -> list[Caution]:
    """A run that stopped early draws those that follow from its plan."""
    privacy, found = record.methods.privacy, record.verification
    # Only a method with no guarantee is judged by the count of rows, so ε is not touched.
    of_release = [*of_method(record.attacks, context, record.rows.read)]
    of_release += [*_of_sanitizer(record), *left_out(context)]
    if record.series:
        of_release[:0] = _of_series(record.series, record.rows.read)
    if privacy.stage is None:
        text = "No privacy method was applied: people may be recognized in the released columns."
        of_release.append(Caution("no_privacy", text).advising(*_GENERALIZE))
    of_rows = [*of_source(record), *lost_findings(record)]
    if found:
        of_rows += [*fairness_cautions(record), *attack_cautions(record.attacks, context)]
        of_release += file_cautions(found, context)
        # Of a table that is left as it is, `no_privacy` says as much.
        of_release = [one for one in of_release if privacy.stage or one.code != "unique_rows"]
    # Under ε, a refusal that hung on the real rows would tell of them.
    return [*of_release, *(replace(one, binding=not privacy.spends_budget) for one in of_rows)]


def file_cautions(found: Verification, context: Context) -> Iterator[Caution]:
    """What the cells themselves give away. Drawn rows have no classes."""
    about = context.privacy
    # Numbers that were drawn under ε are nobody's, however much they look like IDs.
    noise = {name for name, kind in found.kinds.items() if kind == "number" and about.spends_budget}
    yield from (one for one in of_identifiers(found.identifiers) if noise.isdisjoint(one.columns))
    if found.unlisted:
        text = (
            f"The plan does not release {listed(found.unlisted, _MOST_NAMES)}, yet the file has "
            f"{'it' if len(found.unlisted) == 1 else 'them'}. No guarantee covers such columns. "
            "Drop them, or give them a role under [columns]."
        )
        yield Caution("unlisted_columns", text, tuple(found.unlisted))
    if about.cells != "drawn":
        yield from (*context_cautions(found, context), *of_classes(found, context))
        yield from _of_rows(found, context)
    if found.events:
        yield from of_events(found.events, context)


def unjudged(found: Verification, context: Context) -> Iterator[Caution]:
    """What a file alone cannot show. It publishes nothing, so that lack refuses nothing."""
    if context.privacy.cells == "drawn":
        text = "No count of drawn rows shows their privacy. Run `attack`, with --control."
        yield Caution("attacks_not_run", text, binding=False)
    elif context.sharing and (name := context.parsed.columns.person) and found.counted == "rows":
        text = (
            "The plan counts people, and the file does not say whose row each is, so a class may "
            "hold too few of them. Give --original and --key."
        )
        yield Caution("repeated_people", text, (name,), binding=False)


def _of_rows(found: Verification, context: Context) -> Iterator[Caution]:
    quasi = found.risk.columns if found.risk else ()
    if found.linked_unique_share is not None:
        coded = context.plan.get("columns", {}).get("person_codes")
        mend = "Set [columns] person_codes = false." if coded else "Withhold their pseudonyms."
        text = (
            f"{LINKED_ENDS}: {percent(found.linked_unique_share)} of people have a series of rows "
            f"that is theirs alone."
        )
        yield Caution("linked_rows", text, quasi).advising(mend, *[_NO_CODES] * bool(coded))
    if found.unique_households:
        text = (
            f"{HOUSEHOLD_ENDS}: in {percent(found.unique_households)} of households, the members’ "
            "cells together are theirs alone."
        )
        yield Caution("unique_households", text, quasi).advising(
            "Take the household out of [columns] keep.",
            mends.no_household_codes(context.parsed.columns.household),
        )
    if found.anatomy:
        by_design = " Its quasi-identifiers are exact, so k is 1 by design." * (found.k == 1)
        yield Caution("exact_quasi", SEPARATE_ENDS + by_design, quasi).advising(*_GENERALIZE)
    elif found.k == 1 and context.sharing is None:
        text = "Some rows are unique on their quasi-identifiers, and so can be picked out."
        yield Caution("unique_rows", text, quasi).advising(*_GENERALIZE)


def of_method(attacks: Attacks | None, context: Context, rows: int) -> Iterator[Caution]:
    about = context.privacy
    if about.stage and about.guarantee is None:
        # Drawn rows are judged by the attacks with a control, which draw their own cautions.
        if about.cells != "drawn" or not ran_in_full(attacks, context, rows):
            weak = f"; they must all run, on {FEWEST_TO_VOUCH} rows or more"
            weak *= about.cells == "drawn"
            yield Caution("no_guarantee", f"{NO_GUARANTEE[:-1]}{weak}.").advising(
                "For a guarantee, name another [privacy] method.", mends.generalize(11)
            )
    elif (terms := budget_terms(context.parsed)) and terms["epsilon"] > _WEAK_EPSILON:
        text = f"At ε above {_WEAK_EPSILON} the bound is so loose that it promises little."
        lower = Mend("Lower ε to 1", {("privacy", "epsilon"): 1})
        yield Caution("weak_epsilon", text).advising("Lower [privacy] epsilon.", lower)


def _of_sanitizer(record: ReleaseRecord) -> Iterator[Caution]:
    if (found := record.sanitizing) is None:
        return
    if found.cells_changed == 0:
        text = "The sanitizer changed nothing, so the group is as easy to guess as it was."
        text += " Raise [fairness] strength."
        yield Caution("nothing_sanitized", text, tuple(found.columns))
    if found.collapsed:
        text = (
            "The sanitizer collapsed rows or columns to the same values, so their detail is lost. "
            "Lower [fairness] strength."
        )
        yield Caution("collapsed", text, tuple(found.columns))


def _of_series(series: Series, people: int) -> Iterator[Caution]:
    yield from series.doubts
    if (series.epsilon or 0) > _WEAK_EPSILON:
        text = f"With the earlier releases ε is {series.epsilon:g}, which promises little."
        yield Caution("weak_epsilon", f"{text} Release less often, or at a lower ε.")
    if (found := series.crossing) and found.held_back > _MANY_HELD * people:
        mend = " If you may, keep those who left in the source." * bool(found.left)
        text = f"{percent(found.held_back / people)} of people are held back, and not at random."
        # To refuse would protect nobody, and there may be no mend.
        yield Caution("held_back", text + mend, binding=False)
