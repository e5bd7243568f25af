"""Plain words for the names that records use."""

from __future__ import annotations

from typing import NamedTuple

from fairveil.report.formats import Style, percent, precise, ratio


class Metric(NamedTuple):
    title: str
    meaning: str
    style: Style


METRICS = {
    "accuracy": Metric("Accuracy", "The share of predictions that are right.", percent),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "Accuracy with both outcomes counting equally; 50% is chance.", percent
    ),
    "disparate_impact": Metric(
        "Disparate impact", "The ratio of the groups’ favorable rates; 1 is even.", ratio
    ),
    "recall_ratio": Metric(
        "Recall ratio", "The same ratio among those whose true outcome is favorable.", ratio
    ),
    "statistical_parity_difference": Metric(
        "Statistical parity difference", "The gap in favorable rates; 0 is even.", precise
    ),
    "equal_opportunity_difference": Metric(
        "Equal opportunity difference", "The gap in recall; 0 is even.", precise
    ),
    "average_odds_difference": Metric(
        "Average odds difference", "The mean of the gaps in recall and in false alarms.", precise
    ),
}

RATES = {
    "selection_rate": "Favorable rate",
    "true_positive_rate": "Recall",
    "false_positive_rate": "False alarms",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
}

STAGES = {"original": "Original", "deidentified": "De-identified", "mitigated": "Bias mitigated"}

ESTIMATORS = {
    "logistic": "logistic regression",
    "naive_bayes": "naive Bayes",
    "boosting": "gradient boosting",
    "forest": "random forest",
}

ROLES = {
    "quasi": "quasi-identifier",
    "sensitive": "sensitive",
    "keep": "kept",
    "target": "target",
    "identifier": "identifier",
    "unlisted": "not in the plan",
    "weight": "weight",
}
