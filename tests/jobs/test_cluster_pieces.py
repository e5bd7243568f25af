"""A table in pieces is read and measured as on one machine. The tasks run in this process."""

import json

import numpy as np
import oracle
import pandas as pd
import pytest
from clusters import in_small_pieces_here
from support import MARK, QUASI, people, plan, privacy_plan

import fairveil
from fairveil.cluster import exchange, reading

ROWS = 800
TABLE = fairveil.read_table(people(ROWS)).drop(columns="name")
PLAN = privacy_plan(columns={"identifiers": []})
ROW = np.arange(ROWS)


@pytest.fixture(autouse=True)
def _small_pieces_here(monkeypatch):
    in_small_pieces_here(monkeypatch, rows=200, sampled=200)


@pytest.fixture
def stored(tmp_path):
    def store(table, names=("0.parquet", "1.parq", "2.pq", "3_0")):
        (folder := tmp_path / "source").mkdir()
        for number, name in enumerate(names):
            table[number * 200 :][:200].to_parquet(folder / name)
        (folder / "_SUCCESS").touch()
        return folder

    return store


def changed(**sections):
    return fairveil.Plan.from_dict(PLAN).changed(**sections)


def released(folder, keys=PLAN):
    """The rows in the source's order, and the report."""
    fairveil.release(folder, keys, seed=0, scheduler="here", out=(out := folder.with_name("out")))
    key = pd.read_csv(out / "private/key.csv").source_row - 1
    data = pd.read_parquet(out / "public/data.parquet").set_axis(key).sort_index()
    return data, json.loads((out / "private/report.json").read_text())


def test_every_file_is_released_with_its_types(stored):
    large = pd.array([2**60 + row % 5 if row % 7 else None for row in range(ROWS)], "Int64")
    rare = np.where(ROW == 3, 1.5, np.nan)
    table = TABLE.assign(age=TABLE.age.astype(str), visits=large, hired=rare)
    data, report = released(stored(table), changed(columns={"keep": ["visits", "hired"]}))
    assert list(data.visits.dropna()) == [str(number) for number in large.dropna()]
    assert np.array_equal(data.hired, rare, equal_nan=True)
    assert report["columns"][0]["type"] == "number"
    assert all(map(oracle.covers, data.age, TABLE.age))


@pytest.mark.parametrize("stray", ["notes.csv", "more/4.parquet"])
def test_nothing_in_the_folder_is_passed_over(stored, stray):
    file = stored(TABLE) / stray
    file.parent.mkdir(exist_ok=True)
    file.write_text("age\n30\n")
    with pytest.raises(fairveil.InputError, match="Parquet files alone or of CSV files alone"):
        fairveil.verify(file.parents[stray.count("/")], PLAN, scheduler="here")


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"age": np.where(ROW % 2, "13/01/2020", "02/01/2020")}, {}, "dates as text"),
        ({"diagnosis": np.where(ROW == 777, MARK.upper(), MARK)}, {}, "only in case"),
        ({}, {"input": {"case": "merge"}}, "cannot run on a cluster"),
        ({"hired": [[1, 2]] * ROWS}, {}, "nested values"),
        (
            {"age": np.where(ROW == 777, MARK, TABLE.age.astype(str))},
            {},
            r"3_0, counting from its row 1: .* row 178",
        ),
    ],
)
def test_what_pieces_could_misread_is_refused(stored, tmp_path, columns, keys, message):
    with pytest.raises(fairveil.InputError, match=message) as refusal:
        released(stored(TABLE.assign(**columns)), changed(**keys))
    assert MARK not in str(refusal.value).lower()
    assert [entry.name for entry in tmp_path.iterdir()] == ["source"]


def test_a_spelling_outside_the_sample_is_found():
    one = reading.Reading(changed(), {"diagnosis": "category"})
    with pytest.raises(fairveil.InputError, match="only in case"):
        one.check_spellings({"diagnosis": pd.Series([900, 1], ["flu", "Flu"])})


def test_a_sample_that_falls_short_is_called_a_sample(stored):
    with pytest.raises(fairveil.GuaranteeError, match="k, in a sample of") as shortfall:
        released(stored(TABLE), changed(privacy={"k": 300}))
    assert shortfall.value.report["rows"]["read"] == ROWS


