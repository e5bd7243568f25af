import re
import sys

import pandas as pd
import pytest

from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.privacy import PrivateNaiveBayes


def test_only_noise_needs_the_dp_extra(monkeypatch):
    for name in ["opendp", *(name for name in sys.modules if name.startswith("opendp."))]:
        monkeypatch.setitem(sys.modules, name, None)
    table, domains = pd.DataFrame({"x": ["a", "b"]}), {"x": ["a", "b"]}
    assert (
        PrivateNaiveBayes(float("inf"), domains, [0, 1]).fit(table, [0, 1]).score(table, [0, 1])
        == 1
    )
    with pytest.raises(InputError, match=re.escape('pip install ".[dp]"')):
        PrivateNaiveBayes(1, domains, [0, 1]).fit(table, [0, 1])


def test_a_broken_package_is_not_called_missing(tmp_path, monkeypatch):
    (tmp_path / "half_installed.py").write_text("import its_lost_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="its_lost_dependency"):
        require("half_installed", "dp")
