"""The units of work. Each takes the settings of `sanitize`, and gives rows of figures."""

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fairveil
from reproduction.taillandier.sanitizing import GROUP, PLAN, TARGET, sanitize

PLAIN_ROWS = 10_000


def encoded(run):
    encoder = make_pipeline(fairveil.CellEncoder(), MinMaxScaler())
    train, test = run.split(run.after)
    return encoder.fit_transform(train), encoder.transform(test)


def balanced_logistic():
    return LogisticRegression(class_weight="balanced", max_iter=1000)


def decisions(**settings):
    """Models of the target, trained and tested on sanitized rows: the thesis's scenario 2."""
    run = sanitize(**settings)
    (train, test), (known, truth) = encoded(run), run.split(run.target)
    models = {
        "logistic": balanced_logistic(),
        "boosting": ensemble.HistGradientBoostingClassifier(random_state=run.seed),
    }
    judged = pd.DataFrame({GROUP: run.split(run.group)[1], TARGET: truth})
    judged = judged.assign(**{n: m.fit(train, known).predict(test) for n, m in models.items()})
    plan = PLAN | {"columns": {"keep": list(models)}}
    figures = {}
    for name in models:
        found = fairveil.metrics(judged, plan, name, seed=run.seed)["metrics"]
        figures[f"{name}_accuracy"] = found["accuracy"]["value"]
        figures[f"{name}_impact"] = found["disparate_impact"]["value"]
        figures[f"{name}_gap"] = abs(found["statistical_parity_difference"]["value"])
    labels = fairveil.metrics(judged, plan, seed=run.seed)["metrics"]
    return [figures | {"label_impact": labels["disparate_impact"]["value"]}]


def attackers(**settings):
    """The balanced error of each of `attack`'s attackers, and of the best."""
    guess = sanitize(**settings).attack("attribute_inference")["released"]
    each = {one["name"]: one["balanced_error"]["value"] for one in guess["attackers"]}
    return [each | {"best": guess["balanced_error"]["value"]}]


def plain_attackers(**settings):
    """The thesis's protocol: classifiers with no class weights, whose scores are averaged."""
    run = sanitize(**settings)
    (train, test), (known, truth) = encoded(run), run.split(run.group)
    seeded = {"random_state": run.seed}
    five = {
        "mlp": MLPClassifier(early_stopping=True, **seeded),
        "svm": SVC(),
        "boosting": ensemble.GradientBoostingClassifier(**seeded),
        "bagging": ensemble.BaggingClassifier(**seeded),
        "cart": DecisionTreeClassifier(**seeded),
    }
    accuracy, error = {}, {}
    for name, model in (five | {"logistic": balanced_logistic()}).items():
        rows = PLAIN_ROWS // 2 if name == "svm" else PLAIN_ROWS
        guessed = model.fit(train[:rows], known[:rows]).predict(test)
        accuracy[name] = metrics.accuracy_score(truth, guessed)
        error[name] = 1 - metrics.balanced_accuracy_score(truth, guessed)
    return [
        {
            "accuracy": np.mean([accuracy[name] for name in five]),
            "top_accuracy": max(accuracy[name] for name in five),
            # The thesis gives GANSan's error as the mean of these three (Figure 5.1).
            "error": np.mean([error[name] for name in ("mlp", "svm", "boosting")]),
            "logistic_accuracy": accuracy["logistic"],
            "majority": truth.value_counts(normalize=True).max(),
        }
    ]


def changes(**settings):
    """For each column, the share of cells changed, and their mean distance as in fidelity."""
    run = sanitize(**settings)
    for name, before in run.before.items():
        after = run.after[name]
        distance = before.astype(str) != after.astype(str)
        if pd.api.types.is_numeric_dtype(before):
            distance = (before - after).abs() / max(np.ptp(before), 1)
        yield {"column": name, "changed": (distance > 0).mean(), "distance": distance.mean()}


def information(**settings):
    """For each column, `attack`'s mutual information, and the thesis's, with values as categories.

    `unrounded` is the thesis's after a trace of noise, which makes each number unlike all others.
    """
    run = sanitize(**settings)
    rng = np.random.default_rng(run.seed)

    def as_categories(values):
        return metrics.normalized_mutual_info_score(run.group, pd.factorize(values)[0])

    for found in run.attack("mutual_information"):
        values, noise = run.after[found["column"]], rng.normal(0, 1e-5, len(run.after))
        number = pd.api.types.is_numeric_dtype(values)
        yield {
            "column": found["column"],
            "binned": found["after"],
            "raw": as_categories(values),
            "unrounded": as_categories(values + noise if number else values),
            "noise": as_categories(noise),
        }


def reconstruction(reconstructor, loss, **settings):
    """For each column, three distances to the truth; and the error in guessing the group."""
    found = sanitize(**settings).rebuild(reconstructor=reconstructor, loss=loss)
    for column in found["columns"]:
        distances = {name: column[name] for name in ("reconstructed", "released", "most_common")}
        error = found["balanced_error"][GROUP]["value"]
        yield {"column": column["column"], **distances, "error": error}
