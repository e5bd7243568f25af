import hashlib
import shutil

import pandas as pd
import pytest
from support import MARK, Desk, people, plan, privacy_plan, run

import fairveil


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("released")).put(keys=plan(privacy={"l": 2}))
    desk.release("--seed", 1)
    return desk


def failures(report):
    return {check["name"] for check in report["checks"] if not check["passed"]}


def with_first(data, name, value):
    return data.assign(**{name: [value, *data[name][1:]]})


def test_a_release_verifies_with_and_without_its_key(desk):
    keyed, alone = desk.verify(), desk.verify(keyed=False)
    assert (keyed.code, alone.code) == (0, 0)
    assert keyed.json["k"] == alone.json["k"] == desk.report["verification"]["k"]
    assert any("not people" in note for note in alone.json["notes"])


@pytest.mark.parametrize("packaged", [True, False])
@pytest.mark.parametrize(
    ("tamper", "failed"),
    [
        (lambda data: data, set()),
        (lambda data: with_first(data, "age", "[0..200]"), {"k", "l of diagnosis"}),
        (lambda data: with_first(data, "visits", "77"), {"cells"}),
        (lambda data: with_first(data, "visits", ""), {"cells"}),
        (lambda data: with_first(data, "weight", "1.2345"), {"weights"}),
        (lambda data: data.assign(age="[90..99]"), {"cells"}),
        (lambda data: data.assign(diagnosis=f"{MARK}-a"), {"cells", "l of diagnosis"}),
        (lambda data: data.assign(Name=people()["name"]), {"withheld columns"}),
    ],
)
def test_tampering_is_found(desk, tmp_path, tamper, failed, packaged):
    tamper(desk.data).to_csv(tmp_path / "data.csv", index=False)
    if packaged:
        shutil.copy(desk.public / "datapackage.json", tmp_path)
    printed = desk.verify(tmp_path / "data.csv")
    assert printed.code == bool(failed), printed.err
    assert failures(printed.json) == failed
    assert MARK not in printed.out + printed.err


def test_copies_are_not_people():
    rows = [0] * 5
    copied, key = people().drop(columns="name").take(rows), pd.DataFrame({"source_row": [1] * 5})
    assert fairveil.verify(copied, privacy_plan())["passed"]
    report = fairveil.verify(copied, privacy_plan(), original=people(), key=key)
    assert failures(report) == {"source rows"}


def test_weights_that_reveal_a_withheld_group_fail(desk):
    report = fairveil.verify(desk.data.drop(columns="sex"), plan(columns={"quasi": ["age", "zip"]}))
    assert failures(report) == {"weights"}


def test_another_tools_file_is_counted_as_it_stands(tmp_path):
    lines = ["AGE;zip;illness", *["20-29;021**;flu"] * 2, "20-29;021**;cold", *[";100**;flu"] * 2]
    (tmp_path / "theirs.csv").write_text("\n".join(lines))
    columns = {"quasi": ["age", "zip"], "sensitive": ["illness"]}
    report = fairveil.verify(tmp_path / "theirs.csv", {"columns": columns})
    assert (report["rows"], report["k"], report["l"]) == (5, 2, 1)
    assert report["t"] == pytest.approx(0.2)
    assert report["risk"]["prosecutor_mean"] == 2 / 5


def test_the_source_fails_its_own_plan(desk):
    printed = desk.verify(desk.table, keyed=False)
    assert printed.code == 1
    assert {"k", "withheld columns"} <= failures(printed.json)


def test_an_unshuffled_file_is_noted():
    table, key = people(), pd.DataFrame({"source_row": range(1, 121)})
    report = fairveil.verify(table, {"columns": {"quasi": ["sex"]}}, original=table, key=key)
    assert any("order" in note for note in report["notes"])


@pytest.mark.parametrize(
    "key",
    [
        "source_row\n1\n2\n",
        "row\n" + "1\n" * 120,
        *("source_row\n" + f"{bad}\n" * 120 for bad in ("0", "999", "1.5", "x")),
        "source_row\n" + "1\n" * 119 + '""\n',
    ],
    ids=["short", "misnamed", "zero", "past the end", "fraction", "text", "gap"],
)
def test_a_wrong_key_is_refused(desk, tmp_path, key):
    (tmp_path / "key.csv").write_text(key)
    source = ["--original", desk.table, "--key", tmp_path / "key.csv"]
    printed = run("verify", desk.file, "--plan", desk.plan, *source)
    assert printed.code == 2, printed.err


def test_the_key_needs_the_original_and_the_file_its_columns(desk, tmp_path):
    assert run("verify", desk.file, "--plan", desk.plan, "--key", desk.key).code == 2
    desk.data.drop(columns="zip").to_csv(tmp_path / "less.csv", index=False)
    printed = desk.verify(tmp_path / "less.csv")
    assert printed.code == 2
    assert "'zip'" in printed.err


def test_limits_on_risk_are_checked_and_the_others_are_named(tmp_path):
    desk = Desk(tmp_path)
    desk.release()
    limits = {"prosecutor_max": [0, 0.01], "accuracy": [0.9, 1]}
    done = desk.put(keys=plan(limits=limits)).verify()
    assert done.code == 1
    assert [c["name"] for c in done.json["checks"] if not c["passed"]] == ["prosecutor_max"]
    assert any("limits on accuracy" in note for note in done.json["notes"])
    assert desk.put(keys=plan(limits={"prosecutor_max": [0, 0.2]})).verify().code == 0
    assert desk.put(keys=plan(limits={"nonsense": [0, 1]})).verify().code == 2


def test_a_column_that_the_plan_does_not_name_is_a_caution(tmp_path):
    desk = Desk(tmp_path)
    desk.release()
    report = fairveil.verify(desk.data.assign(ssn=range(120)), plan())
    assert report["unlisted"] == ["ssn"]
    assert "caution" in repr(report).splitlines()[0]
    assert "does not release ssn" in repr(report)


def test_the_report_is_written_and_never_into_the_folder_to_share(tmp_path):
    desk = Desk(tmp_path)
    desk.release()
    report = fairveil.verify(desk.file, desk.plan, out=desk.folder / "checked")
    assert report["sha256"] == hashlib.sha256(desk.file.read_bytes()).hexdigest()
    assert report["sha256"] in (desk.folder / "checked/report.html").read_text("utf-8")
    with pytest.raises(fairveil.InputError, match="folder to share"):
        fairveil.verify(desk.file, desk.plan, out=desk.public / "checked")


@pytest.mark.parametrize(("threshold", "share"), [(0.09, 10 / 21), (0.0905, 1), (0.1, 0)])
def test_a_class_of_eleven_meets_the_regulators_threshold(threshold, share):
    table = pd.DataFrame({"town": ["a"] * 10 + ["b"] * 11})
    keys = {"columns": {"quasi": ["town"]}, "risk": {"threshold": threshold}}
    assert fairveil.verify(table, keys)["risk"]["share_above_threshold"] == share
