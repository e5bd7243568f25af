import json
from collections import Counter
from unittest import mock

import pandas as pd
import pytest
from support import Desk, people, plan

import fairveil
from fairveil.errors import GuaranteeError, InputError
from fairveil.evaluation import holdout
from fairveil.fairness.sanitizers.repair import Repair

WITHHELD = {"quasi": ["age", "zip"]}
REPAIR = {"method": "repair"}
LAFTR = {"method": "laftr", "epochs": 2}


def telling(rows=200):
    """Men are 30 years older, so age gives sex away."""
    table = people(rows)
    age = table["age"].astype(int) // 3 + 20 + 30 * (table["sex"] == "M")
    return table.assign(age=age.astype(str))


def keys(fairness=REPAIR, **changes):
    return plan(**{"columns": WITHHELD, "fairness": fairness} | changes)


def treatments(report):
    return {column["name"]: column["treatment"] for column in report["columns"]}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path).put(telling())


def test_the_reported_changes_are_those_in_the_file(desk):
    narrowed = REPAIR | {"columns": [" AGE", "Visits"]}
    desk.put(keys=keys(narrowed, privacy={"method": "none"})).release("--seed", 1)
    data, truth, report = desk.data, desk.truth, desk.report
    assert "sex" not in data
    assert data[["zip", "diagnosis", "hired"]].equals(truth[["zip", "diagnosis", "hired"]])
    changed = data[["age", "visits"]] != truth[["age", "visits"]]
    assert report["sanitizing"]["by_column"] == pytest.approx(changed.mean().to_dict())
    assert report["metrics"]["cells_changed"]["value"] == pytest.approx(changed.mean().mean())
    assert (treatments(report)["age"], treatments(report)["zip"]) == ("sanitized", "unchanged")
    assert any("left out 'zip', 'diagnosis'" in note for note in report["notes"])
    package = json.loads((desk.public / "datapackage.json").read_text("utf-8"))
    assert package["fairveil"]["not_true_of_individuals"] == ["age", "visits"]
    assert "Values of `age` and `visits` were changed" in (desk.public / "README.md").read_text(
        "utf-8"
    )
    page = (desk.private / "report.html").read_text("utf-8")
    assert "Who bears the changes" in page
    assert "tested on sanitized rows" in page


def test_verify_passes_it_and_still_checks_what_may_not_change(desk):
    desk.put(keys=keys()).release("--seed", 1)
    assert min(Counter(zip(desk.data["age"], desk.data["zip"], strict=True)).values()) >= 5
    assert treatments(desk.report)["age"] == "sanitized and generalized"
    assert "sanitized cells" in [check["name"] for check in desk.report["checks"]]
    for keyed in (True, False):
        found = desk.verify(keyed=keyed).json
        assert found["passed"]
        assert any("truth is not checked" in note for note in found["notes"])
    desk.data.assign(hired="yes").to_csv(desk.file, index=False)
    assert desk.verify().code == 1


def test_a_cell_that_left_the_sanitized_table_is_not_written(tmp_path):
    result = fairveil.release(telling(), keys(), seed=1)
    result.data["visits"] += 1
    with pytest.raises(GuaranteeError, match="sanitized cells"):
        result.write(tmp_path / "out")


@pytest.mark.parametrize(
    ("k", "fits"), [(5, 2 + holdout.FOLDS), (200, 1)], ids=["trial runs", "trial fails"]
)
def test_the_sanitizer_is_fitted_once_for_the_release_and_once_for_each_trial(k, fits):
    asked = keys(privacy={"method": "mondrian", "k": k}, attacks={"run": ["membership"]})
    with mock.patch.object(Repair, "fit", autospec=True, side_effect=Repair.fit) as fit:
        fairveil.release(telling(), asked, seed=1)
    assert fit.call_count == fits


def test_strength_zero_is_a_caution_and_a_released_group_a_note():
    result = fairveil.release(telling(), plan(fairness=REPAIR | {"strength": 0}), seed=1)
    assert "changed nothing" in repr(result)
    assert treatments(result.report)["visits"] == "unchanged"
    assert any("holds the protected 'sex'" in note for note in result.report["notes"])


def test_a_limit_on_changes_stops_the_release():
    with pytest.raises(GuaranteeError, match="cells_changed"):
        fairveil.release(telling(), keys() | {"limits": {"cells_changed": [0, 0.01]}}, seed=1)


def test_a_held_out_group_that_training_lacks_is_left_out_of_one_test():
    table = telling()
    table.loc[:29, "sex"] = [f"rare {row}" for row in range(30)]
    trial = fairveil.release(table, keys(protected={"sex": {}}), seed=1).report["trial"]
    assert trial["unsanitizable"] > 0
    assert trial["on_sanitized"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (keys(REPAIR | {"columns": ["name"]}), "does not release"),
        (keys(REPAIR | {"columns": ["sex"]}), "target or protected"),
        (keys(LAFTR | {"columns": ["age", "hired"]}), "target or protected"),
        (keys(REPAIR | {"columns": []}), "no column to change"),
        (
            keys(
                LAFTR | {"columns": ["diagnosis"]}, privacy={"method": "mondrian", "k": 2, "l": 2}
            ),
            "l and t cannot",
        ),
    ],
)
def test_a_scope_that_cannot_be_honored_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        fairveil.release(telling(), asked)


def test_latent_columns_take_no_hierarchy_and_no_source_name(tmp_path):
    pd.DataFrame({"zip": people()["zip"].unique(), "top": "*"}).to_csv(
        tmp_path / "zip.csv", sep=";", header=False, index=False
    )
    columns = WITHHELD | {"hierarchies": {"zip": str(tmp_path / "zip.csv")}}
    with pytest.raises(InputError, match="hierarchy cannot apply"):
        fairveil.release(telling(), keys(LAFTR, columns=columns))
    with pytest.raises(InputError, match="need that name"):
        fairveil.release(telling().assign(latent_1=1), keys(LAFTR))


@pytest.mark.parametrize("privacy", [{"method": "mondrian", "k": 5, "l": 2}, {"method": "none"}])
@pytest.mark.usefixtures("quick_compiler_here")
def test_latent_columns_are_quasi_identifiers(desk, privacy):
    desk.put(keys=keys(LAFTR, privacy=privacy)).release("--seed", 1)
    latent = [name for name in desk.data if name.startswith("latent_")]
    assert list(desk.data) == [*latent, "diagnosis", "hired"]
    smallest = desk.data.groupby(latent).size().min()
    assert smallest >= privacy.get("k", 1)
    assert [treatments(desk.report)[name] for name in ("age", "latent_1")] == ["replaced", "latent"]
    assert desk.report["trial"]["stages"][-1]["name"] == "mitigated"
    bare = desk.folder / "bare.csv"
    bare.write_bytes(desk.file.read_bytes())
    for file, keyed in ((desk.file, True), (desk.file, False), (bare, True)):
        found = desk.verify(file, keyed=keyed).json
        assert (found["passed"], found["k"], found["risk"]["columns"]) == (True, smallest, latent)
    asked = keys(LAFTR, privacy=privacy, attacks={"run": ["mutual_information", "membership"]})
    report = fairveil.attack(desk.file, asked, original=desk.table, key=desk.key, seed=1)
    told = report["mutual_information"]["by_protected"]["sex"]
    assert set(latent) <= {column["column"] for column in told}
