"""A steward's way through the page, in a browser."""

import time
from collections import Counter

import openpyxl
import pandas as pd
import pytest
import tomli_w
from page.driving import Server, Steward
from support import people, plan, run

QUASI, PRIVATE = "An outsider could know it", "A private fact"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("steward")) as started:
        yield started
    assert started.said == ""


@pytest.fixture
def steward(browser, server):
    """Every test also holds the page to fetch nothing from elsewhere, and to log no complaint."""
    server.upload("blank.toml", b"[columns]")
    server.do("start_again")
    yield (made := Steward(browser, server))
    made.context.close()
    assert made.strays == []


def opened(steward, folder, table, keys=None, name="people.csv"):
    table.to_csv(file := folder / name, index=False)
    if keys:
        (folder / "given.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")
    steward.give(file, *[folder / "given.toml"] * bool(keys))
    return file


def fits(steward):
    return steward.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def workbook(file):
    table = people(400).rename(columns={"hired": "referred"})
    table["admitted"] = [f"{1 + row % 12:02}/{1 + row // 40:02}/2024" for row in range(400)]
    table.loc[table["age"].astype(int) > 55, "diagnosis"] = "frailty"
    book = openpyxl.Workbook()
    for row in (["code", "meaning"], ["F", "female"], ["M", "male"]):
        book.active.append(row)
    sheet = book.create_sheet("Stays")
    for row in (["Stays of 2024"], [], list(table), *table.to_numpy().tolist()):
        sheet.append(row)
    book.save(file)
    return file


def test_from_a_workbook_to_a_determination_that_the_command_repeats(browser, tmp_path):
    with Server(tmp_path) as server:
        steward = Steward(browser, server)
        steward.go("Columns")
        assert "There is no table yet" in steward.text()
        steward.go("Open")
        steward.give(file := workbook(tmp_path / "stays.xlsx"))
        steward.choose("Which sheet holds the table?", "Stays")
        steward.choose("Which day is 01/02/2020?", "1 February: day first")
        assert "2024-01-02" in steward.text("#read")

        steward.go("Columns")
        steward.choose("Role of admitted", "Leave it out")
        steward.follow(steward.page.get_by_label("Treatment of zip"))
        steward.tick("02139", "#grouping")
        steward.tick("02140", "#grouping")
        steward.field("Name of the group").fill("Cambridge")
        steward.press("Make the group")
        assert "02139 and 02140" in steward.text(".group")

        steward.go("Sharing")
        steward.tick("A known recipient")
        steward.type("Recipient", "The outcomes unit")
        steward.choose("How likely is anyone there to try?", "0.1: audited controls, and no motive")
        steward.choose("What will they predict?", "referred")
        assert steward.page.locator(".faults p").count() == 0
        steward.tick("yes", "#favorable")
        steward.field("Add a column").select_option(label="sex")
        steward.press("Add")

        steward.go("Release")
        assert steward.release().startswith("Refused")
        assert steward.page.locator("#get-public").count() == 0
        assert server.ask("GET", "releases/1/public.zip").status == 303
        assert "A private fact could be read off" in steward.text("#cautions")
        steward.press("Accept")
        assert "Say why" in steward.text("#caution-1-reason-faults")
        while (reasons := steward.page.locator("input[name=reason]")).count():
            reasons.first.fill("The unit knows already.")
            steward.press("Accept")
        assert steward.release("Release again").startswith("Ready to share, with")
        assert fits(steward)

        names = [steward.download(f"Download to {use}", tmp_path) for use in ("share", "keep")]
        assert [name.split("-20")[0] for name in names] == [
            "TO-SHARE-public-data",
            "DO-NOT-SHARE-private-evidence",
        ]
        assert steward.download("Save the plan", tmp_path) == "DO-NOT-SHARE-plan.zip"
        steward.context.add_init_script("window.print = () => { window.printed = true; };")
        with steward.page.expect_popup() as report:
            steward.press("Print the determination")
        report.value.wait_for_function("() => window.printed")
        report.value.emulate_media(media="print")
        assert "The unit knows already." in report.value.locator("#determination").text_content()

        steward.go("Sharing")
        steward.tick("Anyone")
        assert server.ask("GET", "releases/2/public.zip").status == 303
        steward.follow(steward.page.get_by_role("link", name="Finish"))
        steward.page.get_by_role("button", name="Stop fairveil").click()
        assert server.process.wait(30) == 0
    assert (steward.strays, server.said, server.files()) == ([], "", [])

    rows = pd.read_csv(tmp_path / "public" / "data.csv", dtype=str)
    assert min(Counter(map(tuple, rows[["age", "sex", "zip"]].to_numpy())).values()) >= 11
    assert not {"name", "admitted"} & set(rows)
    seed = (saved := tmp_path / "plan.toml").read_text().splitlines()[0].split()[-1]
    assert (
        run("release", file, "--plan", saved, "--out", tmp_path / "again", "--seed", seed).code == 0
    )
    again = tmp_path / "again" / "public" / "data.csv"
    assert again.read_bytes() == (tmp_path / "public" / "data.csv").read_bytes()
    assert run("verify", again, "--plan", tmp_path / "private" / "plan.toml").code == 0


