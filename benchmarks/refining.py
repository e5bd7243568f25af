"""What `refine` saves on each table, and how its time grows. Needs FAIRVEIL_DATA."""

import time

import numpy as np
import pandas as pd

import fairveil
from fairveil.privacy import Mondrian

K = 10


def loss(found, refine):
    """As the release reports it, under the table's own roles."""
    keys = found.plan.to_dict()
    plan = {name: keys[name] for name in ("columns", "protected", "input") if name in keys}
    plan |= {"privacy": {"method": "mondrian", "k": K, "refine": refine}, "attacks": {"run": []}}
    return fairveil.release(found.table, plan, seed=0).report["information_loss"]["ncp"]


def seconds(rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 1000, (rows, 4)), columns=list("abcd"))
    table["e"] = random.choice(list("pqrstuvw"), rows)
    start = time.process_time()
    Mondrian(K, refine=True).fit_transform(table)
    return time.process_time() - start


if __name__ == "__main__":
    for name in ("acs", "bank", "compas", "diabetes", "german"):
        plain, refined = (loss(fairveil.dataset(name), refine) for refine in (False, True))
        print(f"{name}: {plain:.4f} to {refined:.4f}, {1 - refined / plain:.0%} less", flush=True)
    few, many = seconds(20_000), seconds(200_000)
    print(f"20,000 rows: {few:.1f} s of CPU; 200,000: {many:.1f} s, {many / few:.1f} times")
