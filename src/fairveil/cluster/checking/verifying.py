"""Runs the passes over the parts, and makes one verification of their results."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairveil.cluster.checking.counting import count_classes
from fairveil.cluster.checking.inputs import Checking
from fairveil.cluster.checking.people import (
    Meeting,
    People,
    Risks,
    count_people,
    risks_by_person,
    sample_risk_of,
)
from fairveil.cluster.checking.sending import send
from fairveil.cluster.combining import (
    combined,
    combined_checks,
    combined_identifiers,
    combined_repeats,
)
from fairveil.cluster.pieces import Piece, shares_of, summed
from fairveil.errors import InputError
from fairveil.parallel import run_tasks
from fairveil.privacy.diversity import worst_diversity
from fairveil.privacy.records import Verification
from fairveil.privacy.risk import (
    worst_first,
)
from fairveil.privacy.verifier import (
    verification_of,
    weight_check,
)


def verify_parts(pieces: list[Piece], checking: Checking) -> tuple[Verification, pd.DataFrame]:
    """Also the written rows that the origin has `sampled`, indexed by their row in the source."""
    rows, plan, origin = sum(piece.rows for piece in pieces), checking.plan, checking.origin
    checking = replace(checking, shares=shares_of(rows))
    sent = run_tasks("Sorting rows into classes", send, checking, pieces)
    if checking.survey and not any(one.has_weight for one in sent):
        raise InputError(f"[columns] survey_weight: {checking.survey!r} is 0 in every row.")
    people = _people(checking, [one.by_person for one in sent if one.by_person])
    tallies = people.tallies if people else summed([one.tallies for one in sent])
    checking.reading.check_spellings(tallies)
    # Nobody knows a pseudonym, so it is no identifier and makes no row unique.
    ours = [name for name in checking.pseudonymous if all(name in one.ours for one in sent)]
    shown = [name for name in checking.own if name in plan.columns.quasi or name not in ours]
    checking = replace(checking, files=[one.file for one in sent], tallies=tallies, ours=ours)
    found = count_classes(replace(checking, shown=shown))
    if checking.survey and not all(one.even for one in found):
        # A weight that is a row's own is one more exact column.
        found = count_classes(replace(checking, shown=[*shown, checking.survey]))

    checks = []
    if checking.weights:
        looks = pd.concat([one.looks for one in sent], ignore_index=True)
        checks.append(weight_check(looks, plan, checking.weights))
    checks += origin.checks if origin else []
    checks += combined_checks([check for one in found for check in one.checks])
    if origin and people and checking.coded:
        checks.append(people.code_check(checking.coded, rows))
    risk = combined([one.risk for one in found])
    verification = verification_of(
        plan,
        checking.own,
        rows=rows,
        k=round(1 / risk.prosecutor_max),
        sensitive=[
            worst_diversity(each) for each in zip(*(one.sensitive for one in found), strict=True)
        ],
        risk=risk,
        risk_with_all_columns=combined([one.with_all for one in found]),
        identifiers=combined_identifiers([each for one in found for each in one.identifiers]),
        further=checks,
        with_source=origin is not None,
        by_person=people is not None,
    )
    shares = {
        name: sum(one.unique_with[name] * one.rows for one in found) / rows
        for name in found[0].unique_with
    }
    known = [one.in_context for one in found if one.in_context]
    risks = [one.risks for one in found if isinstance(one.risks, Risks)]
    if files := [one.risks for one in found if isinstance(one.risks, Path)]:
        risks = risks_by_person(files, checking.shares)
    verification = replace(
        verification,
        kinds={name: checking.reading.types[name] for name in checking.own},
        people=people.count if people else None,
        linked_unique_share=_linked_share(checking, people, rows),
        repeated_people=combined_repeats([each for one in found for each in one.repeats]),
        unique_with=worst_first(shares),
        risk_in_context=combined(known) if known else None,
        sample_risk=sample_risk_of(risks) if risks else None,
    )
    return verification, pd.concat([one.sampled for one in sent])


def _people(checking: Checking, files: list[Path]) -> People | None:
    if not files:
        return None
    sensitive, real = checking.plan.columns.sensitive, checking.origin and checking.origin.real
    return count_people(
        Meeting(files, checking.shares, sensitive, checking.linking, real or [], checking.scratch)
    )


def _linked_share(checking: Checking, people: People | None, rows: int) -> float | None:
    """With one row a person, a code links nothing within the table."""
    if people is None or people.count == rows:
        return None
    linked = checking.coded or any(people.links[name].tie_rows for name in checking.ours)
    return people.alone / people.count if linked else None
