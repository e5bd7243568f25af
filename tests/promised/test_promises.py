"""Programs and stored files from an earlier version keep working."""

from pathlib import Path

import pytest
from promised.surface import PROMISED, offered

import fairveil

STORED = sorted(Path(__file__).parent.glob("format-*"))


def test_nothing_that_was_offered_is_gone():
    assert set(PROMISED.read_text("utf-8").splitlines()) - offered() == set()


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_release_opens_verifies_and_repeats(folder):
    """The rows are those of `support.people(60)`."""
    data, plan = folder / "public/data.csv", folder / "private/plan.toml"
    source, key = folder / "people.csv", folder / "private/key.csv"
    assert fairveil.verify(data, plan, original=source, key=key)["passed"]
    table = fairveil.read_table(data)
    encoder = fairveil.CellEncoder(package=folder / "public/datapackage.json")
    assert len(encoder.fit_transform(table.drop(columns="weight"))) == 60
    assert list(fairveil.release(source, plan).data) == list(table)
