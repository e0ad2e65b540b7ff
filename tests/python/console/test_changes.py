"""No change is made twice, by accident, or without its price on view."""

import re

from conftest import PRICES
from playwright.sync_api import expect
from steps import button, confirm, dialog, find_slots, hold_back, settle, shown, until


def test_c1_a_double_click_extends_once(site):
    id = site.book("ada", "A100", "1h")
    page = site.open("ada", "bookings")
    button(page, f"Extend {id}").dblclick()
    button(dialog(page), "Extend").dblclick()
    expect(dialog(page)).to_have_count(0)
    assert site.spent("ada") == 20


def test_c1_an_extension_whose_replies_are_lost_is_made_once(site):
    id = site.book("ada", "A100", "1h")
    page = site.open("ada", "bookings")
    keys = []

    def lose_reply(route):
        keys.append(route.request.headers["idempotency-key"])
        reply = route.fetch()
        route.fulfill(response=reply) if len(keys) > 3 else route.abort()

    page.route("**/extend", lose_reply)
    button(page, f"Extend {id}").click()
    button(dialog(page), "Extend").click()
    expect(page.get_by_role("alert")).to_contain_text("may or may not have been done")
    confirm(page, "Try again")
    expect(page.get_by_text(f"{id} now ends")).to_be_visible()
    assert (len(keys), len(set(keys)), site.spent("ada")) == (4, 1, 20)


def test_c1_a_busy_server_does_not_settle_a_lost_reply_and_a_new_dialog_is_a_new_change(site):
    id = site.book("ada", "A100", "1h")
    page = site.open("ada", "bookings")
    keys = []

    def lose_then_refuse(route):
        keys.append(route.request.headers["idempotency-key"])
        if len(keys) > 1:
            return route.fulfill(status=503, json={"error": {"code": "overloaded", "message": "too busy"}})
        route.fetch()
        route.abort()

    page.route("**/extend", lose_then_refuse)
    button(page, f"Extend {id}").click()
    button(dialog(page), "Extend").click()
    button(dialog(page), "Try again").click()
    until(page, lambda: len(keys) == 3)
    expect(dialog(page)).to_contain_text("too busy")
    page.keyboard.press("Escape")
    expect(page.locator("#toasts")).to_contain_text("See whether it was")
    assert (len(set(keys)), site.spent("ada")) == (1, 20)

    page.unroute("**/extend")
    button(page, f"Extend {id}").click()
    confirm(page, "Extend")
    assert site.spent("ada") == 30


def test_c1_a_booking_whose_reply_a_proxy_replaces_is_made_once(site):
    page = site.open("ada", "find?goal=A100")
    page.get_by_text("More options").click()
    page.get_by_role("combobox", name="Repeat").select_option("day")
    page.get_by_role("spinbutton", name="Dates").fill("3")
    find_slots(page)
    expect(button(dialog(page), "Book for 120 credits")).to_be_enabled()
    page.route("**/v1/bookings", lambda route: route.fetch() and route.fulfill(status=504, body="timeout"), times=1)
    confirm(page, "Book for 120 credits")
    assert (len(site.bookings("ada")), site.spent("ada")) == (1, 120)


def test_c1_a_second_offer_is_not_booked_while_the_first_is_slow(site):
    page = site.open("ada", "find?goal=Gpu")
    find_slots(page)
    slow = hold_back(page, "**/accept")
    button(page, "Book offer 1").click()
    button(dialog(page), "Book for 40 credits").click()
    until(page, lambda: slow)
    page.keyboard.press("Escape")
    button(page, "Book offer 2").click()
    button(dialog(page), "Book for 40 credits").click()
    expect(page.get_by_role("alert")).to_contain_text("still under way")
    slow[0].continue_()
    expect(shown(page, "State")).to_have_text("accepted")
    assert (len(slow), len(site.bookings("ada"))) == (1, 1)


def test_c2_a_double_tap_on_claim_claims(site):
    id = site.book("ada", "A100", "4h")
    page = site.open("ada", "bookings", has_touch=True, viewport={"width": 390, "height": 1400})
    settle(page)
    place = button(page, f"Claim {id}").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
        expect(button(page, f"Claim {id}")).to_have_text("Claimed")
    expect(dialog(page)).to_have_count(0)
    assert site.bookings("ada")[0]["state"] == "claimed"


def test_c3_each_amount_is_shown_before_it_is_moved(site):
    page = site.open("ada", "find?goal=2 A100")
    find_slots(page)
    page.locator(".bar[data-kind=offer]").first.click()
    expect(shown(dialog(page), "Price")).to_have_text("80 credits")
    expect(shown(dialog(page), "Balance after")).to_contain_text("9,920")
    assert site.spent("ada") == 0
    confirm(page, "Book for 80 credits")
    id = site.bookings("ada")[0]["id"]

    button(page, f"Extend {id}").click()
    dialog(page).get_by_label("By").fill("2h")
    expect(shown(dialog(page), "New end")).to_contain_text("15:00")
    expect(shown(dialog(page), "Price")).to_have_text("40 credits")
    confirm(page, "Extend")
    button(page, f"Shorten {id}").click()
    dialog(page).get_by_label("Or until").fill("14:00")
    expect(shown(dialog(page), "Refund")).to_have_text("10 credits")
    confirm(page, "Shorten")
    button(page, f"Give back a part {id}").click()
    dialog(page).get_by_label("gpu1").check()
    expect(shown(dialog(page), "Refund")).to_have_text("25 credits")
    confirm(page, "Give back")
    button(page, f"Cancel {id}").click()
    expect(shown(dialog(page), "Refund")).to_have_text("25 credits")
    expect(shown(dialog(page), "Stays charged")).to_have_text("60 credits")
    confirm(page, "Cancel booking")
    expect(page.locator("#corner")).to_contain_text("9,940 credits")

    running = site.book("ada", "A100", "3h")
    page.goto(f"{site.url}/#bookings")
    button(page, f"Finish {running}").click()
    expect(shown(dialog(page), "Refund")).to_have_text(re.compile("1[45] credits"))
    confirm(page, "Finish now")
    assert site.bookings("ada") == []


