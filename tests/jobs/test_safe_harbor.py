"""Safe Harbor from the plan to the published file."""

import datetime as dt
import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from support import Desk, contents, people, plan, privacy_plan

import fairveil

CLAUSES = {"zip": ["zip"], "dates": ["seen"], "birth_dates": ["born"], "ages": ["age"]}
PREFIXES = {"02139": "021", "02140-1234": "021", "03601": "000", "60601": "606"}


def patients(rows=240):
    random = np.random.default_rng(1)
    age = random.integers(70, 104, rows)
    return people(rows).assign(
        age=age.astype(str),
        zip=random.choice(list(PREFIXES), rows),
        seen=[f"2021-03-{day}" for day in random.integers(13, 29, rows)],
        born=[f"{2021 - years}-01-15" for years in age],
    )


def keys(base=privacy_plan, quasi=("age", "sex", "zip", "seen", "born"), **changes):
    sections = {"columns": {"quasi": list(quasi)}, "safe_harbor": CLAUSES | {"year": 2021}}
    return base(**sections | changes)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path).put(patients(), keys())


def allows(cell, value):
    if not value:
        return cell.endswith("?") or cell in ("", "*")
    ends = [int(end) for end in re.findall(r"\d+", cell)]
    low = -np.inf if "earlier" in cell else ends[0]
    return low <= int(value) <= (np.inf if "+" in cell else ends[-1])


def test_the_clauses_alone_give_the_cells_of_the_rule(desk):
    desk.put(keys=keys(privacy={"method": "none"})).release()
    data, truth = desk.data, desk.truth
    assert set(data["seen"]) == {"2021"}
    assert data["zip"].tolist() == [PREFIXES[code] for code in truth["zip"]]
    assert data["age"].tolist() == [age if int(age) < 90 else "90+" for age in truth["age"]]
    years = [day[:4] if day > "1932" else "1931 or earlier" for day in truth["born"]]
    assert data["born"].tolist() == years
    assert desk.verify().code == 0


@pytest.mark.parametrize("gaps", [False, True])
def test_mondrian_publishes_no_age_over_89(desk, gaps):
    table = patients()
    if gaps:
        table.loc[::40, ["age", "born"]] = ""
    desk.put(table, keys(plan)).release()
    data, truth = desk.data, desk.truth
    assert "90+" in set(data["age"])
    assert not data["age"].str.contains(r"9[1-9]|1\d\d|90\]").any()
    assert not data["born"].str.contains(r"19[0-2]\d|1930|\[1931").any()
    assert all(map(allows, data["age"], truth["age"]))
    assert all(map(allows, data["born"], truth["born"].str[:4]))
    assert data.groupby(["age", "sex", "zip", "seen", "born"]).size().min() >= 5
    assert desk.verify().code == desk.verify(keyed=False).code == 0
    for name, content in contents(desk.public).items():
        assert not re.search(rb"02139|03601|2021-03|compliant", content), name
    encoder = fairveil.CellEncoder(desk.public / "datapackage.json")
    features = encoder.fit_transform(pd.read_csv(desk.file, dtype=str))
    assert (features["age"].max(), features["born"].min()) == (90, 1931)


def test_a_hierarchy_puts_no_ceiling_on_the_pool(desk):
    lines = (f"{age};{age // 20 * 20} to {age // 20 * 20 + 19};*\n" for age in range(120))
    (desk.folder / "ages.csv").write_text("".join(lines))
    columns = {"quasi": ["age"], "hierarchies": {"age": "ages.csv"}}
    desk.put(keys=keys(columns=columns, privacy={"k": 30})).release()
    assert all(map(allows, desk.data["age"], desk.truth["age"]))
    assert desk.verify().code == 0


def test_the_saved_plan_pins_the_year(desk):
    desk.put(keys=keys(safe_harbor=CLAUSES)).release()
    saved = tomllib.loads((desk.private / "plan.toml").read_text())
    assert saved["safe_harbor"]["year"] == dt.date.today().year


def test_untreated_columns_are_refused_together(desk):
    error = desk.put(keys=keys(safe_harbor={"zip": ["zip"]})).release(code=2).err
    assert [name for name in ("age", "seen", "born", "zip") if f"'{name}'" in error] == [
        "age",
        "seen",
        "born",
    ]
    assert not desk.out.exists()
    desk.put(keys=keys(safe_harbor={"zip": ["zip"], "allow": ["age", "seen", "born"]})).release()


def test_an_empty_section_still_checks(desk):
    assert "looks like ZIP codes" in " ".join(
        desk.put(keys=keys(safe_harbor={})).release(code=2).err.split()
    )
