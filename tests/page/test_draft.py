"""The page's state, driven with no server: what a plan may read, and that no choice is lost."""

import html
import io
import re
import sqlite3
import sys
import time
import tomllib
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path

import clinic
import pytest
import tomli_w
from support import DOMAINS, people, plan, privacy_plan

import fairveil
from fairveil import InputError, Plan
from fairveil.page import columns, saving, words
from fairveil.page.actions import ACTIONS, Asked, perform
from fairveil.page.screens import SCREENS, render
from fairveil.page.taking import take_file
from fairveil.page.workspace import Workspace
from fairveil.pipeline.registry import names_of
from fairveil.plan.input import Input
from fairveil.plan.treatments import Treatment

TREE = "02139,021,*\n02140,021,*\n10001,100,*\n10002,100,*\n"
# A hook cannot be removed, so one serves every test.
OPENED = []
sys.addaudithook(
    lambda event, given: OPENED and event in ("open", "sqlite3.connect") and OPENED.append(given[0])
)


class Desk(Workspace):
    def give(self, name, content, **asked):
        file = self.uploads.new_folder() / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        perform(partial(take_file, file=file), self, Asked(**asked))

    def do(self, action, **asked):
        with self.held():
            perform(ACTIONS[action], self, Asked(**asked))

    def judged(self):
        self.do("release")
        while self.attempt.worker.running:
            time.sleep(0.05)
        return self.attempt

    def load(self, keys):
        self.give("plan.toml", tomli_w.dumps(keys))

    def said(self, screen, at=None):
        return html.unescape(re.sub(r"\s*<[^>]*>\s*", " ", render(self, "t", screen, at)))

    def every_screen(self):
        each = [self.said("column", at + 1) for at in range(len(self.draft.guesses))]
        return " ".join([*map(self.said, SCREENS), *each])


@pytest.fixture
def desk(tmp_path):
    (folder := tmp_path / "uploads").mkdir()
    with closing(Desk(folder)) as made:
        made.give("people.csv", people().to_csv(index=False))
        yield made


NAMING = {
    "hierarchy": lambda path: {"columns": {"hierarchies": {"zip": path}}},
    "population": lambda path: {"risk": {"population": path}},
    "database": lambda path: {"risk": {"population": f"sqlite:///{path}"}},
    "catalog": lambda path: {"input": {"catalog": path}},
    "related table": lambda path: {
        "columns": {"person": "name"},
        "tables": {"visits": {"source": path, "person": "name", "keep": ["age"]}},
    },
}


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("kind", NAMING)
def test_a_loaded_plan_reads_no_file_that_was_not_given(desk, tmp_path, kind, upper):
    (outside := tmp_path / "outside.csv").write_text(TREE)
    keys = plan(**NAMING[kind](str(outside)))
    OPENED[:] = [""]
    desk.load({name.upper() if upper else name: section for name, section in keys.items()})
    assert "outside.csv" in desk.said("open")
    desk.every_screen()
    saving.with_hierarchies(desk)
    for action in ("release", "compare"):
        with pytest.raises(InputError, match="mistake"):
            desk.do(action)
    opened, OPENED[:] = [str(one) for one in OPENED], []
    assert any("plan.toml" in one for one in opened)
    assert not any("outside" in one for one in opened)


def test_a_file_that_the_plan_names_is_taken_from_the_upload(desk):
    desk.load(plan(columns={"hierarchies": {"zip": "/elsewhere/zips.csv"}}))
    desk.give("zips.csv", TREE)
    assert Path(desk.draft.plan().columns.hierarchies["zip"]).read_text() == TREE
    with zipfile.ZipFile(io.BytesIO(saving.with_hierarchies(desk))) as saved:
        keys = tomllib.loads(saved.read("plan.toml").decode())
        assert saved.read(keys["columns"]["hierarchies"]["zip"]).decode() == TREE


def test_a_named_file_is_replaced_by_one_of_its_name(desk):
    desk.load(plan(columns={"hierarchies": {"zip": "zips.csv"}}))
    for content in ("02139,021,*\n", TREE):
        desk.give("zips.csv", content)
    assert desk.draft.name == "people.csv"
    assert Path(desk.draft.plan().columns.hierarchies["zip"]).read_text() == TREE


def test_the_page_loads_what_it_saved(desk):
    desk.give("mine.csv", TREE, names=["zip"])
    keys, seed, saved = Plan.from_dict(desk.draft.keys), desk.seed, saving.with_hierarchies(desk)
    evidence = desk.judged().archive("private").read_bytes()
    for archive in (saved, evidence):
        desk.do("start_again")
        desk.uploads.named.clear()
        desk.seed = 1
        desk.give("saved.zip", archive)
        assert desk.draft.preview.source.hierarchies["zip"].paths["02139"] == ("021", "*")
        assert desk.draft.plan().columns.quasi == keys.columns.quasi
        assert desk.seed == (seed if archive is saved else 1)
    with pytest.raises(InputError, match="damaged"):
        desk.give("saved.zip", saved[:-30])


