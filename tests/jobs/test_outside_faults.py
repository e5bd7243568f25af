"""Outside methods that break their contract, or whose names and options meet ours."""

import pandas as pd
import pytest
from decades import Decades
from support import Desk, people, plan

import fairveil
from fairveil import Description, InputError
from fairveil.fairness import Resampling, Sanitizer
from fairveil.pipeline import registry
from fairveil.privacy import Deidentifier

TABLE = people(300)


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


class Idle(Sanitizer):
    def learn(self, table, groups, labels, rng):
        pass

    def move(self, table, groups, rng):
        return table


def test_its_own_options_stay_out_of_public(tmp_path):
    class Salted(Decades):
        def __init__(self, k, quasi=None, salt: int = 0):
            super().__init__(k=k, quasi=quasi)
            self.salt = salt

    fairveil.register("salted", Salted)
    keys = plan(privacy={"method": "salted", "k": 5, "salt": 918273645})
    desk = Desk(tmp_path).put(people(600), keys)
    desk.release()
    told = "".join(file.read_text("utf-8") for file in desk.public.iterdir())
    assert '"k": 5' in told
    assert "918273645" not in told


@pytest.mark.parametrize(
    "said", [{"description": Idle.description.changed(cells="latent")}, {"latent": True}]
)
def test_latent_columns_under_other_names_are_refused_and_not_lost(said):
    class Components(type("Latent", (Idle,), said)):
        def move(self, table, groups, rng):
            return pd.DataFrame({"pc1": rng.random(len(table))})

    fairveil.register("components", Components)
    with pytest.raises(InputError, match="latent_1"):
        fairveil.release(TABLE, plan(fairness={"method": "components"}), seed=0)


@pytest.mark.parametrize(
    "spoil", [lambda rows: rows[5:].reset_index(drop=True), lambda rows: pd.concat([rows] * 2)]
)
def test_assess_takes_no_resampled_rows_on_trust(spoil):
    class Careless(Resampling):
        def fit_transform(self, X, y=None):
            return spoil(X)

    fairveil.register("careless", Careless)
    with pytest.raises(InputError, match=r"Careless.* only leave rows out"):
        fairveil.assess(TABLE, plan(fairness={"method": "careless"}), k=[], repeats=1, seed=0)


def test_assess_gives_no_figures_for_a_method_that_overspends_its_epsilon():
    class Lavish(Deidentifier):
        description = Description(
            stage="synthesize", cells="drawn", guarantee="differential privacy"
        )

        def __init__(self, epsilon: float, delta: float = 1e-9, rows_per_person: int = 1):
            self.epsilon, self.delta, self.rows_per_person = epsilon, delta, rows_per_person

        def fit_transform(self, X, y=None):
            self.spent_ = 100, 0
            return X.reset_index(drop=True)

    fairveil.register("lavish", Lavish)
    keys = {
        "columns": {"keep": ["sex", "hired"]},
        "domains": {"sex": ["F", "M"], "hired": ["yes", "no"]},
        "privacy": {"method": "lavish", "epsilon": 1.0},
    }
    found = fairveil.assess(TABLE, keys, epsilon=[1], repeats=1, seed=0)
    assert "privacy budget" in " ".join(found.report["skipped"])
    assert "lavish" not in set(found.results["privacy"])


def test_a_fault_in_a_method_that_the_plan_never_names_does_not_end_tune():
    class Brittle(Decades):
        def fit_transform(self, X, y=None):
            raise ValueError("a value of somebody's")

    fairveil.register("brittle", Brittle)
    found = fairveil.tune(TABLE, plan(), fairness=[], budget=6, seed=0, jobs=1)
    assert {one["not_run"] for one in found.report["trials"]} >= {None, "It raised ValueError."}


def test_a_sanitizer_of_format_1_keeps_its_own_names():
    seen = []

    class Old(Idle):
        description = "Moves nothing"

        def __init__(
            self, protected, target=None, *, strength=1.0, columns=None, random_state=None, rules=3
        ):
            super().__init__(
                protected, target, strength=strength, columns=columns, random_state=random_state
            )
            self.rules = rules

        def learn(self, table, groups, labels, rng):
            seen.append(self.rules)

    fairveil.register("old", Old)
    fairveil.release(TABLE, plan(fairness={"method": "old", "rules": 5}), seed=0)
    assert set(seen) == {5}


@pytest.mark.usefixtures("quick_compiler_here")
def test_a_weakened_reconstruction_that_finds_nothing_is_a_caution():
    weak = {"reconstructor": "autoencoder", "inversion": False, "epochs": 1, "learning_rate": 1e-8}
    keys = plan(fairness={"method": "repair"}) | {"attacks": weak}
    cautions = fairveil.release(TABLE, keys, seed=0).report["cautions"]
    assert any("learning_rate" in c["text"] for c in cautions if c["code"] == "attacks_not_run")
