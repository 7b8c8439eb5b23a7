import re
import shutil
from itertools import pairwise

import pytest

from surfcast import archive, write_model_report, write_report
from tests.analysis.episodes import add_episodes

pytestmark = pytest.mark.browser

HOSTILE = "</script></title><img src=x onerror=alert(1)>\"'{{7*7}}&amp;" + "w" * 200
FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{name}" for name in FLAGS.split()]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, graded):
    """Opens a report, and fails the test if the page asks for anything or complains."""
    path = graded.with_name("page.html")
    page = browser.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))

    def open_report(*grades, width=1200, write=write_report, written=None):
        page.set_viewport_size({"width": width, "height": 800})
        if written:
            shutil.copy(written, path)
        else:
            write(grades, path, db=graded)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert (set(requests), complaints) == ({path.as_uri()}, [])


def overflow_px(page):
    page.evaluate(
        "document.querySelectorAll('details').forEach((details) => { details.open = true; })"
    )
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def test_the_page_of_models_fits_and_puts_each_reward_on_its_scale(visit, graded):
    add_episodes(graded, HOSTILE, {"t0": [0.25, 0.75], "t1": [0.5, None]})
    add_episodes(graded, "other", {"t0": [0.0], "t1": [1.0]})
    page = visit(HOSTILE, "other", write=write_model_report)
    for width in (375, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        scale = page.locator("tbody svg:has(.episodes)").first
        box = scale.bounding_box()
        dots = [dot.bounding_box() for dot in scale.locator(".A circle").all()]
        shares = sorted((dot["x"] + dot["width"] / 2 - box["x"]) / box["width"] for dot in dots)
        assert shares == pytest.approx([0.25, 0.75], abs=0.01) and overflow_px(page) == 0


def strokes(path):
    """The (x, y) points of each unbroken stretch of a line."""
    return [
        [tuple(map(float, point.split())) for point in stretch.split("L")]
        for stretch in path.get_attribute("d").split("M")[1:]
    ]


def test_every_chart_is_drawn_with_units_and_fits(visit):
    page = visit("broken", "starter", "persistence", "starter-v2", width=375)
    assert_charts_are_drawn_and_fit(page)
    page.set_viewport_size({"width": 1200, "height": 800})
    page.reload()
    assert_charts_are_drawn_and_fit(page)


def assert_charts_are_drawn_and_fit(page):
    labels = page.locator(".chart .label").all_text_contents()
    assert len(labels) == 28
    assert all(re.search(r"\((ft|m|s|deg|steps)\)$", label) for label in labels)
    assert page.locator(".leads [data-channel=hs] path").count() == (3 + 2) + (1 + 4)
    assert page.locator(".failed:visible").all_text_contents() == [
        "No forecast from A: this run failed."
    ]
    assert overflow_px(page) == 0


def test_forecasts_are_drawn_against_ranges_and_dates_are_hawaiian(visit, graded):
    with archive.writing(graded) as connection:
        connection.execute("update grade_pairs set truth_low = 2, truth_high = 4, forecast = 4")
    page = visit("starter")
    chart = page.locator(".scatter [data-channel=surf]")
    x1, x2, top = (
        float(chart.locator(".diagonal").get_attribute(name)) for name in ("x1", "x2", "y2")
    )
    first = re.match(r"M(\S+) (\S+?)H([\d.]+)", chart.locator(".pairs").get_attribute("d"))
    assert list(map(float, first.groups())) == pytest.approx([(x1 + x2) / 2, top, x2], abs=0.1)

    page.select_option("[name=time]", label="2024-01-16 08:00 HST")
    days = page.locator(".runs [data-channel=hs] .along").all_text_contents()
    assert days == ["17 Jan", "18 Jan", "19 Jan", "20 Jan", "21 Jan"]


def test_the_pickers(visit, starter_page):
    page = visit(written=starter_page)
    line = page.locator(".runs [data-channel=surf] g.A path")
    seen = set()
    for spot in ("canoes", "ehukai"):
        for time in ("2024-01-16T18:00:00Z", "2024-02-25T18:00:00Z"):
            page.select_option("[name=spot]", spot)
            page.select_option("[name=time]", time)
            seen.add(line.get_attribute("d"))
    assert len(seen) == 4

    page.get_by_text("worst miss").last.click()
    for button in page.locator(".runs button").all():
        button.click()
        chosen = ", ".join(page.input_value(f"[name={name}]") for name in ("spot", "time"))
        assert chosen == button.inner_text()

    page.uncheck(".runs [value=A]")
    assert line.count() == 0
    page.select_option("[name=channel]", "tp")
    shown = page.locator(".map [data-channel]:visible").all()
    assert [layer.get_attribute("data-channel") for layer in shown] == ["tp", "tp"]


def test_direction_runs_on_through_north(visit, graded):
    with archive.writing(graded) as connection:
        connection.execute("update grade_forecasts set dir_deg = (300 + lead_h) % 360")
        connection.execute(
            "update grade_pairs set truth_low = 355, truth_high = 355 where channel = 'dir'"
        )
    [points] = strokes(visit("starter").locator(".runs [data-channel=dir] g.A path"))
    rises = [a[1] - b[1] for a, b in pairwise(points)]
    assert len(points) == 120
    assert all(0 < rise < 2 for rise in rises)


def test_a_hostile_name_and_hostile_output_stay_text(visit, graded):
    with archive.writing(graded) as connection:
        connection.execute("update grade_checks set detail = ?", [HOSTILE])
        connection.execute("update grade_verdicts set schema_fault = ? where failed", [HOSTILE])
        connection.execute(
            "update grade_records set program = ? where program = 'broken'", [f"{HOSTILE}\u202e"]
        )
    page = visit(f"{HOSTILE}\u202e", "starter", width=375)
    assert page.locator("footer bdi").first.text_content() == f"{HOSTILE}\\u202e"
    assert page.locator("dd").all_text_contents() == [HOSTILE] * (11 + 10)
    assert page.locator("img").count() == 0
    assert overflow_px(page) == 0


def test_a_table_that_hides_columns_says_so(visit, starter_page):
    page = visit(written=starter_page, width=400)
    page.wait_for_selector(".skill .scroll.wide")
    page.set_viewport_size({"width": 1200, "height": 800})
    page.wait_for_selector(".skill .scroll:not(.wide)")
