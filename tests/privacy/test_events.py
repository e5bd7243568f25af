"""The counting and the generalizing of events, each against brute force."""

from unittest import mock

import numpy as np
import pandas as pd
from clinic import fewest
from hypothesis import given
from hypothesis import strategies as st

from fairveil.plan.sections import Privacy
from fairveil.privacy.events import fitting
from fairveil.privacy.events.fitting import Histories, fewest_fitting
from fairveil.privacy.events.generalizing import Events, generalize
from fairveil.privacy.events.trimming import even_out
from fairveil.privacy.promise import Promise

EVENTS = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3)), max_size=5).map(sorted)
PEOPLE = st.lists(st.tuples(st.integers(0, 1), EVENTS), min_size=1, max_size=30)
KNOWN = [0, 1, 2, 4]


def histories(people):
    tables = []
    for table in (0, 1):
        pairs = [(n, item) for n, (_, own) in enumerate(people) for t, item in own if t == table]
        tables.append(tuple(np.array(pairs, dtype=np.intp).reshape(-1, 2).T))
    return Histories(np.array([one for one, _ in people]), tables)


def crowded(seed):
    """Enough people with as many rows for combinations to matter."""
    random = np.random.default_rng(seed)
    return [(0, sorted((0, int(n)) for n in random.integers(0, 4, 4))) for _ in range(40)]


SOME = PEOPLE | st.integers(0, 999).map(crowded)


@given(SOME, st.sampled_from([1, 7, 10**6]))
def test_the_count_is_that_of_brute_force(people, batch):
    with mock.patch.object(fitting, "_BATCH", batch):
        found, exact = fewest_fitting(histories(people), KNOWN, 3)
    assert exact
    assert found.tolist() == [fewest(*zip(*people, strict=True), known) for known in KNOWN]


def test_a_count_that_is_cut_short_only_overstates_the_risk():
    people = crowded(0)
    with mock.patch.object(fitting, "_WORK", 10):
        found, exact = fewest_fitting(histories(people), KNOWN, 3)
    truth = np.array([fewest(*zip(*people, strict=True), known) for known in KNOWN])
    assert not exact
    assert (found <= truth).all()
    assert (found < truth).any()


def test_two_equal_events_are_not_one():
    people = [(0, [(0, 1), (0, 1), (0, 2)]), *[(0, [(0, 1), (0, 2), (0, 2)])] * 3]
    assert fewest_fitting(histories(people), [1, 2], 2)[0].tolist() == [[4] * 4, [1, 3, 3, 3]]


def promise(k):
    return Promise(Privacy(method="any", k=k))


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=3, max_size=40))
def test_every_number_of_rows_is_left_with_k_people(people):
    before = np.array(people).T
    groups, after = even_out([np.arange(len(people))], before, promise(3))
    assert (after <= before).all()
    assert sorted(np.concatenate(groups)) == list(range(len(people)))
    assert np.unique(after, axis=1, return_counts=True)[1].min() >= 3


def test_one_person_with_no_event_costs_only_a_few_theirs():
    counts = np.array([[0] + [2] * 100])
    assert even_out([np.arange(101)], counts, promise(5))[1].sum() == 2 * 96


def hidden(values, k, known):
    """Each person's cells, for one group with a line of values each."""
    people, length = values.shape
    table = pd.DataFrame({"value": values.ravel()})
    events = Events(
        table, np.repeat(np.arange(people), length), people, {}, np.zeros(len(table), int)
    )
    [cells] = generalize([events], np.zeros(people, dtype=np.intp), promise(k), known)
    return cells["value"].astype(str).to_numpy().reshape(people, length)


@given(st.integers(0, 999), st.integers(3, 40), st.integers(1, 5), st.sampled_from([1, 2, 3, None]))
def test_generalized_events_are_true_and_fit_k_people(seed, people, length, known):
    values = np.random.default_rng(seed).integers(0, 2 + seed % 9, (people, length))
    cells = hidden(values, 3, known)
    for value, cell in zip(values.ravel(), cells.ravel(), strict=True):
        ends = cell.strip("[]").split("..")
        assert int(ends[0]) <= value <= int(ends[-1])
    own = [sorted(("table", cell) for cell in line) for line in cells]
    assert min(fewest([0] * people, own, known or length)) >= 3


def test_events_stay_exact_where_every_pair_is_common():
    values = np.random.default_rng(0).integers(0, 5, (200, 8))
    assert (hidden(values, 5, 2) == values.astype(str)).all()
    assert (hidden(values, 5, None) != values.astype(str)).mean() > 0.2
