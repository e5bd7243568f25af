import numpy as np
import pytest

from fairveil.table.combinations import combinations


@pytest.mark.parametrize("values", [[0, 1, 2], [0, 2**31 - 1]], ids=["small", "past 64 bits"])
def test_equal_rows_alone_share_a_number(values):
    columns = np.random.default_rng(0).choice(values, (5, 200)).astype(np.int32)
    seen = {}
    expected = [seen.setdefault(tuple(row), len(seen)) for row in columns.T]
    assert combinations(list(columns)).tolist() == expected
