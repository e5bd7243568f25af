"""Privacy methods that a user wrote, in each job and in all that the reader is told."""

import json
import os
import shutil
import subprocess
import sys
from typing import TYPE_CHECKING

import decades
import numpy as np
import oracle
import pandas as pd
import pytest
from decades import Decades
from support import QUASI, Desk, people, plan, run

import fairveil
from fairveil import Description, GuaranteeError, InputError
from fairveil.pipeline import registry
from fairveil.privacy import Deidentifier

if TYPE_CHECKING:
    from numbers import Real

TABLE = people(600)


class Suppress(Deidentifier):
    description = Deidentifier.description.changed(cells="exact")

    def __init__(self, k, quasi=None):
        self.k = k
        self.quasi = quasi

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        sizes = X.groupby(self.quasi, dropna=False)[self.quasi[0]].transform("size")
        return X[sizes >= self.k].sort_values(self.quasi)


class Draw(Deidentifier):
    description = Description(stage="synthesize", cells="drawn", title="draws within each sex")

    def __init__(self, share: "Real" = 1, random_state=None):
        self.share = share
        self.random_state = random_state

    def fit(self, X, y=None):
        self.rows_ = X.copy()
        return self

    def transform(self, X):
        rng, rows = np.random.default_rng(self.random_state), self.rows_
        drawn = {n: rows.groupby("sex")[n].transform(lambda c: rng.permutation(c)) for n in rows}
        return pd.DataFrame(drawn).sample(frac=self.share, random_state=rng)


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    for method in (Decades, Suppress, Draw):
        fairveil.register(method.__name__.lower(), method)


def told(desk):
    """The card, the package's own part, and the page."""
    files = desk.public / "README.md", desk.public / "datapackage.json"
    card, package = (file.read_text("utf-8") for file in files)
    return card, json.loads(package), (desk.private / "report.html").read_text("utf-8")


def fields(package):
    return {field["name"]: field for field in package["resources"][0]["schema"]["fields"]}


DECADES = plan(privacy={"method": "decades", "k": 10})
EXACT = plan(privacy={"method": "suppress", "k": 2})


def test_it_is_released_verified_attacked_and_described(tmp_path):
    desk = Desk(tmp_path).put(TABLE, DECADES)
    desk.release()
    assert "[30..39]" in set(desk.data["age"])
    assert min(map(len, oracle.classes(desk.data, QUASI))) >= 10
    assert desk.report["rows"]["suppressed"] == len(TABLE) - len(desk.data) > 0
    assert desk.verify().json["passed"]

    card, package, page = told(desk)
    for said in ("`decades` puts numbers in bands", "**k = 10.**", "may have been left out"):
        assert said in card
    assert "The bands are the same for everyone." in card
    assert "The bands are the same for everyone." in page
    assert "decades, after nobody" in page
    assert "mondrian" not in (card + page).lower()
    assert package["fairveil"]["privacy"] == DECADES["privacy"]
    assert package["fairveil"]["not_true_of_individuals"] == []
    assert fields(package)["age"]["fairveil"]["treatment"] == "generalized"

    asked = DECADES | {"attacks": {"run": ["singling_out", "inference"]}}
    control = people(300, seed=1)
    found = fairveil.attack(desk.file, asked, original=desk.table, key=desk.key, control=control)
    assert found["rows"] == len(desk.data)
    assert "singling_out" in json.dumps(found["metrics"])


@pytest.mark.parametrize("keys", [DECADES, EXACT], ids=["ranges", "exact"])
def test_it_is_assessed_though_its_transform_drops_and_sorts_rows(keys):
    name = keys["privacy"]["method"]
    found = fairveil.assess(TABLE, keys, k=[2, 500], repeats=1, seed=0, jobs=1)
    own = found.results.query("privacy == @name")
    assert set(own["tested_on"]) == {"original", "deidentified"}
    assert {line.split(" with")[0] for line in found.report["skipped"]} == {f"{name} at 500"}


def test_it_is_tuned():
    found = fairveil.tune(TABLE, DECADES, fairness="reweigh", budget=4, seed=0, jobs=1)
    assert found.trials.query("privacy == 'decades'")["within_limits"].any()
    assert fairveil.release(TABLE, found.plan, seed=0).report["passed"]


def test_no_job_takes_its_k_on_trust(monkeypatch):
    monkeypatch.setattr(Decades, "transform", lambda self, X: X.assign(**self.cells(X)))
    with pytest.raises(GuaranteeError, match="at least 10") as refused:
        fairveil.release(TABLE, DECADES, seed=0)
    assert "Refused: 1 check failed" in refused.value.report.to_html()
    found = fairveil.assess(TABLE, DECADES, k=[10], repeats=1, seed=0, jobs=1)
    assert set(found.results["privacy"]) == {"none"}
    usual = plan(privacy={"k": 10})
    trials = fairveil.tune(TABLE, usual, fairness=[], budget=5, seed=0, jobs=1).trials
    assert trials.query("privacy == 'decades'")["not_run"].item().startswith("k")


def test_one_that_only_suppresses_is_said_to_leave_cells_exact(tmp_path):
    desk = Desk(tmp_path).put(TABLE, EXACT)
    desk.release()
    assert desk.data[QUASI].equals(desk.truth[QUASI])
    assert desk.verify().json["passed"]
    card, package, page = told(desk)
    assert "| `age` | number | quasi-identifier | unchanged |" in card
    assert "may have been left out" in card
    assert fields(package)["age"]["type"] == "number"
    assert "released as they are:</b> diagnosis, visits and hired." in page


