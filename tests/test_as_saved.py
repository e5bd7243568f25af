"""Tables and plans as people save them, and the options that settle how a table is read."""

import gzip
import re
import tomllib

import pytest
import typer.main
from support import Desk, people, plan, privacy_plan, run

from fairveil import InputError, Plan, cli
from fairveil.plan.input import Input


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path).put(keys=privacy_plan())


def released(desk, *options):
    desk.release("--seed", 1, "--force", *options)
    return desk.file.read_bytes()


def test_every_setting_is_an_option_of_every_command_that_reads_a_table():
    for name, command in typer.main.get_command(cli.app).commands.items():
        # The page asks for a setting when the table needs one.
        if name not in ("demo", "dataset", "app"):
            flags = {flag for parameter in command.params for flag in parameter.opts}
            assert {f"--{key.replace('_', '-')}" for key in Input.model_fields} <= flags, name


def test_an_option_overrides_its_own_key_in_the_plan(desk):
    clean = released(desk)
    people().to_csv(desk.table, sep=";", index=False)
    desk.put(keys=privacy_plan(input={"separator": "tab", "day_first": True, "case": "keep"}))
    desk.release("--force", code=2)
    assert released(desk, "--separator", "Semicolon", "--month-first") == clean
    stored = Plan.load(desk.private / "plan.toml").input
    assert stored == Input(separator=";", day_first=False, case="keep")


def test_inspect_carries_options_into_the_starter_plan(desk):
    people().to_csv(desk.table, header=False, index=False)
    found = run("inspect", desk.table, "--no-header", "--skip-lines", 0, "--json").json
    assert found["rows"] == 120
    assert tomllib.loads(found["starter_plan"])["input"] == {"header": False, "skip_lines": 0}


def test_the_settings_do_not_apply_to_our_release_or_its_key(desk):
    text = people().to_csv(index=False, sep=";")
    desk.table.write_text(f"Staff\n{text}The end\n", encoding="utf-16")
    settings = {"encoding": "utf-16", "separator": ";", "skip_lines": 1, "skip_footer": 1}
    desk.put(keys=privacy_plan(input=settings)).release()
    assert len(desk.data) == 120
    assert desk.verify().json["passed"]


@pytest.mark.parametrize("option", ["--decimal", "--encoding", "--separator", "--mixed"])
def test_a_bad_option_is_named(desk, option):
    assert f"{option} should" in desk.release(option, "nonsense", code=2).err


def test_a_table_saved_in_other_ways_gives_the_same_bytes(desk):
    table = people().assign(visits=lambda t: t["visits"].astype(int) + 0.25)
    table["diagnosis"] += "-fièvre aiguë"
    clean, text = released(desk.put(table)), table.to_csv(index=False, lineterminator="\n")
    ways = {
        "excel.CSV": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "unicode.txt": text.replace(",", "\t").encode("utf-16"),
        "french.csv": table.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
        "titled.csv": f"Staff,,,,,,\n\n{text},,,,,,\n".encode(),
        "padded.csv": text.replace(",", " | ").encode(),
        "packed.csv.gz": gzip.compress(text.encode()),
        "typed.parquet": table.to_parquet(),
    }
    for name, data in ways.items():
        desk.table = desk.folder / name
        desk.table.write_bytes(data)
        assert released(desk) == clean, name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_plan_reads_alike_however_it_was_saved(desk, encoding, end):
    clean = Plan.load(desk.plan)
    desk.plan.write_text(f"# für\n{clean.to_toml()}", encoding=encoding, newline=end)
    assert Plan.load(desk.plan) == clean


def test_a_plan_typed_loosely_gives_the_same_bytes(desk):
    table = people().replace({"hired": {"yes": "1", "no": "0"}})
    clean = released(desk.put(table, plan(target={"favorable": [1]}, limits={"ncp": [0, 1]})))
    loose = {
        "Columns": {"QUASI": ["Age ", "SEX", " zip"], "Sensitive": "Diagnosis", "keep": "Visits"},
        "TARGET": {"Column": "Hired", "Favorable": 1.0},
        "Protected": {"Sex": {"Privileged": " m"}},
        "Privacy": {"Method": "Mondrian", "K": 5.0},
        "Fairness": {"method": "REWEIGH "},
        "Attacks": {"Run": []},
        "Limits": {"NCP": [0, 1]},
    }
    assert released(desk.put(keys=loose)) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quasi = [“age”]", "curly quotes"),
        ('quasi\u00a0= ["age"]', "non-breaking"),
        (r'hierarchies = { zip = "C:\Users\zip.csv" }', "backslash"),
        ("person_codes = True", "lower case"),
        ("[privacy]\nmethod = 'mondrian'\nk = 10\nK = 2", "'k' is given twice"),
        ("[privacy]\nmethod = 'mondrian'\nk = inf", "[privacy] k"),
        ("keep = " + "9" * 5000, "not valid TOML"),
    ],
    ids=range(7),
)
def test_a_slip_in_a_plan_is_named(desk, text, cause):
    desk.plan.write_text(f"[columns]\n{text}\n", encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(cause)):
        Plan.load(desk.plan)
