import json
from concurrent.futures import CancelledError
from pathlib import Path
from unittest import mock

import dask
import numpy as np
import oracle
import pandas as pd
import pytest
from clusters import client_of
from distributed import KilledWorker, LocalCluster
from support import QUASI, people, plan, run

import fairveil
from fairveil import parallel
from fairveil.cluster import pieces, sampling
from fairveil.dask_tasks import DaskTasks

GUARDED = plan(
    privacy={"l": 3, "t": 0.25}, columns={"sensitive": ["diagnosis", "visits"], "keep": []}
)


@pytest.fixture(scope="module")
def client():
    with client_of(workers=2) as one:
        yield one


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_AT_ONCE", 1000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1500)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Sorted, and with missing ages in one file only, so that no file is like the whole."""
    folder = tmp_path_factory.mktemp("source")
    table = fairveil.read_table(people(6000)).sort_values(["zip", "age"], ignore_index=True)
    table.loc[:40, "age"] = np.nan
    for number in range(4):
        table[number * 1500 :][:1500].to_parquet(folder / f"{number}.parquet", row_group_size=500)
    return folder, table


def assert_sound(out, table):
    data = pd.read_parquet(out / "public/data.parquet")
    key = pd.read_csv(out / "private/key.csv").source_row - 1
    truth = table.take(key).reset_index(drop=True)
    assert sorted(key) == list(range(len(table)))
    assert abs(np.corrcoef(key, np.arange(len(key)))[0, 1]) < 0.06
    assert all(map(oracle.covers, data.age, truth.age))
    assert all(map(oracle.covers, data.zip, truth.zip))
    assert list(data.diagnosis) == list(truth.diagnosis)
    for _, group in data.groupby("sex"):
        rate = np.average(group.hired == "yes", weights=group.weight)
        assert rate == pytest.approx((table.hired == "yes").mean())
    found = json.loads((out / "private/report.json").read_text())
    assert found["verification"]["k"] == min(map(len, oracle.classes(data, QUASI))) >= 5
    for one in found["verification"]["sensitive"]:
        parts, whole = oracle.sensitive_parts(data, QUASI, one["column"])

        distance = max(oracle.earth_movers(p, whole, one["column"] == "visits") for p in parts)
        assert one["t"] == pytest.approx(float(distance))
        assert distance <= 0.25
        assert one["l"] == min(len(set(part)) for part in parts) >= 3
    return found


def test_weights_take_the_plans_name_beside_a_body_weight(client, source, tmp_path):
    table = source[1][::4].rename(columns={"visits": "weight"})
    table.to_parquet(file := tmp_path / "in.parquet")
    keys = plan(columns={"keep": ["weight"]}, fairness={"weight_column": "w"})
    fairveil.release(file, keys, seed=0, scheduler=client, out=tmp_path / "out")
    data = pd.read_parquet(written := tmp_path / "out/public/data.parquet")
    assert sorted(data.weight) == sorted(table.weight)
    for _, group in data.groupby("sex"):
        rate = np.average(group.hired == "yes", weights=group.w)
        assert rate == pytest.approx((table.hired == "yes").mean())
    checks = fairveil.verify(written, keys, scheduler=client)["checks"]
    assert [check["passed"] for check in checks if check["code"] == "weights"] == [True]


def test_a_reference_and_upper_bounds_hold_in_regions(client, source, tmp_path):
    table = source[1][::4].dropna()
    table.to_parquet(file := tmp_path / "in.parquet")
    keys = plan() | {
        "target": {"column": "visits", "at_most": 1},
        "protected": {"sex": {"reference": "m"}, "age": {"at_most": 39}},
    }
    fairveil.release(file, keys, seed=0, scheduler=client, out=tmp_path / "out")
    data = pd.read_parquet(tmp_path / "out/public/data.parquet")
    truth = table.take(pd.read_csv(tmp_path / "out/private/key.csv").source_row - 1)
    for _, group in data.groupby([truth.sex.to_numpy(), (truth.age <= 39).to_numpy()]):
        rate = np.average(group.visits.astype(int) <= 1, weights=group.weight)
        assert rate == pytest.approx((table.visits <= 1).mean())


def test_a_release_in_regions_holds_for_the_whole(client, source, tmp_path):
    folder, table = source
    fairveil.release(folder, GUARDED, seed=0, scheduler=client, out=tmp_path)
    found = assert_sound(tmp_path, table)
    alone = fairveil.release(table, GUARDED, seed=0).report
    assert found["metrics"]["ncp"]["value"] < 1.25 * alone["metrics"]["ncp"]["value"]
    assert found["risk_before"]["classes"] == alone["risk_before"]["classes"]
    data = tmp_path / "public/data.parquet"
    assert all(pd.read_parquet(part).zip.nunique() >= 4 for part in data.iterdir())
    here, there = (fairveil.verify(data, GUARDED, scheduler=s) for s in (None, client))
    assert there["passed"]
    assert (here["k"], here["t"], here["rows"]) == (there["k"], there["t"], there["rows"])
    next(data.iterdir()).unlink()
    assert not fairveil.verify(data, GUARDED, scheduler=client)["passed"]


