"""Each doubt names the setting that settles it, and `Remembering` reads as `load` does."""

import ast
import copy
import pickle
from pathlib import Path
from unittest import mock

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fairveil
from fairveil import Plan
from fairveil.errors import InputError
from fairveil.plan.editing import with_key
from fairveil.plan.input import Input
from fairveil.table import reading
from fairveil.table.reading import Remembering, load
from fairveil.table.reading.doubts import Doubt

ROWS = "".join(f"p{n},{20 + n},{60 + n},{160 + n}\n" for n in range(12))
HEADER = "name,age,mass,height\n"
ACCENTS = "name,age\nJosé García,31\nFrançois Müller,45\nZoë Peña,28\n".encode("cp1252")

# A file, the setting that its doubt names, and each answer that the doubt allows.
TEXTS = {
    "decimal": ("id;pay\na;1.250\nb;980\n", ["decimal"], [".", ","]),
    "day first": ("id,seen\na,01/02/2020\nb,03/04/2020\n", ["day_first"], [True, False]),
    "century": ("id,seen\na,13/02/61\nb,25/04/20\n", ["latest_year"], [2025]),
    "mixed": (f"{HEADER}{ROWS}q,old,70,170\n", ["mixed"], ["text", "missing"]),
    "case": ("id,sex\n1,Male\n2,male\n3,Female\n", ["case"], ["merge", "keep"]),
    "dates": ("id,Born\na,15000\nb,16321\n", ["dates", "Born"], [True, False, "1960-01-01"]),
    "separator": ("a,b;c\nx,y;z\nu,v;w\n", ["separator"], [",", ";"]),
    "data on top": (ROWS, ["header"], [True, False]),
    "all text": ("ann,red\nbob,blue\ncy,green\n", ["header"], [True, False]),
    "units": (f"{HEADER},years,kg,cm\n{ROWS}", ["units_row"], [True, False]),
    "footer": (f"{HEADER}{ROWS}Kim Lee Park,,,\n", ["skip_footer"], [0, 1]),
    "guessed encoding": (ACCENTS, ["encoding"], ["cp1252"]),
}


def doubts_of(table, keys):
    try:
        loaded = load(table, Plan.from_dict({"columns": {}} | keys))
        said = [*loaded.decisions, *loaded.doubts.values()]
    except InputError as error:
        said = error.args
        assert isinstance(said[0], Doubt), said
    return [one for one in said if isinstance(one, Doubt)]


def check_settled(table, setting, answers, **first):
    doubt = next(one for one in doubts_of(table, {"input": first}) if [*one.setting] == setting)
    assert setting[0] in doubt.advice
    for answer in answers:
        left = doubts_of(table, with_key({"input": first}, ["input", *setting], answer))
        assert doubt.setting not in [one.setting for one in left]
    return doubt


