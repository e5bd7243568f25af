"""The thesis's own order of steps, in scikit-learn: de-identify everyone, then split."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairveil
from fairveil.fairness import Reweighing
from fairveil.privacy import Mondrian

THRESHOLDS = np.arange(1, 100) / 100
ITS_WAY = "De-identified before the split, as plain multi-hot"


class Split:
    """Training, validation and test rows, each as features and outcomes.

    With `k` they are de-identified, and `exact` has the test rows as they were.
    """

    def __init__(self, table, plan, seed, k=None):
        self.plan, self.seed = plan, seed
        ((self.column, self.rule),) = plan.protected.items()
        X = table[[name for name in plan.released if name != plan.target.column]]
        X = cells = X.astype(dict.fromkeys(plan.columns.categorical, "str"))
        y = table[plan.target.column].astype(str).isin(map(str, plan.target.favorable))
        if k:
            cells = Mondrian(k, plan.columns.quasi, protected=plan.protected).fit_transform(X)
        strata = self.privileged(X) * 2 + y.to_numpy()
        training, rest = train_test_split(
            np.arange(len(y)), test_size=0.3, random_state=seed, stratify=strata
        )
        halves = train_test_split(rest, test_size=0.5, random_state=seed, stratify=strata[rest])
        self.training, self.validation, self.test = (
            (cells.iloc[at], y.iloc[at]) for at in (training, *halves)
        )
        self.exact = X.iloc[halves[1]], y.iloc[halves[1]]

    def privileged(self, X):
        return X[self.column].isin(self.rule.privileged).to_numpy()

    def encoder(self):
        types = dict.fromkeys(self.plan.columns.categorical, "category")
        return fairveil.CellEncoder(types=types, sets="multi_hot")

    def naive_bayes(self, **options):
        """A model and its threshold."""
        return make_pipeline(self.encoder(), GaussianNB(**options)).fit(*self.training), 0.5

    def logistic(self, reweigh):
        """A model, and the threshold with its best balanced accuracy."""
        weights = None
        if reweigh:
            weights = Reweighing(self.plan.protected).fit_transform(*self.training).weight
        model = make_pipeline(self.encoder(), StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(*self.training, logisticregression__sample_weight=weights)
        X, y = self.validation
        decisions = model.predict_proba(X)[:, 1:] >= THRESHOLDS
        balanced = decisions[y].mean(axis=0) - decisions[~y].mean(axis=0)
        return model, THRESHOLDS[balanced.argmax()]

    @np.errstate(divide="ignore", invalid="ignore")
    def judged(self, model, threshold, X, y):
        decisions, privileged = model.predict_proba(X)[:, 1] >= threshold, self.privileged(X)
        return {
            "accuracy": (decisions == y).mean(),
            "balanced": balanced_accuracy_score(y, decisions),
            "impact": decisions[~privileged].mean() / decisions[privileged].mean(),
            "recall": decisions[y].mean(),
            "selected": decisions.mean(),
        }