@pytest.mark.parametrize("fairness", ["reweigh", "repair"])
def test_drawn_rows_with_no_guarantee_are_said_to_have_none(tmp_path, fairness):
    keys = plan(
        privacy={"method": "draw", "share": 0.9},
        fairness={"method": fairness},
        limits={"accuracy": [0.2, 1]},
    )
    desk = Desk(tmp_path).put(TABLE, keys)
    desk.release()
    assert len(desk.data) == 540
    assert not desk.key.exists()
    assert "no_guarantee" in [caution["code"] for caution in desk.report["cautions"]]
    assert "accuracy" in [check["name"] for check in desk.report["checks"]]
    card, package, page = told(desk)
    for text in (card, page):
        assert "gives no formal guarantee" in text
        assert "ε" not in text
        assert "No row is a person" not in text
    assert set(package["fairveil"]["not_true_of_individuals"]) == set(desk.data) - {"weight"}


def test_drawn_rows_are_limited_and_tuned():
    keys = plan(privacy={"method": "draw"})
    with pytest.raises(GuaranteeError, match="accuracy"):
        fairveil.release(TABLE, keys | {"limits": {"accuracy": [0.99, 1]}})
    found = fairveil.tune(TABLE, keys, fairness="reweigh", budget=2, seed=0, jobs=1)
    assert found.plan.privacy.method == "draw"


@pytest.mark.parametrize("method", [Suppress, Draw])
def test_they_keep_the_contract(method):
    fairveil.testing.check_method(method)


def test_it_refuses_what_it_says_it_does(monkeypatch):
    refuses = {"columns.sensitive": "No secrets, please.", "safe_harbor": "No clauses, please."}
    monkeypatch.setattr(Decades, "description", Decades.description.changed(refuses=refuses))
    with pytest.raises(InputError, match="No secrets, please"):
        fairveil.release(TABLE, DECADES)
    without = plan(privacy=DECADES["privacy"], columns={"sensitive": []})
    assert fairveil.release(TABLE, without).report["passed"]


def test_its_options_are_checked_by_their_hints():
    for option, message in [({"width": "wide"}, "integer"), ({"wdth": 5}, "Did you mean 'width'")]:
        with pytest.raises(InputError, match=message):
            fairveil.release(TABLE, plan(privacy=DECADES["privacy"] | option))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stage": "deidentfy"}, "Did you mean 'deidentify'"),
        ({"cells": "latent"}, "makes no 'latent' cells"),
        ({"guarantee": "differential privacy"}, "Say 'k-anonymity'"),
        ({"caveats": "One."}, "tuple of sentences"),
        ({"regional": True}, "keep every row"),
        ({"regional": True, "suppresses": False}, "by Mondrian"),
        ({"stage": "weigh", "cells": "exact", "guarantee": None}, "of the stage"),
        ({"cells": "separate", "guarantee": "l-diversity"}, "should take l, sensitive"),
        ({"refuses": {"colums.person": "No."}}, "Did you mean 'columns'"),
    ],
)
def test_a_bad_description_is_refused(changes, message):
    def register():
        about = Decades.description.changed(**changes)
        fairveil.register("bad", type("Bad", (Decades,), {"description": about}))

    with pytest.raises(InputError, match=message):
        register()


def test_a_class_that_the_jobs_could_not_use_is_refused():
    class Loose(Decades):
        def __init__(self, k, quasi=None, **options):
            super().__init__(k, quasi, **options)

    class Once(Deidentifier):
        __init__ = Suppress.__init__

    for method, message in [(Loose, "name each of its parameters"), (Once, "needs a transform")]:
        with pytest.raises(InputError, match=message):
            fairveil.register("bad", method)


@pytest.fixture
def site(tmp_path):
    """What installing a package with two entry points leaves behind."""
    (info := tmp_path / "site/mine-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[fairveil.methods]\ninstalled = mine:Decades\nbroken = mine_broken:Method\n"
    )
    shutil.copy(decades.__file__, info.parent / "mine.py")
    (info.parent / "mine_broken.py").write_text("raise RuntimeError('no licence')\n")
    return info.parent


@pytest.fixture
def site_here(site, monkeypatch):
    """The package, as this process finds it."""
    monkeypatch.syspath_prepend(site)
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()


@pytest.mark.usefixtures("site_here")
def test_the_command_and_its_workers_find_an_installed_method(tmp_path, site):
    desk = Desk(tmp_path).put(TABLE, plan(privacy={"method": "installed", "k": 5}))
    assessed = tmp_path / "assessed"
    desk.release()
    options = "--plan", desk.plan, "--out", assessed, "--k", "5", "--repeats", "1", "--jobs", "2"
    command = [sys.executable, "-m", "fairveil", "assess", desk.table, *options]
    env = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "`installed` puts numbers in bands" in told(desk)[0]
    assert "installed" in set(pd.read_csv(assessed / "results.csv")["privacy"])


@pytest.mark.usefixtures("site_here")
def test_a_broken_entry_point_harms_only_the_plan_that_names_it(tmp_path):
    desk = Desk(tmp_path).put(TABLE, plan(privacy={"method": "broken"}))
    done = run("release", desk.table, "--plan", desk.plan, "--out", desk.out)
    assert done.code == 2
    said = "'broken' cannot be loaded from mine_broken:Method: RuntimeError: no licence"
    assert " ".join(done.err.split()).count(said) == 1
    assert "Traceback" not in done.err
    found = fairveil.tune(TABLE, plan(), fairness=[], budget=6, seed=0, jobs=1)
    assert "installed" in set(found.trials["privacy"])
