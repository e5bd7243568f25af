"""What `tune` and Mitiband found, in words and as points to draw. Trial n is at index n - 1."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from fairveil.formats import counted, listed, precise
from fairveil.pipeline.related.plans import MAIN_ALONE
from fairveil.report import targets
from fairveil.report.headline import Banner
from fairveil.report.terms import RISKS, SWEPT, Metric
from fairveil.report.wording import method_of
from fairveil.results import TuneRecord
from fairveil.search.records import GroupThresholds, PlanTrial, WeightSearch, WeightTrial

NO_DATA = (
    "No data was written, because two releases of one table can be intersected. Choose one plan, "
    "and give it to `fairveil release` once."
)
_NEXT = "To find a plan, widen a limit that was missed, raise the budget, or try other methods."


class Points(NamedTuple):
    """Trials drawn alike. Each has a label, which may be empty, and its metrics."""

    name: str
    look: Literal["faint", "plain", "square", "diamond", "chosen"]
    trials: list[tuple[str, Mapping[str, float | None]]]


def metric(name: str) -> Metric:
    known = targets.METRICS | SWEPT | RISKS
    return known.get(name, Metric(name.replace("_", " ").capitalize(), "", precise))


def figure(trial: PlanTrial | WeightTrial | GroupThresholds, name: str) -> str:
    return metric(name).style(trial.metrics.get(name))


def describe(section: Mapping[str, Any]) -> str:
    settings = [f"{key}={section[key]:g}" for key in ("k", "l", "t", "strength") if key in section]
    return method_of(dict(section)) + (f" ({', '.join(settings)})" if settings else "")


def by_model(record: TuneRecord) -> bool:
    """Whether plans were ranked by a model's decisions, and not by their marginal score."""
    return "fairness" in record.axes


def trained(record: TuneRecord) -> bool:
    return any(trial.found for trial in record.trials)


def also_shown(record: TuneRecord) -> list[str]:
    """Beside the axes: the overlap where the plan has analyses, and the first limited metrics."""
    names = ["interval_overlap"] * ("analyses" in record.plan) + [*record.plan.get("limits", ())]
    return [name for name in dict.fromkeys(names) if name not in record.axes.values()][:3]


def standing(record: TuneRecord, trial: PlanTrial | GroupThresholds) -> str:
    if isinstance(trial, PlanTrial) and trial.not_run is not None:
        return f"not run: {trial.not_run}"
    misses = []
    for name in trial.missed:
        (lowest, highest), value = record.plan["limits"][name], trial.metrics.get(name)
        inside = value is not None and lowest <= value <= highest and by_model(record)
        misses.append(f"the {'margin' if inside else 'limit'} on {metric(name).title.lower()}")
    return f"missed {listed(misses)}" if misses else "within the limits"


def _named(record: TuneRecord, index: int) -> str:
    trial = record.trials[index]
    privacy, fairness = describe(trial.privacy), describe(trial.fairness)
    mitigated = by_model(record) or any(t.fairness["method"] != "none" for t in record.trials)
    return f"{index + 1}, with privacy {privacy}" + f" and fairness {fairness}" * mitigated


def of_tuning(record: TuneRecord) -> Banner:
    cautions = []
    if (untried := record.possible - len(record.trials)) > 0:
        cautions.append(
            f"The budget left {untried:,} of {record.possible:,} plans untried, and one of them "
            f"may be better. A budget of {record.possible} tries them all."
        )
    if record.best is None:
        return Banner("failed", "No plan could be run", [], cautions)
    named = _named(record, record.best)
    if not record.trials[record.best].within_limits:
        findings = [f"The nearest miss is trial {named}."]
        return Banner("failed", "No plan met the limits", findings, cautions)
    compared = listed(list(record.plan.get("protected", ())))
    findings = [f"The best is trial {named}.", f"Groups are compared by {compared}."]
    if not by_model(record):
        findings[1] = (
            "With no decisions to compare between groups, the marginal score ranks the plans."
        )
    if not record.passed:
        return Banner("failed", "The best plan missed a limit on test people", findings, cautions)
    if not record.checks and by_model(record):
        cautions.append("The plan sets no limit, so the most useful plan won, however unfair.")
    title = "Found a plan within the limits" if record.checks else "Found the most useful plan"
    return Banner("caution" if cautions else "passed", title, findings, cautions)