def test_a_query_on_an_uploaded_database_reaches_no_other(desk, tmp_path):
    for file in (own := desk.uploads.new_folder() / "own.db", other := tmp_path / "other.db"):
        with closing(sqlite3.connect(file)) as database:
            people().to_sql("people", database, index=False)
    desk.open(str(own))
    for query in (f"attach '{other}' as o", f"vacuum into '{tmp_path / 'copy.db'}'"):
        desk.load(plan(input={"query": query}))
        assert desk.draft.preview is None
    assert not (tmp_path / "copy.db").exists()


def test_a_loaded_plan_keeps_the_keys_that_have_no_control(desk):
    keys = plan(model={"estimator": "forest"}, attacks={"folds": 3}, limits={"accuracy": [0.5, 1]})
    desk.load(keys)
    desk.do("set_role", names=["visits"], value="quasi")
    desk.do("set_access", value="public")
    keys["columns"] |= {"quasi": ["age", "sex", "zip", "visits"], "keep": []}
    saved = Plan.from_dict(tomllib.loads(saving.plan_text(desk)))
    assert saved == Plan.from_dict(keys | {"sharing": {"access": "public"}})


def test_a_plan_that_cannot_be_read_changes_nothing(desk):
    before = desk.draft.keys
    for text in ("[columns", tomli_w.dumps(plan(privacy={"k": "many"}))):
        with pytest.raises(InputError):
            desk.give("plan.toml", text)
    assert desk.draft.keys == before


def test_choices_return_with_their_table(desk):
    desk.do("set_role", names=["visits"], value="sensitive")
    chosen = desk.draft.keys
    desk.give("slip.csv", "height,city\n" + "170,Bonn\n180,Lyon\n" * 10)
    assert "visits" not in saving.plan_text(desk)
    desk.give("mended.csv", people(130).to_csv(index=False))
    assert desk.draft.keys == chosen


def test_a_hierarchy_leaves_and_returns_with_its_role(desk):
    desk.give("zips.csv", TREE, names=["zip"])
    before = desk.draft.plan()
    for role in ("sensitive", "keep", "withheld", "quasi"):
        desk.do("set_role", names=["zip"], value=role)
        assert desk.draft.mistakes == []
    assert desk.draft.plan().columns.hierarchies == before.columns.hierarchies


def test_the_groups_of_a_private_fact_take_the_place_of_its_values(desk):
    desk.load(plan())
    desk.do("group", names=["diagnosis"], form={"tops": ['"qzx-a"', '"qzx-b"'], "name": ["ab"]})
    assert set(desk.draft.preview.source.table["diagnosis"]) == {"ab", "qzx-c", "qzx-d"}
    desk.do("ungroup", names=["diagnosis"], value="ab")
    assert desk.draft.plan() == Plan.from_dict(plan())


def test_an_outcome_returns_with_all_that_was_said_of_it(desk):
    desk.load(keys := plan(limits={"disparate_impact": [0.8, 1.25]}))
    desk.do("set_role", names=["hired", "name"], value="identifiers")
    for action, values in (
        ("set_outcome", ["visits", None, "hired"]),
        ("set_outcome_kind", ["classes", None]),
    ):
        for value in values:
            assert desk.draft.keys.get("limits") is None or value == values[0]
            desk.do(action, value=value)
        assert desk.draft.plan() == Plan.from_dict(keys)


def test_a_reason_does_not_outlast_the_choices_that_it_was_given_under(desk):
    desk.load(plan(sharing={"access": "controlled"}, target=None, fairness=None))
    first = desk.judged().number
    assert desk.judged().number != first
    reason = {"names": ["attacks_not_run"], "form": {"reason": ["They know."]}}
    with pytest.raises(InputError, match="Another tab"):
        desk.do("accept", seen=first, **reason)
    desk.do("accept", seen=desk.attempt.number, **reason)
    desk.do("mend", seen=desk.attempt.number, value=[0, 0])
    desk.do("set_key", path=["sharing", "assessor"], text="The privacy officer")
    assert desk.draft.plan().sharing.accept == {"attacks_not_run": "They know."}
    desk.do("set_role", names=["name"], value="keep")
    assert desk.draft.plan().sharing.accept == {}
    assert 'value="They know."' in render(desk, "t", "release")


def test_the_summary_has_every_column_that_the_file_will(desk):
    desk.give("more.csv", people().assign(who=range(120), home=[1, 2] * 60).to_csv(index=False))
    roles = {"person": "who", "person_codes": True, "household": "home", "keep": ["home"]}
    desk.load(privacy_plan(columns=roles, treatments={"name": {"pseudonym": True}}))
    fates = columns.by_fate(desk.draft)
    assert fates["Released as codes"] == ["name", "who", "home"]
    written = fairveil.release(desk.draft.table, desk.draft.plan(), seed=0).data
    assert set(fates["Not released"]) == {one.name for one in desk.draft.guesses} - set(written)


def test_a_plan_that_another_tab_has_changed_is_not_overwritten(desk):
    seen, text = saving.digest(desk), saving.plan_text(desk)
    desk.do("set_role", names=["diagnosis"], value="withheld")
    with pytest.raises(InputError, match="Another tab"):
        desk.do("write_plan", seen=seen, form={"plan": [text]})
    assert "diagnosis" not in saving.plan_text(desk)


