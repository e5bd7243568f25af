"""Seconds and peak memory as tables grow. Each case runs in a process of its own.

Run: python benchmarks/scale.py SCRATCH release|shapes|cluster [--rows N ...]

The table is 13 columns of Adult (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0),
resampled, with jitter on its numbers. Each size is written once to SCRATCH, as Parquet files.
Past ten million rows nearly every row has ten twins, so raise --k to have any loss to compare.

release  `release` and `write` on one machine, with reading, attacks and report, without imports.
shapes   warm Mondrian on wide, many-valued, tied and sorted tables, against a base case.
cluster  `release` on two local workers with capped memory, one of which is killed. Without
         --kill-after, an undisturbed run comes first, and the kill comes at half of its time.
"""

import argparse
import json
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import fairveil

PART_ROWS = 200_000
SIZES = {"release": [100_000, 1_000_000, 10_000_000], "shapes": [100_000], "cluster": [10_000_000]}
JITTER = {"age": 2, "education-num": 1, "capital-gain": 50, "capital-loss": 20, "hours-per-week": 2}
SHAPES = ["base", "ten times the columns", "ten times the categories", "heavy ties", "sorted"]


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def with_peak(work, *arguments):
    return work(*arguments) | {"peak": peak_megabytes()}


def apart(work, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(with_peak, work, *arguments).result()


def generate(folder, rows):
    adult = fairveil.dataset("adult").table.drop(columns=["fnlwgt", "education"])
    rng = np.random.default_rng(0)
    # Renamed when whole, so that an interrupted run leaves no short table to be reused.
    unfinished = folder.with_suffix(".unfinished")
    unfinished.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, rows, PART_ROWS)):
        size = min(PART_ROWS, rows - start)
        part = adult.sample(size, replace=True, random_state=rng, ignore_index=True)
        for name, most in JITTER.items():
            moved = part[name] + rng.integers(-most, most + 1, size) * (part[name] != 0)
            part[name] = moved.clip(adult[name].min(), adult[name].max())
        part.to_parquet(unfinished / f"part-{number:05}.parquet", index=False)
    unfinished.rename(folder)
    return {}


def release(folder, k, **options):
    plan = fairveil.dataset("adult").plan.changed(privacy={"k": k})
    with tempfile.TemporaryDirectory(dir=folder.parent) as place:
        out, start = Path(place) / "release", time.perf_counter()
        table = folder if options else pd.read_parquet(folder)
        fairveil.release(table, plan, out=out, format="parquet", seed=0, **options)
        seconds = time.perf_counter() - start
        report = json.loads((out / "private/report.json").read_text(encoding="utf-8"))
    checked, ncp = report["verification"], report["information_loss"]["ncp"]
    found = f"{checked['rows']:,} rows verified, k {checked['k']}, NCP {ncp:.4g}"
    return {"seconds": seconds, "detail": found}


def shaped(table, shape):
    rng = np.random.default_rng(0)
    if shape == "ten times the columns":
        copies = [table.sample(frac=1, random_state=rng, ignore_index=True) for _ in range(10)]
        return pd.concat([copy.add_suffix(f"-{n}") for n, copy in enumerate(copies)], axis=1)
    if shape == "ten times the categories":
        for name, column in table.select_dtypes("category").items():
            codes = column.cat.codes.astype(int) * 10 + rng.integers(10, size=len(table))
            table[name] = ("value " + codes.astype(str)).astype("category")
    if shape == "heavy ties":
        for name, column in table.items():
            table[name] = column.mask(rng.random(len(table)) < 0.95, column.mode()[0])
    if shape == "sorted":
        return table.sort_values(list(table), ignore_index=True)
    return table


def mondrian(folder, shape):
    from fairveil.privacy import Mondrian

    quasi = list(fairveil.dataset("adult").plan.columns.quasi)
    table = shaped(pd.read_parquet(folder, columns=quasi), shape)
    Mondrian(10).fit_transform(table.sample(min(len(table), 5000), random_state=0))
    start = time.perf_counter()
    Mondrian(10).fit_transform(table)
    return {"seconds": time.perf_counter() - start, "detail": f"{table.shape[1]} columns"}


def on_cluster(folder, k, memory_limit, kill_after):
    from dask.utils import parse_bytes
    from distributed import Client, LocalCluster

    size = plain = 0
    for part in map(pd.read_parquet, folder.iterdir()):
        size += part.memory_usage(deep=True).sum()
        text = dict.fromkeys(part.select_dtypes("category"), "str")
        plain += part.astype(text).memory_usage(deep=True).sum()
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    # Without a dashboard, Dask still serves HTTP on every interface unless it is given an address.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    killed = threading.Event()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):

        def kill():
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
            killed.set()

        timer = threading.Timer(kill_after, kill)
        if kill_after is not None:
            timer.start()
        try:
            result = release(folder, k, scheduler=client)
        finally:
            timer.cancel()
        workers = max(client.run(peak_megabytes).values())
    fate = f"one worker killed at {kill_after:.1f} s" if killed.is_set() else "no worker killed"
    result["detail"] += (
        f"; {fate}; the table takes {size / 1e6:,.0f} MB in pandas with text as categories, and "
        f"{plain / 1e6:,.0f} MB with plain text: {plain / parse_bytes(memory_limit):.2f} times "
        f"the cap of {memory_limit}; "
        f"the workers alive at the end peaked at {workers:,.0f} MB"
    )
    return result


def show(title, result, first):
    ratio = f" ({result['seconds'] / first['seconds']:.1f} times the first)" * (result is not first)
    cost = f"{result['seconds']:.2f} s{ratio}, peak {result['peak']:,.0f} MB"
    print(f"{title}: {cost}; {result['detail']}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scratch", type=Path)
    parser.add_argument("case", choices=SIZES)
    parser.add_argument("--rows", nargs="+", type=int)
    parser.add_argument("--k", type=int, default=10, help="of release and cluster")
    parser.add_argument("--memory-limit", default="900MB", help="of each worker")
    parser.add_argument("--kill-after", type=float, metavar="SECONDS")
    asked = parser.parse_args()
    results = []

    def run(title, work, *arguments):
        results.append(apart(work, folder, *arguments))
        show(f"{title}, {rows:,} rows", results[-1], results[0])
        return results[-1]["seconds"]

    for rows in asked.rows or SIZES[asked.case]:
        folder = asked.scratch.resolve() / f"adult-{rows}"
        if not folder.exists():
            apart(generate, folder, rows)
        if asked.case == "release":
            run("release", release, asked.k)
        elif asked.case == "shapes":
            for shape in SHAPES:
                run(f"Mondrian, {shape}", mondrian, shape)
        else:
            kill_after = asked.kill_after
            if kill_after is None:
                kill_after = run("cluster", on_cluster, asked.k, asked.memory_limit, None) / 2
            run("cluster", on_cluster, asked.k, asked.memory_limit, kill_after)


if __name__ == "__main__":
    main()
