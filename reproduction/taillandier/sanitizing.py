"""The thesis's tables, and each sanitizer's output, fitted once and shared by every measure."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

import fairveil

# Repair had numbers only (Table 5.2). The networks had the columns of Table 4.2.
ADULT_NUMBERS = ["age", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
ADULT_CATEGORIES = ["workclass", "marital-status", "occupation", "relationship", "native-country"]
COMPAS_NUMBERS = ["age", "juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count"]
TABLES = {
    "Adult": ("adult", [*ADULT_NUMBERS, "fnlwgt", *ADULT_CATEGORIES]),
    "Adult numbers": ("adult", ADULT_NUMBERS),
    "COMPAS": ("compas", [*COMPAS_NUMBERS, "sex", "c_charge_degree"]),
    "COMPAS numbers": ("compas", COMPAS_NUMBERS),
}
PRIVILEGED = {"adult": ("sex", "Male"), "compas": ("race", "Caucasian")}

NONE, REPAIR, RANDOM_REPAIR = "none", "repair", "randomized repair"
LAFTR, NOISY_LAFTR, GANSAN, TRANSPORT = "LAFTR", "noisy LAFTR", "GANSan", "transport"
METHODS = {
    REPAIR: ("Repair", {"ties": "deterministic"}),
    RANDOM_REPAIR: ("Repair", {}),
    LAFTR: ("LAFTR", {"noise": 0.0}),
    NOISY_LAFTR: ("LAFTR", {}),
    GANSAN: ("GANSan", {}),
    TRANSPORT: ("Transport", {}),
}
NETWORKS = (LAFTR, NOISY_LAFTR, GANSAN)

GROUP, TARGET = "privileged", "favorable"
PLAN = {"target": {"column": TARGET, "favorable": [1]}, "protected": {GROUP: {"privileged": [1]}}}
FITTED_SHARE = 0.7


@dataclass(frozen=True)
class Run:
    """The features before and after. The sanitizer saw the first `fitted` rows only."""

    before: pd.DataFrame
    after: pd.DataFrame
    group: pd.Series
    target: pd.Series
    fitted: int
    seed: int

    def split(self, rows):
        return rows[: self.fitted], rows[self.fitted :]

    def attack(self, name):
        """What one attack finds of the group. As its own original, the table is attacked once."""
        plan = PLAN | {"columns": {"keep": list(self.after)}, "attacks": {"run": [name]}}
        del plan["target"]
        original = self.after.join(self.group)
        report = fairveil.attack(self.after, plan=plan, original=original, seed=self.seed, jobs=1)
        return report[name]["by_protected"][GROUP]

    def rebuild(self, **options):
        attacks = {"run": ["reconstruction"], **options}
        plan = PLAN | {"columns": {"keep": list(self.before)}, "attacks": attacks}
        file, original = self.after.join(self.target), self.before.join([self.group, self.target])
        return fairveil.attack(file, plan=plan, original=original, seed=self.seed, jobs=1)[
            "reconstruction"
        ]


@cache
def load(table):
    name, columns = TABLES[table]
    dataset = fairveil.dataset(name)
    (protected, privileged), target = PRIVILEGED[name], dataset.plan.target
    flags = {
        GROUP: dataset.table[protected] == privileged,
        TARGET: dataset.table[target.column].isin(target.favorable),
    }
    return dataset.table[columns].join(pd.DataFrame(flags).astype(int))


@cache
def sanitize(table, method, strength, rows, seed, epochs=None):
    whole = load(table).sample(frac=1, random_state=seed, ignore_index=True)[:rows]
    fitted, after = int(FITTED_SHARE * len(whole)), whole
    if method != NONE:
        name, options = METHODS[method]
        sanitizer = getattr(fairveil.fairness, name)(
            GROUP, TARGET, strength=strength, random_state=seed, **options
        )
        if epochs:
            sanitizer.set_params(epochs=epochs)
        after = pd.concat(
            [sanitizer.fit_transform(whole[:fitted]), sanitizer.transform(whole[fitted:])]
        )
    before, after = (each.drop(columns=[GROUP, TARGET]) for each in (whole, after))
    return Run(before, after, whole[GROUP], whole[TARGET], fitted, seed)