def test_loss_and_risk_cover_each_group_and_all_that_a_label_covers(stored, tmp_path):
    race = np.where(ROW % 3, "White", np.where(TABLE.sex == "F", "Asian", "Black"))
    table = TABLE.assign(race=race, zip=[f"z{age // 2}" for age in TABLE.age])
    (tree := tmp_path / "zip.csv").write_text("".join(f"z{n};g{n % 4};*\n" for n in range(9, 40)))
    keys = plan(
        columns={"identifiers": [], "keep": ["race"], "hierarchies": {"zip": str(tree)}},
        protected={"race": {"privileged": ["White"]}},
        privacy={"k": 20},
    )
    data, report = released(stored(table), keys)
    covered = {f"g{g}": sum(n % 4 == g for n in range(9, 40)) / 31 for g in range(4)} | {"*": 1}
    ends = data.age.str.extract(r"(\d+)\.\.(\d+)").astype(float)
    lost = data.zip.map(covered).fillna(0)
    assert report["information_loss"]["by_column"]["zip"] == pytest.approx(lost.mean())
    lost += ((ends[1] - ends[0]) / np.ptp(table.age)).fillna(0) + ~data.sex.isin(["F", "M"])
    risk = 1 / data.groupby(QUASI).age.transform("size")
    sides = pd.Series(np.where(race == "White", "White", "not White"))
    groups = table.groupby(table.sex + " × " + sides).indices
    losses = {one["group"]: one for one in report["information_loss"]["by_group"]}
    risks = {one["group"]: one for one in report["verification"]["risk"]["by_group"]}
    assert losses.keys() == risks.keys() == {"F", "M", "White", "not White", *groups}
    assert {one["group"] for one in report["weights"]} == groups.keys()
    for name, rows in groups.items():
        assert losses[name]["rows"] == len(rows)
        assert losses[name]["ncp"] == pytest.approx(lost[rows].mean() / 3)
        assert risks[name]["prosecutor_max"] == pytest.approx(risk[rows].max())
        assert risks[name]["prosecutor_mean"] == pytest.approx(risk[rows].mean())


@pytest.mark.parametrize(
    "table",
    [
        TABLE.set_axis(np.random.default_rng(0).permutation(ROWS)),
        TABLE.assign(visits=TABLE.visits.mask(ROW < 200)),
        TABLE.astype(str),
        TABLE.assign(
            zip=pd.array([None if row % 2 else 2**60 + (row == 2) for row in range(ROWS)], "Int64")
        ),
    ],
    ids=["saved index", "first file empty", "numbers as text", "large numbers"],
)
def test_verify_counts_as_one_machine_does(stored, table):
    folder = stored(table.assign(age=1))
    keys = changed(columns={"sensitive": ["visits"], "keep": []}, privacy={"t": 0.2})
    here, there = (fairveil.verify(folder, keys, scheduler=s) for s in (None, "here"))
    for name in ("passed", "rows", "k", "l", "t"):
        assert here[name] == there[name]
    assert here["risk_with_all_columns"]["classes"] == there["risk_with_all_columns"]["classes"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"privacy": {"l": 9}, "columns": {"sensitive": []}}, "Name one"),
        ({"fairness": {"method": "laftr"}}, "cannot run on a cluster"),
    ],
)
def test_verify_passes_nothing_that_it_cannot_count(stored, keys, message):
    with pytest.raises(fairveil.InputError, match=message):
        fairveil.verify(stored(TABLE), changed(**keys), scheduler="here")


def test_verify_sees_a_column_that_the_package_lacks(stored, tmp_path):
    released(stored(TABLE))
    for part in (data := tmp_path / "out/public/data.parquet").iterdir():
        pd.read_parquet(part).assign(name="someone").to_parquet(part)
    report = fairveil.verify(data, changed(columns={"identifiers": ["name"]}), scheduler="here")
    assert [one["name"] for one in report["checks"] if not one["passed"]] == ["withheld columns"]


def test_gathered_rows_keep_their_values_whatever_each_file_holds(tmp_path):
    """Each file's categories fit one byte, and all of them together do not."""
    big = 2**60 + 1
    numbers = [pd.array([big] * 100, dtype=kind) for kind in ("int64", "int64", "Int64")]
    numbers[2][0] = pd.NA
    frames = [
        pd.DataFrame({"code": pd.Categorical([f"{at}-{n}" for n in range(100)]), "number": number})
        for at, number in enumerate(numbers)
    ]
    files = [tmp_path / f"{at}.arrow" for at in range(3)]
    for frame, file in zip(frames, files, strict=True):
        exchange.scatter(frame, np.zeros(100, dtype=int), 1, file)
    found = exchange.gather(files, [0])
    assert found["code"].tolist() == [code for frame in frames for code in frame["code"]]
    assert found["number"].dropna().tolist() == [big] * 299


def test_the_weights_and_their_notes_are_those_of_one_machine(stored):
    table = TABLE.assign(hired=TABLE.hired.where(TABLE.sex == "M", "no"))
    keys = plan(columns={"identifiers": []})
    _, report = released(stored(table), keys)
    here = fairveil.release(table, keys, seed=0).report
    assert "one outcome only" in here["notes"][0]
    assert report["notes"][1:] == here["notes"]
    assert sorted(report["weights"], key=str) == sorted(here["weights"], key=str)
    assert report["verdict"] == here["verdict"] == "cautions"
