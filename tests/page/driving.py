"""The command's server in a process of its own, and a steward at its page."""

import http.client
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from urllib.parse import parse_qs, quote, urlsplit

SLOW = 180_000


class Server:
    """All that it writes lies in `home`, and all that it says in `log`."""

    def __init__(self, folder, *arguments, program=(sys.executable, "-m", "fairveil")):
        self.home, self.log = folder / "home", folder / "log"
        self.home.mkdir()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*program, "app", "--no-browser", *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=os.environ | {"TMPDIR": str(self.home)},
                text=True,
            )
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]
        self.origin = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.said = self.process.communicate(timeout=60)[0] + self.log.read_text()

    def url(self, path):
        return f"{self.origin}/{path}?token={self.token}"

    def files(self):
        return sorted(path for path in self.home.rglob("*") if path.is_file())

    def ask(self, method, path, body=None, token=True, **headers):
        """A header that is None is left out."""
        headers = ({"Origin": self.origin} if method == "POST" else {}) | headers
        token = self.token if token is True else token
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        sent = {name.replace("_", "-"): v for name, v in headers.items() if v is not None}
        connection.request(method, f"/{path}" + (f"?token={token}" if token else ""), body, sent)
        answer = connection.getresponse()
        answer.content = answer.read()
        connection.close()
        return answer

    def screen(self, name):
        answer = self.ask("GET", name)
        assert answer.status == 200, answer.content
        return answer.content.decode()

    def do(self, action, **asked):
        return json.loads(self.ask("POST", f"do/{action}", json.dumps(asked)).content)["done"]

    def upload(self, name, content, **asked):
        header = quote(json.dumps({"screen": "open", "text": name} | asked))
        return json.loads(self.ask("POST", "upload", content, x_asked=header).content)["done"]

    def plan(self):
        return tomllib.loads(self.screen("plan.toml"))


class Steward:
    """Each step waits until the page has drawn its result. `strays` should stay empty."""

    def __init__(self, browser, server, width=1024):
        self.server, self.strays = server, []
        self.context = browser.new_context(viewport={"width": width, "height": 768})
        self.context.set_default_timeout(60_000)
        self.context.on("request", self._requested)
        self.context.on("console", lambda message: self.strays.append(message.text))
        self.context.on("weberror", lambda error: self.strays.append(str(error.error)))
        self.page = self.context.new_page()
        self.page.on("dialog", lambda dialog: self.strays.append(dialog.message))
        self.page.goto(server.address)

    def _requested(self, request):
        if not request.url.startswith(self.server.origin + "/"):
            self.strays.append(request.url)

    def settled(self):
        self.wait_for("html:not(.busy)")

    def wait_for(self, selector):
        self.page.wait_for_selector(f"{selector}, #trouble:not([hidden])", timeout=SLOW)
        assert not self.page.locator("#trouble").text_content()

    def follow(self, link):
        with self.page.expect_navigation():
            link.click()

    def go(self, step):
        self.follow(self.page.get_by_role("navigation").get_by_role("link", name=step))

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()
        self.settled()

    def unfold(self, summary):
        self.page.locator("summary", has_text=summary).click()

    def choose(self, label, option):
        self.field(label).select_option(label=option)
        self.settled()

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()
        self.settled()

    def tick(self, label, within="main"):
        self.page.locator(f"{within} label.tick", has_text=label).first.locator("input").click()
        self.settled()

    def give(self, *files, to="#table-file"):
        self.page.set_input_files(to, files)
        self.settled()

    def text(self, selector="main"):
        return self.page.locator(selector).inner_text()

    def release(self, button="Make the release"):
        self.press(button)
        self.wait_for("#verdict:not(.stale), #failure")
        return self.text("main h1")

    def download(self, link, folder):
        """The name that it is saved under. An archive is unpacked in `folder`."""
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=link).first.click()
        started.value.save_as(file := folder / started.value.suggested_filename)
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                archive.extractall(folder)
        return file.name
