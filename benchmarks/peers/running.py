"""Our end of the exchange with a peer, which runs in its own environment."""

import json
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE.parents[1] / ".venv-peers"
MOST_SECONDS = 300


class PeerError(Exception):
    """The message stands in the table, in place of the peer's figure."""


def version(name):
    pins = dict(line.split("==") for line in (HERE / f"{name}.txt").read_text().split())
    return pins[name]


def python(name):
    if not (ENVIRONMENTS / name / ".installed").exists():
        raise PeerError("failed to install")
    return ENVIRONMENTS / name / "bin" / "python"


def run(name, table, **settings):
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        table.to_csv(folder / "table.csv", index=False)
        (folder / "settings.json").write_text(json.dumps(settings))
        command = [python(name), HERE / f"run_{name}.py", folder]
        try:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=MOST_SECONDS)
        except subprocess.TimeoutExpired:
            raise PeerError(f"did not finish in {MOST_SECONDS} s") from None
        except subprocess.CalledProcessError:
            raise PeerError("failed to run") from None
        return json.loads((folder / "answer.json").read_text())
