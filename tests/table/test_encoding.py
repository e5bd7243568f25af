import numpy as np
import pandas as pd
import pytest

from fairveil import CellEncoder, InputError


def encoded(cells, new=None, **options):
    encoder = CellEncoder(**options).fit(pd.DataFrame({"x": cells}))
    return encoder.transform(pd.DataFrame({"x": cells if new is None else new})).to_dict("list")


def test_a_range_is_its_midpoint_and_missing_is_flagged():
    assert encoded(["[30..39]", "20", None, "[0..10]?"]) == {
        "x": [34.5, 20, 20, 5],
        "x=(missing)": [0, 0, 1, 0.5],
    }


def test_exact_rows_go_through_an_encoder_fitted_on_cells():
    assert encoded(["[30..39]", "20"], new=[33, 7]) == {"x": [33, 7]}
    days = pd.to_datetime(["1970-01-11"])
    assert encoded(["[1970-01-01..1970-01-05]"], new=days) == {"x": [10]}
    assert encoded(["[1970-01-01..1970-01-05]"]) == {"x": [2]}


def test_a_set_is_multi_hot():
    assert encoded(["{a|b}", "a", "*"]) == {"x=a": [0.5, 1, 0.5], "x=b": [0.5, 0, 0.5]}
    assert encoded(["{a|b}", "a"], sets="multi_hot") == {"x=a": [1, 1], "x=b": [1, 0]}
    assert encoded(["{a}?"], new=[None, "unseen"]) == {"x=(missing)": [1, 0], "x=a": [0, 0]}


def test_codes_are_categories():
    assert list(encoded(["02139", "10001"])) == ["x=02139", "x=10001"]
    assert encoded(["{1|2}"], new=[2.0]) == {"x=1": [0], "x=2": [1]}


def test_a_label_is_read_from_its_members_and_not_its_text():
    labels = {"x": {"15-19": ["16", "20"], "east": ["a", "b"]}}
    assert encoded(["15-19", "7"], labels=labels) == {"x": [18, 7]}
    assert encoded(["east"], labels=labels) == {"x=a": [0.5], "x=b": [0.5]}


def test_rare_categories_share_a_column():
    assert encoded(list("aaabbc"), new=["a", "c", "z"], max_categories=2) == {
        "x=a": [1, 0, 0],
        "x=b": [0, 0, 0],
        "x=(other)": [0, 1, 1],
    }


def test_text_among_numbers_is_refused_unquoted():
    with pytest.raises(InputError, match="row 2") as error:
        encoded([1.0, np.nan], new=["3", "secret"])
    assert "secret" not in str(error.value)
