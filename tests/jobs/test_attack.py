import numpy as np
import pandas as pd
import pytest
from support import MARK, Desk, people, plan, run

import fairveil

INFERENCE = {"run": ["attribute_inference"]}


def town(rows=400, seed=0):
    """`height` gives `sex` away, and `luck` says nothing of it."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["F", "M"], rows)
    return pd.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(rows)],
            "sex": sex,
            "height": (rng.normal(165, 3, rows) + 20 * (sex == "M")).round(1),
            "luck": rng.integers(0, 1000, rows),
            "ill": rng.choice(list("abcd"), rows),
        }
    )


def keys(*attacks, **sections):
    return {
        "columns": {"quasi": ["height", "luck"], "sensitive": ["ill"], "identifiers": ["id"]},
        "protected": {"sex": {}},
        "attacks": {"run": list(attacks)},
    } | sections


TOWN = town()
COPY = TOWN[["height", "luck", "ill"]]


def test_a_column_that_the_plan_withholds_is_attacked_if_the_file_has_it():
    modest = keys("attribute_inference") | {"columns": {"keep": ["luck"]}}
    found = fairveil.attack(COPY, modest, original=TOWN, seed=0)
    assert found["attribute_inference"]["balanced_error"]["value"] < 0.05
    assert found["linkage"]["not_run"]
    assert found["linkage"]["risk"]["value"] is None


def test_a_shuffled_file_needs_its_key():
    shuffled, asked = COPY.sample(frac=1, random_state=0), keys("mutual_information")
    assert any("--key" in note for note in fairveil.attack(shuffled, asked, original=TOWN)["notes"])
    key = pd.DataFrame({"source_row": shuffled.index + 1})
    found = fairveil.attack(shuffled, asked, original=TOWN, key=key)
    assert found["metrics"]["mutual_information"]["value"] > 0.7
    with pytest.raises(fairveil.InputError, match="not true of"):
        fairveil.attack(shuffled, asked, original=TOWN, key=key[::-1])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"file": COPY.head(300)}, "300 rows and the original 400"),
        ({"control": town(seed=1).drop(columns="luck")}, "lacks 'luck'"),
        ({"control": town(seed=1).assign(luck="none")}, "'luck' is a category"),
        ({"outside": COPY}, "who its people are"),
    ],
)
def test_files_that_do_not_fit_say_how(changes, cause):
    with pytest.raises(fairveil.InputError, match=cause):
        fairveil.attack(**{"file": COPY, "original": TOWN, "plan": keys()} | changes)


def test_a_copy_is_at_risk_and_a_limit_says_so():
    asked = keys("membership", "inference", limits={"membership_risk": [0, 0.1], "ncp": [0, 0]})
    found = fairveil.attack(COPY, asked, original=TOWN, control=town(seed=1), seed=0)
    assert found["inference"]["risk"]["low"] > 0.8
    assert [check["name"] for check in found["checks"]] == ["membership_risk"]
    assert not found["passed"]


def test_linkage_against_an_outside_table():
    control = town(seed=1)
    outside = pd.concat([TOWN[::2], control[::2]])[["id", "luck", "height"]]
    found = fairveil.attack(
        COPY, keys("linkage"), original=TOWN, control=control, outside=outside, seed=0
    )
    assert found["linkage"]["risk"]["value"] > 0.9


def test_a_release_attacks_itself_and_limits_bind():
    private = keys() | {"privacy": {"method": "mondrian", "k": 10}, "attacks": {}}
    found = fairveil.release(TOWN, private, seed=0).report
    assert found["attacks"]["quick"]
    assert found["attacks"]["linkage"]["before"]["value"] > 0.8
    assert found["metrics"]["linkage_risk"]["value"] < 0.3
    with pytest.raises(fairveil.GuaranteeError, match="balanced_error"):
        fairveil.release(TOWN, private | {"limits": {"balanced_error": [0.4, 0.6]}}, seed=0)


def test_an_attack_that_is_switched_off_fails_its_limit():
    off = plan(attacks={"run": []}, limits={"linkage_risk": [0, 1]})
    with pytest.raises(fairveil.GuaranteeError, match="leaves it out"):
        fairveil.release(people(), off)


@pytest.mark.parametrize("rows", [2, 7, 25])
def test_very_small_tables_with_odd_names(rows):
    odd = {"height": "a b<c>", "luck": "0", "ill": "x=y"}
    table = town(rows).rename(columns=odd)
    asked = {"columns": {"quasi": ["a b<c>", "0"], "sensitive": ["x=y"]}, "protected": {"sex": {}}}
    found = fairveil.attack(table, asked, original=table, control=town(rows, 1).rename(columns=odd))
    assert all(one["value"] is not None or one["reason"] for one in found["metrics"].values())


def test_the_command_on_our_own_release(tmp_path):
    desk = Desk(tmp_path).put(keys=plan(attacks=INFERENCE))
    desk.release("--seed", 0)
    arguments = ["attack", desk.file, "--original", desk.table, "--plan", desk.plan]
    done = run(*arguments, "--key", desk.key, "--seed", 0, "--json", "--out", tmp_path / "audit")
    # Reweighing's weights differ by group, so they give it away.
    assert done.json["attribute_inference"]["balanced_error"]["value"] < 0.05
    assert MARK not in done.err
    assert (tmp_path / "audit/report.html").exists()
    desk.key.unlink()
    assert "--key" in run(*arguments).err


def test_lines_skipped_in_the_source_are_not_skipped_in_the_other_files(tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in ("file", "original", "control")}
    COPY.to_csv(files["file"], index=False)
    files["original"].write_text(TOWN.to_csv(index=False) + "a,b,c,d,e\n" * 2)
    town(seed=1).to_csv(files["control"], index=False)
    found = fairveil.attack(plan=keys(input={"skip_footer": 2}), **files)
    assert (found["rows"], found["control_rows"]) == (400, 400)
