"""How long a steward waits on the page, by the clock, in Chromium.

Run: python benchmarks/page.py
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import hardware
from playwright.sync_api import sync_playwright

import fairveil

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "page"))
from driving import Server, Steward

ROLES = ["Harmless", "An outsider could know it"]


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def change_roles(steward, title, names):
    steward.go("Columns")
    took = [timed(steward.choose, f"Role of {name}", role) for name in names for role in ROLES]
    print(f"{title}: median {statistics.median(took):.2f} s, slowest {max(took):.2f} s")


def main(steward, folder):
    fairveil.dataset("adult", out=folder / "adult")
    adult = pd.read_csv(file := folder / "adult" / "adult.csv")
    print(f"Opening Adult: {timed(steward.give, file):.1f} s")
    change_roles(steward, "A role on Adult", ["age", "sex", "race", "occupation", "workclass"])

    steward.go("Release")
    took = []
    for seconds in (1, 2, 3, 4, 5):
        steward.press("Make the release")
        time.sleep(seconds)
        took.append(timed(steward.press, "Cancel"))
    print(f"Cancel: slowest {max(took):.2f} s")

    more = np.random.default_rng(0).integers(0, 50, (10_000, 300 - adult.shape[1]))
    wide = pd.concat([adult.head(10_000), pd.DataFrame(more).add_prefix("lab_")], axis=1)
    wide.to_csv(file := folder / "wide.csv", index=False)
    steward.go("Open")
    print(f"Opening 300 columns: {timed(steward.give, file):.1f} s")
    change_roles(steward, "A role among 300 columns", ["age", "sex", "lab_1", "lab_200", "lab_9"])

    steward.server.do("open_demo")
    steward.go("Choose")
    first = timed(steward.wait_for, "#points")
    rest = timed(steward.wait_for, "#compared")
    print(
        f"Choose: first point {first:.0f} s, all {first + rest:.0f} s.", steward.text("#compared")
    )


if __name__ == "__main__":
    print(hardware())
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        with Server(Path(home)) as server:
            main(Steward(browser, server), Path(home))
