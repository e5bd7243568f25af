"""Who may ask the page's server, what it keeps, and what it says."""

import json
import re
import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from page.driving import Server
from support import MARK, people, run

from fairveil.page.uploads import MAX_BYTES

CSV = people().to_csv(index=False).encode()
READS = [
    "",
    "columns",
    "column-2",
    "plan.toml",
    "plan.zip",
    "static/page.js",
    "releases/1/public.zip",
]
WRITES = ["do/open_demo", "upload", "close"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guard")) as started:
        assert started.upload("people.csv", CSV)
        yield started


def test_it_prints_its_address_and_listens_on_loopback_alone(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", server.address)
    if not (table := Path("/proc/net/tcp")).exists():
        pytest.skip("only Linux lists its sockets in a file")
    rows = [line.split() for line in table.read_text().splitlines()[1:]]
    listening = [
        row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")
    ]
    assert listening == [f"0100007F:{server.port:04X}"]


@pytest.mark.parametrize("token", [None, "wrong", "%C3%A9"])
def test_every_route_needs_the_token(server, token):
    asked = [("GET", path) for path in (*READS, "absent")] + [("POST", path) for path in WRITES]
    assert {server.ask(method, path, "{}", token).status for method, path in asked} == {403}
    assert "people.csv" in server.screen("")


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1", "127.0.0.1:1", "127.0.0.1.test:{}"])
def test_another_host_is_refused(server, host):
    assert server.ask("GET", "", Host=host.format(server.port)).status == 403


@pytest.mark.parametrize("origin", [None, "null", "http://example.test", "http://127.0.0.1:1"])
def test_another_origin_changes_nothing(server, origin):
    assert {server.ask("POST", path, "{}", Origin=origin).status for path in WRITES} == {403}
    assert server.ask("GET", "", Origin=origin).status == (403 if origin else 200)
    assert "people.csv" in server.screen("")


@pytest.mark.parametrize("token", [True, None])
def test_every_answer_has_the_strict_policy(server, token):
    for path in (*READS, "absent"):
        headers = server.ask("GET", path, token=token).headers
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert (headers["Cache-Control"], headers["Set-Cookie"]) == ("no-store", None)


@pytest.mark.parametrize(
    "path", ["static/..%2Fguard.py", "static/guard.py", "releases/1/plan.toml"]
)
def test_it_serves_no_other_file(server, path):
    assert server.ask("GET", path).status == 404


@pytest.mark.parametrize("body", ["", "[1]", '{"path": 3}'])
def test_a_request_that_the_page_never_makes_changes_nothing(server, body):
    before = server.plan()
    assert server.ask("POST", "do/set_key", body).status == 400
    assert server.plan() == before


def test_a_file_over_the_limit_is_refused_before_it_is_sent(server):
    before, asked = server.files(), json.dumps({"screen": "open", "field": "table-file"})
    answer = server.ask("POST", "upload", x_asked=asked, Content_Length=str(MAX_BYTES + 1))
    assert answer.status == 413
    assert "The file is over 500 MB" in server.screen("open")
    assert server.files() == before


def test_an_upload_of_no_stated_size_is_refused(server):
    assert server.ask("POST", "upload", x_asked="{}", Transfer_Encoding="chunked").status == 411


def test_uploads_lie_in_a_folder_of_their_owners_whatever_their_name(tmp_path):
    with Server(tmp_path) as server:
        assert server.upload("../../../out\\side.csv", CSV)
        (folder,), (file,) = server.home.iterdir(), server.files()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert (file.parent.parent, file.read_bytes()) == (folder, CSV)
        assert server.upload("second.csv", CSV)
        assert [file.name for file in server.files()] == ["second.csv"]


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "close"])
def test_its_end_removes_all_files_and_no_log_holds_a_value(tmp_path, ending):
    with Server(tmp_path) as server:
        assert server.upload(f"{MARK}.csv", CSV.replace(b"visits", MARK.encode()))
        assert server.do("release")
        server.ask("GET", MARK)
        server.ask("POST", "do/mend", json.dumps({"value": MARK}))
        assert server.ask("POST", "do/pick", json.dumps({"value": MARK})).status == 500
        if ending == "close":
            server.ask("POST", "close")
        else:
            server.process.send_signal(getattr(signal, ending))
        assert server.process.wait(30) == 0
    assert list(server.home.iterdir()) == []
    assert server.said == "fairveil failed with an unexpected TypeError; this is a bug.\n"


def test_a_table_that_is_named_at_the_start_is_opened_and_never_removed(tmp_path):
    (file := tmp_path / "named.csv").write_bytes(CSV)
    with Server(tmp_path, file) as server:
        assert "120 rows" in server.screen("open")
        assert server.upload("other.csv", CSV)
    assert file.read_bytes() == CSV


def test_a_port_in_use_and_an_absent_table_get_one_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = run("app", "--no-browser", "--port", taken.getsockname()[1])
    assert (found.code, found.out) == (2, "")
    assert "cannot be used" in found.err
    assert "There is no file" in run("app", tmp_path / "absent.csv").err


def test_a_worker_does_not_outlive_a_server_that_is_killed(tmp_path):
    program = (
        "import functools, pathlib, time; from fairveil.page.worker import Worker;"
        f"w = Worker(functools.partial(time.sleep, 600), pathlib.Path({str(tmp_path)!r}));"
        "print(w._process.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        state = Path(f"/proc/{int(parent.stdout.readline())}/cmdline")
        parent.kill()
    if not Path("/proc/self").exists():
        pytest.skip("only Linux lists its processes in a folder")
    deadline = time.monotonic() + 60
    while state.exists() and state.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.1)