def test_the_demo_is_one_click_away_and_cancel_leaves_nothing(browser, tmp_path):
    with Server(tmp_path) as server:
        steward = Steward(browser, server)
        steward.press("Try a made-up hospital table")
        assert "20,000 rows" in steward.text("#read")
        before, keys = sorted(server.home.rglob("*")), server.plan()
        steward.go("Release")
        steward.press("Make the release")
        steward.wait_for(".progress .done")
        steward.page.reload()
        steward.press("Cancel")
        assert "Make the release" in steward.text()
        time.sleep(1)
        assert (sorted(server.home.rglob("*")), server.plan()) == (before, keys)
    assert steward.strays == []
    steward.page.get_by_role("button", name="Make the release").click()
    assert "no longer running" in steward.page.wait_for_selector("#trouble").inner_text()


def test_the_risk_follows_a_role_by_keyboard_and_a_reload_loses_nothing(steward, tmp_path):
    def unique(*names):
        return f"{(~table.duplicated(list(names), keep=False)).mean():.1%}"

    opened(steward, tmp_path, table := people(300), plan())
    steward.go("Columns")
    assert steward.text("#unique") == unique("age", "sex", "zip")
    steward.field("Role of zip").focus()
    steward.page.keyboard.press("ArrowDown")
    steward.settled()
    assert steward.text("#unique") == unique("age", "sex")
    assert steward.page.evaluate("document.activeElement.ariaLabel") == "Role of zip"
    steward.follow(steward.page.get_by_label("Treatment of age"))
    steward.field("Cap at").press_sequentially("sixty")
    steward.wait_for("#top-faults p")
    assert steward.page.evaluate("document.activeElement.id") == "top"
    steward.field("Cap at").fill("60")
    steward.page.reload()
    steward.page.reload()
    assert steward.field("Cap at").input_value() == "60"
    assert steward.server.plan()["columns"]["sensitive"] == ["diagnosis", "zip"]


def test_a_point_is_picked_and_its_caution_mended(steward, tmp_path):
    keys = plan(target=None, fairness=None, attacks=None, sharing={"access": "public"})
    opened(steward, tmp_path, people(400), keys)
    steward.go("Choose")
    steward.wait_for("#compared")
    rows = steward.page.locator("#points tbody tr")
    assert rows.count() == steward.page.locator(".mark").count() > 5
    assert "refused" in rows.first.inner_text() or "caution" in rows.first.inner_text()
    steward.press("Use it")
    assert steward.server.plan()["privacy"]["k"] >= 11
    assert "sex: " in steward.text("#loss-by-group")
    assert steward.page.locator("#sample .changed").count() > 0
    steward.page.locator("#mark-1").click()
    steward.settled()
    assert steward.server.plan()["privacy"] == keys["privacy"]
    assert fits(steward)

    steward.go("Release")
    assert steward.release().startswith("Refused")
    assert "This one cannot be accepted" in steward.text("#caution-1")
    steward.press("Hide each person among 11")
    assert steward.server.plan()["privacy"]["k"] == 11
    assert steward.page.locator("#caution-1 button").count() == 0
    steward.press("Undo the changes")
    assert steward.server.plan()["privacy"]["k"] == 5


