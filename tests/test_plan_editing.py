"""Edits of a plan's keys, the files that a plan names, and a plan that is given as text."""

import copy
import inspect
import re

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from support import plan

from fairveil import Plan
from fairveil.errors import InputError
from fairveil.findings import Mend
from fairveil.pipeline.options import options_of
from fairveil.pipeline.registry import METHODS, method_class
from fairveil.plan.editing import (
    SINGLE_ROLES,
    WITHHELD,
    key_at,
    role_of,
    with_clause,
    with_key,
    with_member,
    with_mend,
    with_new_guesses,
    with_role,
)
from fairveil.plan.file import parse_keys
from fairveil.plan.paths import files_named
from fairveil.plan.sections import ROLES

EMPTY = {"columns": {}}


def columns(**roles):
    return {"columns": roles}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["treatments", "age", "top"], 0),
        (("input", "dates", "born"), False),
        (["attacks", "run"], []),
        (["columns", "hierarchies", "zip"], "zip.csv"),
        (["protected", "sex"], {}),
    ],
)
def test_a_key_that_is_set_and_removed_leaves_nothing(path, value):
    keys = with_key(EMPTY, path, value)
    assert key_at(keys, path) == value
    assert with_key(keys, path, None) == with_key(EMPTY, path, None) == EMPTY == {"columns": {}}


def test_a_column_stays_protected_without_its_rule():
    assert with_key(plan(), ["protected", "sex", "privileged"], None)["protected"] == {"sex": {}}


def test_a_member_is_listed_once_and_replaces_what_is_no_list():
    path, keys = ["sharing", "outsider_knows"], {"sharing": {"outsider_knows": "all"}}
    assert with_member(keys, path, "a", False) == keys
    once = with_member(keys, path, "a", True)
    assert with_member(once, path, "a", True) == {"sharing": {"outsider_knows": ["a"]}}
    assert with_member(once, path, "a", False) == {}


NAMES = ["name", "age", "visits", "hired", "other"]


@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from([*ROLES, *SINGLE_ROLES, WITHHELD])))
)
def test_a_column_has_the_role_that_it_was_last_given_and_no_other(changes):
    keys = plan()
    for name, role in changes:
        before, untouched = keys, copy.deepcopy(keys)
        keys = with_role(before, [name], role)
        assert before == untouched
        assert role_of(keys, name) == role
        for other in {*NAMES} - {name}:
            displaced = role in SINGLE_ROLES and role_of(before, other) == role
            assert role_of(keys, other) == (WITHHELD if displaced else role_of(before, other))
        assert Plan.from_dict({"columns": keys["columns"]}).columns


def test_what_hangs_on_a_role_goes_with_it():
    sharing = {"access": "public", "outsider_knows": ["visits", "diagnosis"]}
    keys = plan(columns={"person": "name", "person_codes": True}, sharing=sharing)
    assert role_of(keys, "hired") == "keep"
    assert "target" in with_role(keys, ["hired"], "sensitive")
    keys = with_role(keys, ["hired", "name", "visits"], WITHHELD)
    assert keys["sharing"]["outsider_knows"] == ["diagnosis"]
    assert Plan.from_dict(keys).released == ["age", "sex", "zip", "diagnosis"]
    assert [*keys["columns"]] == ["quasi", "sensitive"]


def test_a_household_that_gives_way_is_not_released_as_it_is():
    keys = with_role(columns(household="home", keep=["home", "age"]), ["flat"], "household")
    assert keys == columns(household="flat", keep=["age"])


def test_a_related_tables_roles_are_its_own():
    keys = plan(tables={"stays": {"person": "name", "keep": ["hired"]}})
    changed = with_role(keys, ["hired"], WITHHELD, "stays")
    assert changed == keys | {"tables": {"stays": {"person": "name"}}}
    assert [role_of(changed, name, "stays") for name in ("hired", "name")] == [WITHHELD, "person"]


def test_a_column_is_under_one_clause():
    keys = with_clause(with_clause(EMPTY, "born", "dates"), "born", "birth_dates")
    assert keys["safe_harbor"] == {"birth_dates": ["born"]}
    assert with_clause(keys, "born", None) == EMPTY


def test_a_mend_sets_roles_and_keys():
    mend = Mend("Hide it", {("privacy", "k"): 11, ("fairness",): None}, {"visits": "quasi"})
    mended = Plan.from_dict(with_mend(plan(), mend))
    assert (mended.privacy.k, mended.fairness, mended.columns.quasi[-1]) == (11, None, "visits")


def test_new_guesses_replace_only_the_old_guesses():
    old = columns(keep=["a", "b"], categorical=["a"], missing=["?"])
    own = columns(keep=["a"], sensitive=["b"], categorical=["a", "c"], missing=["?"])
    new = columns(quasi=["a", "b"], missing=["?", "n/a"])
    assert with_new_guesses(own, old, new, "abc") == columns(
        quasi=["a"], sensitive=["b"], categorical=["c"], missing=["?", "n/a"]
    )


