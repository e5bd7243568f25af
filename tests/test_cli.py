import signal
import subprocess
import sys

import pytest
from support import MARK, Desk, contents, people, privacy_plan, run

import fairveil
from fairveil.datasets import Dataset


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.mark.parametrize("arguments", [["--help"], ["release", "--help"]])
def test_help_imports_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fairveil", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "sklearn", "numba", "matplotlib"}


def test_inspect_imports_no_model_and_no_compiler(tmp_path):
    (file := tmp_path / "people.csv").write_text("age,sex\n31,F\n52,M\n")
    command = [sys.executable, "-X", "importtime", "-m", "fairveil", "inspect", file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"scipy", "sklearn", "numba", "matplotlib", "jinja2"}


def test_version():
    assert run("--version").out == f"fairveil {fairveil.__version__}\n"


@pytest.mark.parametrize(
    "line",
    [
        "publish",
        "release people.csv",
        "release people.csv --plan plan.toml --out out --seed -1",
        "release people.csv --plan plan.toml --out out --format xlsx",
        "release absent.csv --plan plan.toml --out out",
        "release people.csv --plan absent.toml --out out",
        "release plan.toml --plan people.csv --out out",
        "release . --plan plan.toml --out out",
        "release people.csv --plan plan.toml --out people.csv/out",
        "verify absent.csv --plan plan.toml",
        "inspect people.csv --plan-out plan.toml",
        "inspect people.csv --plan-out people.csv --force",
        "inspect people.csv --plan-out . --force",
        "dataset adlut --out out",
    ],
)
def test_bad_usage_exits_2_and_changes_nothing(desk, monkeypatch, line):
    monkeypatch.chdir(desk.folder)
    before = contents(desk.folder)
    printed = run(*line.split())
    assert (printed.code, printed.out) == (2, "")
    assert printed.err
    assert MARK not in printed.err
    assert contents(desk.folder) == before


def test_inspect_as_json(desk):
    printed = run("inspect", desk.table, "--json")
    assert printed.json["rows"] == 120
    found = {c["name"]: (c["type"], c["missing"]) for c in printed.json["columns"]}
    assert (found["age"], found["zip"]) == (("number", 0), ("category", 0))
    assert MARK not in printed.out


def test_the_demo_runs_again_but_spares_a_real_release(desk, monkeypatch):
    """On a small table. The tutorial and the example of `fairveil.demo` run the real one."""
    small = Dataset("hospital", people(), desk.plan.read_text("utf-8"), "")
    monkeypatch.setattr("fairveil.jobs.demo.hospital", lambda: small)
    monkeypatch.chdir(desk.folder)
    desk.out = desk.folder / "fairveil-demo"
    assert run("demo").code == 0
    assert run("demo", "--json").json["passed"]
    desk.put(keys=privacy_plan()).release("--force")
    before = contents(desk.out)
    assert run("demo").code == 2
    assert contents(desk.out) == before


def test_a_bug_shows_no_value(desk, monkeypatch):
    def fail(*arguments, **options):
        raise KeyError(MARK)

    monkeypatch.delenv("FAIRVEIL_DEBUG", raising=False)
    monkeypatch.setattr(fairveil, "release", fail)
    assert "KeyError" in desk.release(code=3).err


def test_a_termination_while_writing_leaves_nothing(desk):
    script = (
        "import signal; from fairveil import cli;"
        "from fairveil.jobs.releasing import publishing as f;"
        "f.write_report = lambda *_: signal.raise_signal(signal.SIGTERM); cli.main()"
    )
    desk.put(keys={"columns": {"keep": ["visits"]}})
    arguments = ["release", desk.table, "--plan", desk.plan, "--out", desk.out]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, b"")
    assert {entry.name for entry in desk.folder.iterdir()} == {"people.csv", "plan.toml"}


@pytest.mark.usefixtures("real_data")
def test_adult_is_published_whole_at_k_10(tmp_path):
    desk = Desk(tmp_path)
    written = run("dataset", "adult", "--out", tmp_path, "--json").json
    desk.table, desk.plan = written["table"], written["plan"]
    report = desk.release("--seed", 1, "--json").json
    data = desk.data
    assert len(data) == written["rows"]
    assert data.groupby(report["plan"]["columns"]["quasi"]).size().min() >= 10
    assert report["metrics"]["ncp"]["value"] <= 0.045


@pytest.mark.parametrize(
    ("entries", "types"),
    [
        (["a=true", "b=1960-01-01"], ["date", "date", "date"]),
        (["date=FALSE"], ["number", "number", "number"]),
        (["false"], ["number", "number", "number"]),
        (["a"], None),
        (["a=soon"], None),
    ],
)
def test_dates_are_settled_by_an_option(tmp_path, entries, types):
    (table := tmp_path / "t.csv").write_text("a,b,date\n43921,5,20200331\n43922,9,20200401\n")
    done = run("inspect", table, "--json", *(part for one in entries for part in ("--dates", one)))
    if types is None:
        assert (done.code, "--dates" in done.err) == (2, True)
    else:
        assert [column["type"] for column in done.json["columns"]] == types
