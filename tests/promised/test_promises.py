"""Programs and stored files from an earlier version keep working.

Each `format-N` is a release of `support.people(60)` by an earlier version, and is never rewritten.
"""

import hashlib
import json
import re
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from promised.surface import offered, promised

import fairveil

STORED = sorted(Path(__file__).parent.glob("format-*"))
# A report's sections that rest on random draws or on a fitted model.
DRAWN = ("attacks", "labels_after", "labels_before", "metrics", "trial")
# Format 1 judged a model on one lucky split, and its intervals allowed for one pair of groups.
CORRECTED = re.compile(r"\.(trial|metrics)\.|\.labels_\w+\..*\.(low|high) was")


@pytest.fixture(scope="module", params=STORED, ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture(scope="module")
def repeated(stored, tmp_path_factory):
    """Today's release of the stored source, under the stored plan and seed."""
    out, seed = tmp_path_factory.mktemp("repeated") / "out", report_in(stored)["provenance"]["seed"]
    fairveil.release(stored / "people.csv", stored / "private/plan.toml", seed=seed, out=out)
    return out


def report_in(folder):
    return json.loads((folder / "private/report.json").read_text("utf-8"))


def needs_the_stored_versions(folder, *libraries):
    """These libraries do not promise the same draws, hashes or fits from one version to another."""
    versions = report_in(folder)["provenance"]["versions"]
    if other := [name for name in libraries if version(name) != versions[name]]:
        pytest.skip(f"{folder.name} was made with another version of {', '.join(other)}")


def lasting(folder):
    """The report, less what depends on when, where and by which version it was made."""
    report = report_in(folder)
    for key in ("created", "hashes", "versions"):
        del report["provenance"][key]
    files = report["plan"]["columns"]["hierarchies"]
    files |= {column: Path(file).name for column, file in files.items()}
    return report


def differences(old, new, path=""):
    """Where `new` lacks a key of `old`, or has another value. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield f"{path} was {old!r}, and is {new!r}"


def cells_by_source_row(folder):
    cells = pd.read_csv(folder / "public/data.csv", dtype=str, keep_default_na=False)
    return cells.set_axis(pd.read_csv(folder / "private/key.csv")["source_row"]).sort_index()


def test_nothing_that_was_offered_is_gone():
    assert promised() - offered() == set()


def test_the_stored_files_are_those_that_their_report_describes(stored):
    hashes = report_in(stored)["provenance"]["hashes"]
    hashes["people.csv"] = hashes.pop("source")
    del hashes["public/README.md"]
    found = {name: hashlib.sha256((stored / name).read_bytes()).hexdigest() for name in hashes}
    assert found == hashes


def test_a_stored_release_opens_and_verifies(stored):
    data, plan = stored / "public/data.csv", stored / "private/plan.toml"
    source, key = stored / "people.csv", stored / "private/key.csv"
    assert fairveil.verify(data, plan, original=source, key=key)["passed"]
    table = fairveil.read_table(data)
    encoder = fairveil.CellEncoder(package=stored / "public/datapackage.json")
    assert len(encoder.fit_transform(table.drop(columns="weight"))) == 60


def test_the_plan_in_a_stored_report_opens(stored):
    plan = fairveil.Plan.load(stored / "private/plan.toml")
    plan = plan.changed(columns=lasting(stored)["plan"]["columns"])
    assert fairveil.Plan.from_dict(report_in(stored)["plan"]) == plan


def test_each_person_gets_the_stored_cells(stored, repeated):
    pd.testing.assert_frame_equal(cells_by_source_row(repeated), cells_by_source_row(stored))


@pytest.mark.parametrize("file", ["public/data.csv", "private/key.csv"])
def test_the_stored_seed_repeats_a_file_byte_for_byte(stored, repeated, file):
    assert (repeated / file).read_bytes() == (stored / file).read_bytes()


def test_the_report_keeps_what_was_counted(stored, repeated):
    counted = {key: value for key, value in lasting(stored).items() if key not in DRAWN}
    assert list(differences(counted, lasting(repeated))) == []


def test_the_report_keeps_every_key_and_value(stored, repeated):
    needs_the_stored_versions(stored, "numpy", "scikit-learn")
    found = differences(lasting(stored), lasting(repeated))
    assert [line for line in found if line.endswith("is gone") or not CORRECTED.match(line)] == []


def test_a_report_may_gain_a_key_but_not_lose_or_change_one():
    old = {"a": [{"b": 0.3, "c": None}], "d": [1]}
    assert list(differences(old, {"a": [{"b": 0.1 + 0.2, "c": None, "e": 1}], "d": [1]})) == []
    assert list(differences(old, {"a": [{"b": 0.31}], "d": []})) == [
        ".a[0].b was 0.3, and is 0.31",
        ".a[0].c is gone",
        ".d was [1], and is []",
    ]