def test_new_guesses_leave_the_users_target_and_person():
    old, new = columns(keep=["a", "y"]), columns(person="a", identifiers=["y"])
    target = {"target": {"column": "y", "favorable": [1]}}
    own = columns(keep=["a", "y"], person="b") | target
    assert with_new_guesses(own, old, new, "aby") == columns(keep=["y"], person="b") | target


NAMING_FILES = {
    "columns.hierarchies.*",
    "input.catalog",
    "risk.population",
    "tables.*.hierarchies.*",
    "tables.*.input.catalog",
    "tables.*.source",
}
# A key that takes free text belongs here, or above and in plan/paths.py: the page opens no file
# but those that paths.py tells it of.
NAMING_NONE = re.compile(
    r"(tables\.\*\.)?input\.(encoding|sheet|table_name|query|dates\.\*)"
    r"|(columns|tables\.\*)\.(quasi|sensitive|keep|identifiers|categorical|missing|person)"
    r"|columns\.(survey_weight|household)|(tables\.\*\.)?treatments\.\*\.days_since"
    r"|target\.(column|favorable)|protected\.\*\.(privileged|reference)"
    r"|safe_harbor\.(zip|dates|birth_dates|ages|allow|small_zips)|domains\.\*(\.min|\.max)?"
    r"|sharing\.(recipient|purpose|assessor|outsider_knows|accept\.\*)"
    r"|analyses\.\*\.(outcome|on|table)|rules\.(ordered|never\.\*(\.min|\.max)?)"
    r"|privacy\.(method|relations|importance)"
    r"|fairness\.(method|weight_column|columns|weights|utility_metric|fairness_metric)"
)


def free_text(schema, definitions, path=()):
    """The keys at which a JSON schema takes any text."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    inner = [((), one) for one in schema.get("anyOf", ())]
    inner += [((key,), one) for key, one in schema.get("properties", {}).items()]
    inner += [((), schema["items"])] if "items" in schema else []
    inner += (
        [(("*",), more)] if isinstance(more := schema.get("additionalProperties"), dict) else []
    )
    for step, one in inner:
        yield from free_text(one, definitions, (*path, *step))
    if not inner and schema.get("type", "string") == "string" and not {"enum", "const"} & {*schema}:
        yield ".".join(path)


def free_options():
    for side, names in METHODS.items():
        for name in names:
            method = method_class(side, Plan.from_dict(EMPTY | {side: {"method": name}}))
            for option in options_of(method).values():
                hint = str(option.annotation)
                if option.annotation is inspect.Parameter.empty or re.search("str|Path|Any", hint):
                    yield f"{side}.{option.name}"


def test_every_key_of_free_text_is_known_to_name_a_file_or_not():
    schema = Plan.model_json_schema()
    free = {*free_text(schema, schema["$defs"]), *free_options()}
    assert {key for key in free if not NAMING_NONE.fullmatch(key)} == NAMING_FILES


def test_every_key_that_names_a_file_is_listed():
    keys = EMPTY
    for key in NAMING_FILES:
        keys = with_key(keys, key.split("."), key)
    assert sorted(file.path for file in files_named(keys)) == sorted(NAMING_FILES)
    assert files_named(plan(tables={"stays": {"person": "name"}})) == []


def test_a_loaded_plan_finds_its_files_from_its_own_folder(tmp_path):
    related = {"person": "id", "source": "stays.csv", "hierarchies": {"ward": "ward.csv"}}
    keys = columns(person="id", hierarchies={"zip": "zip.csv"}) | {"tables": {"stays": related}}
    keys |= {"input": {"catalog": "c.sas7bcat"}, "risk": {"population": "sqlite:///all.db"}}
    (tmp_path / "plan.toml").write_text(tomli_w.dumps(keys))
    home = tmp_path.resolve()
    assert {file.path for file in files_named(Plan.load(tmp_path / "plan.toml").to_dict())} == {
        *(str(home / name) for name in ("stays.csv", "ward.csv", "zip.csv")),
        f"sqlite:///{home / 'all.db'}",
        "c.sas7bcat",
    }


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_plans_text_gives_its_keys(end):
    assert parse_keys(tomli_w.dumps(plan()).replace("\n", end), "The plan") == plan()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a = 1\r\nb = “x”\r\nc = 2", "is not valid TOML: .* line 2.* curly quotes"),
        ("a = True", "is not valid TOML: .* lower case"),
        ("a = [1,\n", "is not valid TOML"),
        ("a = " + "9" * 5000, "is not valid TOML"),
        ("a = " + "[" * 5000, "nests"),
        ("a" + ".a" * 5000 + " = 1", "nests"),
    ],
    ids=["quotes", "case", "cut short", "long number", "deep list", "deep key"],
)
def test_text_that_is_no_plan_is_refused_by_its_name(text, said):
    with pytest.raises(InputError, match=f"^Your plan {said}"):
        parse_keys(text, "Your plan")
