"""Each privacy method on Adult and on diabetes, with no mitigation.

Usage: python benchmarks/privacy_methods.py
"""

import time

import fairveil

SECTIONS = {
    "none": {},
    "mondrian": {"k": 11},
    "bands": {"k": 11},
    "microaggregation": {"k": 11},
    "anatomy": {"l": 3},
    "synthetic": {"epsilon": 1.0},
}


def domains(table, plan):
    """Read off the table, so that ε is illustrative here."""
    numbers = set(table.select_dtypes("number")) - set(plan.columns.categorical)
    return {
        name: {"min": int(table[name].min()), "max": int(table[name].max())}
        if name in numbers
        else sorted(map(str, table[name].dropna().unique()))
        for name in plan.released
    }


def compare(name, **columns):
    found = fairveil.dataset(name)
    attacks = {"run": ["linkage", "membership"]}
    plan = found.plan.changed(fairness=None, attacks=attacks, columns=columns)
    for method, options in SECTIONS.items():
        own = plan.changed(privacy={"method": method, **options})
        if method == "synthetic":
            own = own.changed(domains=domains(found.table, plan))
        start = time.process_time()
        metrics = fairveil.release(found.table, own, seed=0).report["metrics"]
        shown = ("ncp", "suppressed_share", "balanced_accuracy", "linkage_risk", "membership_risk")
        values = (metrics[metric]["value"] for metric in shown)
        figures = " | ".join("" if value is None else f"{value:.3f}" for value in values)
        print(f"| {name} | {method} | {figures} | {time.process_time() - start:.0f} |", flush=True)


if __name__ == "__main__":
    quasi = fairveil.dataset("adult").plan.columns.quasi
    compare("adult", quasi=[n for n in quasi if n != "occupation"], sensitive=["occupation"])
    compare("diabetes")
