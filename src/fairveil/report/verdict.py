"""What a release comes to, in words. The page and the terminal summary both say this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fairveil.fairness.records import GroupMetrics
from fairveil.privacy.records import Verification
from fairveil.privacy.roles.records import Inspection
from fairveil.report import attack_findings
from fairveil.report.formats import (
    count,
    counted,
    is_even,
    listed,
    percent,
    ratio,
)
from fairveil.report.methods import ANATOMY_ENDS, LINKED_ENDS, method_of, synthetic_promise
from fairveil.report.topics import ends, is_synthetic, metric_of
from fairveil.results import AttackRecord, ReleaseRecord

# The metrics whose limit would hold a gap between groups in check.
_BETWEEN_GROUPS = ("disparate_impact", "_ratio", "_difference")
_MOST_NAMES = 8
_WEAK_EPSILON = 10
AVERAGED = "The quasi-identifiers are a class’s mean or mode, and not true of individuals."


@dataclass(frozen=True)
class Verdict:
    tone: Literal["passed", "caution", "failed"]
    title: str
    findings: list[str]
    cautions: list[str]


def of_release(record: ReleaseRecord) -> Verdict:
    if not record.passed:
        failed = sum(not check.passed for check in record.checks)
        title = f"Not released: {counted(failed, 'check')} failed" if failed else "Not released"
        return Verdict("failed", title, ["No table was written for sharing."], [])
    cautions = [*_privacy_cautions(record), *_fairness_cautions(record)]
    cautions += _sanitizing_cautions(record)
    cautions += attack_findings.cautions(record.attacks)
    title = "Released: every check passed"
    if cautions:
        title = f"Released, with {counted(len(cautions), 'caution')}"
    return Verdict("caution" if cautions else "passed", title, list(_findings(record)), cautions)


def of_attack(record: AttackRecord) -> Verdict:
    states = [one.state for one in attack_findings.findings(record)]
    leaks, unrun = states.count("leak"), states.count("not run")
    control = counted(record.control_rows, "row") if record.control_rows else "none"
    findings = [
        f"The release has {counted(record.rows, 'row')}, and the control {control}.",
        attack_findings.PROVES_NOTHING,
    ]
    cautions = attack_findings.cautions(record)
    if not record.passed:
        failed = sum(not check.passed for check in record.checks)
        return Verdict("failed", f"{counted(failed, 'check')} failed", findings, cautions)
    if unrun == len(states):
        return Verdict("caution", "No attack was run, so the risk is unknown", findings, [])
    title = f"{counted(leaks, 'attack')} found a leak" if leaks else "No attack showed a leak"
    if unrun:
        title += f"; {unrun} of {len(states)} not run"
    return Verdict("caution" if leaks or unrun else "passed", title, findings, cautions)


def of_verification(record: Verification) -> Verdict:
    findings = list(_crowd(record))
    cautions = list(_exposures(record))
    if not record.passed:
        failed = sum(not check.passed for check in record.checks)
        return Verdict("failed", f"Not verified: {counted(failed, 'check')} failed", findings, [])
    if not record.checks:
        return Verdict("caution", "Measured only: the plan asks for nothing", findings, cautions)
    tone: Literal["passed", "caution"] = "caution" if cautions else "passed"
    title = f"Verified, with {counted(len(cautions), 'caution')}"
    return Verdict(tone, title if cautions else "Verified: every check passed", findings, cautions)


def of_inspection(record: Inspection) -> Verdict:
    if not record.quasi:
        unmeasured = "No column looks like a quasi-identifier, so risk was not measured."
        return Verdict("caution", "Risk was not measured", [unmeasured], [])
    findings = [
        f"Unique on {listed(record.quasi, _MOST_NAMES)}: {count(record.unique_rows)} of "
        f"{counted(record.rows, 'row')} ({percent(record.unique_share)}).",
        f"The chance of being picked out is {percent(record.prosecutor_max)} at most, and "
        f"{percent(record.prosecutor_mean)} on average.",
    ]
    return Verdict("caution", f"{percent(record.unique_share)} of rows are unique", findings, [])


def synthetic_findings(record: ReleaseRecord) -> Iterator[str]:
    by_person = bool(record.plan["columns"].get("person"))
    yield f"No row is a person. {synthetic_promise(record.plan['privacy'], by_person)}"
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


def _findings(record: ReleaseRecord) -> Iterator[str]:
    rows = record.rows
    if is_synthetic(record):
        yield f"The release holds {counted(rows.released, 'synthetic row')}."
        yield from synthetic_findings(record)
    elif rows.released == rows.read:
        yield f"The release holds all {counted(rows.read, 'row')}."
    else:
        yield f"The release holds {count(rows.released)} of the {counted(rows.read, 'row')} read."
    if record.verification and record.verification.people and not is_synthetic(record):
        yield f"They are of {counted(record.verification.people, 'person', 'people')}."
    if method_of(record.plan.get("privacy")) == "microaggregation":
        yield AVERAGED
    if record.sanitizing and record.sanitizing.latent_columns:
        yield (
            "Its latent columns come from an encoder that is not released, so a recipient cannot "
            "apply a model to new people alone."
        )
    if record.verification:
        yield from _crowd(record.verification)
        yield from _beyond_k(record, record.verification)
    impact = metric_of(ends(record)[1], "disparate_impact")
    if impact and impact.value is not None and is_even(impact.value):
        sure = all(end is None or is_even(end) for end in (impact.low, impact.high))
        yield (
            "A model trained on the release favors the groups at rates within four fifths of "
            "each other"
            f"{'' if sure else ', though the margin of error reaches outside that'}."
        )


def _beyond_k(record: ReleaseRecord, found: Verification) -> Iterator[str]:
    """Why attacks can succeed on a release that meets k, and what would stop them."""
    if found.anatomy or not found.k or found.k == 1 or not record.attacks:
        return
    kept = [column.name for column in record.columns if column.role == "keep"]
    leaks = {one.name for one in attack_findings.findings(record.attacks) if one.state == "leak"}
    if kept and leaks & {"singling_out", "inference", "membership"}:
        yield (
            "That does not hold against someone who also knows the kept "
            f"{listed(kept, _MOST_NAMES)}, as some of the attacks do. If that is plausible, "
            "generalize or withhold those too."
        )


def _exposures(found: Verification) -> Iterator[str]:
    if found.unlisted:
        yield (
            f"The plan does not release {listed(found.unlisted, _MOST_NAMES)}, yet the file has "
            f"{'it' if len(found.unlisted) == 1 else 'them'}. No guarantee covers such columns."
        )
    if found.linked_unique_share is not None:
        yield (
            f"{LINKED_ENDS}: {percent(found.linked_unique_share)} of people have a series of rows "
            "that is theirs alone."
        )
    if found.anatomy:
        yield ANATOMY_ENDS + " Its quasi-identifiers are exact, so k is 1 by design." * (
            found.k == 1
        )
    elif found.k == 1:
        yield "Some rows are unique on their quasi-identifiers, and so can be picked out."
    elif found.k is not None and found.l == 1:
        yield (
            "Some rows that look alike all share one sensitive value, so an outsider can learn "
            "it without finding the row. Setting l prevents this."
        )


def _privacy_cautions(record: ReleaseRecord) -> Iterator[str]:
    if method_of(record.plan.get("privacy")) == "none":
        yield "No privacy method was applied: people may be recognized in the released columns."
    elif is_synthetic(record):
        if record.plan["privacy"]["epsilon"] > _WEAK_EPSILON:
            yield f"At ε above {_WEAK_EPSILON} the bound is so loose that it promises little."
    elif record.verification:
        yield from _exposures(record.verification)


def _sanitizing_cautions(record: ReleaseRecord) -> Iterator[str]:
    if (found := record.sanitizing) is None:
        return
    if found.cells_changed == 0:
        yield "The sanitizer changed nothing, so the group is as easy to guess as it was."
    if found.collapsed:
        yield "The sanitizer collapsed rows or columns to the same values, so their detail is lost."


def _uncompared(measured: GroupMetrics, protected: Iterable[str]) -> Iterator[str]:
    """No limit covers people whose group is unknown, so a wide gap of theirs is told here."""
    for name in protected:
        groups = [one for one in measured.groups.get(name, ()) if not one.too_small]
        known = [one for one in groups if one.compared]
        if not known:
            continue
        theirs = (
            max(known, key=lambda one: (one.privileged, one.rows)).rates["selection_rate"].value
        )
        for one in groups:
            rate = one.rates["selection_rate"].value
            if not one.compared and theirs and rate is not None and not is_even(rate / theirs):
                yield (
                    f"People whose {name} is unknown are outside every limit, and the model favors "
                    f"{percent(rate)} of them, against {percent(theirs)} of the reference group."
                )


def _fairness_cautions(record: ReleaseRecord) -> Iterator[str]:
    limits = record.plan.get("limits") or {}
    if not (record.plan.get("target") and record.plan.get("protected")):
        if not limits and not is_synthetic(record):
            yield "Fairness was not measured, and no limit was set on it or on utility."
        return
    # A synthetic plan can have no limits.
    if not is_synthetic(record) and not any(name.endswith(_BETWEEN_GROUPS) for name in limits):
        yield "No limit was set on fairness, so no gap between groups could stop the release."
    if last := ends(record)[1]:
        yield from _uncompared(last, record.plan["protected"])
    impact, subject = metric_of(ends(record)[1], "disparate_impact"), "a model’s predictions"
    if impact is None:
        yield "No model was trained, so the effect on a recipient’s predictions is unknown."
        impact, subject = metric_of(record.labels_after, "disparate_impact"), "the labels"
    if impact is None:
        return
    if impact.value is None:
        yield f"The disparate impact of {subject} is undefined, so it could not be judged."
    elif not is_even(impact.value):
        yield (
            f"The disparate impact of {subject} is {ratio(impact.value)}: still outside four "
            "fifths (0.8 to 1.25)."
        )