def test_c3_a_refund_that_falls_while_its_dialog_is_open_is_confirmed_anew(site):
    id = site.book("ada", "A100", "10h", at="2099-01-05 12:00")
    page = site.open("ada", "bookings")
    button(page, f"Cancel {id}").click()
    expect(shown(dialog(page), "Refund")).to_have_text("100 credits")
    previews = hold_back(page, "**/preview")
    button(dialog(page), "Cancel booking").click()
    until(page, lambda: previews)
    site.configure("[prices]\ngpu_hour = 10\nnotice = '30000d'\nlate_refund = 0.5")
    previews[0].continue_()
    page.unroute("**/preview")
    expect(dialog(page)).to_contain_text("The amount has just changed")
    expect(shown(dialog(page), "Refund")).to_have_text("50 credits")
    assert site.spent("ada") == 100


def test_c4_a_tab_follows_a_sign_in_in_another(site):
    first = site.open("ada", "find?goal=A100")
    find_slots(first)
    button(first, "Book offer 1").click()
    second = first.context.new_page()
    second.goto(site.url)
    button(second, "Sign out").click()
    site.sign_in(second, "bob")
    expect(first.locator("#corner")).to_contain_text("bob")
    expect(dialog(first)).to_have_count(0)
    find_slots(first)
    button(first, "Book offer 1").click()
    expect(shown(dialog(first), "For")).to_have_text("bob")
    confirm(first, "Book for 40 credits")
    assert (site.spent("ada"), site.spent("bob")) == (0, 40)


def test_c5_a_claim_is_announced_before_and_its_loss_is_told_after(site):
    site.configure("claim_within = '6s'\n" + PRICES)
    page = site.open("ada", "find?goal=A100")
    find_slots(page, "")
    button(page, "Book offer 1").click()
    expect(dialog(page)).to_contain_text("or it ends with no refund")
    confirm(page, "Book for 40 credits")
    notices = page.get_by_role("complementary", name="Notices")
    expect(notices).to_contain_text("its 40 credits are not refunded")
    expect(notices).to_contain_text("not claimed in time")
    notices.get_by_role("button", name="Dismiss").click()
    page.reload()
    settle(page)
    expect(notices).to_be_empty()


def test_c14_each_piece_of_advice_leads_to_a_booking(site):
    page = site.open("ada", "find?goal=8 gpu: Ampere")
    button(page, "Book them over several nodes").click()
    button(page, "Book offer 1").click()
    confirm(page, "Book for 320 credits")
    assert [held["node"] for held in site.bookings("ada")[0]["allocations"]] == ["ampere-1", "ampere-2"]

    site.call("POST /v1/drain", {"node": "bigmem"})
    page.goto(f"{site.url}/#find?goal=cpus >= 200")
    expect(button(page, "cpus >= 112")).to_be_visible()
    page.get_by_role("combobox", name="Goal").fill("cpus >= 128")
    find_slots(page)
    button(page, "Ask for cpus >= 112").click()
    button(page, "Book offer 1").click()
    confirm(page, "Book")


def test_c14_an_offer_that_another_user_takes_is_replaced(site):
    page = site.open("ada", "find?goal=8 H100")
    find_slots(page, "2099-01-05 9:00")
    first = page.get_by_role("row").filter(has=button(page, "Book offer 1"))
    expect(first).to_contain_text("09:00 – 13:00")
    site.book("bob", "8 H100", "1h", at="2099-01-05T00:00Z")
    expect(first).to_contain_text("10:00 – 14:00")
    button(page, "Book offer 1").click()
    confirm(page, "Book for 320 credits")


def test_a_hold_is_booked_edited_and_claimed_by_another_with_its_ticket(site):
    page = site.open("ada", "find?goal=A100")
    find_slots(page, "")
    button(page, "Hold offer 1").click()
    confirm(page, "Hold at no charge")
    id = site.bookings("ada")[0]["id"]
    button(page, f"Book {id}").click()
    confirm(page, "Book for 40 credits")
    button(page, f"Edit {id}").click()
    dialog(page).get_by_label("Note").fill("<img src=x onerror=alert(1)>")
    confirm(page, "Save")
    expect(shown(page, "Note")).to_contain_text("<img")
    expect(page.get_by_text("export CUDA_VISIBLE_DEVICES=0")).to_be_visible()
    button(page, f"Make a ticket {id}").click()
    confirm(page, "Make a ticket")

    other = site.open("bob", f"booking?id={id}")
    other.get_by_label("Ticket", exact=True).fill(dialog(page).locator("pre").inner_text())
    button(other, "Claim with the ticket").click()
    expect(shown(other, "State")).to_have_text("claimed")
