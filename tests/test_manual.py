import re
import tomllib
from pathlib import Path

import pytest

import fairveil
from fairveil.evaluation.limits import METRICS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch, request):
    code = "\n".join(blocks(page, "python"))
    if "dataset" in code:
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(code, names)
    assert "fairveil" in names


def test_plans_load():
    plans = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert plans
    for keys in plans:
        fairveil.Plan.from_dict({"columns": {}} | keys)


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


def test_every_public_name_and_limit_is_listed():
    library, plan = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("library.md", "plan.md")
    )
    public = [*fairveil.__all__, *fairveil.privacy.__all__, *fairveil.fairness.__all__]
    assert [name for name in public if name not in library] == []
    assert [name for name in METRICS if f"`{name}`" not in plan] == []
