"""A subclass inherits its parent's description, and so all that is said and allowed of it."""

import pandas as pd
import pytest
from clusters import client_of
from support import Desk, contents, people, plan

import fairveil
from fairveil.cluster import pieces
from fairveil.fairness import Resampling, Weigher
from fairveil.pipeline import registry
from fairveil.privacy import Microaggregation, Mondrian, Synthetic
from fairveil.table.public_domain import domains_from_data

TABLE = people(400)


@pytest.fixture(autouse=True)
def _registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def inherit(parent):
    """Made in a function, so that it reaches a worker as a notebook's class does: by value."""

    class Mine(parent):
        pass

    fairveil.register("mine", Mine)


def card(desk):
    return (desk.public / "README.md").read_text("utf-8")


def test_one_of_synthetic_states_its_epsilon(tmp_path):
    pytest.importorskip("opendp")
    inherit(Synthetic)
    domains = domains_from_data(fairveil.read_table(TABLE), TABLE.columns.drop("name"))
    keys = plan(privacy={"method": "mine", "epsilon": 5.0}, domains=domains)
    desk = Desk(tmp_path).put(TABLE, keys)
    desk.release()
    assert "differentially private at ε = 5, δ = 1e-06" in card(desk)
    assert "budget" in [check["code"] for check in desk.report["checks"]]


def test_one_of_microaggregation_says_that_its_cells_are_untrue(tmp_path):
    inherit(Microaggregation)
    desk = Desk(tmp_path).put(TABLE, plan(privacy={"method": "mine", "k": 5}))
    desk.release()
    assert "## Columns that are not true of individuals" in card(desk)
    assert "exactly this value" not in card(desk)
    assert desk.verify().json["passed"]


@pytest.mark.parametrize(
    ("parent", "side", "section"),
    [
        (Mondrian, "privacy", {"method": "mondrian", "k": 5}),
        (Resampling, "fairness", {"method": "resample"}),
    ],
)
def test_only_the_name_differs_from_the_parents_release(tmp_path, parent, side, section):
    inherit(parent)
    desk, found = Desk(tmp_path), []
    for name in (section["method"], "mine"):
        desk.put(keys=plan(**{side: section | {"method": name}})).release("--seed", 0, "--force")
        found.append(contents(desk.public))
    theirs = section["method"].encode()
    assert found[0] == {name: text.replace(b"mine", theirs) for name, text in found[1].items()}


@pytest.mark.parametrize("on_cluster", [False, True])
def test_own_cuts_and_own_weights_run_here_and_on_a_cluster(tmp_path, monkeypatch, on_cluster):
    class Even(Weigher):
        def weigh(self, counts):
            return (counts.to_numpy().mean() / counts) ** self.strength

    inherit(Mondrian)
    fairveil.register("even", Even)
    keys = plan(privacy={"method": "mine", "k": 5}, fairness={"method": "even"})
    desk, source = Desk(tmp_path), tmp_path / "source.parquet"
    fairveil.read_table(TABLE).to_parquet(source)
    if on_cluster:
        monkeypatch.setattr(pieces, "ROWS_AT_ONCE", 200)
        with client_of(workers=1) as client:
            fairveil.release(source, keys, out=desk.out, scheduler=client)
    else:
        fairveil.release(source, keys, out=desk.out, format="parquet")
    data = pd.read_parquet(desk.public / "data.parquet")
    assert list(data.groupby(["sex", "hired"])["weight"].sum()) == pytest.approx([100] * 4)
    assert fairveil.verify(desk.public / "data.parquet", keys)["passed"]
    assert "from the method `even`" in card(desk)
    assert "Kamiran" not in card(desk)
