"""Each point is the release that its sections give, and the recommendation follows its rule."""

import pickle
from types import SimpleNamespace

import clinic
import pytest
from support import DOMAINS, people, plan, privacy_plan

import fairveil
from fairveil import Plan
from fairveil.errors import GuaranteeError, InputError
from fairveil.findings import Caution, Check
from fairveil.jobs.trade_off.points import Figure, Point
from fairveil.jobs.trade_off.recommending import best_of, recommend
from fairveil.jobs.trade_off.trying import (
    common_to_all,
    fairness_under,
    privacy_under,
    sections_of,
    trade_off,
)
from fairveil.privacy import Microaggregation, Mondrian
from fairveil.report import Report
from fairveil.search.candidates import NO_METHOD

SEED = 3
TABLE = people(160).assign(w=[str(20 + row % 7) for row in range(160)])
CONTROLLED = {"access": "controlled", "attempt": 0.3}


def tried(keys, table=TABLE, **options):
    return list(trade_off(table, Plan.from_dict(keys), SEED, **options))


def lasting(report):
    return dict(report) | {"provenance": report["provenance"] | {"created": None}}


def check_released_alike(point, keys, table=TABLE):
    keys = keys | {"privacy": point.privacy, "fairness": point.fairness}
    keys = {name: section for name, section in keys.items() if section != NO_METHOD}
    try:
        report = fairveil.release(table, keys, seed=SEED).report
    except GuaranteeError as refusal:
        report = refusal.report
    assert lasting(Report(point.record)) == lasting(report)


@pytest.fixture(scope="module")
def points():
    return tried(plan(sharing=CONTROLLED))


def test_the_plans_own_point_is_first_and_none_comes_twice(points):
    sections = [(one.privacy, one.fairness) for one in points]
    assert sections[0] == sections_of(Plan.from_dict(plan()))
    assert len(set(map(repr, sections))) == len(sections)
    assert {one.fairness["method"] for one in points} == {"none", "reweigh", "relabel"}
    levels = {(one.privacy["method"], one.privacy["k"]) for one in points}
    assert {("mondrian", 4), ("mondrian", 25), ("bands", 5), ("trees", 10)} <= levels


def test_a_point_is_what_release_reports(points):
    for point in {(one.privacy["method"], one.fairness["method"]): one for one in points}.values():
        check_released_alike(point, plan(sharing=CONTROLLED))


def test_known_points_are_not_tried_again(points):
    assert tried(plan(sharing=CONTROLLED), known=points) == []
    [last] = tried(plan(sharing=CONTROLLED), known=points[:-1])
    assert (last.privacy, last.fairness) == (points[-1].privacy, points[-1].fairness)


def test_a_point_has_its_figures_and_crosses_to_another_process(points):
    own = pickle.loads(pickle.dumps(points))[0]
    report = Report(own.record)
    assert own.risk.value == pytest.approx(0.3 * report["verification"]["risk"]["prosecutor_mean"])
    assert own.score.value == report["marginals"]["score"]
    measured = own.record.trial.stages[-1].measured.metrics
    assert own.skill.value == measured["balanced_accuracy"].value
    assert own.gap == measured["disparate_impact"].value
    assert own.statements[1].topic == "Fairness"
    assert [one.code for one in own.unsettled(())] == [one.code for one in own.record.cautions]
    assert recommend(points, (), Mondrian.description).point.failed == []


def test_a_sample_shows_the_same_people_before_and_after(points):
    sample, key = points[0].sample, fairveil.release(TABLE, plan(), seed=SEED)
    assert sample.columns == ["age", "sex", "zip", "diagnosis", "visits", "hired", "weight"]
    sizes = TABLE.groupby(["age", "sex", "zip"])["name"].transform("size")
    rarest, commonest = sizes.idxmin(), sizes[::-1].idxmax()
    assert sample.before[0] == [*TABLE.loc[rarest, sample.columns[:-1]], ""]
    [first] = (
        key.data[key.key["source_row"].to_numpy() == rarest + 1].astype(str).to_dict("records")
    )
    assert sample.after[0][:-1] == [first[name] for name in sample.columns[:-1]]
    assert {one.sample.drawn for one in points} == {False, True}
    assert {tuple(one.sample.before[-1][:3]) for one in points} == {(*TABLE.iloc[commonest, 1:4],)}