def saved(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize("case", TEXTS)
@pytest.mark.parametrize("in_folder", [False, True], ids=["file", "folder"])
def test_each_answer_settles_a_doubt_about_text(tmp_path, case, in_folder):
    content, setting, answers = TEXTS[case]
    file = saved(tmp_path / "city=Oslo" / "t.csv", content)
    assert "Oslo" not in check_settled(tmp_path if in_folder else file, setting, answers)


@pytest.mark.parametrize(
    ("content", "first", "answer"),
    [
        (ACCENTS, {"encoding": "utf-8"}, "cp1252"),
        ("id,seen\na,13/02/2020\n", {"day_first": False}, True),
    ],
)
def test_a_wrong_answer_is_asked_again(tmp_path, content, first, answer):
    doubt = check_settled(saved(tmp_path / "t.csv", content), [*first], [answer], **first)
    assert doubt.choices == ()


def test_the_sheets_of_a_workbook_are_the_choices(tmp_path):
    book = openpyxl.Workbook()
    for title in ("Staff", "Leavers"):
        sheet = book.create_sheet(title)
        for row in (["name", "age"], ["Ann", 31]):
            sheet.append(row)
    book.save(file := tmp_path / "t.xlsx")
    assert check_settled(file, ["sheet"], ["Staff", "Leavers"]).choices == ("Staff", "Leavers")


def test_either_answer_settles_a_column_with_some_labels(tmp_path):
    frame, labels = pd.DataFrame({"pain": [1.0, 2.0, 3.0]}), {"pain": {1: "none"}}
    pyreadstat.write_sav(frame, file := tmp_path / "t.sav", variable_value_labels=labels)
    assert "'pain'" in check_settled(file, ["labels"], [True, False]).cause


def test_a_catalog_is_read_in_the_named_encoding(format_samples):
    with mock.patch("pyreadstat.read_sas7bcat", wraps=pyreadstat.read_sas7bcat) as read:
        load(format_samples / "hadley.sas7bdat", settings=Input(encoding="cp1252"))
    assert read.call_args.kwargs["encoding"] == "cp1252"


def test_inspect_passes_a_doubt_on_whole(tmp_path):
    with pytest.raises(InputError) as refusal:
        fairveil.inspect(saved(tmp_path / "t.csv", TEXTS["units"][0]))
    assert refusal.value.args[0].setting == ("units_row",)


def test_every_doubt_in_the_source_names_a_key_of_input():
    places = {"Doubt": 2, "self._doubt": 5}
    named = {
        call.args[place].value
        for file in Path(reading.__file__).parent.rglob("*.py")
        for call in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(call, ast.Call) and (place := places.get(ast.unparse(call.func)))
        if not isinstance(call.args[place], ast.Starred)
    }
    assert {"sheet", "case"} <= named <= {*Input.model_fields}


@pytest.mark.parametrize(
    "repeat", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_doubt_is_its_text_and_survives_copying(repeat):
    doubt = Doubt("It is odd.", "Say which.", "dates", "born", choices=["a", "b"])
    for again in (repeat(doubt), repeat(InputError(doubt)).args[0]):
        assert again == "It is odd. Say which."
        assert (type(again), vars(again)) == (Doubt, vars(doubt))


# Each changes how some column of `table` is read, but for the last two.
CHANGES = [
    (["input", "decimal"], ","),
    (["input", "case"], "merge"),
    (["input", "dates"], False),
    (["input", "skip_footer"], 1),
    (["columns", "missing"], [7]),
    (["columns", "categorical"], ["code"]),
    (["columns", "person"], "id"),
    (["columns", "household"], "home"),
    (["columns", "survey_weight"], "w_date"),
    (["columns", "hierarchies"], {"seen_date": "tree.csv"}),
    (["target"], {"column": "seen_date", "at_least": 1}),
    (["protected"], {"left_date": {}}),
    (["domains"], {"seen_date": {"min": 0, "max": 1}}),
    (["treatments"], {"left_date": {"top": 5}}),
    (["safe_harbor"], {}),
    (["privacy"], {"method": "mondrian", "k": 3}),
    (["columns", "quasi"], ["sex"]),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    text = (
        "id;home;code;pay;sex;seen_date;left_date;w_date\n"
        "1;5;7;1.250;Male;20200131;20210131;20190131\n"
        "2;5;8;980;male;20200301;20210301;20190301\n"
        "3;6;9;2.100;Female;20200415;20210415;20190415\n"
    )
    return saved(tmp_path_factory.mktemp("remembered") / "t.csv", text)


def outcome(read, table, plan, used):
    try:
        return read(table, plan, used=used)
    except InputError as error:
        return error.args


def check_alike(read, table, keys, used=None):
    found, wanted = (outcome(one, table, Plan.from_dict(keys), used) for one in (read, load))
    if isinstance(wanted, tuple):
        assert found == wanted
    else:
        assert_frame_equal(found.frame, wanted.frame)
        assert vars(found) | {"frame": None} == vars(wanted) | {"frame": None}


@pytest.mark.parametrize(("path", "value"), CHANGES, ids=[".".join(path) for path, _ in CHANGES])
def test_remembering_follows_each_change_and_its_undoing(table, path, value):
    read, keys = Remembering(), {"columns": {}, "protected": {"left_date": {}} if not value else {}}
    for one in (keys, with_key(keys, path, value), keys):
        check_alike(read, table, one)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(CHANGES), st.sampled_from([None, ["SEX"]])), max_size=6))
def test_remembering_follows_any_run_of_changes(table, changes):
    read, keys = Remembering(), {"columns": {}}
    for (path, value), used in changes:
        keys = with_key(keys, path, value)
        check_alike(read, table, keys, used)


def test_remembering_reads_once_for_plans_that_read_alike_and_forgets_the_oldest(table):
    read, plans = Remembering(), [Plan(columns={"missing": [n]}) for n in range(4)]
    first = read(table, plans[0])
    assert read(table, plans[0].changed(columns={"quasi": ["code"]}), used=["code"]) is first
    last = [read(table, plan) for plan in plans][-1]
    assert read(table, plans[-1]) is last
    assert read(table, plans[0]) is not first


def test_remembering_keeps_tables_apart(table, tmp_path):
    read, other = Remembering(), saved(tmp_path / "t.csv", HEADER + ROWS)
    for one in (table, other, pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [2]}), table):
        check_alike(read, one, {"columns": {}})
