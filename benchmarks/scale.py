"""Seconds and peak memory as tables grow. Each case runs in a process of its own.

Run: python benchmarks/scale.py SCRATCH release|shapes|cluster [--rows N ...]

Each table is written once to SCRATCH, as Parquet files. That of `release` and `shapes` is 13
columns of Adult (Becker and Kohavi, UCI Machine Learning Repository, CC BY 4.0), resampled, with
jitter on its numbers. Past ten million rows nearly every row has ten twins, so raise --k to have
any loss to compare. That of `cluster` is generated hospital stays, about three a patient and in
any of the files. Nearly all are unique on their quasi-identifiers, at any size.

release  `release` and `write` on one machine, with reading, attacks and report, without imports.
shapes   warm Mondrian on wide, many-valued, tied and sorted tables, against a base case.
cluster  `release` on two local workers with capped memory, and the cost of each of its stages. One
         worker is killed half way through the regions. With --verify, `verify` follows.
"""

import argparse
import json
import os
import resource
import signal
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import fairveil

PART_ROWS = 200_000
SIZES = {"release": [10**5, 10**6, 10**7], "shapes": [10**5], "cluster": [10**7, 10**8]}
JITTER = {"age": 2, "education-num": 1, "capital-gain": 50, "capital-loss": 20, "hours-per-week": 2}
SHAPES = ["base", "ten times the columns", "ten times the categories", "heavy ties", "sorted"]
# What a table with codes for its people, and a model of made-up outcomes, may draw.
ACCEPTED = "linked_rows singling_out linkage inference membership useless_model unfair_recipient"
STAYS = {
    "columns": {
        "person": "patient",
        "person_codes": True,
        "quasi": ["born", "sex", "race", "district", "admitted"],
        "sensitive": ["diagnosis"],
        "keep": ["days", "charge"],
    },
    "treatments": {"admitted": {"shift_days": 30}, "charge": {"round": 500, "top": 20_000}},
    "target": {"column": "readmitted", "favorable": ["no"]},
    "protected": {"sex": {"privileged": ["M"]}},
    "privacy": {"method": "mondrian", "k": 10, "l": 3},
    "fairness": {"method": "reweigh"},
    "sharing": {
        "access": "controlled",
        "attempt": 0.3,
        "accept": dict.fromkeys(ACCEPTED.split(), "the rows are generated"),
    },
}


def peak_megabytes():
    # On Linux, `ru_maxrss` starts at the peak of the process that started this one.
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def with_peak(work, *arguments):
    return work(*arguments) | {"peak": peak_megabytes()}


