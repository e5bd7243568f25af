import ast
import json
import re
from dataclasses import replace
from functools import cache

import frictionless
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from report import releases
from report.records import HOSTILE

import fairveil
from fairveil.description import Methods
from fairveil.formats import printable
from fairveil.privacy import Mondrian
from fairveil.report.data_card import readme
from fairveil.results import PublicColumn, PublicRecord

pytestmark = pytest.mark.usefixtures("undrawn")

ODD = '=it\'s "odd" | ``` {x}'
TARGETS = {
    "text": (["yes", "no", None], {"favorable": ["YES"]}),
    "number": ([1, 0, None], {"favorable": [1]}),
    "code": (["1", "2", None], {"favorable": ["1"]}),
    "truth": ([True, False, None], {"favorable": [True]}),
    "at least": ([12.5, 3, None], {"at_least": 10}),
}


@cache
def release_of(target, weighted):
    """Release 300 rows, of which 100 have the favorable outcome and 20 have none."""
    random = np.random.default_rng(0)
    # A source column called weight is a feature like any other, where the name is free.
    mass = "mass" if weighted else "weight"
    table = pd.DataFrame(
        {
            "age": random.integers(18, 90, 300),
            "sex": random.choice(["F", "M"], 300),
            ODD: random.choice(["a", "=b", "c|d", None], 300),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 999, 300), "h"),
            "left": pd.Series(["2021-03-04", None, "2021-05-06"] * 100, dtype="datetime64[us]"),
            mass: random.choice([-1.5, 70, np.nan], 300),
        }
    )
    plan = {
        "columns": {"quasi": ["age", "sex"], "keep": [ODD, "seen", "left", mass]},
        "privacy": {"method": "mondrian", "k": 5},
        "attacks": {"run": []},
    }
    if target:
        (good, bad, missing), rule = TARGETS[target]
        table["the outcome"] = [good] * 100 + [bad] * 180 + [missing] * 20
        plan["target"] = {"column": "the outcome", **rule}
        plan["columns"]["categorical"] = ["the outcome"] * (target == "code")
    if target and weighted:
        plan |= {"protected": {"sex": {}}, "fairness": {"method": "reweigh"}}
    return fairveil.release(table, plan, seed=1)


def publish(folder, format="csv", target="text", weighted=True):
    release_of(target, weighted).write(folder / "out", format=format)
    return folder / "out" / "public"


def run_sample(public, monkeypatch):
    monkeypatch.chdir(public)
    tokens = MarkdownIt().parse((public / "README.md").read_text(encoding="utf-8"))
    sample, *plain = [token.content for token in tokens if token.info == "python"]
    for code in plain:
        exec(code, {})
    names = {}
    exec(sample, names)
    return sample, names


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("target", TARGETS)
def test_the_sample_trains_on_the_right_outcome(tmp_path, monkeypatch, format, target):
    weighted = target == "text"
    sample, names = run_sample(publish(tmp_path, format, target, weighted), monkeypatch)
    assert (names["outcome"].sum(), len(names["outcome"])) == (100, 280)
    assert len(names["inputs"]) == 6
    assert ("sample_weight" in sample) == weighted


def test_with_no_target_the_sample_only_encodes(tmp_path, monkeypatch):
    _, names = run_sample(publish(tmp_path, target=None), monkeypatch)
    assert "model" not in names
    assert (len(names["X"]), names["X"].dtype) == (300, float)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_package_is_valid_and_describes_its_file(tmp_path, monkeypatch, format):
    monkeypatch.chdir(publish(tmp_path, format))
    assert frictionless.validate("datapackage.json").flatten(["type", "note"]) == []
    with open("datapackage.json", encoding="utf-8") as file:
        package = json.load(file)
    age = package["resources"][0]["schema"]["fields"][0]
    assert (age["type"], age["fairveil"]["type"]) == ("string", "number")
    assert (package["fairveil"]["format"], package["fairveil"]["privacy"]["k"]) == (1, 5)


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("bands", "may have been left out"),
        ("microaggregation", "not a fact about a person"),
        ("anatomy", "neither who is in the table nor which row"),
        ("synthetic", "ε = 20, δ = 1e-06: adding or removing one row"),
        ("person codes", "at least 5 people"),
        ("safe harbor", "Ages pooled from 90: `age`"),
    ],
)
def test_each_case_has_a_card_that_runs_and_a_valid_package(
    tmp_path, monkeypatch, case, said, format
):
    release = releases.of_case(case)
    public = release.write(tmp_path / "out", format=format) / "public"
    _, names = run_sample(public, monkeypatch)
    assert len(names["outcome"]) == release.data.hired.notna().sum()
    assert not {"class", "name", "weight"} & set(names["inputs"])
    assert frictionless.validate("datapackage.json").flatten(["type", "note"]) == []
    card = (public / "README.md").read_text(encoding="utf-8")
    assert said in card
    assert "complian" not in card
    if case == "safe harbor":
        assert names["features"](names["table"], exact=False)[:, 0].max() == 90
    if case == "anatomy":
        estimated = names["share"].groupby(names["pairs"].diagnosis).sum()
        assert dict(estimated) == pytest.approx(dict(release.sensitive.diagnosis.value_counts()))


