import zipfile

import pandas as pd
import pyreadstat
import pytest

import fairveil

PERSON = dict.fromkeys(
    "REGION53 SEX MARRY53X FTSTU53X ACTDTY53 HONRDC53 RTHLTH53 MNHLTH53 HIBPDX CHDDX ANGIDX MIDX "  # noqa: SIM905
    "OHRTDX STRKDX EMPHDX CHBRON53 CHOLDX CANCERDX DIABDX JTPAIN53 ARTHDX ARTHTYPE ASTHDX ADHDADDX "
    "PREGNT53 WLKLIM53 ACTLIM53 SOCLIM53 COGLIM53 DFHEAR42 DFSEE42 ADSMOK42 PHQ242 EMPST53 "
    "POVCAT15 INSCOV15 EDUCYR HIDEG PCS42 MCS42 K6SUM42 RACEV2X DUPERSID".split(),
    1,
) | {"PANEL": 19, "HISPANX": 2, "AGE53X": 40}
PERSON |= dict.fromkeys(["OBTOTV15", "OPTOTV15", "ERTOT15", "IPNGTD15", "HHTOTD15"], 2)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRVEIL_DATA", str(tmp_path))
    return tmp_path


def write_survey(folder, people):
    file = folder / "made-up.xpt"
    pyreadstat.write_xport(pd.DataFrame(people, dtype=float), file, file_format_version=5)
    with zipfile.ZipFile(folder / "h181ssp.zip", "w") as archive:
        archive.write(file, "H181.SSP")


def test_the_recipe_on_a_made_up_survey(folder):
    kept = [
        {},
        {"HISPANX": 1, "AGE53X": 0},
        {"RACEV2X": 2, "ERTOT15": 1},
        {"FTSTU53X": -1, "PCS42": -9},
    ]
    dropped = [{"PANEL": 20}, {"CHDDX": -7}, {"EDUCYR": -9}]
    dropped += [{name: -1} for name in ("REGION53", "AGE53X", "MARRY53X", "ASTHDX")]
    write_survey(folder, [PERSON | change for change in dropped + kept])
    found = fairveil.dataset("meps")
    assert found.table[["AGE", "RACE", "UTILIZATION"]].to_numpy().tolist() == [
        [40, "White", 1],
        [0, "Non-White", 1],
        [40, "Non-White", 0],
        [40, "White", 1],
    ]
    assert set(found.table) == {*found.plan.released, "HONRDC"}
    assert "DUPERSID" not in found.table
    assert found.plan.attacks.run == []


def test_another_file_is_refused(folder):
    write_survey(folder, [{"PANEL": 19}])
    with pytest.raises(fairveil.InputError, match="no column HISPANX"):
        fairveil.dataset("meps")
    (folder / "h181.ssp").write_text("something else")
    with pytest.raises(fairveil.InputError, match="not a sound SAS transport file"):
        fairveil.dataset("meps")
