"""What a steward reads first, of small real releases."""

import io
from dataclasses import replace

import pytest
from report import pages
from rich.console import Console
from support import Desk, people, plan, privacy_plan, run

import fairveil
from fairveil.report import brief
from fairveil.report.terminal import Summary, table
from fairveil.verdict import attacks

pytestmark = pytest.mark.usefixtures("undrawn")


def said(record, topic):
    return next(one for one in brief.statements(record) if one.topic == topic)


def shown(summary):
    Console(file=(out := io.StringIO()), width=80).print(summary)
    return out.getvalue().splitlines()


@pytest.fixture(scope="module")
def relabeled():
    keys = plan(fairness={"method": "relabel"}, columns={"sensitive": ["diagnosis", "hired"]})
    return fairveil.release(people(400), keys, seed=1)


def test_the_labels_after_are_those_of_the_file(relabeled):
    rates = relabeled.data.hired.eq("yes").groupby(relabeled.data.sex, observed=True).mean()
    before, after = (
        relabeled.report[side]["metrics"]["disparate_impact"]["value"]
        for side in ("labels_before", "labels_after")
    )
    assert after == pytest.approx(rates["F"] / rates["M"])
    assert after > before + 0.2


def test_changed_labels_are_not_called_true(relabeled):
    found = {check["code"]: check["found"] for check in relabeled.report["checks"]}
    assert (found["cells"], found["labels"]) == ("all true", "all as set")


def test_a_sensitive_target_is_listed_once(relabeled):
    words = pages.text(relabeled.report.to_html())
    assert "Sensitive: diagnosis and hired. Also released: visits." in words


def test_without_a_model_the_pairs_of_columns_are_graded():
    record = fairveil.release(people(2000), privacy_plan(), seed=1).report._record
    assert said(record, "Usefulness").grade == "good"
    poor = said(replace(record, marginals=replace(record.marginals, score=774)), "Usefulness")
    assert poor.grade == "not good"
    assert "lost little detail" in poor.text
    assert "score 774 of 1,000" in poor.text


@pytest.mark.parametrize(
    ("change", "words"), [("appeared", "the original lacks"), ("reversed", "does not survive")]
)
def test_a_finding_that_appears_is_not_called_lost(change, words):
    keys = privacy_plan(analyses={"a": {"outcome": "visits", "on": ["age"]}})
    record = fairveil.release(people(), keys, seed=1).report._record
    one = record.analyses["a"]
    changed = replace(one, terms=[replace(term, change=change) for term in one.terms])
    assert words in said(replace(record, analyses={"a": changed}), "Usefulness").text


def test_drawn_rows_own_to_their_weak_attacks():
    keys = privacy_plan(privacy={"method": "trees", "k": 5}, attacks=None)
    record = fairveil.release(people(300), keys, seed=1).report._record
    found = attacks.findings(record.attacks, brief.Context.of(record.plan, record.verification))
    weak = [one.state for one in found].count("too weak to tell")
    assert weak > 1
    assert f"({weak} were too weak to tell)" in said(record, "Privacy").text


def test_a_last_column_with_no_room_goes_under_its_row():
    wide, why = "x" * 30, "word " * 20
    lines = shown(Summary(*table([("A", "B", "Why"), (wide, wide, why), (wide, wide, "fits")])))
    assert lines[1] == f"{wide}  {wide}"
    assert [line[:8] for line in lines[2:4]] == ["    word"] * 2
    assert lines[4] == f"{wide}  {wide}  fits"


def test_a_refusal_says_in_full_how_to_go_on(tmp_path):
    keys = plan(
        sharing={"access": "public", "outsider_knows": "all"},
        limits={"accuracy": [0.99, 1]},
        columns={"keep": ["visits", "name"], "identifiers": []},
    )
    desk = Desk(tmp_path).put(keys=keys)
    done = desk.release("--seed", 0, code=1)
    assert "This is shortened." in done.out
    assert '= "why" }' in " ".join(done.out.split())
    assert done.err.endswith(". Edit the plan, and release again with --force.\n")
    assert "earlier release" not in done.err


def test_a_refusal_says_that_the_earlier_release_is_still_there(tmp_path):
    desk = Desk(tmp_path)
    desk.release()
    before = desk.file.read_bytes()
    done = desk.put(keys=plan(limits={"accuracy": [0.99, 1]})).release("--force", code=1)
    assert f"{desk.public} is still the earlier release." in done.err
    assert desk.file.read_bytes() == before


def test_inspect_gives_the_command_that_comes_next(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().to_csv("my people.csv", index=False)
    done = run("inspect", "my people.csv", "--plan-out", "p.toml")
    assert done.err.endswith("fairveil release 'my people.csv' --plan p.toml --out release\n")