def test_a_named_table_that_is_saved_anew_is_read_anew(desk, tmp_path):
    people().to_csv(file := tmp_path / "named.csv", index=False)
    desk.open(str(file))
    people(60).to_csv(file, index=False)
    with desk.held():
        assert "60 rows" in desk.said("open")


def test_a_doubt_that_comes_to_matter_leads_to_its_question(desk):
    desk.give("cases.csv", people().assign(ward=["East", "east", "West"] * 40).to_csv(index=False))
    desk.do("set_role", screen="columns", field="role-8", names=["ward"], value="keep")
    assert "[input]" not in desk.said("columns") + desk.said("open")
    assert "/open?token=t#ask-1" in render(desk, "t", "columns")
    desk.do("set_key", path=["input", "case"], value="merge")
    assert desk.draft.mistakes == []


def test_a_column_that_the_table_lacks_is_taken_out_with_one_button(desk):
    desk.load(plan(columns={"keep": ["visits", "height"]}))
    assert "/columns?token=t#absent-1" in render(desk, "t", "open")
    assert re.search("“height”, which this table lacks. +Take it out", desk.said("columns"))
    desk.do("set_role", names=["height"], value="withheld")
    assert desk.draft.plan() == Plan.from_dict(plan())


def test_a_mistake_stays_with_its_field_and_blocks_the_release(desk):
    field = {"screen": "column-2", "field": "top", "path": ["treatments", "age", "top"]}
    desk.do("set_key", text="old", kind="number", **field)
    desk.do("set_access", screen="sharing", field="access", value="controlled")
    own = render(desk, "t", "column", 2)
    assert re.search(r'id="top-faults" role="alert"><p>[^<]*number', own)
    assert 'value="old"' in own
    assert "To mend before" not in own
    assert "/column-2?token=t#top" in render(desk, "t", "release")
    with pytest.raises(InputError, match="mistake"):
        desk.do("release")
    desk.do("set_key", text="70", kind="number", **field)
    assert desk.draft.plan().treatments["age"].top == 70


@pytest.mark.parametrize("side", ["privacy", "fairness"])
def test_every_screen_is_drawn_for_every_method(desk, side):
    for name in ("none", *names_of(side)):
        desk.load(plan())
        desk.do(f"set_{side}", value=name)
        assert desk.draft.keys.get(side, {"method": "none"})["method"] == name
        assert "Make the release" in " ".join(map(desk.said, SCREENS))


def test_nothing_is_compared_under_a_budget(desk):
    privacy = {"method": "synthetic", "epsilon": 1}
    desk.load(plan(privacy=privacy, fairness=None, domains=DOMAINS))
    assert desk.draft.mistakes == []
    assert "nothing is compared" in desk.said("choose")
    assert "data-due" not in render(desk, "t", "choose")


@pytest.mark.parametrize("text", ["", "x", "-1", "1e999", "0.5"])
def test_every_typed_field_takes_any_text(desk, text):
    desk.load(plan(sharing={"access": "controlled"}, protected={"age": {"at_least": 40}}))
    start, fields = desk.draft.keys, 0
    typed = r'data-do="set_key" data-with="([^"]*kind[^"]*)"'
    for screen, at in [*((name, None) for name in SCREENS), ("column", 2), ("column", 4)]:
        desk.draft.change(start, Asked().place)
        for found in re.findall(typed, render(desk, "t", screen, at)):
            asked = Asked.model_validate_json(html.unescape(found))
            desk.draft.change(start, asked.place)
            desk.do("set_key", path=asked.path, kind=asked.kind, text=text)
            drawn = [desk.said(screen, at), *map(desk.said, SCREENS)]
            assert all("Save the plan" in one for one in drawn)
            fields += 1
    assert fields > 20


def test_the_tables_of_a_database_are_asked_about_and_followed(desk):
    patients = clinic.patients()
    with closing(sqlite3.connect(file := desk.uploads.new_folder() / "clinic.db")) as database:
        database.executescript(
            "create table patients (id text primary key, age int, sex text, diagnosis, serial);"
            "create table visits (patient text references patients, seen text, ward text, cost);"
        )
        patients.to_sql("patients", database, index=False, if_exists="append")
        clinic.visits(patients).to_sql("visits", database, index=False, if_exists="append")
    desk.open(str(file))
    assert "Which table has one row for each person?" in desk.said("open")
    desk.do("set_key", path=["input", "table_name"], value="patients")
    assert "Related table: visits" in desk.every_screen()
    desk.do("set_role", names=["ward"], value="sensitive", table="visits")
    assert desk.draft.plan().tables["visits"].sensitive == ["ward"]
    desk.do("leave_out_table", table="visits")
    assert not desk.draft.plan().tables


def test_the_words_are_of_keys_that_exist():
    assert set(words.SETTINGS) == set(Input.model_fields) - {"query", "catalog"}
    typed = {key for keys in words.TREATMENTS.values() for key in keys}
    assert set(Treatment.model_fields) - typed == {"unit", "days_since", "level", "pseudonym"}
