import re

import pytest
from report import pages, records, releases

from fairveil.formats import printable
from fairveil.report import Report


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture
def show(page, tmp_path):
    """Opens a page from a file, and fails the test if it asks for anything else."""
    file = tmp_path / "report.html"
    requests, complaints = [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message.text),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def opened(markup, width, height=800):
        file.write_text(markup, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": height})
        page.goto(file.as_uri())
        return page

    yield opened
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert (requests, complaints) == ([file.as_uri()], [])


@pytest.mark.parametrize("shape", [*records.EVERY_SHAPE, *releases.CASES])
def test_every_page_is_sound_on_a_phone(show, shape):
    real = shape in releases.CASES
    page = show(releases.of_case(shape).report.to_html() if real else pages.of_shape(shape), 375)
    faults = page.evaluate("""() => {
        const all = selector => [...document.querySelectorAll(selector)];
        all('details').forEach(e => e.open = true);
        const ids = all('[id]').map(e => e.id);
        return [
            ...all('html, .scroll, .topic').filter(e => e.scrollWidth > e.clientWidth),
            ...all('script, img, [onerror]'),
            ...all('svg').filter(e => !e.getAttribute('aria-label')),
            ...all('[id]').filter((e, n) => ids.indexOf(e.id) != n),
            ...all('a').filter(e => !ids.includes(e.hash.slice(1))),
        ].map(e => e.outerHTML.slice(0, 120));
    }""")
    assert faults == []


@pytest.mark.parametrize("shape", ["hostile", "verify", "inspect", "assess", "attack"])
def test_hostile_names_stay_text(show, shape):
    page = show(pages.of_shape(shape), 1200)
    assert printable(records.HOSTILE) in page.inner_text("main")


def test_a_chart_shows_dollar_signs_as_they_are(show):
    page = show(Report(records.released(r"$\frac{$ <b>")).to_html(), 1200)
    assert r"$\frac{$ <b>" in page.locator("#loss svg text").all_text_contents()


def test_the_first_screen_holds_the_verdict_and_all_three_topics(show):
    page = show(pages.of_shape("released"), 1280, 720)
    assert page.locator(".brief dt").all_inner_texts() == ["Privacy", "Fairness", "Usefulness"]
    box = page.locator(".overview").bounding_box()
    assert box["y"] + box["height"] < 720
    assert not page.locator("table:visible, svg:visible").count()


def test_a_release_prints_as_a_determination_of_two_pages(show):
    record = records.released()
    sharing = {"access": "controlled", "attempt": 0.3, "assessor": "The privacy office"}
    sharing["accept"] = dict.fromkeys(["singling_out", "linkage", "inference"], "A reason. " * 12)
    found = records.attacks(shown=True, risk=0.5, whole=True)
    record = records.changed(record, plan=record.plan | {"sharing": sharing}, attacks=found)
    page = show(Report(record).to_html(), 800)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 2


def test_a_notebook_keeps_its_own_styles(show):
    page = show("<h1>Notebook</h1>" + Report(records.stopped_early())._repr_html_(), 1000)
    assert page.evaluate("getComputedStyle(document.body).maxWidth") == "none"
    assert page.frame_locator("iframe").locator(".verdict h1").inner_text().startswith("Refused")


def test_a_fold_opens_on_a_line_chart_whose_text_is_inside_it(show):
    page = show(Report(records.swept()).to_html(), 375)
    chart = page.locator("#mondrian details svg").first
    assert not chart.is_visible()
    page.get_by_text("By region, tested on original rows").first.click()
    frame = chart.bounding_box()
    assert {"Northern", "none", "4", "16"} <= set(chart.locator("text").all_text_contents())
    for text in chart.locator("text").all():
        box = text.bounding_box()
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]


def test_a_release_shows_the_attacks_charts_and_folds_their_details(show):
    page = show(pages.of_shape("released"), 375)
    page.locator(".part-attacks > summary").click()
    assert page.locator("#attacks svg:visible").count() == 3
    attacker = page.get_by_text("capped at 2,000 rows")
    assert not attacker.is_visible()
    page.locator("#attacks summary", has_text="Attribute inference").click()
    assert attacker.is_visible()


def test_a_link_in_a_notebook_leads_to_its_section(show):
    page = show(Report(records.swept())._repr_html_(), 1000)
    page.frame_locator("iframe").locator("nav a").last.click()
    page.frames[1].wait_for_url("about:srcdoc#method")


def test_folds_are_open_on_paper(show):
    page = show(Report(records.swept()).to_html(), 800)
    chart = page.locator("#mondrian details svg").first
    assert not chart.is_visible()
    page.emulate_media(media="print")
    try:
        page.wait_for_function("svg => svg.checkVisibility()", arg=chart.element_handle())
    finally:
        page.emulate_media(media="screen")