def reasons(record: TuneRecord) -> Iterator[str]:
    """Why the best trial won, or how near it came."""
    if record.best is None:
        return
    best, utility = record.trials[record.best], record.axes["utility"]
    ran = {index: trial for index, trial in enumerate(record.trials) if trial.not_run is None}
    tried = counted(len(record.trials), "plan")
    every = "every limit" + " on the validation people" * by_model(record)
    if not best.within_limits:
        yield f"Of {tried} tried, none met {every}." + by_model(record) * (
            " A limit on a model’s metric must hold there by a margin for sampling error, so a "
            "figure just inside it can still miss."
        )
        figures = listed([figure(best, name) for name in best.missed])
        yield f"Trial {record.best + 1} came nearest. It {standing(record, best)}, at {figures}."
        return

    def useful(index: int) -> float:
        value = ran[index].metrics.get(utility)
        return -math.inf if value is None else value

    within = [index for index, trial in ran.items() if trial.within_limits]
    number, title, value = record.best + 1, metric(utility).title.lower(), figure(best, utility)
    met = f"met {every}" if record.checks else "could be run"
    if len(within) == 1:
        yield f"Of {tried} tried, only trial {number} {met}. Its {title} is {value}."
    else:
        yield f"Of {tried} tried, {len(within):,} {met}."
        yield f"Among those, trial {number} has the best {title}: {value}."
    if others := [index for index in within if index != record.best]:
        second = max(others, key=useful)
        if useful(second) == useful(record.best):
            then = ", then the fairer" * by_model(record)
            yield f"Trial {second + 1} ties. A tie goes to the more private{then}."
        else:
            yield f"Next is trial {_named(record, second)}, at {figure(ran[second], utility)}."
    if useful(top := max(ran, key=useful)) > useful(record.best):
        yield (
            f"Trial {_named(record, top)}, reaches {figure(ran[top], utility)}, but it "
            f"{standing(record, ran[top])}."
        )
    if not record.passed:
        yield (
            "It then missed on the test people. No other plan was tested, as choosing among test "
            "results would spoil the test."
        )


def cost(record: TuneRecord, trial: PlanTrial | GroupThresholds) -> str:
    """The change in utility, against no mitigation at the same privacy."""
    assert record.group_thresholds is not None
    plain = record.trials[record.group_thresholds.trial]
    after, before = (one.metrics.get(record.axes["utility"]) for one in (trial, plain))
    if after is None or before is None:
        return precise(None)
    points = round(100 * (after - before), 1)
    return f"{points:+.1f} points".replace("-", "−") if points else "0.0 points"


def comparison(record: TuneRecord) -> Iterator[str]:
    """Thresholds by group, against the best trial."""
    if (found := record.group_thresholds) is None or record.best is None:
        return
    if found.useless:
        yield "Thresholds by group come nearest the limits by deciding alike for nearly everyone."
        return
    utility, best = record.axes["utility"], record.trials[record.best]
    would = "have " + standing(record, found) if found.missed else "be within the limits"
    yield (
        "With no mitigation, a recipient who set a threshold for each group would "
        f"{would}, with {metric(utility).title.lower()} of {figure(found, utility)} against "
        f"trial {record.best + 1}’s {figure(best, utility)}. That is a comparison, and no plan: "
        "a table cannot make its recipient do so."
    )


def notes(record: TuneRecord) -> Iterator[str]:
    if record.resumed:
        yield f"The run was resumed, and reused {counted(record.resumed, 'finished trial')}."
    if unrun := sum(trial.not_run is not None for trial in record.trials):
        yield f"{counted(unrun, 'plan')} could not be run; the table of trials says why."
    if record.plan.get("tables"):
        yield MAIN_ALONE
    yield NO_DATA if record.passed else _NEXT


def plan_points(record: TuneRecord) -> list[Points]:
    def of(indices: Sequence[int], numbered: bool = True) -> list[Any]:
        return [(str(index + 1) * numbered, record.trials[index].metrics) for index in indices]

    rest = [index for index in range(len(record.trials)) if index != record.best]
    won = record.best is not None and record.trials[record.best].within_limits
    compared = record.group_thresholds
    return [
        Points("Other plans", "faint", of([i for i in rest if i not in record.frontier], False)),
        Points("Frontier", "plain", of([i for i in rest if i in record.frontier])),
        Points("Group thresholds", "diamond", [("", compared.metrics)] if compared else []),
        Points(_choice(won), "chosen", of([] if record.best is None else [record.best])),
    ]


def weight_points(search: WeightSearch) -> list[Points]:
    none, reweighed, *rest = search.trials
    best = search.trials[search.best]
    return [
        Points("Partly trained", "faint", [("", t.metrics) for t in rest if t.resource < 1]),
        Points("Fully trained", "plain", [("", t.metrics) for t in rest if t.resource == 1]),
        Points("No weights", "square", [("", none.metrics)]),
        Points("Plain reweighing", "diamond", [("", reweighed.metrics)]),
        Points(_choice(not best.violation), "chosen", [("", best.metrics)]),
    ]


def _choice(qualified: bool) -> str:
    return "The choice" if qualified else "Nearest miss"
