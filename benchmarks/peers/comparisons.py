"""One function for each row of the table. Each returns our figure, the peer's, and the method."""

import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import anonymeter_side_by_side as attacks
import pandas as pd
import synthetic
from measuring import ENVIRONMENT, cpu_seconds
from peers import running
from peers.scoring import cells_of_classes, ncp

import fairveil
from fairveil.fairness import Transport
from fairveil.privacy import Bands, Mondrian, Synthetic

K, SUPPRESSION, PEER_DRAWS = 10, 0.05, 20
# The zCDP budget that comes to about ε = 1 at this δ. The row shows OpenDP's own conversion.
RHO, DELTA = 0.02435, 1e-6
ADULT = fairveil.dataset("adult")
QUASI = list(ADULT.plan.columns.quasi)


class Figure(NamedTuple):
    seconds: float
    detail: str = ""


def warm(work, runs):
    """The result, and the median time of some runs after a first that is not counted."""
    result, seconds = work(), []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def data_folder():
    return Path(os.environ["FAIRVEIL_DATA"])


@cache
def anonypy(rows):
    table = ADULT.table[QUASI].head(rows)
    peer = running.run("anonypy", table, k=K)
    loss = ncp(table, cells_of_classes(table, peer["classes"]))
    return Figure(peer["seconds"], f"{peer['cpu']:.1f} s of CPU, NCP {loss:.4f}")


def warm_mondrian(rows, refine=False):
    table = ADULT.table[QUASI].head(rows)
    method = Mondrian(K, protected="sex", refine=refine)
    released, seconds = warm(lambda: method.fit_transform(table), 3 if refine else 9)
    return Figure(seconds, f"NCP {ncp(table, released):.4f}")


def mondrian(rows):
    method = (
        "Eight quasi-identifiers. Our warm `fit_transform`, sex cut first, median of 9; the peer's "
        "partitioning alone, scored on each class's actual ranges and sets"
    )
    return warm_mondrian(rows), anonypy(rows), method


def refined(rows):
    return warm_mondrian(rows, refine=True), anonypy(rows), "As for Mondrian, median of 3"


def release(rows):
    peer = anonypy(rows)
    with tempfile.TemporaryDirectory() as folder:
        ADULT.table.head(rows).to_csv(Path(folder, "adult.csv"), index=False)
        Path(folder, "adult.toml").write_text(ADULT.plan_text)
        command = [sys.executable, "-m", "fairveil", "release", "adult.csv", "--plan", "adult.toml"]
        command += ["--out", "out", "--seed", "0", "--force"]
        options = {"cwd": folder, "env": ENVIRONMENT, "stdout": subprocess.DEVNULL}
        marks = []

        def work():
            subprocess.run(command, check=True, **options)
            marks.append(cpu_seconds())

        _, seconds = warm(work, 1)
        released = pd.read_csv(Path(folder, "out/public/data.csv"), dtype=str)
    method = (
        "Our whole command, with start-up, attacks and report, on its second run; the peer's "
        "partitioning alone"
    )
    loss = ncp(ADULT.table[QUASI].head(rows), released)
    return Figure(seconds, f"{marks[1] - marks[0]:.1f} s of CPU, NCP {loss:.4f}"), peer, method


def hierarchies():
    def band(years, width):
        low = (years - 1) // width * width + 1
        return f"{low}-{low + width - 1}"

    found = {
        "education-num": [[str(n), *(band(n, w) for w in (2, 4, 8)), "*"] for n in range(1, 17)]
    }
    for name in set(QUASI) - set(found):
        file = data_folder() / "hierarchies" / f"adult_hierarchy_{name}.csv"
        found[name] = pd.read_csv(file, sep=";", header=None, dtype=str).to_numpy().tolist()
    return found


def bands(rows):
    table, trees = ADULT.table[QUASI].head(rows), hierarchies()
    peer = running.run("anjana", table, k=K, suppression=SUPPRESSION, hierarchies=trees)
    model = Bands(K, hierarchies=trees, suppression=SUPPRESSION)
    released, seconds = warm(lambda: model.fit_transform(table), 3)
    return (
        Figure(seconds, f"NCP {ncp(table, released, trees):.4f}"),
        Figure(peer["seconds"], f"NCP {ncp(table, pd.DataFrame(peer['cells']), trees):.4f}"),
        "ARX's hierarchies, education-num in bands of 2, 4 and 8, at most 5% suppressed; scored on "
        "the labels. Ours is warm, median of 3",
    )


