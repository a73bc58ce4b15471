"""The dashboard, in headless Chromium."""

import re

import pytest

from tests.support.model_server import Hold, Trickle, call, calls
from tests.support.plans import step
from tests.web.support import browsing, chromium

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not chromium(), reason="no chromium on PATH")

MARKUP = '<img src="/leak" onerror="document.title=1"><script>document.title=1</script>'
LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture(scope="module")
def browser():
    with browsing() as launched:
        yield launched


@pytest.fixture
def page(browser, web):
    """Signed in. Fails the test if a script throws, or asks for anything but Covey's own files."""
    with browser.new_context(base_url=web.url, reduced_motion="reduce") as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
        page.goto(f"#token={web.token}")
        expect(page.get_by_role("button", name="Submit")).to_be_visible()
        yield page
    assert errors == []
    own = re.compile(re.escape(web.url) + "(api/.*|static/.*)?")
    assert [url for url in requests if not own.fullmatch(url) or web.token in url] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_from_typing_a_goal_to_applying_one_hunk(page, repo, script):
    (file := repo / "browser.txt").write_text(LINES)
    changed = LINES.replace("line 1\n", "line one\n").replace("line 28\n", "last\n")
    write = ("write_file", {"path": "browser.txt", "content": changed})
    script(calls(write, text="Two lines need it."), hold := Hold("Changed **both**."))
    page.keyboard.press("n")
    page.keyboard.type("Fix browser.txt")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".step")).to_contain_text("Two lines need it.")
    expect(page.locator(".node.running")).to_have_count(1)
    expect(page.locator(".timeline")).to_contain_text("executor")
    hold.release()
    expect(page.locator(".answer strong")).to_have_text("both")

    page.get_by_role("button", name="Changes").click()
    expect(page.locator(".line.added mark")).to_have_text("one")
    page.get_by_label("Take hunk 2 of browser.txt").uncheck()
    button(page, "Apply selected").click()
    expect(button(page, "Undo")).to_be_visible()
    assert file.read_text() == LINES.replace("line 1\n", "line one\n")
    button(page, "Undo").click()
    expect(button(page, "Apply selected")).to_be_visible()
    assert file.read_text() == LINES

    button(page, "Cost").click()
    expect(page.get_by_role("row", name="write_file")).to_be_visible()


def test_an_answer_streams_in_and_its_follow_up_is_downloaded(page, web, model_server):
    trickle = Trickle("It **sums** the lines of\n\n", "an invoice.")
    model_server.script = [hold := Hold(trickle), call("write_file", path="f.txt", content="f\n")]
    model_server.script.append("Wrote it.")
    page.goto(f"#/goal/{web.submit(goal='What does billing do?', kind='ask')}")
    expect(page.locator(".node.running")).to_have_count(1)
    hold.release()
    expect(page.locator(".saying strong")).to_have_text("sums")
    trickle.release()
    expect(page.locator(".answer")).to_contain_text("an invoice.")
    expect(page.locator(".saying")).to_be_hidden()

    button(page, "Follow up").click()
    page.keyboard.type("Write f.txt")
    button(page, "Submit").click()
    expect(page.locator(".answer")).to_contain_text("Wrote it.")
    expect(page.locator(".heading")).to_contain_text("Follows “What does billing do?”")
    assert "an invoice." in model_server.requests[-1].text

    page.get_by_role("button", name="Changes").click()
    with page.expect_download() as download:
        button(page, "Download patch").click()
    outcome = web.read(f"goals/{download.value.suggested_filename.removesuffix('.patch')}")
    assert download.value.path().read_text() == outcome["patch"] != ""


def test_a_denied_goal_is_retried_approved_and_walked_by_keyboard(page, web):
    steps = [step("first", "list_files"), step("second", "read_file", ["first"], path="billing.py")]
    goal = web.submit(goal="Wait for me", plan={"steps": steps}, mode="interactive")
    page.locator("#waiting").click()
    page.locator(f"[href$='{goal}']").click()
    page.get_by_label("Reason").fill("not yet")
    button(page, "Deny").click()
    expect(page.locator("main .notice.failed")).to_contain_text("not yet")
    button(page, "Retry").click()
    button(page, "Approve").click()
    button(page, "first: succeeded").click()
    page.keyboard.press("ArrowRight")
    expect(button(page, "second: succeeded")).to_be_focused()
    expect(page.locator(".step")).to_contain_text("sum(lines)")


def test_an_approval_shows_the_plan_and_then_the_diff(page, web):
    edit = step("tax", "edit_file", path="billing.py", old="before tax", new="after tax")
    page.goto(f"#/goal/{web.submit(plan={'steps': [edit]}, mode='interactive')}")
    expect(page.locator(".approval")).to_contain_text("capability: edit_file")
    button(page, "Approve").click()
    expect(page.locator(".approval .added").last).to_contain_text("sum(lines)  # after tax")
    button(page, "Cancel goal").click()
    expect(page.locator(".facts")).to_contain_text("Cancelled")
    expect(page.locator(".approval")).to_have_count(0)


def test_markup_stays_text_everywhere(page, web, repo, script):
    (repo / "<i>markup.md").write_text(f"# Smuggled {MARKUP}\n")
    answer = f"{MARKUP} ![chart]({web.url}leak) [run](javascript:alert(1))"
    script(call("write_file", path="<b>.py", content=f"# \u202e{MARKUP}\n"), answer)
    goal = web.run(goal=f"Add {MARKUP}", no_plan=True)["id"]

    def check(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main").locator("img, script, i, [href^=javascript]").count() == 0

    check(f"[href$='{goal}']")
    page.goto(f"#/goal/{goal}")
    for selector in ("h1", ".answer", ".step"):
        check(selector)
    page.get_by_role("button", name="Changes").click()
    check(".line.added")
    expect(page.locator(".line.added")).to_contain_text("\\u202e")
    page.goto("#/search?query=smuggled")
    check(".hit")


def test_a_long_plan_is_drawn_as_dots(page, web):
    needs = [[f"s{n - 10}"] if n >= 10 else [] for n in range(80)]
    steps = [step(f"s{n}", "read_file", needs[n], path="billing.py") for n in range(80)]
    page.goto(f"#/goal/{web.submit(plan={'steps': steps})}")
    expect(page.locator(".dense .node.succeeded")).to_have_count(80)
    button(page, "s42: succeeded").click()
    expect(page.locator(".step h2")).to_have_text("s42")


def test_search_agents_and_theme_on_a_phone(page):
    def fits():
        return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 360, "height": 700})
    assert fits()
    page.keyboard.press("/")
    page.get_by_label("Search", exact=True).fill("invoice total")
    page.keyboard.press("Enter")
    page.locator(".hit summary").first.click()
    expect(page.locator(".hit .comment")).to_have_text("# before tax")
    assert fits()
    page.keyboard.press("a")
    expect(page.get_by_role("heading", name="executor")).to_be_visible()
    assert fits()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_wrong_token_leads_to_signing_in(page, web):
    assert web.token not in page.url
    page.goto("#token=wrong")
    page.get_by_label("Token").fill(f" {web.token} ")
    page.keyboard.press("Enter")
    expect(button(page, "Submit")).to_be_visible()
    page.goto("#/goal/nothing")
    expect(page.locator("main")).to_contain_text("no goal has the id")
