import numpy as np
import pandas as pd
import pytest

from fairveil.errors import InputError
from fairveil.models.layout import Layout

TABLE = pd.DataFrame(
    {
        "age": [20, 30, 60, 30],
        "visits": pd.array([1, None, 3, 3], dtype="Int64"),
        "seen": pd.to_datetime(["2020-01-01", None, "2021-05-06", "2020-02-02"], utc=True),
        "job": pd.Categorical(["a", "b", None, "b"], categories=["z", "b", "a"]),
        "town": ["x", None, "y", "x"],
        "smokes": [True, False, False, True],
        "same": 1.5,
        "empty": np.nan,
    }
)


def test_a_table_comes_back_as_it_was():
    layout = Layout(TABLE)
    matrix = layout.encode(TABLE)
    assert matrix[:, layout.slices["age"]].ravel().tolist() == [0, 0.25, 1, 0.25]
    assert matrix.shape == (4, layout.width)
    pd.testing.assert_frame_equal(layout.decode(matrix), TABLE)


def test_any_matrix_decodes_to_values_of_the_table():
    layout = Layout(TABLE)
    decoded = layout.decode(np.random.default_rng(0).normal(0, 2, (200, layout.width)))
    assert decoded.dtypes.equals(TABLE.dtypes)
    assert all(decoded[name].dropna().isin(TABLE[name]).all() for name in TABLE)
    assert decoded.isna().any().equals(TABLE.isna().any())
    with pytest.raises(InputError, match="diverged"):
        layout.decode(np.full((1, layout.width), np.nan))


def test_rare_and_unseen_categories_share_a_place():
    table = pd.DataFrame({"x": list("aaaabbbccd")})
    layout = Layout(table, max_categories=2)
    new = pd.DataFrame({"x": ["b", "d", "new", None]})
    assert layout.decode(layout.encode(new))["x"].tolist() == list("bccc")
    assert Layout(table).encode(new).sum(axis=1).tolist() == [1, 1, 0, 0]
