import json
import shutil

import pandas as pd
import pytest

import fairveil
from fairveil import CellEncoder, InputError, read_table
from fairveil.table.package import PACKAGE, PACKAGE_FORMAT, Package
from fairveil.table.writing import write_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CODES = ["250.1", "250.10", "250.8", "250.80"]


def released(out, format="csv", **privacy):
    table = pd.DataFrame({"age": range(40), "code": CODES * 10, "visits": [1, 2] * 20})
    columns = {"quasi": "age", "sensitive": "code", "keep": "visits", "categorical": "code"}
    plan = {"columns": columns, "privacy": privacy or {"method": "mondrian", "k": 4}}
    fairveil.release(table, plan | {"attacks": {"run": []}}, seed=0).write(out, format=format)
    return out / "public"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return released(tmp_path_factory.mktemp("release"))


@pytest.fixture
def public(original, tmp_path):
    return shutil.copytree(original, tmp_path / "public")


def change(public, edit):
    keys = json.loads((public / PACKAGE).read_text())
    edit(keys)
    (public / PACKAGE).write_text(json.dumps(keys))


def field(keys, name):
    fields = keys["resources"][0]["schema"]["fields"]
    return next(field["fairveil"] for field in fields if field["name"] == name)


def codes(path):
    return sorted(set(read_table(table=path)["code"]))


def test_codes_keep_their_spelling_and_numbers_stay_numbers(public, monkeypatch):
    monkeypatch.chdir(public)
    assert codes("data.csv") == CODES
    assert read_table("data.csv")["visits"].sum() == 60


def test_a_parquet_file_a_folder_and_one_of_its_parts(tmp_path):
    data = released(tmp_path, "parquet") / "data.parquet"
    assert codes(data) == CODES
    part = data.rename(tmp_path / "part-00000.parquet")
    data.mkdir()
    part = part.rename(data / part.name)
    assert codes(f"{data}/") == codes(part) == CODES
    assert Package.beside(part) is None


def test_the_sensitive_file_of_anatomy(tmp_path):
    public = released(tmp_path, method="anatomy", l=4)
    assert codes(public / "sensitive.csv") == CODES
    assert len(read_table(public / "data.csv").merge(read_table(public / "sensitive.csv"))) == 160
    assert Package.beside(public / "sensitive.csv") is None


def test_labels_that_look_like_numbers_and_values_that_differ_in_case(public):
    table = pd.DataFrame({"age": ["20,25", "26,30"], "code": ["a", "A"], "visits": [1, 2]})
    write_table(table, public / "data.csv")
    labels = {"20,25": ["20", "25"], "26,30": ["26", "30"]}
    change(public, lambda keys: field(keys, "age").update(labels=labels))
    pd.testing.assert_frame_equal(read_table(public / "data.csv"), table)
    assert read_table(public / "data.csv", case="merge")["code"].nunique() == 1


def test_a_setting_of_values_applies_and_one_of_layout_is_refused(public):
    data = public / "data.csv"
    data.write_text("age,code,visits\n1,a,1\n2,b,2\n3,c,many\n")
    assert read_table(data, mixed="missing", separator="comma")["visits"].sum() == 3
    with pytest.raises(InputError, match="Leave skip_lines out"):
        read_table(data, skip_lines=1)


def test_the_input_of_a_plan_is_about_the_source(public):
    assert len(read_table(public / "data.csv", {"columns": {}, "input": {"skip_lines": 3}})) == 40


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda keys: keys["fairveil"].update(format=PACKAGE_FORMAT + 1), "newer fairveil"),
        (lambda keys: keys.update(fairveil={"format": 9}, resources=None), "newer fairveil"),
        (lambda keys: keys["fairveil"].update(format="1"), "damaged"),
        (lambda keys: keys["fairveil"].pop("format"), "damaged"),
        (lambda keys: keys.update(resources=[]), "damaged"),
        (lambda keys: field(keys, "code").pop("role"), "damaged"),
        (lambda keys: field(keys, "code").update(type="text"), "damaged"),
        (lambda keys: field(keys, "code").update(labels=["a"]), "damaged"),
    ],
)
def test_a_damaged_or_newer_package_is_refused(public, edit, cause):
    change(public, edit)
    with pytest.raises(InputError, match=cause):
        read_table(public / "data.csv")
    with pytest.raises(InputError, match=cause):
        CellEncoder(public / PACKAGE).fit(pd.DataFrame({"age": [1]}))


@pytest.mark.parametrize("length", [0, 300])
def test_a_package_that_was_cut_short_is_refused(public, length):
    (public / PACKAGE).write_bytes((public / PACKAGE).read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        read_table(public / "data.csv")


def test_another_tools_package_is_ignored(tmp_path):
    (tmp_path / PACKAGE).write_text('{"resources": [{"path": "data.csv"}]}', encoding="utf-8-sig")
    (tmp_path / "data.csv").write_text("Title\nage;visits\n30;1\n40;2\n")
    assert read_table(tmp_path / "data.csv")["age"].tolist() == [30, 40]
    with pytest.raises(InputError, match="not the datapackage"):
        Package.read(tmp_path / PACKAGE)
