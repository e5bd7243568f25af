"""How well each sanitizer hides the group, and what that costs.

The protected column is withheld, and there is no privacy method. The balanced error is that of the
best attacker of `attack`, without the target, on the file that `release` wrote. Chance is 0.5.

With --new-rows, the sanitizer is also fitted on 70% of the people and applied to the rest. Seconds
are those of `fit_transform`. Boosted trees learn the target from the sanitized 70%, and their
accuracy and parity gap are those on the sanitized 30%.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import fairveil

METHODS = {
    "repair": ("Repair", {}),
    "repair-deterministic": ("Repair", {"ties": "deterministic"}),
    "transport": ("Transport", {}),
    "gansan": ("GANSan", {}),
    "laftr": ("LAFTR", {}),
}
DATASETS = ("adult", "compas", "bank", "diabetes")
FITTED_SHARE = 0.7


def load(name):
    """The table, and a plan that releases its features and target as they are."""
    dataset = fairveil.dataset(name)
    plan, keys = dataset.plan, dataset.plan.to_dict()
    released = dataset.table.columns.drop(["fnlwgt", "education"]) if name == "adult" else None
    fixed = {plan.target.column, *plan.protected}
    keep = [c for c in (plan.released if released is None else released) if c not in fixed]
    columns = {key: keys["columns"].get(key) for key in ("person", "categorical")}
    table = dataset.table.astype(dict.fromkeys(plan.columns.categorical, "category"))
    return table, fairveil.Plan.from_dict(
        {
            "columns": {"keep": keep} | {key: value for key, value in columns.items() if value},
            "target": keys["target"],
            "protected": keys["protected"],
            "attacks": {"run": []},
        }
    )


def balanced_error(file, original, plan, seed, key=None):
    plan = plan.changed(attacks={"run": ["attribute_inference"]})
    report = fairveil.attack(file, plan, original=original, key=key, seed=seed)
    (guesses,) = report["attribute_inference"]["by_protected"].values()
    guess = guesses["released"]
    error = guess["balanced_error"]
    return (
        f"balanced error {error['value']:.3f} "
        f"({error['low']:.3f} to {error['high']:.3f}, {guess['best']})"
    )


def on_the_file(table, plan, seed):
    release = fairveil.release(table, plan, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        out = release.write(Path(folder) / "release")
        error = balanced_error(out / "public/data.csv", table, plan, seed, out / "private/key.csv")
    effects = release.report["sanitizing"]
    if effects["fidelity"] is None:
        return f"{error}; its columns are latent"
    return (
        f"{error}; {effects['cells_changed']:.1%} of cells changed; "
        f"fidelity {effects['fidelity']:.3f}"
    )


def on_new_rows(table, plan, sanitizer, seed):
    person = plan.columns.person
    people = table[person].factorize()[0] if person else np.arange(len(table))
    fitted = np.random.default_rng(seed).random(len(table))[people] < FITTED_SHARE
    columns = [*plan.released, *plan.protected]
    new = table[~fitted].reset_index(drop=True)
    start = time.perf_counter()
    train = sanitizer.fit_transform(table.loc[fitted, columns])
    seconds = time.perf_counter() - start
    test = sanitizer.transform(new[columns])
    error = balanced_error(test.drop(columns=list(plan.protected)), new, plan, seed)
    accuracy, gap = utility(train, test, plan, seed)
    return f"{error}; accuracy {accuracy:.3f}; parity gap {gap:.3f}; {seconds:.1f} s"


def utility(train, test, plan, seed):
    target, favorable = plan.target.column, plan.target.favorable
    ((protected, rule),) = plan.protected.items()
    features = train.columns.drop([target, protected])
    encoder = fairveil.CellEncoder().fit(train[features])
    model = HistGradientBoostingClassifier(random_state=seed)
    model.fit(encoder.transform(train[features]), train[target].isin(favorable))
    predicted = model.predict(encoder.transform(test[features]))
    group = test[protected]
    privileged = group.isin(rule.privileged) if rule.privileged else group >= rule.at_least
    gap = predicted[privileged].mean() - predicted[~privileged & group.notna()].mean()
    return (predicted == test[target].isin(favorable)).mean(), abs(gap)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=["adult"])
    parser.add_argument("--strengths", nargs="+", type=float, default=[1.0])
    parser.add_argument("--new-rows", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    for name in asked.datasets:
        table, bare = load(name)
        for method in asked.methods:
            estimator, own = METHODS[method]
            for strength in asked.strengths:
                options = own | {"strength": strength}
                plan = bare.changed(fairness={"method": estimator.lower()} | options)
                title = f"{name}, {method}, strength {strength:g}"
                print(f"{title}, file: {on_the_file(table, plan, asked.seed)}", flush=True)
                if asked.new_rows:
                    sanitizer = getattr(fairveil.fairness, estimator)(
                        plan.protected, plan.target, random_state=asked.seed, **options
                    )
                    figures = on_new_rows(table, plan, sanitizer, asked.seed)
                    print(f"{title}, new rows: {figures}", flush=True)


if __name__ == "__main__":
    main()
