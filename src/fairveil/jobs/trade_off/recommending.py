"""Which of the releases that were tried to recommend, and why."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fairveil.description import Description
from fairveil.formats import counted, percent
from fairveil.jobs.trade_off.points import Point

# Models that differ by less are equally good, as far as a holdout can tell.
_SAME_SKILL = 0.01
# So few points of 1,000 are not worth a smaller crowd.
_SAME_SCORE = 10
_UNFAIRNESS = {"good": 0, "not measured": 1, "take care": 1, "not good": 2}


class Recommendation(NamedTuple):
    point: Point
    reasons: list[str]


def recommend(
    points: Sequence[Point], accepted: Collection[str], own: Description
) -> Recommendation | None:
    """Cells that are not true of their people are for the steward to choose, as `own` may have."""
    sound = [one for one in points if not one.failed and one.record.verification]
    sound = [one for one in sound if not _exposes(one, accepted)]
    among = [one for one in sound if one.record.methods.privacy.cells in ("range", own.cells)]
    if not among:
        return None
    best = best_of(among, accepted)
    return Recommendation(best, list(_reasons(best, among, sound, accepted)))


def _exposes(point: Point, accepted: Collection[str]) -> bool:
    """`no_privacy` stands for many cautions, so it would win on their number."""
    unprotected = any(one.code == "no_privacy" for one in point.unsettled(accepted))
    return unprotected and bool(point.record.plan["columns"].get("quasi"))


def _standing(point: Point, accepted: Collection[str]) -> tuple[int, ...]:
    """The fewest failed checks and cautions, then a risk within the threshold, then the fairest."""
    stopped, cautions = point.record.verification is None, len(point.unsettled(accepted))
    return stopped, len(point.failed), cautions, point.is_over, _UNFAIRNESS[point.fairness_grade]


def best_of(points: Sequence[Point], accepted: Collection[str] = ()) -> Point:
    """Of those that stand best, the most useful, and of those the one with the largest k."""

    def skill(one: Point) -> float:
        return one.skill.value if one.skill else 0

    def score(one: Point) -> float:
        return one.score.value if one.score else 0

    level = min(_standing(one, accepted) for one in points)
    equals = [one for one in points if _standing(one, accepted) == level]
    most = max(map(skill, equals))
    equals = [one for one in equals if skill(one) >= most - _SAME_SKILL]
    most = max(map(score, equals))
    equals = [one for one in equals if score(one) > most - _SAME_SCORE]
    return max(equals, key=lambda one: (one.privacy.get("k", 0), round(score(one))))


def _reasons(
    best: Point, among: Sequence[Point], sound: Sequence[Point], accepted: Collection[str]
) -> Iterator[str]:
    left, grade = len(best.unsettled(accepted)), best.fairness_grade
    if left:
        yield (
            f"It passes every check, with {counted(left, 'caution')} to mend or accept in the next "
            "step. No comparable choice has fewer."
        )
    else:
        yield "It passes every check, and leaves no caution to settle."
    if grade == "good":
        yield "Every kind of model that was trained on it treats the groups evenly."
    elif grade != "not measured":
        yield "It is not clearly fair, but no choice that is as safe is graded fairer."
    if others := sum(_standing(one, accepted) == _standing(best, accepted) for one in among) - 1:
        yield f"Of the {others + 1} such choices, no other is clearly more useful."
    if (changed := best.record.relabeling) and changed.labels_changed:
        yield (
            f"For fairness it changes {percent(changed.labels_changed)} of the outcomes, so it "
            "suits training a model, and not counting how common the outcome is."
        )
    if any(len(one.unsettled(accepted)) < left for one in sound):
        yield "Another choice has fewer cautions, but its cells are not true of real people."
