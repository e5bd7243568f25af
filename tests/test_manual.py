import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer
from support import run

import fairveil
from fairveil import cli
from fairveil.evaluation.limits import METRICS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module", autouse=True)
def _one_demo(tmp_path_factory):
    """Most pages start with the demo. It runs for the first, and the others get a copy."""
    real, made = fairveil.demo, {}

    def demo(out, *, seed=None, force=False):
        if seed in made:
            shutil.copytree(made[seed][1], out)
        else:
            result = real(out, seed=seed, force=force)
            made[seed] = result, shutil.copytree(out, tmp_path_factory.mktemp("demo") / "kept")
        return made[seed][0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fairveil, "demo", demo)
        yield


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch, request):
    code = "\n".join(blocks(page, "python"))
    if "dataset" in code:
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(code, names)
    assert "fairveil" in names


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fairveil ")]


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/tutorial.md"
    Path("plan.toml").write_text(blocks(page, "toml")[0], encoding="utf-8")
    refusal, edit = blocks(page, "text")[0], tomllib.loads(blocks(page, "toml")[1])
    for arguments in commands(page):
        if arguments[0] == "assess":
            # A sweep has no limit to meet, so how it ends does not depend on the number of rows.
            lines = Path(arguments[1]).read_bytes().splitlines(keepends=True)
            arguments[1] = "fewer.csv"
            Path(arguments[1]).write_bytes(b"".join(lines[:2001]))
        done = run(*arguments)
        if arguments[0] == "release" and "--force" not in arguments:
            assert done.code == 1
            assert " ".join(done.out.split()).startswith(" ".join(refusal.split()))
            mended = fairveil.Plan.load("plan.toml").changed(**edit)
            Path("plan.toml").write_text(mended.to_toml(), encoding="utf-8")
        else:
            assert done.code == 0, (arguments, done.err)
    assert json.loads(Path("release/private/report.json").read_bytes())["verdict"] == "ready"
    for written in ("release/private", "audit", "sweep", "tuned"):
        assert Path(written, "report.html").exists()


def test_every_other_command_has_the_options_that_it_is_shown_with():
    """These name the reader's own files, so they are parsed and not run."""
    program = typer.main.get_command(cli.app)
    shown = [arguments for page in PAGES for arguments in commands(page)]
    assert shown
    for name, *arguments in shown:
        program.commands[name].make_context(name, arguments)


def test_plans_load():
    plans = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert plans
    for keys in plans:
        fairveil.Plan.from_dict({"columns": {}} | keys)


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.+)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_to_a_section_find_its_heading():
    lost = [
        (page.name, file, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", page.read_text("utf-8"))
        if anchor not in anchors(page.parent / file if file else page)
    ]
    assert lost == []


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"/{page.name})" not in manual] == []


def test_every_public_name_and_limit_is_listed():
    library, plan = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("library.md", "plan.md")
    )
    public = [*fairveil.__all__, *fairveil.privacy.__all__, *fairveil.fairness.__all__]
    assert [name for name in public if name not in library] == []
    assert [name for name in METRICS if f"`{name}`" not in plan] == []