def verify(rows):
    frame = Mondrian(K, QUASI).fit_transform(ADULT.table[[*QUASI, "income"]].head(rows)).astype(str)
    peer = running.run("pycanon", frame, quasi=QUASI, sensitive=["income"])
    plan = {
        "columns": {"quasi": QUASI, "sensitive": ["income"]},
        "privacy": {"method": "mondrian", "k": K},
    }
    report, seconds = warm(lambda: fairveil.verify(frame, plan), 5)
    ours, theirs = (f"k {r['k']}, l {r['l']}, t {r['t']:.4f}" for r in (report, peer))
    method = "Mondrian's output as a frame of text, income sensitive. Ours is warm, median of 5"
    return Figure(seconds, ours), Figure(peer["seconds"], theirs), method


def transport(rows):
    table = ADULT.table.drop(columns=["fnlwgt", "education"]).head(rows)
    peer = running.run("aif360", table)
    model = Transport(ADULT.plan.protected, ADULT.plan.target, random_state=0)
    method = (
        "Eleven columns, by sex: our warm Transport; the peer's DisparateImpactRemover on them "
        "one-hot. The methods differ, and only time is compared"
    )
    return Figure(warm(lambda: model.fit_transform(table), 1)[1]), Figure(peer["seconds"]), method


def intervals(rows):
    table, packages = ADULT.table.head(rows), sysconfig.get_path("purelib")
    peer = running.run("fairlearn", table, draws=PEER_DRAWS, packages=packages)
    ours, measured = re.findall(r"draws: ([\d.]+) m?s", peer["printed"])
    scaled = float(measured) * peer["draws"] / PEER_DRAWS
    return (
        Figure(float(ours) / 1000),
        Figure(scaled, f"scaled from {PEER_DRAWS} draws"),
        f"`benchmarks/fairness_intervals.py`: {peer['draws']:,} draws of our six rates, median of "
        "9, and of three rates by the peer",
    )


def attack(rows):
    python = running.python("anonymeter")
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        attacks.write_parts(data_folder(), folder)
        for file in folder.glob("*.csv"):
            pd.read_csv(file, nrows=rows // 3).to_csv(file, index=False)
        guesses = min(attacks.GUESSES, rows // 3)
        try:
            with patch.multiple(attacks, RELEASES={"original": "copy"}, GUESSES=guesses):
                theirs = list(attacks.theirs(python, folder).values())
        except subprocess.CalledProcessError:
            raise running.PeerError("failed to run") from None
        attacks.ours(attacks.ATTACKS[-1], "original", folder)
        ours = [attacks.ours(name, "original", folder) for name in attacks.ATTACKS]

    def figure(results):
        risks, _, _, seconds = zip(*results, strict=True)
        return Figure(sum(seconds), "risks " + ", ".join(f"{risk:.2f}" for risk in risks))

    method = (
        f"`benchmarks/anonymeter_side_by_side.py`: CPU time of {guesses:,} guesses each, on an "
        "exact copy of a third of the rows, where a higher risk is the better attack"
    )
    return figure(ours), figure(theirs), method


def synthesize(rows):
    census = ADULT.table.head(rows)
    table = census[synthetic.SEVEN].assign(age=census["age"] // 5)
    peer = running.run("opendp", table, rho=RHO, delta=DELTA)
    model = Synthetic(1, domains=synthetic.domains_of(table))
    made, seconds = warm(lambda: model.fit_transform(table), 1)
    theirs = synthetic.distance(table.astype(str), pd.DataFrame(peer["cells"]))
    return (
        Figure(seconds, f"distance {synthetic.distance(table, made):.4f}"),
        Figure(peer["seconds"], f"distance {theirs:.4f}, ε {peer['epsilon']:.2f}"),
        "The seven columns and mean two-way distance of `benchmarks/synthetic.py`, δ = 1e-6, one "
        "draw each. Ours is warm; the peer's MST includes its compilation. Its six chosen "
        "pairs are within 0.02, but the rows that mbi 1.1.0 draws tie the other columns together; "
        "measured separately it gave 0.046",
    )
