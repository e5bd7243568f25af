"""The methods and a classifier under scikit-learn's tools, and the methods in a plain Pipeline."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairveil import CellEncoder, FairPipeline, InputError
from fairveil.fairness import Relabeling, Repair, Resampling, Reweighing, Sanitizer
from fairveil.privacy import Anatomy, Bands, Microaggregation, Mondrian, Synthetic
from fairveil.search import Mitiband


def applicants(rows=480):
    """Skill decides, and men are favored. The index repeats, and `weight` is a body's."""
    random = np.random.default_rng(0)
    male, skill = random.random(rows) < 0.5, random.integers(0, 40, rows)
    table = pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "skill": skill,
            "weight": random.integers(50, 90, rows),
            "town": random.choice(["a", "b", "*", "{d}"], rows),
        },
        index=np.arange(rows) // 2,
    )
    hired = skill + 14 * male + random.normal(0, 12, rows) > 27
    return table, pd.Series(np.where(hired, "yes", "no"), table.index, name="hired")


X, y = applicants()
QUASI = ["sex", "skill"]
DOMAINS = {
    "sex": ["F", "M"],
    "skill": {"min": 0, "max": 40},
    "weight": {"min": 50, "max": 90},
    "town": ["a", "b", "*", "{d}"],
}
PRIVACY = [
    None,
    Mondrian(5),
    Bands(5, QUASI, suppression=0.1),
    Microaggregation(5, QUASI),
    Anatomy(2, sensitive=["town"]),
    Synthetic(50, domains=DOMAINS),
]
FAIRNESS = [Reweighing("sex"), Resampling("sex"), Relabeling("sex"), Repair("sex")]


def impact(model):
    rates = pd.Series(model.predict(X) == "yes").groupby(X.sex.to_numpy()).mean()
    return rates["F"] / rates["M"]


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.seen_ = X, y, sample_weight
        return self


def named(method):
    return type(method).__name__


@pytest.mark.parametrize(
    ("privacy", "fairness"),
    [*product(PRIVACY, FAIRNESS[:1]), *product([PRIVACY[2], PRIVACY[-1]], FAIRNESS[1:])],
    ids=named,
)
def test_a_pair_of_methods_narrows_the_gap_and_still_predicts(privacy, fairness):
    model = FairPipeline(privacy=privacy, fairness=fairness, random_state=0)
    model.set_params(uses_protected=fairness.description.stage != "sanitize").fit(X, y)
    assert impact(model) > impact(FairPipeline().fit(X, y)) + 0.15
    assert model.score(X, y) > 0.65


def test_the_weights_reach_fit_and_are_no_input():
    model = FairPipeline(make_pipeline(StandardScaler(), Spy()), fairness=Reweighing("sex"))
    with sklearn.config_context(enable_metadata_routing=True):
        inputs, labels, weights = model.fit(X, y).estimator_[-1].seen_
    cells = X.assign(y=y.to_numpy(), one=1)
    sex, hired, both = (cells.groupby(by).one.transform("sum") for by in ("sex", "y", ["sex", "y"]))
    assert weights == pytest.approx(sex.to_numpy() * hired.to_numpy() / both.to_numpy() / len(X))
    assert (model.inputs_, inputs.shape[1], list(labels)) == (list(X), 8, list(y))


def test_the_classifier_trains_on_classes_of_k_and_on_true_labels():
    spy = FairPipeline(Spy(), privacy=Mondrian(25), encoder="passthrough").fit(X, y).estimator_
    cells, labels, weights = spy.seen_
    assert cells.astype(str).value_counts().min() >= 25
    assert (list(labels), weights) == (list(y), None)


def test_a_grid_reaches_every_part():
    model = FairPipeline(
        LogisticRegression(max_iter=500),
        privacy=Mondrian(5, QUASI),
        fairness=Reweighing("sex"),
        encoder=CellEncoder(),
    )
    grid = {
        "privacy__k": [5, 100],
        "fairness__strength": [0, 1],
        "estimator__C": [0.5],
        "encoder__sets": ["multi_hot"],
    }
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=2, error_score="raise").fit(X, y)
    best = search.best_estimator_
    assert (best.privacy_.k, best.fairness_.strength, best.estimator_.C) == (5, 0, 0.5)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert (pickle.loads(pickle.dumps(best)).predict(X) == best.predict(X)).all()
    assert model.fairness.target is None


def test_a_tree_cannot_read_a_random_label_from_the_weights():
    noise = np.random.default_rng(1).random(len(X)) < np.where(X.sex == "M", 0.6, 0.4)
    model = FairPipeline(DecisionTreeClassifier(), fairness=Reweighing("sex"), random_state=0)
    assert cross_val_score(model, X, noise, cv=3).max() < 0.65


def test_hierarchy_labels_are_read_as_their_values():
    tree = [["a", "ab"], ["b", "ab"], ["c", "odd"], ["{d}", "odd"]]
    rows = X.assign(town=X.town.replace("*", "c"))
    privacy = Mondrian(200, ["town"], hierarchies={"town": tree})
    names = FairPipeline(privacy=privacy).fit(rows, y).encoder_.get_feature_names_out()
    assert {n for n in names if "town" in n} == {f"town={value}" for value, _ in tree}


def test_without_the_protected_columns_new_rows_need_none():
    model = FairPipeline(fairness=Reweighing("sex"), uses_protected=False).fit(X, y)
    assert (model.predict(X.drop(columns="sex")) == model.predict(X.assign(sex="F"))).all()


