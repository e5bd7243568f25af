"""Grouping values into a hierarchy, and the file that a hierarchy is saved as."""

import csv
import io
import re
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fairveil.errors import InputError
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.hierarchy_building import Grouping
from fairveil.table.kinds import NUMBER, loose

CITIES = ["Bergen", "Lyon", "Nice", "Oslo", "Quito"]


@pytest.fixture(scope="module")
def reread(tmp_path_factory):
    file = tmp_path_factory.mktemp("hierarchy") / "tree.csv"

    def read(hierarchy):
        file.write_bytes(hierarchy.to_csv())
        return Hierarchy.read(file)

    return read


@pytest.fixture
def europe():
    grouping = Grouping.of(CITIES).grouped(["Bergen", "Oslo"], " Norway ")
    return grouping.grouped(["Norway", "Lyon"], "Europe")


def test_a_value_stands_for_itself_until_it_has_a_group(europe):
    assert europe.hierarchy().paths == {
        "Bergen": ("Norway", "Europe", "*"),
        "Lyon": ("Lyon", "Europe", "*"),
        "Nice": ("Nice", "Nice", "*"),
        "Oslo": ("Norway", "Europe", "*"),
        "Quito": ("Quito", "Quito", "*"),
    }
    assert [top for top in europe.tops if europe.is_group(top)] == ["Europe"]


def test_a_widest_groups_name_adds_to_it_and_ungrouping_takes_one_level_off(europe):
    more = europe.grouped(["Nice", "Europe"], "EUROPE")
    assert more.tops == {"Europe": CITIES[:4], "Quito": ["Quito"]}
    assert [*more.ungrouped("Europe").tops] == ["Norway", "Lyon", "Nice", "Quito"]
    assert more.ungrouped("Norway") == more.ungrouped("Quito") == more


@pytest.mark.parametrize(
    ("tops", "name", "said"),
    [
        (["Nice"], " ", "Give the group a name"),
        (["Nice"], "quito", "has that name"),
        (["Nice"], "norway", "has that name"),
        *((["Nice"], name, "range or a set") for name in ("*", "[1..2]", "{a|b}", "a\nb")),
        *((tops, "Europe", "Tick the values") for tops in ([], ["Europe"], ["Oslo"], ["Rome"])),
    ],
)
def test_a_group_that_could_mislead_is_refused(europe, tops, name, said):
    with pytest.raises(InputError, match=said):
        europe.grouped(tops, name)


def test_a_loaded_hierarchy_keeps_its_lines_and_gains_the_values_that_it_lacks():
    loaded = Hierarchy([["OSLO", "Norway", "*"], ["Tromsø", "Norway", "*"]])
    tops = Grouping.of(["Lyon", "Oslo"], loaded).tops
    assert tops == {"Lyon": ["Lyon"], "Norway": ["Oslo", "Tromsø"]}


def test_a_loaded_group_that_is_named_after_a_member_can_be_undone():
    grouping = Grouping.of([], Hierarchy([["Oslo", "Oslo", "*"], ["Asker", "Oslo", "*"]]))
    assert grouping.is_group("Oslo")
    assert [*grouping.ungrouped("Oslo").tops] == ["Oslo", "Asker"]


def test_two_spellings_of_a_value_move_together_and_each_has_a_line():
    values = ["1", "1.0", "F", "Male", "male"]
    built = Grouping.of(values).grouped(["male", "F"], "Any").hierarchy()
    assert built.members["Any"] == ("F", "Male", "male")
    again = Grouping.of(values, built).hierarchy()
    again.check_covers(pd.Series(values, dtype="category"))
    assert again.paths == built.paths


@given(st.lists(st.tuples(st.sets(st.integers(0, 4)), st.sampled_from("ABCD")), max_size=8))
def test_any_grouping_is_a_tree_that_comes_back_from_its_file(reread, steps):
    grouping = Grouping.of(CITIES)
    for places, name in steps:
        tops = [top for place, top in enumerate(grouping.tops) if place in places]
        with suppress(InputError):
            grouping = grouping.grouped(tops, name) if tops else grouping.ungrouped(name)
    paths = grouping.hierarchy().paths.values()
    for level in range(len(next(iter(paths)))):
        assert len({path[level] for path in paths}) == len({path[level:] for path in paths})
    assert Grouping.of(CITIES, reread(grouping.hierarchy())) == grouping


PIECES = [*"=+-@'\";,|\t\r\n *1aé\ufeff", "SUM(A1)"]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip)


@given(st.lists(st.tuples(HOSTILE, HOSTILE), min_size=1, unique_by=lambda row: loose(row[0])))
@example([("=1+1", "@home"), ("'=1+1", "''-a"), ("-5", "+3"), ("'-5", "- none -")])
@example([("a,b,c", "x,y"), ("d,e,f", "x,y")])
@example([("sep=", ",")])
@example([("\ufeff=", "a")])
def test_hostile_text_comes_back_and_no_cell_is_a_formula(reread, rows):
    hierarchy = Hierarchy([*row, "*"] for row in rows)
    assert reread(hierarchy).paths == hierarchy.paths
    lines = csv.reader(io.StringIO(hierarchy.to_csv().decode("utf-8-sig"), ""), delimiter=";")
    risky = [cell for line in lines for cell in line if cell[0] in "=+-@\t\r"]
    assert all(re.fullmatch(NUMBER, cell) for cell in risky)


def test_a_file_that_was_written_without_the_guard_still_opens(tmp_path):
    (file := tmp_path / "tree.csv").write_text("-5;<0;*\n- none -;=other;*\n'tis;=other;*\n")
    assert Hierarchy.read(file).members == {"<0": ("-5",), "=other": ("- none -", "'tis")}
