"""The headline of a report. The page and the terminal summary both show it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fairveil.findings import UNACCEPTED, Caution, Check
from fairveil.formats import count, counted, listed, percent
from fairveil.privacy.records import Verification
from fairveil.report.brief import who_gets_what
from fairveil.report.headline import Banner
from fairveil.report.wording import AVERAGED, budget_promise
from fairveil.results import AttackRecord, ReleaseRecord, VerifyRecord
from fairveil.verdict import attacks
from fairveil.verdict.context import REIDENTIFICATION, Context

_MOST_NAMES = 8


def _texts(cautions: Sequence[Caution]) -> list[str]:
    return [caution.text for caution in cautions if not caution.accepted]


def failed(checks: Sequence[Check]) -> list[Check]:
    """Those that no caution tells already."""
    told = (REIDENTIFICATION, UNACCEPTED)
    return [check for check in checks if not check.passed and check.code not in told]


def _refusal(record: ReleaseRecord | VerifyRecord | AttackRecord) -> str:
    if checks := failed(record.checks):
        return f"{counted(len(checks), 'check')} failed"
    binding = sum(one.binding and not one.accepted for one in record.cautions)
    return f"{counted(binding, 'caution')} to settle"


def _ready(record: ReleaseRecord | VerifyRecord | AttackRecord) -> str:
    accepted = sum(bool(one.accepted) for one in record.cautions)
    return "Ready to share" + f", with {counted(accepted, 'caution')} accepted" * bool(accepted)


def of_release(record: ReleaseRecord) -> Banner:
    cautions, findings = _texts(record.cautions), [who_gets_what(record)]
    if record.verdict == "refused":
        findings.append("No table was written for sharing.")
        return Banner("failed", f"Refused: {_refusal(record)}", findings, cautions)
    if record.verdict == "cautions":
        title = f"Released, with {counted(len(cautions), 'caution')}"
        return Banner("caution", title, findings, cautions)
    if record.plan.get("sharing"):
        return Banner("passed", _ready(record), findings, cautions)
    return Banner("neutral", "Ready: every check passed", findings, cautions)


def of_attack(record: AttackRecord) -> Banner:
    states = [one.state for one in attacks.findings(record, context_of(record))]
    leaks, unrun = states.count("leak"), states.count("not run")
    control = counted(record.control_rows, "row") if record.control_rows else "none"
    findings = [
        f"The release has {counted(record.rows, 'row')}, and the control {control}.",
        attacks.PROVES_NOTHING,
    ]
    cautions = _texts(record.cautions)
    if record.verdict == "refused":
        return Banner("failed", f"Refused: {_refusal(record)}", findings, cautions)
    title = f"{counted(leaks, 'attack')} found a leak" if leaks else "No attack showed a leak"
    if unrun == len(states):
        title = "No attack was run, so the risk is unknown"
    elif unrun:
        title += f"; {unrun} of {len(states)} not run"
    if record.verdict == "ready":
        title = _ready(record) if record.plan.get("sharing") else f"Ready. {title}"
        return Banner("passed", title, findings, cautions)
    return Banner("caution", f"{title} ({counted(len(cautions), 'caution')})", findings, cautions)


def of_verification(record: VerifyRecord) -> Banner:
    findings, cautions = list(_crowd(record)), _texts(record.cautions)
    if record.verdict == "refused":
        return Banner("failed", f"Refused: {_refusal(record)}", findings, cautions)
    if cautions:
        title = f"Verified, with {counted(len(cautions), 'caution')}"
        return Banner("caution", title, findings, cautions)
    title = _ready(record) if record.plan.get("sharing") else "Ready: every check passed"
    return Banner("passed", title, findings, cautions)


def context_of(record: ReleaseRecord | AttackRecord) -> Context:
    return Context.of(record.plan, record.verification)


def how_to_accept(record: ReleaseRecord | VerifyRecord | AttackRecord) -> list[str]:
    codes = [one.code for one in record.cautions if not one.accepted]
    if not (record.plan.get("sharing") and (codes := [c for c in codes if c != REIDENTIFICATION])):
        return []
    entries = ", ".join(f'{code} = "why"' for code in list(dict.fromkeys(codes))[:3])
    return [f"If one does no harm here, say why: [sharing] accept = {{ {entries} }}"]


def drawn_findings(record: ReleaseRecord) -> Iterator[str]:
    if record.budget_terms is None:
        yield "Every row was drawn from a model of the real ones, and may come close to a person."
        if (copies := record.copies) and copies.share is not None:
            chance = "" if copies.control is None else f" (by chance, {percent(copies.control)})"
            yield f"It copies {percent(copies.share)} of the unique rows{chance}."
        return
    by_person = bool(record.plan["columns"].get("person"))
    yield f"No row is a person. {budget_promise(record.budget_terms, by_person)}"
    yield "This report is measured on the real rows, and is outside ε: keep it private."


def _crowd(found: Verification) -> Iterator[str]:
    if found.anatomy:
        yield (
            "Each row is tied to its class’s sensitive values, of which there are at least "
            f"{count(found.l)}."
        )
    elif found.risk and found.k is not None and found.k > 1:
        yield (
            f"Someone who knows a person’s {listed(found.risk.columns, _MOST_NAMES)} finds at "
            f"least {count(found.k)} {found.counted} that match."
        )


def release_findings(record: ReleaseRecord) -> Iterator[str]:
    rows, cells = record.rows, record.methods.privacy.cells
    if cells == "drawn":
        yield f"The release holds {counted(rows.released, 'synthetic row')}."
        yield from drawn_findings(record)
    elif rows.released == rows.read:
        yield f"The release holds all {counted(rows.read, 'row')}."
    else:
        yield f"The release holds {count(rows.released)} of the {counted(rows.read, 'row')} read."
    if record.verification and record.verification.people and cells != "drawn":
        yield f"They are of {counted(record.verification.people, 'person', 'people')}."
    if cells == "mean":
        yield AVERAGED
    if record.sanitizing and record.sanitizing.latent_columns:
        yield (
            "Its latent columns come from an encoder that is not released, so a recipient cannot "
            "apply a model to new people alone."
        )
    if record.verification:
        yield from _crowd(record.verification)