def test_a_sanitizer_also_changes_the_rows_to_predict_for():
    model = FairPipeline(fairness=Repair("sex", columns=["skill"]), random_state=0)
    rows = X[QUASI].assign(skill=X.skill + 20 * (X.sex == "M"))
    treated = model.fit(rows, y).predict_proba(rows)

    def by_hand(skill):
        inputs = np.column_stack([rows.sex == "F", rows.sex == "M", skill])
        return model.estimator_.predict_proba(inputs)

    assert treated == pytest.approx(by_hand(model.fairness_.transform(rows).skill))
    assert np.abs(by_hand(rows.skill) - treated).mean() > 0.1


def test_latent_columns_are_de_identified_in_place_of_the_ones_that_they_replace():
    class Summed(Sanitizer):
        description = Sanitizer.description.changed(cells="latent")

        def learn(self, table, groups, labels, rng):
            pass

        def move(self, table, groups, rng):
            return table[self.columns_].sum(axis=1).to_frame("latent_1")

    parts = {"privacy": Mondrian(25, QUASI), "fairness": Summed("sex", columns=["skill"])}
    model = FairPipeline(**parts).fit(X, y)
    assert model.privacy_.quasi == ["latent_1", "sex"]
    assert model.score(X, y) > 0.7


def test_any_classes_and_any_classifier():
    grades = np.digitize(X.skill, [13, 26])
    model = FairPipeline(make_pipeline(StandardScaler(), LinearSVC()), fairness=Reweighing("sex"))
    assert model.fit(X, grades).decision_function(X).shape == (len(X), 3)
    assert model.score(X, grades) > 0.8
    assert not hasattr(model, "predict_proba")
    nearest = FairPipeline(KNeighborsClassifier(), fairness=Resampling("sex"), random_state=0)
    assert nearest.fit(X, y).score(X, y) > 0.6


def test_relabeling_decides_at_its_threshold_for_its_favorable_class():
    fairness = Relabeling("sex", {"column": "hired", "favorable": ["no"]}, threshold=0.3)
    model = FairPipeline(fairness=fairness, random_state=0).fit(X, y)
    assert ((model.predict(X) == "no") == (model.predict_proba(X)[:, 0] >= 0.3)).all()
    assert model.fairness_.changed_.any()


def test_mitiband_is_a_classifier_that_reads_cells():
    search = Mitiband("sex", favorable="yes", rungs=2)
    model = FairPipeline(search, privacy=Mondrian(5, QUASI), encoder="passthrough", random_state=0)
    assert impact(model.fit(X, y)) > 0.7


@pytest.mark.parametrize(
    ("parts", "rows", "labels", "said"),
    [
        ({"estimator": KNeighborsClassifier(), "fairness": Reweighing("sex")}, X, y, "no sample w"),
        ({"fairness": Reweighing("sex", "hired")}, X.assign(hired=list(y)), y, "give y away"),
        ({"fairness": Reweighing("sex", {"column": "h", "favorable": [1]})}, X, y, "favorable"),
        ({"privacy": Mondrian(5, ["hired"])}, X, y, "cannot be in quasi"),
        ({"privacy": Anatomy(2, sensitive=["hired"])}, X, y, "away from its row"),
        ({"fairness": Mitiband("sex")}, X, y, "give it as the estimator"),
        ({"privacy": Reweighing("sex")}, X, y, "privacy should be"),
        ({"uses_protected": False}, X, y, "names protected columns"),
        ({}, X.to_numpy(), y, "DataFrame"),
        ({}, X, y[1:], "one class for each row"),
        ({}, X, X.skill / 7, "two or more classes"),
    ],
)
def test_what_cannot_work_is_refused(parts, rows, labels, said):
    with pytest.raises(InputError, match=said):
        FairPipeline(**parts).fit(rows, labels)


TABLE = X[QUASI].assign(hired=y.to_numpy()).reset_index(drop=True)


def picking(*names):
    return make_column_transformer((CellEncoder(), list(names)))


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([Reweighing("sex"), picking("sex", "weight")], id="failed at predict"),
        pytest.param([Reweighing("sex", "hired"), picking(*QUASI)], id="was ignored"),
        pytest.param([Reweighing("sex", "hired"), picking("weight")], id="gave the label away"),
        pytest.param([make_pipeline(Reweighing("sex"), picking("weight"))], id="nested"),
        pytest.param([make_column_transformer((Reweighing("sex"), QUASI))], id="by column"),
        pytest.param([Relabeling("sex", "hired"), picking(*QUASI)], id="y stayed"),
        pytest.param([Resampling("sex"), picking(*QUASI)], id="fewer rows than labels"),
    ],
)
def test_a_plain_pipeline_is_sent_to_the_fair_one(steps):
    with pytest.raises(
        InputError, match=r"before DecisionTreeClassifier .* fairveil\.FairPipeline"
    ):
        make_pipeline(*steps, DecisionTreeClassifier()).fit(TABLE, TABLE.hired)


def test_pipelines_that_use_the_weights_rightly_still_work():
    class Popping(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.weights_ = X["weight"]
            return self

        def predict(self, X):
            return X["hired"]

    weights = Reweighing("sex", "hired").fit_transform(TABLE)["weight"]
    steps = Reweighing("sex", "hired"), FunctionTransformer()
    assert make_pipeline(*steps).fit_transform(TABLE)["weight"].equals(weights)
    assert make_pipeline(*steps, Popping()).fit(TABLE, TABLE.hired)[-1].weights_.equals(weights)
    inside = make_pipeline(FunctionTransformer(), FairPipeline(fairness=Reweighing("sex")))
    assert impact(inside.fit(X, y)) > impact(FairPipeline().fit(X, y)) + 0.15
