"""Mitiband as a recipient meets it, its cost, and its rivals at an equal number of trials.

Usage: python benchmarks/mitiband.py [recipient] [speed] [rivals]
"""

import sys
import time

import numpy as np
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairveil
from fairveil.fairness import Reweighing
from fairveil.search import Mitiband

LIMITS = {"disparate_impact": [0.8, 1.25]}


def parts(table, plan):
    favorable = table[plan.target.column].astype(str).isin(map(str, plan.target.favorable))
    return table[[name for name in plan.released if name != plan.target.column]], favorable


def privileged(X, plan):
    ((name, rule),) = plan.protected.items()
    return X[name].isin(rule.privileged).to_numpy()


def judged(decisions, X, y, plan):
    decisions, base = np.asarray(decisions, dtype=bool), privileged(X, plan)
    return (decisions == y).mean(), decisions[~base].mean() / decisions[base].mean()


def logistic(X, y, weights):
    model = make_pipeline(
        fairveil.CellEncoder(), StandardScaler(), LogisticRegression(max_iter=1000)
    )
    return model.fit(X, y, logisticregression__sample_weight=weights)


def recipient():
    adult = fairveil.dataset("adult")
    plan = adult.plan.changed(fairness={"method": "mitiband"}, limits=LIMITS, attacks={"run": []})
    for seed in range(10):
        steward, unseen = train_test_split(adult.table, test_size=0.3, random_state=seed)
        try:
            data = fairveil.release(steward, plan, seed=seed).data
        except fairveil.GuaranteeError as error:
            print(f"split {seed}: not released: {error}")
            continue
        X, y = parts(unseen, plan)
        accuracy, impact = judged(logistic(*parts(data, plan), data.weight).predict(X), X, y, plan)
        print(f"split {seed}: accuracy {accuracy:.4f}, disparate impact {impact:.3f}", flush=True)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed():
    adult = fairveil.dataset("adult")
    plan = adult.plan.changed(fairness={"method": "mitiband"}, limits=LIMITS)
    data = fairveil.release(adult.table, adult.plan, seed=0).data
    plain, searched = (
        seconds(lambda each=each: fairveil.release(adult.table, each, seed=0))
        for each in (adult.plan, plan)
    )
    print(f"release: {plain:.1f} s with reweighing, {searched:.1f} s with Mitiband")
    X, y = parts(data, plan)
    # Naming a resource turns the fast path off. Its full budget is the same 81 iterations.
    slow = make_pipeline(StandardScaler(), LogisticRegression(max_iter=81))
    search = Mitiband(plan.protected, limits=LIMITS, threshold=0.5, rungs=5, random_state=0)
    fast = seconds(lambda: search.fit(X, y))
    search.set_params(estimator=slow, resource="logisticregression__max_iter")
    print(f"search: {fast:.1f} s, and {seconds(lambda: search.fit(X, y)):.1f} s as plain fits")


def decisions_by(method, X, y, new, plan, seed):
    if method == "reweighing":
        return logistic(X, y, Reweighing(plan.protected).fit_transform(X, y).weight).predict(new)
    if method == "ExponentiatedGradient":
        encode = make_pipeline(fairveil.CellEncoder(), StandardScaler()).fit(X)
        model = ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=10)
        model.fit(encode.transform(X), y, sensitive_features=privileged(X, plan))
        return model.predict(encode.transform(new), random_state=seed)
    search = Mitiband(plan.protected, limits=LIMITS, strategy=method, threshold=0.5)
    return search.set_params(random_state=seed).fit(X, y).predict(new)


def rivals():
    for name in ("adult", "german", "compas"):
        found = fairveil.dataset(name)
        for method in ("reweighing", "hyperband", "grid", "random", "ExponentiatedGradient"):
            runs, start = [], time.process_time()
            for seed in range(3):
                halves = train_test_split(found.table, test_size=0.3, random_state=seed)
                (X, y), (new, truth) = (parts(half, found.plan) for half in halves)
                decided = decisions_by(method, X, y, new, found.plan, seed)
                runs.append(judged(decided, new, truth, found.plan))
            accuracy, impact = np.mean(runs, axis=0)
            took = (time.process_time() - start) / len(runs)
            print(f"{name} {method}: {accuracy:.3f}, {impact:.2f}, {took:.1f} s", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("recipient", "speed", "rivals"):
        {"recipient": recipient, "speed": speed, "rivals": rivals}[part]()
