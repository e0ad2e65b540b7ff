"""The first page, and the pages about nodes."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from conftest import REPOSITORY
from playwright.sync_api import expect
from steps import button, confirm, dialog, lane, settle, shown

# 09:00 in Tokyo, on a Monday.
MONDAY = datetime(2099, 1, 5, tzinfo=UTC)
THAT_DAY = "timeline?span=day&from=2099-01-05"


def test_c6_everyones_week_is_readable(site):
    soon = datetime.now(UTC) + timedelta(days=1)
    requests = [{"goal": "H100", "for": "20h", "at": (soon + timedelta(days=at // 8)).isoformat()} for at in range(32)]
    requests += [{"goal": "A100", "for": "1h", "at": (soon + timedelta(hours=at)).isoformat()} for at in range(30)]
    site.call(
        "POST /v1/batches", {"requests": [{**it, "user": ["ada", "bob"][at % 2]} for at, it in enumerate(requests)]}
    )
    site.book("ada", "T4", "1h", at=MONDAY.isoformat())
    site.call("POST /v1/drain", {"node": "instinct-1", "reason": "bad fan"})
    site.call("POST /v1/maintenance", {"goal": "name = workstation", "for": "1d", "name": "new disks"})

    page = site.open("bob", "")
    bars = page.locator("a.bar")
    expect(bars).to_have_count(62)
    expect(lane(page, "hopper-1", "gpu7")).to_contain_text("H100 80")
    expect(lane(page, "instinct-1", "gpu3")).to_contain_text("drained: bad fan")
    expect(lane(page, "workstation", "gpu1")).to_contain_text("new disks")
    expect(page.locator(".now")).to_be_visible()
    drawn = bars.evaluate_all(
        "all => all.map(it => [it.title.split(' ')[0], getComputedStyle(it).backgroundColor, it.innerText])"
    )
    assert len({colour for _, colour, _ in drawn}) == len({(owner, colour) for owner, colour, _ in drawn}) == 2
    assert {text for *_, text in drawn} == {"ada", "bob", ""}
    assert lane(page, "hopper-1", "gpu0").locator("a.bar").first.bounding_box()["width"] > 100

    button(page, "Build a goal").click()
    page.get_by_role("combobox", name="Model").select_option(label="A100 (8 cards)")
    expect(page.locator(".node-heading a")).to_have_text(["ampere-1", "ampere-2"])
    button(page, "Later").click()
    expect(bars).to_have_count(0)


def test_a_drag_books_those_very_cards_and_stops_at_the_next_booking(site):
    site.book("bob", "name = ampere-2, gpu { name = gpu2 }", "1h", at=(MONDAY + timedelta(hours=3)).isoformat())
    page = site.open("ada", THAT_DAY, viewport={"width": 1280, "height": 1000})
    first, last = (lane(page, "ampere-2", card).locator(".track").bounding_box() for card in ["gpu1", "gpu2"])
    page.mouse.move(first["x"] + first["width"] * 9.1 / 24, first["y"] + 10)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] * 20 / 24, last["y"] + 10, steps=4)
    page.mouse.up()
    expect(shown(dialog(page), "When")).to_contain_text("09:00 – 12:00")
    confirm(page, "Book for 60 credits")
    [held] = site.bookings("ada")[0]["allocations"]
    assert (held["node"], held["gpus"], held["start"]) == ("ampere-2", ["gpu1", "gpu2"], "2099-01-05T00:00:00Z")


def test_time_that_cleaning_up_or_a_lack_of_cpus_takes_is_not_free(site):
    site.configure("cleanup = '30m'")
    site.book("bob", "name = ampere-1, A100", "1h", at=(MONDAY + timedelta(hours=3)).isoformat(), cpus=64)
    page = site.open("ada", THAT_DAY, viewport={"width": 1280, "height": 1000})
    expect(lane(page, "ampere-1", "gpu0").locator(".bar")).to_have_text(["bob", "cleaning up"])
    expect(lane(page, "ampere-1", "gpu3").locator(".bar")).to_have_text(["no CPU is left"] * 2)
    track = lane(page, "ampere-1", "gpu3").locator(".track").bounding_box()
    page.mouse.move(track["x"] + track["width"] * 9.1 / 24, track["y"] + 10)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * 20 / 24, track["y"] + 10, steps=4)
    page.mouse.up()
    expect(shown(dialog(page), "When")).to_contain_text("09:00 – 11:30")
    confirm(page, "Book")


def test_more_options_and_the_builder_keep_what_was_entered(site):
    page = site.open("ada", THAT_DAY)
    lane(page, "ampere-1", "gpu1").locator(".track").click()
    dialog(page).get_by_label("Note").fill("sweep")
    button(dialog(page), "More options, such as a series").click()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("sweep")
    page.get_by_role("combobox", name="CPUs, at least").select_option("16")
    page.get_by_role("combobox", name="Cards").select_option("2")
    expect(page.get_by_role("combobox", name="Goal")).to_have_value('name = "ampere-1", cpus >= 16, 2 gpu: Gpu')
    page.get_by_role("combobox", name="Goal").fill("ampere-1")
    expect(page.get_by_role("alert")).to_contain_text('write name = "ampere-1"')


def test_booking_works_by_keyboard_alone(site):
    page = site.open("ada", THAT_DAY)
    settle(page)
    chart = page.get_by_role("application")
    for _ in range(20):
        page.keyboard.press("Tab")
        if chart.evaluate("it => it === document.activeElement"):
            break
    for key in ["ArrowDown", "PageDown", "Shift+ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator(".status")).to_have_text(re.compile("ampere-1 gpu1: free, .*06:00 – 07:00"))
    page.keyboard.press("Enter")
    expect(button(dialog(page), "Book for 10 credits")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(lane(page, "ampere-1", "gpu1").locator("a.bar")).to_be_visible()
    expect(chart).to_be_focused()
    page.keyboard.press("Enter")
    expect(shown(page, "State")).to_have_text("accepted")


def test_c9_an_empty_site_leads_to_an_import(new_site):
    site = new_site()
    page = site.open("lab", "")
    page.get_by_role("link", name="Import an inventory").click()
    page.get_by_label("Or paste the text").fill("Host\tGPUs\tShelf\n<img src=x onerror=alert(1)>\t2 x Tesla T4\tB2\n")
    button(page, "Read it").click()
    expect(page.get_by_role("row").filter(has_text="Shelf")).to_contain_text("kept as shelf")
    expect(page.get_by_role("row").filter(has_text="Tesla T4").get_by_role("cell").nth(2)).to_have_text("T4")
    assert site.call("GET /v1/status")["nodes"] == 0
    confirm(page, "Import")
    expect(page.locator(".node-heading")).to_contain_text("2 × Tesla T4")

    page.goto(f"{site.url}/#import")
    dump = {"name": "nodes.txt", "mimeType": "text/plain", "buffer": b"NodeName=g[1-3] CPUs=8 Gres=gpu:a100:2\n"}
    page.get_by_label("Choose files").set_input_files(dump)
    confirm(page, "Import")
    expect(page.locator(".node-heading")).to_have_count(4)

    page.goto(f"{site.url}/#import")
    page.get_by_label("Or paste the text").fill("name,cpus\none-more,8")
    button(page, "Read it").click()
    confirm(page, "Import")
    expect(page.locator(".node-heading")).to_have_count(5)


@pytest.mark.parametrize(
    ("path", "format"),
    [
        ("kubernetes/openshift.json", "kubernetes"),
        ("glue/ogf-compute.json", "glue"),
        ("grid5000/chameleon-uc.tar.gz", "grid5000"),
    ],
)
def test_a_dropped_file_is_read_as_on_the_command_line_without_naming_its_format(new_site, path, format):
    site = new_site()
    path = REPOSITORY / "../shared/data/inventory" / path
    expected = json.loads(subprocess.check_output(site.command("--db", site.folder / "b.db", "import", format, path)))
    page = site.open("lab", "import")
    page.get_by_label("Choose files").set_input_files(path)
    confirm(page, "Import")
    assert site.call("GET /v1/status")["nodes"] == expected["nodes"] > 0


def test_an_import_does_not_replace_one_that_came_while_its_dialog_was_open(site):
    page = site.open("boss", "import")
    sheet = {"name": "racks.csv", "mimeType": "text/csv", "buffer": b"name,cpus\nmine,8\n"}
    page.get_by_label("Choose files").set_input_files(sheet)
    expect(button(dialog(page), "Import")).to_be_enabled()
    theirs = {"path": "racks.csv", "text": "name,cpus\ntheirs,8\n"}
    site.call("POST /v1/imports", {"format": "csv", "path": "racks.csv", "files": [theirs]})
    expect(dialog(page)).to_contain_text("Someone has just changed")
    expect(button(dialog(page), "Import")).to_be_disabled()


def test_c10_nodes_have_their_true_states_and_are_found(site):
    site.call("POST /v1/maintenance", {"goal": "name = hopper-1", "for": "1h"})
    site.call("POST /v1/drain", {"node": "spare"})
    page = site.open("ada", "nodes")
    names = page.locator("td:first-child")
    expect(page.get_by_role("row").filter(has_text="hopper-1")).to_contain_text("maintenance")
    page.get_by_role("combobox", name="Goal").fill("state = up")
    expect(names).to_have_count(6)
    page.get_by_role("searchbox", name="Name").fill("mPer")
    expect(names).to_have_text(["ampere-1", "ampere-2"])


def test_a_nodes_page_says_which_source_said_what(site):
    for format, text in [("csv", "name,gpus,rack\ng1,4 x A100,B2"), ("slurm", "NodeName=g1 CPUs=8 Gres=gpu:a100:2")]:
        site.call("POST /v1/imports", {"format": format, "files": [{"path": format, "text": text}]})
    id = site.book("ada", "name = g1, A100", "1h")
    page = site.open("bob", "node?name=g1")
    expect(page.get_by_role("row").filter(has_text="rack").get_by_role("cell")).to_have_text(["rack", "B2", "csv"])
    expect(page.locator("section", has_text="Where sources disagree")).to_contain_text("slurm")
    expect(page.get_by_role("link", name=id)).to_be_visible()


def test_c15_history_is_in_the_users_zone_and_cards_have_their_models(site):
    id = site.book("ada", "A100", "1h", at=MONDAY.isoformat())
    site.call(f"POST /v1/bookings/{id}/extend", {"by": "1h"})
    page = site.open("ada", f"booking?id={id}")
    expect(page.get_by_role("row").filter(has_text="extended")).to_contain_text(re.compile("from .*10:00 to .*11:00"))
    expect(shown(page, "Where")).to_contain_text("gpu0 (A100)")
