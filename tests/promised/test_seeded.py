"""A table, a plan and a seed give the same files on every version that we allow."""

import json
import platform

import pytest
from promised import seeded

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error:(?s).*a copy of a slice")


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="other processors may round otherwise"
)
@pytest.mark.parametrize("case", seeded.CASES)
def test_a_seed_gives_the_recorded_files(case, tmp_path, monkeypatch):
    # Charts take most of a small release's time.
    monkeypatch.setattr("fairveil.report.charts.bars", lambda *_, **__: "")
    seeded.release(case, tmp_path)
    assert seeded.digests(tmp_path) == json.loads(seeded.DIGESTS.read_bytes())[case]