OWN = {
    "attacks": plan(attacks={"run": ["singling_out", "linkage"]}, sharing={"access": "public"}),
    "resampled": plan(fairness={"method": "resample"}),
    "anatomy": plan(privacy={"method": "anatomy", "l": 2}),
    "a number": plan(fairness=None) | {"target": {"column": "visits", "kind": "number"}},
    "a missed limit": plan(limits={"ncp": [0, 0.001]}),
    "too few rows": plan(privacy={"k": 500}),
    "no methods": privacy_plan(columns={"quasi": []}, privacy=None),
}


@pytest.mark.parametrize("case", OWN)
def test_the_plans_own_point_is_its_release_even_if_refused(case):
    [point] = tried(OWN[case], others=False)
    check_released_alike(point, OWN[case])
    assert bool(point.failed) == (case in ("attacks", "a missed limit", "too few rows"))
    assert (point.sample is None) == (case == "too few rows")
    assert (point.risk is None) == (case in ("too few rows", "no methods"))
    assert (point.skill is None) == (case in ("too few rows", "no methods"))
    assert (point.gap is None) == (point.skill is None)
    assert len(point.statements) == 3


@pytest.mark.parametrize(
    "changes",
    [
        {"columns": {"person": "w"}, "privacy": {"k": 2}},
        {"columns": {"survey_weight": "w"}},
        {"privacy": {"l": 2, "t": 0.4}},
        {"privacy": {"importance": {"AGE": 3}}},
    ],
    ids=["person", "survey weight", "l and t", "another spelling"],
)
def test_every_point_keeps_what_the_plan_asks(changes):
    found = tried(keys := privacy_plan(**changes))
    assert len({one.privacy["k"] for one in found}) > 2
    assert all(one.fairness == NO_METHOD and one.skill is None for one in found)
    for key in {"l", "t"} & {*keys["privacy"]}:
        assert {one.privacy[key] for one in found} == {keys["privacy"][key]}
    for point in (found[1], found[-1]):
        check_released_alike(point, keys)


def test_related_tables_are_cut_by_each_points_own_k(tmp_path):
    clinic.visits(table := clinic.patients(120)).to_csv(file := tmp_path / "v.csv", index=False)
    keys = clinic.plan(tables={"visits": clinic.related(file, rows_per_person=1)})
    keys["sharing"] = {"access": "controlled", "attempt": 0.1, "events_known": 1}
    for point in tried(keys, table)[:3]:
        check_released_alike(point, keys, table)


def test_mitigations_are_compared_where_there_is_nothing_to_hide():
    found = tried(plan(columns={"quasi": [], "keep": ["sex", "visits"]}, privacy=None))
    assert [one.fairness["method"] for one in found] == ["reweigh", "none", "relabel"]
    assert recommend(found, (), found[0].record.methods.privacy).point in found


def test_an_unprotected_table_is_recommended_only_if_that_is_accepted():
    found = tried(privacy_plan(privacy=NO_METHOD))
    own = found[0].record.methods.privacy
    assert recommend(found[:1], (), own) is None
    assert recommend(found, (), own).point.privacy != NO_METHOD
    assert recommend(found[:1], ["no_privacy"], own).point is found[0]


def test_nothing_is_tried_under_epsilon():
    keys = privacy_plan(privacy={"method": "synthetic", "epsilon": 1.0}, domains=DOMAINS)
    with pytest.raises(InputError, match="outside ε"):
        tried(keys, "never opened.csv")


