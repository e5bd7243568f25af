"""The page's state, driven with no server: what a plan may read, and that no choice is lost."""

import html
import io
import re
import sqlite3
import sys
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path

import clinic
import pytest
import tomli_w
from support import DOMAINS, people, plan

from fairveil import InputError, Plan
from fairveil.page import saving, words
from fairveil.page.actions import ACTIONS, Asked, take_file
from fairveil.page.screens import SCREENS, render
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
    def give(self, name, text, **asked):
        (file := self.uploads.new_folder() / name).write_text(text, encoding="utf-8")
        self._changed(take_file(self, Asked(**asked), file), Asked(**asked))

    def do(self, action, **asked):
        self._changed(ACTIONS[action](self, Asked(**asked)), Asked(**asked))

    def _changed(self, keys, asked):
        if keys is not None:
            self.draft.change(keys, asked.place)

    def load(self, keys):
        self.give("plan.toml", tomli_w.dumps(keys))

    def said(self, screen, at=None):
        return html.unescape(re.sub(r"\s*<[^>]*>\s*", " ", render(self, "t", screen, at)))

    def every_screen(self):
        columns = [self.said("column", at + 1) for at in range(len(self.draft.guesses))]
        return " ".join([*map(self.said, SCREENS), *columns])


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
