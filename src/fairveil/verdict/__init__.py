"""What the evidence comes to. Reports only show what is decided here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from fairveil.findings import CODES, UNACCEPTED, Caution, Check, Note
from fairveil.formats import listed
from fairveil.results import AttackRecord, ReleaseRecord, Verdict, VerifyRecord
from fairveil.verdict.attacks import attack_cautions, attack_notes, left_out
from fairveil.verdict.cautions import file_cautions, of_method, release_cautions, unjudged
from fairveil.verdict.context import REIDENTIFICATION, Context, context_checks
from fairveil.verdict.fairness import fairness_notes

Record = TypeVar("Record", ReleaseRecord, VerifyRecord, AttackRecord)


def decide(record: ReleaseRecord) -> ReleaseRecord:
    """The record with its cautions and verdict. A table that was not verified is refused."""
    context = Context.of(record.plan, record.verification)
    checks = context_checks(record.verification, context)
    notes = [*fairness_notes(record), *attack_notes(record.attacks, context)]
    record = _concluded(record, context, checks, release_cautions(record, context), notes)
    return record if record.verification else replace(record, passed=False, verdict="refused")


def decide_file(record: VerifyRecord) -> VerifyRecord:
    context = Context.of(record.plan, record)
    cautions = [*file_cautions(record, context), *unjudged(record, context)]
    cautions += left_out(context) if context.sharing else ()
    return _concluded(record, context, context_checks(record, context), cautions, [])


def decide_audit(record: AttackRecord) -> AttackRecord:
    """With `[sharing]`, the file's own cells count too, as they do for `verify`."""
    found, context = record.verification, Context.of(record.plan, record.verification)
    cautions: list[Caution] = []
    if found and context.sharing:
        cautions += file_cautions(found, context)
        # With no control, `attacks_not_run` says that nothing vouches for the rows.
        if record.control_rows:
            cautions += of_method(record, context, record.rows + record.control_rows)
    cautions += left_out(context)
    cautions += attack_cautions(record, context, has_control=bool(record.control_rows))
    notes = attack_notes(record, context)
    return _concluded(record, context, context_checks(found, context), cautions, notes)


def _concluded(
    record: Record,
    context: Context,
    further: Sequence[Check],
    drawn: Iterable[Caution],
    notes: Iterable[Note],
) -> Record:
    """A release is decided in memory and again from its file, so nothing may be added twice."""
    accept: dict[str, str] = context.sharing.accept if context.sharing else {}
    cautions: list[Caution] = [
        one if one.code == REIDENTIFICATION else replace(one, accepted=accept.get(one.code))
        for one in _worst_first(drawn)
    ]
    checks = [one for one in record.checks if one.code not in (REIDENTIFICATION, UNACCEPTED)]
    checks += further
    if context.sharing:
        left = [*dict.fromkeys(one.code for one in cautions if one.binding and not one.accepted)]
        asked = "none that is not accepted"
        checks.append(Check(UNACCEPTED, "cautions", asked, listed(left) or "none", not left))
    passed = all(check.passed for check in checks)
    verdict: Verdict = "cautions" if any(not one.accepted for one in cautions) else "ready"
    said = [*record.notes, *notes, *_idle(accept, cautions)]
    return replace(
        record,
        passed=passed,
        verdict=verdict if passed else "refused",
        checks=checks,
        cautions=cautions,
        notes=list(dict.fromkeys(said)),
    )


def _worst_first(cautions: Iterable[Caution]) -> list[Caution]:
    """Where a count and an attack find the same in the same columns, the first stands for both."""
    firsts: dict[object, Caution] = {}
    for one in cautions:
        firsts.setdefault((one.code, one.columns, one.binding), one)
    return sorted(firsts.values(), key=lambda caution: CODES.index(caution.code))


def _idle(accept: Iterable[str], cautions: Sequence[Caution]) -> Iterator[Note]:
    taken = {one.code for one in cautions if one.accepted}
    for code in accept:
        if code not in taken:
            why = "it can never be accepted" if code == REIDENTIFICATION else "it was not drawn"
            yield Note("ignored_key", f"[sharing] accept has no effect for {code!r}: {why}.")
