"""What related tables and yearly releases cost. Needs FAIRVEIL_DATA.

Each series is also crossed in plain pandas, from `public/` alone.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fairveil

K, YEARS = 10, 5
# Growth a year, the share who leave, whether people age, and further promises.
SERIES = {
    "grows by half": (0.5, 0, False, {}),
    "grows by a tenth": (0.1, 0, False, {}),
    "grows by half, all age": (0.5, 0, True, {}),
    "grows by half, l = 2": (0.5, 0, False, {"l": 2}),
    "grows by half, t = 0.2": (0.5, 0, False, {"t": 0.2}),
    "grows by half, 1% leave": (0.5, 0.01, False, {}),
    "grows by half, 5% leave": (0.5, 0.05, False, {}),
}
UNATTACKED = {"attacks": {"run": []}}


def smallest_part(publics, quasi):
    tables = (pd.read_csv(one / "data.csv", dtype=str, keep_default_na=False) for one in publics)
    classes = [table.set_index("id").groupby(quasi).ngroup() for table in tables]
    return pd.concat(classes, axis=1, ignore_index=True).value_counts(dropna=False).min()


def yearly(home, growth, leaving, ageing, promises):
    adult, random = fairveil.dataset("adult"), np.random.default_rng(0)
    everyone = adult.table.sample(frac=1, random_state=0).reset_index(drop=True)
    everyone["id"], quasi = everyone.index, adult.plan.columns.quasi
    columns = {"person": "id", "person_codes": True, "quasi": quasi}
    columns["sensitive"] = [adult.plan.target.column]
    plan = {"columns": columns, "privacy": {"method": "mondrian", "k": K} | promises} | UNATTACKED
    sizes = [round(len(everyone) / (1 + growth) ** (YEARS - 1 - year)) for year in range(YEARS)]
    table, told = everyone[:0], []
    for year, (start, end) in enumerate(zip([0, *sizes], sizes, strict=False)):
        table = table[random.random(len(table)) >= leaving].assign(age=lambda t: t["age"] + ageing)
        table = pd.concat([table, everyone[start:end]])
        previous = home / str(year - 1) if year else ()
        options = {"out": home / str(year), "secret": home / "secret", "previous": previous}
        later = fairveil.release(table, plan, seed=year, **options).report["information_loss"]
        fresh = fairveil.release(table, plan, seed=year).report["information_loss"]
        told.append(f"{later['ncp'] / fresh['ncp']:.2f} ({later['suppressed_share']:.0%} held)")
    smallest = smallest_part([home / str(year) / "public" for year in range(YEARS)], quasi)
    return f"{', '.join(told[1:])}; smallest part {smallest}"


def stays(home):
    table = fairveil.dataset("diabetes").table
    table.to_csv(home / "stays.csv", index=False)
    quasi = ["race", "gender", "age"]
    patients = table.drop_duplicates("patient_nbr")[["patient_nbr", *quasi]]
    own = {"source": str(home / "stays.csv"), "person": "patient_nbr"}
    own |= {
        "quasi": ["admission_type_id", "time_in_hospital"],
        "categorical": ["admission_type_id"],
    }
    for known in (None, 1, 2, 3):
        accept = dict.fromkeys(["attacks_not_run", "linked_events"], "a benchmark")
        plan = UNATTACKED | {
            "columns": {"person": "patient_nbr", "quasi": quasi},
            "privacy": {"method": "mondrian", "k": 11},
            "tables": {"stays": own},
            "sharing": {"access": "public", "events_known": known, "accept": accept},
        }
        report = fairveil.release(patients, plan, seed=0).report
        events, fits = report["tables"]["stays"], report["verification"]["events"]["fits"]
        yield (
            f"events_known {known}: patients lose {report['information_loss']['ncp']:.4f}, stays "
            f"{events['information_loss']['ncp']:.4f}, {events['suppressed']} of {events['read']} "
            f"suppressed; under k with 0 to 3 known: {[round(f['share_below'], 3) for f in fits]}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for line in stays(Path(folder)):
            print(line, flush=True)
    for name, settings in SERIES.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name}: {yearly(Path(folder), *settings)}", flush=True)