def test_a_release_survives_a_worker_that_restarts(client, source, tmp_path, monkeypatch):
    """It restarts when tasks have been handed out and no result has been fetched."""
    result, restarted = DaskTasks.result, []

    def waiting(tasks, at):
        if not restarted:
            (future := tasks._futures[at]).result()
            restarted.append(client.who_has([future])[future.key][0])
            client.restart_workers(restarted)
        return result(tasks, at)

    monkeypatch.setattr(DaskTasks, "result", waiting)
    fairveil.release(source[0], GUARDED, scheduler=client, out=tmp_path)
    assert restarted[0] not in client.nthreads()
    assert_sound(tmp_path, source[1])


def test_limits_bind_and_nothing_is_published(client, source, tmp_path):
    with pytest.raises(fairveil.GuaranteeError, match="ncp"):
        fairveil.release(source[0], plan(limits={"ncp": [0.9, 1]}), scheduler=client, out=tmp_path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["private"]


@pytest.mark.parametrize(
    "sections",
    [
        {"privacy": {"method": "bands", "k": 5}},
        {"fairness": {"method": "transport"}},
        {"columns": {"household": "name"}},
    ],
)
def test_what_cannot_run_in_regions_says_so(source, tmp_path, sections):
    with pytest.raises(fairveil.InputError, match="cannot run on a cluster"):
        fairveil.release(source[0], plan(**sections), scheduler="local", out=tmp_path)


def test_trials_give_the_same_results_on_a_cluster(client, monkeypatch):
    monkeypatch.setattr("fairveil.evaluation.holdout.FOLDS", 5)  # as the workers have it
    table, keys = people(300), plan(attacks={"run": ["attribute_inference"]})

    def results(scheduler):
        options = {"seed": 0, "scheduler": scheduler}
        cells = table[["age", "visits"]]
        return (
            fairveil.assess(table, keys, k=[5], repeats=2, **options).results.to_csv(),
            fairveil.tune(table, keys, budget=3, fairness=["reweigh"], **options).trials.to_csv(),
            fairveil.attack(cells, keys, original=table, **options)["attribute_inference"],
        )

    assert results(client) == results(None)


def test_the_command_starts_a_local_cluster(source, tmp_path):
    (tmp_path / "plan.toml").write_text(fairveil.Plan.from_dict(plan()).to_toml())
    done = run(
        "verify", source[0], "--plan", tmp_path / "plan.toml", "--scheduler", "local", "--json"
    )
    assert (done.code, done.json["rows"]) == (1, 6000)


def test_workers_of_another_version_get_no_rows(client, source, monkeypatch):
    monkeypatch.setattr(client, "run", lambda *_, **__: {"tcp://127.0.0.1:1": "0.0.9"})
    monkeypatch.setattr(client, "submit", mock.Mock(side_effect=AssertionError))
    with pytest.raises(fairveil.InputError, match=r"has fairveil 0\.0\.9"):
        fairveil.verify(source[0], plan(), scheduler=client)


def test_a_file_that_a_worker_cannot_see_is_named(client, tmp_path):
    with (
        pytest.raises(fairveil.InputError, match=r"A worker cannot use .*absent"),
        parallel.on_cluster(client),
    ):
        parallel.run_tasks("Reading", Path.read_text, tmp_path / "absent", ["utf-8"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [(KilledWorker("task", None, 3), "lack of memory"), (CancelledError(), "scheduler was lost")],
)
def test_a_cluster_that_fails_says_why(client, source, tmp_path, monkeypatch, fault, message):
    monkeypatch.setattr("distributed.Future.result", mock.Mock(side_effect=fault))
    with pytest.raises(fairveil.InputError, match=message):
        fairveil.release(source[0], plan(), scheduler=client, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_cluster_without_workers_is_not_awaited_for_ever(source, monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE", 0.2)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        pytest.raises(fairveil.InputError, match="No Dask worker"),
    ):
        fairveil.verify(source[0], plan(), scheduler=cluster.scheduler_address)
    assert not list(source[0].parent.glob(".fairveil-*"))


@pytest.mark.parametrize(
    ("protocol", "settings", "message"),
    [
        ("tls", {}, "name a CA file"),
        ("tcp", {"require-encryption": True}, "require encryption"),
        ("tls", {"tls.ca-file": "absent.pem", "tls.client.cert": "absent.pem"}, "Cannot load"),
    ],
)
def test_faults_in_tls_settings_are_named(client, source, protocol, settings, message):
    address = client.scheduler.address.replace("tcp", protocol)
    with (
        dask.config.set({f"distributed.comm.{key}": value for key, value in settings.items()}),
        pytest.raises(fairveil.InputError, match=message),
    ):
        fairveil.verify(source[0], plan(), scheduler=address)
