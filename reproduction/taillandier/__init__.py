"""Taillandier (2020): Privacy evaluation of fairness-enhancing pre-processing techniques."""

from reproduction.taillandier import attackers, information, own_measures, reconstruction, strength

TITLE = "Taillandier (2020)"
EXPERIMENTS = {
    "sanitizers": own_measures.sections,
    "strength": strength.sections,
    "attackers": attackers.sections,
    "reconstruction": reconstruction.sections,
    "information": information.sections,
}