def test_a_failed_run_loses_no_choice(steward, tmp_path):
    opened(steward, tmp_path, people(), plan(privacy={"k": 500}))
    before = steward.server.plan()
    steward.go("Release")
    steward.release()
    assert "500" in steward.text("#failure, #verdict")
    assert steward.server.plan() == before


def test_names_and_values_stay_text(steward, tmp_path):
    marked = """"'><img src=x onerror=alert(1)>{{7*7}}</script></textarea>"""
    table = people(200).rename(columns={"zip": f"zip{marked}", "hired": f"=hired\n{marked}"})
    table["sex"] += marked
    opened(steward, tmp_path, table, name="<img src=x onerror=alert(1)>.csv")
    steward.go("Columns")
    steward.page.locator("#role-4").select_option(label=QUASI)
    steward.page.locator("#role-7").select_option(label=PRIVATE)
    steward.go("Sharing")
    steward.type("Recipient", marked)
    steward.field("Add a column").select_option(label="sex")
    steward.press("Add")
    steward.tick(f"M{marked}", "#protected-1")
    steward.unfold("Add an analysis")
    steward.field("How?").select_option("table")
    steward.tick("=hired", "#analysis")
    steward.press("Add the analysis")
    keys = steward.server.plan()
    assert keys["protected"] == {"sex": {"privileged": [f"M{marked}"]}}
    assert keys["analyses"]["analysis_1"]["table"][0] in keys["columns"]["sensitive"]
    steward.go("Choose")
    steward.wait_for("#sample")
    steward.press("Stop")
    steward.go("Release")
    steward.release()
    for screen in ("release", "open", "columns", "column-3", "sharing", "choose", "plan"):
        steward.page.goto(steward.server.url(screen))
        assert "<img src=x onerror=alert(1)>{{7*7}}" in steward.page.locator("main").text_content()
        assert steward.page.locator("img").count() == 0
        assert fits(steward)


def test_three_hundred_columns_are_found_and_set_together(steward, tmp_path):
    more = {f"{'lab' if n % 3 else 'item'}_{n}": range(n, n + 120) for n in range(293)}
    opened(steward, tmp_path, pd.concat([people(), pd.DataFrame(more) % 7], axis=1))
    assert fits(steward)
    steward.go("Columns")
    steward.field("Find a column").fill("ITEM")
    assert steward.page.locator("[data-name]:visible").count() == 98
    steward.page.locator("#all-roles").select_option(label=PRIVATE)
    steward.press("Apply")
    sensitive = steward.server.plan()["columns"]["sensitive"]
    assert {name for name in more if name.startswith("item")} <= set(sensitive)
    assert steward.page.locator("[data-name]:visible").count() == 98
    steward.page.locator("#role-296").focus()
    assert steward.page.locator("#risk").bounding_box()["y"] == 0
    assert fits(steward)


def test_every_control_has_a_name(steward, tmp_path):
    opened(steward, tmp_path, people(), plan(sharing={"access": "controlled"}))
    for screen in (
        "open",
        "columns",
        "column-2",
        "column-4",
        "sharing",
        "choose",
        "release",
        "plan",
    ):
        steward.page.goto(steward.server.url(screen))
        faults = steward.page.evaluate("""() => {
            const all = (selector) => [...document.querySelectorAll(selector)];
            const ids = all("[id]").map((one) => one.id);
            const controls = all("input, select, textarea");
            const unnamed = controls.filter((one) => !one.labels.length && !one.ariaLabel);
            const twice = ids.filter((id, at) => ids.indexOf(id) < at);
            return [...unnamed.map((one) => one.outerHTML), ...twice];
        }""")
        assert faults == []


def test_a_file_that_is_no_table_is_told_so(steward, tmp_path):
    (file := tmp_path / "scan.xlsx").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(200))
    steward.give(file)
    assert "scan.xlsx" in steward.text("#unread")
    assert str(steward.server.home) not in steward.text()
    (file := tmp_path / "plan.toml").write_text("[columns")
    steward.give(file, to="#plan-file")
    assert "plan.toml" in steward.text("#plan-file-faults")
    assert str(steward.server.home) not in steward.text()
