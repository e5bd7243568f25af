"""The runner of the reproduction. `.ci/run` runs the experiments themselves, in quick mode."""

import ast
import importlib
from pathlib import Path

import pytest
from promised.surface import MODULES

from reproduction.findings import Finding, Section, spread
from reproduction.journal import Journal
from reproduction.page import page

ROOT = Path(__file__).parent.parent


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    asked = []

    def double(number):
        asked.append(number)
        if asked == [1, 2]:
            raise KeyboardInterrupt
        return [{"twice": 2 * number}]

    def run():
        return [Journal(tmp_path, quick=True).measure(double, number=n) for n in (1, 2)]

    with pytest.raises(KeyboardInterrupt):
        run()
    found = [frame.to_dict("records") for frame in run()]
    assert found == [[{"twice": 2, "number": 1}], [{"twice": 4, "number": 2}]]
    assert asked == [1, 2, 2]


def test_the_page_counts_verdicts_and_never_leaves_a_miss_unexplained():
    findings = [Finding("a|b", "1", "2", holds) for holds in (True, False, False, None)]
    text = page({"Thesis": [Section("Part", "How.", findings)]})
    assert "| Thesis | 1 | 2 | 1 |" in text
    assert r"| a\|b | 1 | 2 | not reproduced | The cause is not known. |" in text


def test_spread_says_how_many_runs_gave_a_figure():
    assert spread([1, 3, float("nan")]) == "2.00 ± 1.41 (2 of 3 runs)"
    assert spread([float("nan")]) == "undefined"


@pytest.mark.parametrize("folder", ["reproduction", "benchmarks"])
def test_only_public_names_are_imported(folder):
    public = {module.__name__ for module in MODULES}
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("fairveil"):
                assert node.module in public, file.name
                allowed = {*importlib.import_module(node.module).__all__}
                assert {name.name for name in node.names} <= allowed, file.name
