"""What differs between the lowest versions that we allow and the newest."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUASI, people

import fairveil
from fairveil.compat import TEXT, as_text
from fairveil.fairness import Relabeling, Repair, Resampling, Reweighing, Transport
from fairveil.plan import Target
from fairveil.privacy import Anatomy, Bands, Microaggregation, Mondrian
from fairveil.privacy.roles.value_clues import ValueClues
from fairveil.table.public_domain import domains_from_data
from fairveil.table.reading.text import Text

ROOT = Path(__file__).parent.parent
HIRED = Target(column="hired", favorable=["yes"])

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error:(?s).*a copy of a slice")


def test_the_lowest_constraints_are_the_floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    for_users = [one for name in extras.keys() - {"all", "lint", "test"} for one in extras[name]]
    floors = [re.sub(r"(\[.*\])?>=", "==", one) for one in (*project["dependencies"], *for_users)]
    lines = (ROOT / "constraints-lowest.txt").read_text("utf-8").splitlines()
    assert sorted(line for line in lines if not line.startswith("#")) == sorted(floors)


def test_the_source_leaves_what_differs_to_one_module():
    traps = re.compile(r'(astype\(|dtype=)"str"|copy\(deep=False|pd\.__version__|pd\.set_option')
    files = (ROOT / "src").rglob("*.py")
    assert [file.name for file in files if traps.search(file.read_text("utf-8"))] == ["compat.py"]


@pytest.mark.parametrize("held", [pd.Series, pd.Index])
@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.array(["nan", None], object), "nan"),
        (pd.Categorical(["None", None]), "None"),
        (np.array([1.5, np.nan]), "1.5"),
        (pd.array([7, None], "Int64"), "7"),
        (np.array(["9999-12-31", "NaT"], "datetime64[us]"), "9999-12-31"),
        (np.array(["0800-12-25", "NaT"], "datetime64[us]"), "0800-12-25"),
        (np.array(["0001-01-01T03:04", "NaT"], "datetime64[us]"), "0001-01-01 03:04:00"),
    ],
)
def test_a_missing_value_is_not_spelled(held, values, text):
    found = as_text(held(values, name="own"))
    assert (found[0], list(found.isna())) == (text, [False, True])
    assert (type(found), found.dtype == TEXT, found.name) == (held, True, "own")


def test_text_is_read_with_its_gaps(tmp_path):
    (tmp_path / "t.csv").write_text("word,n\nnan,1\n,2\nNone,3\n")
    words = fairveil.read_table(tmp_path / "t.csv")["word"]
    assert (list(words.dropna()), words.dtype == TEXT) == (["nan", "None"], True)


def test_a_header_alone_is_a_table_with_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text("age,sex\n")
    assert fairveil.read_table(tmp_path / "t.csv").to_dict("list") == {"age": [], "sex": []}


def test_texts_that_differ_after_a_nul_stay_apart():
    assert Text.of(pd.Series(["a\0b", "a\0c"], dtype=object)).values.to_pylist() == ["a\0b", "a\0c"]


def test_a_one_letter_word_of_another_script_is_no_initial():
    assert ValueClues(pd.Series(["F", "m"], dtype="category")).only_initials
    assert not ValueClues(pd.Series(["男", "女"], dtype="category")).only_initials


def test_days_beyond_nanoseconds_are_missing_or_bounds_as_any_other():
    table = pd.DataFrame({"ends": ["9999-12-31", "1600-02-29", "1600-02-29"]})
    typed = fairveil.read_table(table, {"columns": {"missing": ["9999-12-31", "2021-02-30"]}})
    assert list(typed["ends"].isna()) == [True, False, False]
    assert domains_from_data(typed, ["ends"]) == {
        "ends": {"min": "1600-02-29", "max": "1600-03-01"}
    }


@pytest.mark.parametrize(
    "method",
    [
        Mondrian(k=5, quasi=QUASI),
        Bands(k=5, quasi=QUASI),
        Microaggregation(k=5, quasi=QUASI),
        Anatomy(l=2, quasi=QUASI, sensitive=["diagnosis"]),
        Reweighing("sex", HIRED),
        Resampling("sex", HIRED),
        Relabeling("sex", HIRED),
        Repair("sex", HIRED, columns=["age"]),
        Transport("sex", HIRED, columns=["age"]),
    ],
    ids=lambda method: type(method).__name__,
)
def test_writing_to_a_result_leaves_the_callers_table(method):
    table = people().drop(columns="name").astype({"age": int, "visits": int})
    before = table.copy()
    for result in (method.fit_transform(table), method.transform(table)):
        result.loc[result.index[0], "visits"] = -1
    pd.testing.assert_frame_equal(table, before)
