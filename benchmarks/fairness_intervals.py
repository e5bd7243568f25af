"""Group rates and their intervals on Adult: fairveil against Fairlearn's bootstrap.

fairveil's time is of the whole `metrics` call on a DataFrame, with its 1,000 draws. Fairlearn
makes 100 draws of three of our six rates, and its time is scaled to 1,000.
"""

import statistics
import time
from functools import partial

import pandas as pd
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from sklearn.metrics import accuracy_score

import fairveil

DRAWS, PEER_DRAWS = 1000, 100
RATES = {
    "selection_rate": selection_rate,
    "true_positive_rate": true_positive_rate,
    "accuracy": accuracy_score,
}


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main():
    adult = fairveil.dataset("adult").table
    table = pd.DataFrame(
        {
            "sex": adult["sex"],
            "rich": (adult["income"] == ">50K").astype(int),
            "predicted": (adult["education-num"] >= 13).astype(int),
        }
    )
    plan = fairveil.Plan.from_dict(
        {
            "columns": {},
            "target": {"column": "rich", "favorable": [1]},
            "protected": {"sex": {"privileged": ["Male"]}},
        }
    )
    ours = partial(fairveil.metrics, table, plan, "predicted", seed=0)
    report = ours()
    our_time = statistics.median(timed(ours)[1] for _ in range(9))
    peer, peer_time = timed(
        lambda: MetricFrame(
            metrics=RATES,
            y_true=table["rich"],
            y_pred=table["predicted"],
            sensitive_features=table["sex"],
            n_boot=PEER_DRAWS,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )
    )
    theirs = dict(zip(("value", "low", "high"), (peer.by_group, *peer.by_group_ci), strict=True))
    print(f"{len(table):,} rows")
    for part, frame in theirs.items():
        gap = max(
            abs(group["rates"][rate][part] - frame.loc[group["group"], rate])
            for group in report["groups"]["sex"]
            for rate in RATES
        )
        print(f"largest difference in {part}: {gap:.2g}")
    scaled = peer_time * DRAWS / PEER_DRAWS
    print(f"fairveil, {DRAWS:,} draws: {1000 * our_time:.1f} ms (median of 9)")
    print(f"Fairlearn, {PEER_DRAWS} draws: {peer_time:.1f} s; scaled to {DRAWS:,}: {scaled:.0f} s")
    print(f"{scaled / our_time:,.0f} times faster, against the scaled time")


if __name__ == "__main__":
    main()
