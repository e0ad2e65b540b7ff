"""Sources, classes, queries and workflows."""

import gzip
from pathlib import Path

from conftest import REPOSITORY
from playwright.sync_api import expect
from steps import button, confirm, dialog, hold_back, shown, until


def rule(name):
    return f"[{name}: (?n rdf:type gm:Node) -> (?n gm:feature '{name}')]\n"


def write(page, path, text):
    page.get_by_label("File name").fill(path)
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    button(page, "Check").click()


def test_c7_a_name_that_exists_gets_a_warning_with_the_difference(site):
    site.load("site.rules", rule("old"))
    page = site.open("boss", "source")
    write(page, "site.rules", rule("new"))
    expect(page.get_by_text("This replaces the source")).to_be_visible()
    expect(page.locator("del")).to_contain_text("[old:")
    expect(shown(page, "Removed rules")).to_have_text("old")
    expect(page.get_by_text("No mistakes found")).to_have_count(0)
    assert site.call("GET /v1/export?source=site.rules") == rule("old")


def test_c7_a_name_that_someone_takes_meanwhile_is_a_conflict(site):
    page = site.open("boss", "source")
    write(page, "site.rules", rule("mine"))
    expect(page.get_by_text("No mistakes found")).to_be_visible()
    site.load("site.rules", rule("theirs"))
    button(page, "Load…").click()
    expect(dialog(page)).to_contain_text("Someone else has made")
    expect(button(dialog(page), "Confirm")).to_be_disabled()
    button(page, "Compare with what is there now").click()
    expect(dialog(page).locator("del")).to_contain_text("theirs")
    assert site.call("GET /v1/export?source=site.rules") == rule("theirs")
    confirm(page, "Replace")
    assert site.call("GET /v1/export?source=site.rules") == rule("mine")


def test_c7_two_tabs_do_not_overwrite_each_others_edits(site):
    site.load("site.rules", rule("first"))
    pages = [site.open("boss", "source?name=site.rules") for _ in range(2)]
    for page, name in zip(pages, ["one", "other"]):
        page.get_by_role("textbox", name="Text", exact=True).fill(rule(name))
    pages[1].reload()
    button(pages[0], "Replace…").click()
    confirm(pages[0], "Replace")
    button(pages[1], "Replace…").click()
    expect(dialog(pages[1])).to_contain_text("Someone else has changed")
    assert site.call("GET /v1/export?source=site.rules") == rule("one")
    button(pages[0], "Remove site.rules").click()
    expect(shown(dialog(pages[0]), "Removed rules")).to_have_text("one")
    confirm(pages[0], "Remove")
    expect(pages[0].get_by_role("link", name="site.rules")).to_have_count(0)


def test_c8_check_says_what_would_keep_a_load_from_working(site):
    page = site.open("lab", "source")
    write(page, "lab.concepts", "class Z900 : Hopper")
    expect(page.get_by_role("alert")).to_contain_text("is not one of lab's")
    write(page, "cards.concepts", "class Z900 : Hopper\nclass Z901 : Hoper")
    expect(page.get_by_role("alert")).to_contain_text("did you mean")
    expect(page.locator(".gutter .marked")).to_have_text("2")
    write(page, "cards.concepts", "class Big = 8 gpu: Gpu")
    expect(shown(page, "Classes")).to_contain_text("Big gains hopper-1")
    button(page, "Load…").click()
    confirm(page, "Load")

    page = site.open("ada", "source")
    button(page, "Check").click()
    expect(page.get_by_text("only a provider or an admin can load it")).to_be_visible()


def test_c11_a_large_result_is_saved_whole_and_a_slip_is_named(site):
    page = site.open("ada", "sparql")
    query = page.get_by_role("textbox", name="Query")
    query.fill("CONSTRUCT WHERE { ?s ?p ?o }")
    button(page, "Run").click()
    expect(page.get_by_text("The saved file has all")).to_be_visible()
    with page.expect_download() as saving:
        button(page, "Save Turtle").click()
    whole = site.call("POST /v1/query", {"query": query.input_value()})["body"]
    assert Path(saving.value.path()).stat().st_size == len(whole.encode()) > 200_000
    query.fill("SELECT * { ?n gm:hasGPU ?g }")
    button(page, "Run").click()
    expect(page.locator(".message")).to_contain_text("hasGpu")


