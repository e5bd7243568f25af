import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fairveil.errors import InputError
from fairveil.table.public_domain import domains_from_data, public_domains


def domain(keys):
    return public_domains({"x": keys}, ["x"])["x"]


@pytest.mark.parametrize("dtype", [float, "Float64", object, "str", "category"])
def test_numbers_are_clamped_whatever_holds_them(dtype):
    column = pd.Series([-np.inf, 3, 20.5, 1e300, None], dtype=dtype)
    assert_array_equal(domain({"min": 17, "max": 90}).clamp(column), [17, 17, 20.5, 90, np.nan])


def test_a_value_of_another_kind_is_missing():
    column = pd.Series(["1970-01-03", "5", "soon", "1999-01-01"])
    days = domain({"min": "1970-01-01", "max": "1970-01-11"})
    assert_array_equal(days.clamp(column), [2, np.nan, np.nan, 10])
    assert_array_equal(days.clamp(pd.to_datetime(column[[0, 3]])), [2, 10])
    assert_array_equal(domain({"min": 0, "max": 9}).clamp(column), [np.nan, 5, np.nan, np.nan])


def test_categories_match_loosely_and_the_rest_share_a_code():
    column = pd.Series([" MALE", 2.0, True, "other", None])
    assert domain(["Male", 2, 1]).codes(column).tolist() == [0, 1, 2, 3, 3]


def test_a_row_does_not_change_how_another_is_read():
    column = pd.Series([True, 1], dtype=object)
    assert domain([True, 1]).codes(column).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("keys", "named"), [(["a", "A "], "twice"), ({"min": -1e308, "max": 1e308}, "too wide")]
)
def test_a_bad_domain_is_named(keys, named):
    with pytest.raises(InputError, match=named):
        domain(keys)


def test_domains_read_off_a_table_are_valid():
    table = pd.DataFrame(
        {
            "number": [3, np.inf, 9],
            "constant": 0,
            "empty": np.nan,
            "date": pd.to_datetime(["2020-01-02 10:00", None, "2020-03-01 10:00"]),
            "text": ["b", "A", "a"],
        }
    )
    found = domains_from_data(table, table.columns)
    assert found["number"] == {"min": 3, "max": 9}
    assert found["date"] == {"min": "2020-01-02", "max": "2020-03-02"}
    assert public_domains(found, table.columns)["text"].codes(table["text"]).tolist() == [1, 0, 0]
