"""The tables of a release folder, and their verification."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.errors import Check, GuaranteeError
from fairveil.pipeline.line import Protected, basis_of
from fairveil.pipeline.sanitizing import untrue_columns
from fairveil.pipeline.source import Source
from fairveil.pipeline.verification import (
    audience_of,
    blurred_columns,
    is_separate,
    linking_checks,
)
from fairveil.privacy.records import Verification
from fairveil.privacy.separate import CLASS
from fairveil.privacy.verifier import sanitized_check, source_checks, verify_table
from fairveil.progress import step

_CODE_DIGITS = 10


def person_codes(source: Source, seed: int) -> pd.Series | None:
    """Each source row's code. Codes are sparse, so they tell neither the order nor who is gone."""
    if not source.plan.columns.person_codes or source.person is None:
        return None
    rng, count = np.random.default_rng([seed, source.digest, 1]), source.person.max() + 1
    letters = "".join(rng.choice(list("BCDFGHJKLMNPQRSTVWXZ"), 4))
    numbers = pd.Series(rng.choice(10**_CODE_DIGITS, count, replace=False))
    codes = f"{letters}-" + numbers.astype("str").str.zfill(_CODE_DIGITS)
    return codes.take(source.person).reset_index(drop=True)


def whole_table(source: Source, protected: Protected, codes: pd.Series | None) -> pd.DataFrame:
    """All that is published, in one table."""
    table = protected.table
    if protected.classes is not None:
        table = table.assign(**{CLASS: protected.classes})
    if codes is not None:
        table = table.assign(**{str(source.plan.columns.person): codes})
    return table


def verified(
    table: pd.DataFrame, expected: pd.DataFrame, source: Source, protected: Protected
) -> Verification:
    """Verify what is about to be published, against the plan and the source."""
    source = protected.synthetic or source
    with step("Verifying"):
        if set(table.columns) != set(expected.columns) or len(table) != len(expected):
            raise GuaranteeError([Check("file", "the planned rows and columns", "others", False)])
        basis, rows = basis_of(source, protected), protected.source_rows
        untrue, blurred = untrue_columns(source.plan), blurred_columns(basis.plan)
        true = [name for name in source.released if name not in (*untrue, *blurred)]
        checks = source_checks(table[true], source.table, rows, source.labels)
        if changed := [name for name in basis.released if name not in (*true, *blurred)]:
            checks.append(sanitized_check(table[changed], basis.table, rows, source.labels))
        checks += linking_checks(table, source, rows, untrue)
        if protected.synthetic:
            passed = all(check.passed for check in checks)
            checks = [
                Check("cells", "the synthetic ones", "as asked" if passed else "others", passed)
            ]
        return verify_table(
            table,
            basis.plan,
            weighted=protected.weighted,
            against_source=checks,
            audience=audience_of(source, rows),
            separate=is_separate(source.plan),
        )
