"""What the tests do on more than one page."""

from playwright.sync_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def shown(within, name):
    """The value that a list of facts gives under a name."""
    return within.locator(f"dt:text-is('{name}') + dd")


def dialog(page):
    return page.get_by_role("dialog")


def confirm(page, verb):
    button(dialog(page), verb).click()
    expect(page.locator("dialog.change")).to_have_count(0)


def settle(page):
    expect(page.locator("main h1")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def hold_back(page, pattern):
    """Keeps the requests that match from being sent, and returns the list in which they wait."""
    waiting = []
    page.route(pattern, lambda route: waiting.append(route))
    return waiting


def until(page, condition):
    for _ in range(300):
        if condition():
            return
        page.wait_for_timeout(100)
    raise AssertionError("it did not come to that")


def lane(page, node, card):
    group = page.locator(".node-group").filter(has=page.get_by_role("link", name=node, exact=True))
    return group.locator(".lane").filter(has=page.locator(".lane-name", has_text=card))


def find_slots(page, start="tomorrow 9:00"):
    page.get_by_role("textbox", name="Start").fill(start)
    button(page, "Find slots").click()
