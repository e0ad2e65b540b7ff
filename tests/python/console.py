"""Uses the console as a person would. The arguments are the server's URL and a provider's token."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

URL, TOKEN = sys.argv[1:]
ODD = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def go(page, name):
    assert page.locator("main img, dialog img, #toasts img").count() == 0
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def sign_in(page):
    for token in ["wrong", TOKEN]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        if token != TOKEN:
            expect(page.get_by_role("alert")).to_contain_text("unknown, or was revoked")


def book_and_cancel(page):
    goal = page.get_by_role("combobox", name="Goal")
    expect(goal).to_be_focused()
    goal.fill("cpus >")
    expect(page.get_by_role("alert")).to_be_visible()
    goal.fill("8 gpu: Ampere")
    page.get_by_role("button", name="4 gpu: Ampere", exact=True).click()
    expect(page.get_by_text("2 exact")).to_be_visible()

    goal.fill("")
    goal.press_sequentially("gpu: Pasc")
    expect(page.get_by_role("option")).to_contain_text(["Pascal"])
    page.keyboard.press("Tab")
    expect(goal).to_have_value("gpu: Pascal")
    page.get_by_role("button", name=f"Why {ODD}?").click()
    expect(page.get_by_role("dialog")).to_contain_text("gpu: Pascal")
    page.keyboard.press("Escape")

    page.get_by_role("textbox", name="Start").fill("tomorrow 9:00")
    page.keyboard.press("Enter")
    expect(page.locator(".gantt-name")).to_have_text(ODD)
    page.get_by_role("textbox", name="For", exact=True).fill("5h")
    expect(page.locator(".gantt")).to_have_count(0)
    page.keyboard.press("Enter")
    page.locator(".gantt").get_by_role("button", name="Book offer 1").click()
    booking = page.get_by_role("row").filter(has_text="accepted")
    expect(booking).to_contain_text(ODD)
    expect(booking).to_contain_text("09:00")
    booking.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel booking").click()
    expect(page.get_by_text("No bookings")).to_be_visible()


def browse(page):
    go(page, "Nodes")
    expect(page.get_by_role("cell", name=ODD)).to_be_visible()
    update = {"update": "INSERT DATA { GRAPH <urn:gridmatch:source:lab> { :odd gm:state 'drained' } }"}
    assert page.request.post(f"{URL}/v1/update", data=update, headers={"Authorization": f"Bearer {TOKEN}"}).ok
    expect(page.get_by_role("row").filter(has_text=ODD)).to_contain_text("drained")

    go(page, "Ontology")
    load = page.get_by_role("button", name="Load")
    for text, verdict in [("class Z900 : Hoper", "did you mean"), ("class Z900 : Hopper", "No mistakes")]:
        page.get_by_label("Text").fill(text)
        expect(load).to_be_disabled()
        page.get_by_role("button", name="Check").click()
        expect(page.get_by_text(verdict)).to_be_visible()
    load.click()
    page.get_by_label("Find a class").fill("z900")
    expect(page.locator(".tree")).to_have_text("Z900")

    go(page, "Nodes")
    go(page, "Ontology")
    expect(page.get_by_label("Text")).to_have_value("class Z900 : Hopper")
    page.get_by_label("Text").fill("class Z901 : Hopper")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("button", name="Replace")).to_be_enabled()

    go(page, "Workflows")
    page.get_by_label("I have").fill("SceneDescriptionFile")
    page.get_by_label("I want").fill("MPEGFile")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Workflow: povray, png2yuv, ffmpeg")).to_be_visible()

    go(page, "SPARQL")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("cell", name=ODD)).to_be_visible()
    go(page, "Find")


with sync_playwright() as playwright:
    expect.set_options(timeout=30_000)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page, faults = browser.new_page(timezone_id="Asia/Tokyo"), []
    page.on("dialog", lambda dialog: faults.append("a name ran as a script"))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(URL) or faults.append(request.url))
    page.goto(URL)
    sign_in(page)
    book_and_cancel(page)
    browse(page)
    assert not faults, faults
print("ok")