def described(name):
    columns = [
        PublicColumn(name, "category", "quasi", "generalized", {}),
        PublicColumn(f"{name}!", "category", "target", "unchanged", {}),
    ]
    target = {"column": f"{name}!", "favorable": [name]}
    privacy, methods = {"method": "mondrian", "k": 10}, Methods(Mondrian.description)
    return PublicRecord(
        "data.csv", "0" * 64, 50, columns, privacy, {}, target, [name], "1.0", methods
    )


@pytest.mark.parametrize("name", [HOSTILE, ODD, "`a`", "a\n```\n# b", "[a](b) *c*", r"a\|b"])
def test_names_stay_text_in_markdown_and_in_code(name):
    tokens = MarkdownIt().enable("table").parse(readme(described(name)))
    inline = [child for token in tokens for child in token.children or []]
    assert not {"html_inline", "link_open", "image"} & {token.type for token in inline}
    first_cell = next(n for n, token in enumerate(tokens) if token.type == "td_open") + 1
    assert [child.content for child in tokens[first_cell].children] == [printable(name)]
    *samples, in_r = [token.content for token in tokens if token.type == "fence"]
    assert name in [getattr(node, "value", None) for node in ast.walk(ast.parse(samples[0]))]
    assert ast.parse(samples[1]).body
    assert in_r.endswith("}\n")


def test_the_card_promises_only_what_was_asked():
    public = described("age")
    assert re.findall(r"\*\*(\w) = ", readme(public)) == ["k"]
    strict = replace(public, privacy=public.privacy | {"l": 2, "c": 3.0, "t": 0.2})
    assert re.findall(r"\*\*(\w) = ", readme(strict)) == ["k", "l", "c", "t"]
    assert "No privacy method was applied" in readme(replace(public, privacy={}, methods=Methods()))
    assert "pip install" not in readme(public)


def test_the_sample_finds_a_rare_outcome_and_warns_of_other_spellings(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    score = random.normal(size=3000).round(1)
    ill = random.random(3000) < 1 / (1 + np.exp(3 - score))
    table = pd.DataFrame({"score": score, "ward": random.choice(["a", "b"], 3000), "ill": ill})
    plan = {
        "columns": {"keep": ["score", "ward"]},
        "target": {"column": "ill", "favorable": [True]},
        "attacks": {"run": []},
    }
    _, names = run_sample(fairveil.release(table, plan).write(tmp_path) / "public", monkeypatch)
    assert names["predict"](table)[ill].mean() > 0.55
    with pytest.warns(UserWarning, match="Many values of 'ward' are not in the table"):
        names["predict"](table.assign(ward="Ward A"))


def test_an_analyst_is_warned_of_what_would_mislead(tmp_path):
    def card(result, name):
        result.write(tmp_path / name)
        return (tmp_path / name / "public" / "README.md").read_text(encoding="utf-8")

    blurred, drawn = card(release_of(None, False), "a"), card(releases.of_case("synthetic"), "b")
    for words in ("Count the rows of `(several)` first", "It turns a range into"):
        assert (words in blurred, words in drawn) == (True, False)
    assert "the noise of drawing it" in drawn
    assert "the noise of drawing it" not in blurred
