"""The pages of runs and of the admin, and all pages together."""

import getpass

import pytest
from conftest import PRICES, REPOSITORY
from playwright.sync_api import expect
from steps import button, confirm, dialog, find_slots, settle, shown, until

AXE = REPOSITORY / "web/node_modules/axe-core/axe.min.js"
OUT_OF_VIEW = """() => [...document.querySelectorAll('button, a, input, select, td, dd')]
    .filter(it => !it.closest('.scroll') && it.getBoundingClientRect().right > innerWidth).map(it => it.outerHTML)"""


def test_a_run_has_its_log_and_its_agent_is_listed(site):
    token = site.call("POST /v1/tokens", {"name": "n", "role": "agent"})["token"]
    (site.folder / "agent.toml").write_text(f"poll = '1s'\nstate = 'state'\n[users]\nada = '{getpass.getuser()}'")
    site.spawn("agent", "--server", site.url, "--token", token, "--config", "agent.toml")
    admin = site.open("boss", "agents")
    expect(admin.get_by_role("row").filter(has_text="s ago").get_by_role("link")).to_have_text("n")

    def submit(*command):
        try:
            return site.call("POST /v1/runs", {"command": command, "folder": str(site.folder)}, "ada")["id"]
        except AssertionError:
            return None

    until(admin, lambda: submit("echo", "<b>hello</b>"))
    page = site.open("ada", "runs")
    page.get_by_role("row").filter(has_text="succeeded").get_by_role("link").click()
    expect(page.locator(".log")).to_contain_text("<b>hello</b>")
    id = submit("sleep", "20")
    page.goto(f"{site.url}/#run?id={id}")
    button(page, f"Cancel {id}").click()
    confirm(page, "Cancel run")
    expect(shown(page, "State")).to_contain_text("cancelled")


def test_an_admin_sees_whom_a_drain_or_a_maintenance_affects(site):
    id = site.book("ada", "4 A100", "2h", at="tomorrow 12:00")
    page = site.open("boss", "node?name=ampere-1")
    button(page, "Drain gpu1 of ampere-1").click()
    expect(shown(dialog(page), "Bookings")).to_contain_text(f"ada’s booking {id} moves to ampere-2")
    confirm(page, "Drain")
    page.goto(f"{site.url}/#maintenance")
    button(page, "Add a window").click()
    dialog(page).get_by_role("combobox", name="Nodes").fill('name = "ampere-2"')
    dialog(page).get_by_role("textbox", name="Name").fill("power")
    dialog(page).get_by_role("textbox", name="For").fill("3d")
    expect(shown(dialog(page), "Bookings")).to_contain_text("is flagged")
    confirm(page, "Add it")
    assert site.bookings("ada")[0]["problem"]
    button(page, "Remove power").click()
    confirm(page, "Remove")
    button(page, "Resume gpu1 of ampere-1").click()
    confirm(page, "Resume")
    expect(page.get_by_text("All is in service")).to_be_visible()
    assert not site.bookings("ada")[0]["problem"]


def test_an_admin_invites_grants_and_blocks(site):
    page = site.open("boss", "people")
    button(page, "Invite people").click()
    dialog(page).get_by_role("textbox", name="People").fill("login\ncy")
    confirm(page, "Invite 1 person")
    site.tokens = {**site.tokens, "cy": dialog(page).locator("code").inner_text()}
    page.keyboard.press("Escape")
    invited = site.open("cy", "account")
    button(page, "Grant credits to ada").click()
    dialog(page).get_by_role("spinbutton", name="Credits").fill("500")
    expect(shown(dialog(page), "Balance after")).to_have_text("10,500 credits")
    confirm(page, "Add credits")
    assert site.spent("ada") == -500
    button(page, "Block cy").click()
    confirm(page, "Block")
    invited.reload()
    expect(invited.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_sites_first_token_stays_on_view_when_the_site_starts_to_ask_for_one(site):
    site.serve("no-tokens.db")
    page = site.open(None, "people")
    button(page, "Make a token").click()
    dialog(page).get_by_role("textbox", name="Holder").fill("first")
    expect(dialog(page)).to_contain_text("asks everyone for a token")
    confirm(page, "Make it")
    expect(page.locator("main h1")).to_have_text("Sign in")
    site.tokens = {"first": dialog(page).locator(".secret").inner_text()}
    page.keyboard.press("Escape")
    site.sign_in(page, "first")


def test_a_peer_is_added_and_booked_at(site, new_site):
    lender = new_site()
    lender.load("far.concepts", "concept far : Node { cpus = 8, concept V100 }")
    lender.configure("[prices]\ngpu_hour = 7")
    lender.call("POST /v1/peers", {"name": "home"})
    site.configure("[federation]\nwait = '60s'\n" + PRICES)
    admin = site.open("boss", "peers")
    button(admin, "Add a peer").click()
    dialog(admin).get_by_label("Name").fill("lyon")
    dialog(admin).get_by_label("Its address").fill(lender.url)
    dialog(admin).get_by_label("The token").fill(
        lender.call("POST /v1/tokens", {"name": "home", "role": "peer"})["token"]
    )
    confirm(admin, "Save")

    page = site.open("ada", "find?goal=V100, broker = lyon")
    find_slots(page)
    button(page, "Book offer 1").click()
    confirm(page, "Book for 28 credits")
    button(page, f"Extend {site.bookings('ada')[0]['id']}").click()
    expect(shown(dialog(page), "Price")).to_contain_text("about 7 credits")
    confirm(page, "Extend")
    admin.reload()
    expect(admin.get_by_role("row").filter(has_text="lyon")).to_contain_text("-35 credits")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_c15_every_page_is_accessible_and_fits_its_window(site, width, scheme):
    site.load("tools.concepts", (REPOSITORY / "examples/rendering.concepts").read_text())
    site.configure("claim_within = '1h'\n[quota.user]\ngpus = 8\n" + PRICES.replace("true", "false"))
    id = site.book("boss", "2 A100", "30h", note="a long note on what all this is for")
    site.book("ada", "H100", "8h", at="tomorrow 9:00", every="day", times=2)
    site.call("POST /v1/drain", {"node": "spare", "gpu": "gpu0", "reason": "bad fan"})
    page = site.open("boss", "", viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.evaluate(AXE.read_text())

    def check(name):
        settle(page)
        violations = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
        serious = [(it["id"], it["nodes"][0]["html"]) for it in violations if it["impact"] in ["serious", "critical"]]
        assert (serious, page.evaluate(OUT_OF_VIEW)) == ([], []), name

    pages = f"timeline bookings?everyone=1 booking?id={id} nodes node?name=spare import ontology?class=A100 sources"
    pages += " source?name=lab.concepts workflows?have=SceneDescriptionFile&want=MPEGFile runs people maintenance"
    for address in f"{pages} agents peers usage account sparql".split():
        page.goto(f"{site.url}/#{address}")
        check(address)
    button(page, "Run").click()
    check("a query's result")
    page.goto(f"{site.url}/#find?goal=2 A100")
    page.get_by_text("More options").click()
    find_slots(page)
    check("offers")
    button(page, "Book offer 1").click()
    expect(button(dialog(page), "Book for 80 credits")).to_be_enabled()
    check("a dialog")
    page.keyboard.press("Escape")
    button(page, "Sign out").click()
    check("signing in")
