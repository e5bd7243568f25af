import csv
import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairveil.errors import InputError
from fairveil.plan import Plan
from fairveil.plan.input import WRITTEN, Input
from fairveil.table.kinds import spell
from fairveil.table.reading import load
from fairveil.table.writing import write_table

AWKWARD = [
    "{a|b}",
    "[1..2]?",
    "*",
    "1",
    "2020",
    "1,5",
    "-5",
    "'-5",
    "=1",
    "''=1",
    "2020-01-02",
    "a",
]
TEXT = st.one_of(
    st.sampled_from(AWKWARD),
    st.text("ab1,;|\t\"'\r\n =+-@\\.~{}é\ufeff\x1b", max_size=6),
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4),
).map(str.strip)
NAMES = st.lists(TEXT.filter(bool), min_size=1, max_size=4, unique=True)
TYPED = [
    st.integers(-(10**14), 10**14),
    st.floats(allow_infinity=False),
    st.integers(1000, 9999).map(lambda thousandths: thousandths / 1000),
    st.datetimes(dt.datetime(1, 1, 1), dt.datetime(9999, 1, 1)),
]


@st.composite
def tables(draw, kinds):
    rows = draw(st.integers(0, 6))
    return pd.DataFrame(
        {
            name: draw(
                st.lists(st.none() | draw(st.sampled_from(kinds)), min_size=rows, max_size=rows)
            )
            for name in draw(NAMES)
        }
    )


def spelled(frame):
    return {name: [spell(value) for value in column] for name, column in frame.items()}


# Whether a sparse row is a person or a note cannot be told from a file alone.
ROWS_ONLY = Input(skip_footer=0, units_row=False)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@settings(max_examples=150)
@given(frame=tables([TEXT]))
def test_cells_come_back_as_written(tmp_path_factory, suffix, frame):
    path = tmp_path_factory.getbasetemp() / f"cells.{suffix}"
    write_table(frame, path)
    assert spelled(load(path, cells=frame.columns, settings=ROWS_ONLY).frame) == spelled(frame)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@given(frame=tables(TYPED))
def test_numbers_and_dates_come_back_with_no_doubt(tmp_path_factory, suffix, frame):
    path = tmp_path_factory.getbasetemp() / f"typed.{suffix}"
    write_table(frame, path)
    back = load(path, used=frame.columns).frame
    assert spelled(back) == spelled(frame)
    pd.testing.assert_frame_equal(back, load(frame).frame)


def test_csv_is_plain(tmp_path):
    frame = pd.DataFrame(
        {
            "age": [39.0, np.nan, -1.5],
            "seen": pd.to_datetime(["2020-01-02", None, "2020-01-02 03:04"], format="ISO8601"),
            "job": pd.Categorical(["{a|b}", None, 'é "x"']),
        },
        index=[7, 7, 9],
    )
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().decode() == (
        'age,seen,job\n39,2020-01-02,"{a|b}"\n"",,\n-1.5,2020-01-02T03:04:00,"é ""x"""\n'
    )


def test_formulas_stay_text(tmp_path):
    cells = ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=1", "-5", "+1e3", "'a"]
    write_table(pd.DataFrame({"=cmd": cells}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'=cmd", *(f"'{cell}" for cell in cells[:7]), *cells[7:]]


def test_more_rows_than_one_batch(tmp_path):
    frame = pd.DataFrame({"n": np.arange(200_003) % 7})
    write_table(frame, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv"), frame)


def test_parquet_keeps_no_trace_of_categories_or_index(tmp_path):
    one = pd.DataFrame({"x": pd.Categorical(["b", "a"], ["secret", "a", "b"])}, index=[41, 3])
    write_table(one, tmp_path / "one.parquet")
    write_table(pd.DataFrame({"x": ["b", "a"]}), tmp_path / "other.parquet")
    assert (tmp_path / "one.parquet").read_bytes() == (tmp_path / "other.parquet").read_bytes()
    schema = pq.read_schema(tmp_path / "one.parquet")
    assert (schema.names, schema.types, schema.metadata) == (["x"], [pa.string()], None)


def test_written_settings_override_those_of_the_source(tmp_path):
    source = {"separator": ";", "decimal": ",", "header": False, "skip_lines": 1}
    plan = Plan.from_dict({"columns": {}, "input": source | {"encoding": "cp1252"}})
    frame = pd.DataFrame({"x": [1.234], "y": ["é"]})
    write_table(frame, tmp_path / "t.csv")
    assert spelled(load(tmp_path / "t.csv", plan, settings=WRITTEN).frame) == spelled(frame)


@pytest.mark.parametrize(
    ("frame", "name", "message"),
    [
        (pd.DataFrame({"a": [1]}), "t.xlsx", ".csv or .parquet"),
        (pd.DataFrame({"a": [1]}), "absent/t.csv", "Cannot write"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "t.csv", "name of its own"),
        (pd.DataFrame({"a": ["x\0"]}), "t.csv", "NUL"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, frame, name, message):
    (tmp_path / "t.csv").write_text("earlier")
    with pytest.raises(InputError, match=message):
        write_table(frame, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
