"""Signs in to the console through the provider, as a person would. The argument is the server's URL.

It prints the token that it makes on the Account page.
"""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

URL = sys.argv[1]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def sign_in(page, account):
    page.context.clear_cookies()
    page.get_by_role("button", name="Sign in with your organisation").click()
    page.get_by_label("Account").fill(account)
    page.keyboard.press("Enter")


def status_with(page, token):
    return page.request.get(f"{URL}/v1/me", headers={"Authorization": f"Bearer {token}"}).status


with sync_playwright() as playwright:
    expect.set_options(timeout=30_000)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))

    page.goto(f"{URL}/?code=planted&state=planted")
    expect(page.get_by_role("alert")).to_contain_text("not begun in this tab")
    page.goto(f"{URL}/#account")
    sign_in(page, "no such account")
    expect(page.get_by_role("alert")).to_have_text("The provider says: <b>No</b>")
    sign_in(page, "outsider")
    expect(page.get_by_role("alert")).to_contain_text("not among those that may use this site")
    sign_in(page, "student")
    expect(page.get_by_text("You are ada, with the role user.")).to_be_visible()
    assert page.url == f"{URL}/#account"

    page.get_by_role("button", name="Make a token").click()
    page.get_by_label("What it is for").fill("laptop")
    page.get_by_role("button", name="Make it").click()
    token = page.get_by_role("dialog").locator("pre").inner_text()
    page.keyboard.press("Escape")
    expect(page.get_by_role("row").filter(has_text="laptop")).to_contain_text("personal")
    page.get_by_label("A booking ends soon, by mail").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_role("button", name="Make a new address").click()
    page.get_by_role("button", name="Make it").click()
    assert "BEGIN:VCALENDAR" in page.request.get(page.get_by_role("dialog").locator("pre").inner_text()).text()
    page.keyboard.press("Escape")

    session = page.evaluate("localStorage.getItem('gridmatch-token')")
    assert status_with(page, session) == 200
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert status_with(page, session) == 401
    assert not faults, faults
print(token)
