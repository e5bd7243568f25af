"""Chester (2021): Balancing Utility and Fairness against Privacy for Sensitive Data."""

from reproduction.chester import bias, mitiband, reweighing, skewed_bias, skewed_reweighing

TITLE = "Chester (2021)"
EXPERIMENTS = {
    "bias": bias.sections,
    "skewed-bias": skewed_bias.sections,
    "reweighing": reweighing.sections,
    "skewed-reweighing": skewed_reweighing.sections,
    "mitiband": mitiband.sections,
}
