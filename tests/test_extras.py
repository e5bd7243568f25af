import json
import re
import sys

import pandas as pd
import pytest

from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.privacy import PrivateNaiveBayes


def test_only_noise_needs_the_dp_extra(monkeypatch):
    for name in ["opendp", *(name for name in sys.modules if name.startswith("opendp."))]:
        monkeypatch.setitem(sys.modules, name, None)
    table, domains = pd.DataFrame({"x": ["a", "b"]}), {"x": ["a", "b"]}
    assert (
        PrivateNaiveBayes(float("inf"), domains, [0, 1]).fit(table, [0, 1]).score(table, [0, 1])
        == 1
    )
    with pytest.raises(InputError, match=re.escape('pip install ".[dp]"')):
        PrivateNaiveBayes(1, domains, [0, 1]).fit(table, [0, 1])


def test_a_broken_package_is_not_called_missing(tmp_path, monkeypatch):
    (tmp_path / "half_installed.py").write_text("import its_lost_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="its_lost_dependency"):
        require("half_installed", "dp")


def advice(folder, monkeypatch, origin):
    """The message for a missing extra, where the installer recorded `origin`."""
    info = folder / "fairveil-9.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: fairveil\nVersion: 9\n")
    (info / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(folder)
    with pytest.raises(InputError) as raised:
        require("not_installed_anywhere", "dp")
    return str(raised.value)


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}


@pytest.mark.parametrize("url", ["https://example.org/f.git", "ssh://git@example.org/f.git"])
def test_an_extra_comes_from_the_commit_that_was_installed(tmp_path, monkeypatch, url):
    said = advice(tmp_path, monkeypatch, {"url": url, **GIT})
    assert said.endswith(f'pip install "fairveil[dp] @ git+{url}@abc123"')


def test_an_extra_comes_from_the_wheel_while_it_is_there(tmp_path, monkeypatch):
    wheel = tmp_path / "my wheels.whl"
    origin = {"url": wheel.as_uri(), "archive_info": {}}
    assert '"FILE.whl[dp]"' in advice(tmp_path, monkeypatch, origin)
    wheel.touch()
    assert advice(tmp_path, monkeypatch, origin).endswith(f'"fairveil[dp] @ {wheel.as_uri()}"')


@pytest.mark.parametrize(
    "origin",
    [
        None,
        {},
        {"url": "file:///", "dir_info": {"editable": True}},
        {"url": "https://token@example.org/f.git", **GIT},
        {"url": "https://example.org/f.git?token", **GIT},
        {"url": "https://example.org/f.whl", "archive_info": {}},
    ],
)
def test_otherwise_each_way_to_install_is_named(tmp_path, monkeypatch, origin):
    said = advice(tmp_path, monkeypatch, origin)
    assert re.findall(r'pip install "(.*?)"', said) == [
        ".[dp]",
        "FILE.whl[dp]",
        "fairveil[dp] @ git+ADDRESS",
    ]
    assert "example.org" not in said
