import pandas as pd
import pytest

from fairveil.privacy.microaggregation import Microaggregation

DAYS = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-06"])


@pytest.mark.parametrize(
    ("values", "dtype", "center"),
    [
        ([1, 2, 5], "int8", 3),
        ([120, 125, 127], "int8", 124),
        ([2**62 + 1] * 3, "int64", 2**62 + 1),
        ([0.5, 1, 3], "float32", 1.5),
        ([0.1, 0.1, 0.1], "float64", 0.1),
        ([1, None, 5], "Int64", 3),
        ([None, None, 5], "Int64", None),
        ([None, None, 5], "float64", None),
        (["b", "a", "b"], "category", "b"),
        (["*", "*", None], "str", "*"),
        ([True, False, True], "bool", True),
        (DAYS, "datetime64[s]", "2020-01-03"),
        (DAYS.tz_localize("Asia/Tokyo"), "datetime64[us, Asia/Tokyo]", "2020-01-03"),
    ],
)
def test_a_class_becomes_its_mean_or_mode(values, dtype, center):
    column = pd.Series(values, dtype=dtype, name="x")
    released = Microaggregation(3).fit_transform(column.to_frame())
    assert released.x.equals(pd.Series([center] * 3, dtype=column.dtype))


@pytest.mark.parametrize(
    ("values", "rule", "center"),
    [
        ([37, 39, 90], {"at_least": 40}, 38),
        ([1, 40, 42], {"at_least": 40}, 41),
        ([1, 1, 4], {"privileged": [2]}, 1),
    ],
)
def test_a_mean_never_moves_a_class_to_another_group(values, rule, center):
    method = Microaggregation(3, protected={"x": rule})
    assert list(method.fit_transform(pd.DataFrame({"x": values})).x) == [center] * 3


def test_covering_cells_and_new_rows():
    method = Microaggregation(2).fit(pd.DataFrame({"x": [1, 3, 50, 54]}, index=list("abcd")))
    assert list(method.covering_.x[list("abcd")]) == ["[1..3]"] * 2 + ["[50..54]"] * 2
    assert list(method.transform(pd.DataFrame({"x": [99, 0]})).x) == [52, 2]
