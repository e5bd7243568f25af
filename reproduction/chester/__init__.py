"""Chester (2021): Balancing Utility and Fairness against Privacy for Sensitive Data."""

TITLE = "Chester (2021)"
EXPERIMENTS = {}