def test_c11_a_slow_query_can_be_stopped_and_an_edit_outlives_a_reload(site):
    page = site.open("ada", "sparql")
    query = page.get_by_role("textbox", name="Query")
    slow = hold_back(page, "**/v1/query")
    button(page, "nodes").click()
    until(page, lambda: slow)
    with page.expect_event("requestfailed"):
        button(page, "Stop").click()
    page.unroute("**/v1/query")
    query.fill("ASK { }")
    page.reload()
    expect(query).to_have_value("ASK { }")
    button(page, "nodes").click()
    button(page, "Back to my query").click()
    button(page, "Run").click()
    expect(page.get_by_text("Yes", exact=True)).to_be_visible()
    for _ in range(2):
        button(page, "nodes").click()
        query.press("Space")
    button(page, "my earlier query 2").click()
    expect(query).to_have_value("ASK { }")


def test_c12_edam_goes_by_its_labels(site):
    site.load(
        "edam.owl", gzip.decompress((REPOSITORY / "../shared/data/synthesis/EDAM_1.25.owl.gz").read_bytes()).decode()
    )
    page = site.open("ada", "workflows")
    have = page.get_by_role("combobox", name="I have")
    have.press_sequentially("DNA sequen")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("DNA sequence")
    page.keyboard.press("Tab")
    expect(have).to_have_value("DNA sequence")
    page.keyboard.press("Tab")
    expect(have).to_have_value("DNA sequence")

    page.goto(f"{site.url}/#ontology")
    page.get_by_label("Find a class").fill("dna sequence")
    expect(page.locator(".entry").first).to_contain_text("DNA sequence")
    button(page, "DNA sequence").click()
    expect(shown(page, "Kind of")).to_have_text("Nucleic acid sequence")


def test_a_defined_class_has_its_definition_and_its_inferred_parent(site):
    site.load("sizes.concepts", "class Pair = 2 gpu: Gpu\nclass Quad = 4 gpu: Ampere")
    page = site.open("ada", "ontology?class=Quad")
    expect(shown(page, "Defined as")).to_have_text("Node, 4 gpu: Ampere")
    expect(shown(page, "Kind of")).to_have_text("Pair inferred")


def test_c13_no_wire_passes_behind_a_box_and_any_workflow_can_be_saved(site):
    tools = ["trim Raw Clean", "align Clean Aligned", "map Clean Aligned", "call Aligned Calls", "qc Raw Report"]
    tools += ["index Raw Index", "lookup Index Clean"]
    text = "".join(f"class {it} : FileArgument\n" for it in ["Raw", "Clean", "Aligned", "Calls", "Report", "Index"])
    for name, taken, given in map(str.split, tools):
        text += f"concept {name} : PosixActivity {{ concept {taken} as input, concept {given} as output }}\n"
    site.load("tools.concepts", text)
    page = site.open("ada", "workflows?have=Raw&want=Calls, Report, Clean, Aligned")
    graph = page.locator(".graph").first
    expect(graph.locator(".wire")).to_have_count(8)
    crossings = graph.evaluate("""svg => [...svg.querySelectorAll('.wire')].filter(wire => {
        const points = Array.from({ length: wire.getTotalLength() - 2 }, (_, at) => wire.getPointAtLength(at + 2));
        return [...svg.querySelectorAll('rect')].some(box => points.some(point => box.isPointInFill(point)));
    }).length""")
    assert crossings == 0
    expect(page.get_by_text("It cannot be run: no command is known").first).to_be_visible()
    with page.expect_download() as saving:
        button(page, "Save CWL: Alternative 1").click()
    assert "lookup" in Path(saving.value.path()).read_text()