def apart(work, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(with_peak, work, *arguments).result()


def adults(sizes, rng):
    adult = fairveil.dataset("adult").table.drop(columns=["fnlwgt", "education"])
    for size in sizes:
        part = adult.sample(size, replace=True, random_state=rng, ignore_index=True)
        for name, most in JITTER.items():
            moved = part[name] + rng.integers(-most, most + 1, size) * (part[name] != 0)
            part[name] = moved.clip(adult[name].min(), adult[name].max())
        yield part


def stays(sizes, rng):
    diagnoses = [f"{letter}{number}" for letter in "CEIJK" for number in range(10, 18)]
    common = 1 / np.arange(3, 3 + len(diagnoses))
    for size in sizes:
        who = rng.integers(sum(sizes) // 3, size=size)
        # What is fixed of a patient follows from their number, so it is the same in every file.
        born, sex, race, district = (
            pd.util.hash_array(who * 4 + trait) / 2**64 for trait in range(4)
        )
        days = rng.geometric(0.25, size).clip(max=30)
        back = rng.random(size) < 0.1 + days / 50 + (sex < 0.5) / 20 + (1 - born) / 5
        yield pd.DataFrame(
            {
                "patient": "P" + pd.Series(who + 10**10).astype(str),
                "born": np.datetime64("1935-01-01", "s") + (born * 30_000).astype("m8[D]"),
                "sex": np.where(sex < 0.5, "F", "M"),
                "race": np.array(list("ABCDE"))[np.searchsorted([0.6, 0.8, 0.92, 0.98], race)],
                "district": (district**2 * 1500).astype(int) + 1,
                "admitted": np.datetime64("2020-01-01", "s")
                + rng.integers(1461, size=size).astype("m8[D]"),
                "diagnosis": rng.choice(diagnoses, size, p=common / common.sum()),
                "days": days,
                "charge": (days * rng.lognormal(7, 0.5, size)).round(2),
                "readmitted": np.where(back, "yes", "no"),
            }
        )


def generate(folder, parts, rows):
    sizes = [min(PART_ROWS, rows - start) for start in range(0, rows, PART_ROWS)]
    # Renamed when whole, so that an interrupted run leaves no short table to be reused.
    unfinished = folder.with_suffix(".unfinished")
    unfinished.mkdir(parents=True, exist_ok=True)
    for number, part in enumerate(parts(sizes, np.random.default_rng(0))):
        part.to_parquet(unfinished / f"part-{number:05}.parquet", index=False)
    unfinished.rename(folder)
    return {}


def outcome(out):
    report = json.loads((out / "private/report.json").read_text(encoding="utf-8"))
    checked, ncp = report["verification"], report["information_loss"]["ncp"]
    return (
        f"{checked['rows']:,} rows verified, {report['risk_before']['unique_share']:.1%} of them "
        f"unique before, k {checked['k']} {checked['counted']}, NCP {ncp:.4g}"
    )


def release(folder, k):
    plan = fairveil.dataset("adult").plan.changed(privacy={"k": k})
    with tempfile.TemporaryDirectory(dir=folder.parent) as place:
        out, start = Path(place) / "release", time.perf_counter()
        fairveil.release(pd.read_parquet(folder), plan, out=out, format="parquet", seed=0)
        return {"seconds": time.perf_counter() - start, "detail": outcome(out)}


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


class Meter:
    """Prints what each stage costs over all processes, and kills a worker during the regions."""

    def __init__(self, cluster, client, place):
        self.cluster, self.client, self.place = cluster, client, place
        self.used, self.peak, self.disk, self.depth, self.killed = {}, 0, 0, 0, False

    def cpu(self):
        import psutil

        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                self.used[process.pid] = sum(process.cpu_times()[:2])
        return sum(self.used.values())

    def look(self):
        self.peak = max([self.peak, *self.client.run(peak_megabytes, on_error="ignore").values()])
        with suppress(OSError):
            size = sum(file.stat().st_size for file in self.place.rglob("*"))
            self.disk = max(self.disk, size / 1e9)

    @contextmanager
    def __call__(self, title, total):
        start, cpu, done = time.perf_counter(), self.cpu(), 0

        def advance():
            nonlocal done
            done += 1
            if title == "De-identifying" and done == total // 2 and not self.killed:
                self.look()
                self.cpu()
                os.kill(next(iter(self.cluster.workers.values())).pid, signal.SIGKILL)
                self.killed = True

        self.depth += 1
        yield advance
        self.depth -= 1
        if total and not self.depth:
            seconds, cpu = time.perf_counter() - start, self.cpu() - cpu
            self.look()
            print(
                f"  {title}: {total:,} tasks, {seconds:.0f} s, {cpu:.0f} s of CPU; so far "
                f"{self.peak:,.0f} MB a worker and {self.disk:.1f} GB of disk",
                flush=True,
            )


def on_cluster(folder, k, memory_limit, verify):
    from distributed import Client, LocalCluster

    plan = fairveil.Plan.from_dict(STAYS).changed(privacy={"k": k})
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    # Without a dashboard, Dask still serves HTTP on every interface unless it is given an address.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as place,
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
        fairveil.watching(meter := Meter(cluster, client, Path(place))),
    ):
        out, start, cpu = Path(place) / "release", time.perf_counter(), meter.cpu()
        fairveil.release(folder, plan, out=out, seed=0, scheduler=client)
        seconds, cpu = time.perf_counter() - start, meter.cpu() - cpu
        detail = (
            f"{cpu:,.0f} s of CPU; {outcome(out)}; {'one' if meter.killed else 'no'} worker "
            f"killed; the workers peaked at {meter.peak:,.0f} MB, and the disk at "
            f"{meter.disk:.1f} GB"
        )
        if verify:
            print(f"  Released in {seconds:.0f} s: {detail}", flush=True)
            start, cpu = time.perf_counter(), meter.cpu()
            found = fairveil.verify(out / "public/data.parquet", plan, scheduler=client)
            detail += (
                f"; verify took {time.perf_counter() - start:.0f} s and {meter.cpu() - cpu:,.0f} s "
                f"of CPU, and found k {found['k']} {found['counted']}: {found['verdict']}"
            )
    return {"seconds": seconds, "detail": detail}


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
    parser.add_argument("--memory-limit", default="2GB", help="of each worker")
    parser.add_argument("--verify", action="store_true", help="of cluster")
    asked = parser.parse_args()
    results = []

    def run(title, work, *arguments):
        results.append(apart(work, folder, *arguments))
        show(f"{title}, {rows:,} rows", results[-1], results[0])

    for rows in asked.rows or SIZES[asked.case]:
        parts = stays if asked.case == "cluster" else adults
        folder = asked.scratch.resolve() / f"{parts.__name__}-{rows}"
        if not folder.exists():
            apart(generate, folder, parts, rows)
        if asked.case == "release":
            run("release", release, asked.k)
        elif asked.case == "shapes":
            for shape in SHAPES:
                run(f"Mondrian, {shape}", mondrian, shape)
        else:
            run("cluster", on_cluster, asked.k, asked.memory_limit, asked.verify)


if __name__ == "__main__":
    main()
