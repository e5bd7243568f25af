import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairveil
from fairveil.privacy.anatomy import Anatomy


def patients(illnesses):
    return pd.DataFrame({"age": range(len(illnesses)), "ill": list(illnesses)})


@given(st.lists(st.integers(1, 12), min_size=1, max_size=9))
def test_the_largest_l_loses_no_row_and_is_named_in_a_refusal(counts):
    table = patients(np.repeat(range(len(counts)), counts))
    l = sum(counts) // max(counts)
    released = Anatomy(l, sensitive=["ill"], random_state=0).fit_transform(table)
    assert len(released) == len(table)
    assert released.groupby("class").ill.nunique().min() >= l
    with pytest.raises(fairveil.GuaranteeError, match=f"would do is {l}$"):
        Anatomy(l + 1, sensitive=["ill"]).fit(table)


def test_a_row_keeps_its_own_value_by_chance_alone():
    table = patients("abcd" * 1000)
    released = Anatomy(4, sensitive=["ill"], random_state=0).fit_transform(table)
    assert (pd.crosstab(table.ill, released.ill) / 1000 - 0.25).abs().max().max() < 0.05
    assert abs(released["class"].corr(released.age)) < 0.1


def test_the_seed_alone_does_not_give_the_shuffle():
    table, method = patients("abcd" * 20), Anatomy(4, sensitive=["ill"], random_state=0)
    other = method.fit_transform(table.assign(age=table.age + 1))
    assert not other.ill.equals(method.fit_transform(table).ill)


def test_a_person_with_more_rows_than_any_other_loses_the_excess():
    table = patients("aaaaabbccdd").assign(who=list("11111223344"))
    method = Anatomy(2, sensitive=["ill"], person="who", random_state=0)
    released = method.fit_transform(table)
    assert list(released.who.value_counts()) == [2, 2, 2, 2]
    assert (released.groupby("who")["class"].nunique() == 1).all()
    assert method.notes_[-1].startswith("3 rows")


def test_people_who_all_share_a_value_are_refused():
    table = patients("aabb").assign(drug=list("xyxy"), ward=list("pqqp"))
    with pytest.raises(fairveil.GuaranteeError, match="differ in every"):
        Anatomy(2, sensitive=["ill", "drug", "ward"]).fit(table)


def test_new_rows_have_no_class_and_a_clash_is_refused():
    table = patients("abab")
    method = Anatomy(2, sensitive=["ill"]).fit(table)
    new = method.transform(table)
    assert new[["age", "ill"]].equals(table)
    assert new["class"].isna().all()
    with pytest.raises(fairveil.InputError, match="Rename"):
        method.fit(new)