def test_only_the_plans_own_mistake_is_an_error():
    with pytest.raises(InputError, match="no \\[privacy\\] section"):
        tried(plan(privacy=None))


def test_points_hang_on_all_but_their_sections_and_the_signing():
    def common(**changes):
        return common_to_all(Plan.from_dict(plan(**{"sharing": CONTROLLED} | changes)))

    signed = CONTROLLED | {"recipient": "A team", "accept": {"homogeneous": "It is harmless."}}
    assert common() == common(privacy={"method": "bands", "k": 9}, fairness=None, sharing=signed)
    assert common(privacy={"l": 2}) != common() != common(sharing=CONTROLLED | {"attempt": 0.1})


def test_another_method_keeps_the_options_that_it_takes():
    fairness = {"method": "reweigh", "strength": 0.5}
    own = Plan.from_dict(plan(privacy={"l": 2, "refine": True}, fairness=fairness))
    assert privacy_under(own, "mondrian") == own.to_dict()["privacy"]
    assert privacy_under(own, "trees") == {"method": "trees", "k": 5}
    assert privacy_under(own, "none") == fairness_under(own, "none") == NO_METHOD
    assert privacy_under(own.changed(privacy=None), "bands") == {"method": "bands", "k": 11}
    assert fairness_under(own, "reweigh") == fairness
    assert fairness_under(own, "repair") == {"method": "repair"}


def worked(
    cautions=(), grade="good", skill=0.7, score=900, method=Mondrian, passed=True, risk=0, k=5
):
    record = SimpleNamespace(
        plan=plan(),
        checks=[Check("k", "k", "5", "5", passed), Check("unaccepted", "", "", "", False)],
        cautions=[*(Caution(code, "") for code in cautions), Caution("outlier", "", binding=False)],
        verification=True,
        methods=SimpleNamespace(privacy=method.description),
        relabeling=None,
    )
    point = Point({"k": k}, {}, record, None)
    vars(point).update(
        risk=Figure("", risk, str),
        skill=Figure("", skill, str),
        score=Figure("", score, str),
        statements=[None, SimpleNamespace(grade=grade)],
    )
    return point


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"cautions": ["linkage", "inference"]}, {"passed": False}),
        ({"grade": "not good"}, {"cautions": ["linkage"]}),
        ({"grade": "not good", "risk": 1 / 11}, {"risk": 0.1}),
        ({"skill": 0.6}, {"grade": "take care"}),
        ({"grade": "take care", "skill": 0.6}, {"grade": "not good"}),
        ({"skill": 0.72, "score": 800}, {}),
        ({"skill": 0.697, "score": 910}, {"k": 11}),
        ({"score": 891, "k": 11}, {}),
    ],
    ids=["checks", "cautions", "risk", "fair", "fairer", "skill", "score", "k"],
)
def test_the_order_of_merit(better, worse):
    best, other = worked(**better), worked(**worse)
    assert best_of([best, other]) is best_of([other, best]) is best


def test_an_accepted_caution_no_longer_counts():
    useful, safe = worked(["linkage"], skill=0.8), worked()
    assert recommend([useful, safe], (), Mondrian.description).point is safe
    found = recommend([useful, safe], ["linkage"], Mondrian.description)
    assert found.point is useful
    assert found.reasons == [
        "It passes every check, and leaves no caution to settle.",
        "Every kind of model that was trained on it treats the groups evenly.",
        "Of the 2 such choices, no other is clearly more useful.",
    ]


def test_untrue_cells_are_recommended_only_to_whoever_chose_them():
    ranges, means = worked(["linkage"]), worked(method=Microaggregation)
    found = recommend([ranges, means], (), Mondrian.description)
    assert found.point is ranges
    assert "with 1 caution to mend" in found.reasons[0]
    assert "not true of real people" in found.reasons[-1]
    assert recommend([ranges, means], (), Microaggregation.description).point is means
    assert recommend([means, worked(passed=False)], (), Mondrian.description) is None
