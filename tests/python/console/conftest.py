"""A real server for each test, and browser tabs on it. GRIDMATCH_TEST_BINARY names the program."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

REPOSITORY = Path(__file__).parents[3]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PRICES = "[prices]\ngpu_hour = 10\nnotice = '2d'\nlate_refund = 0.5\nprepaid = true\n"
ROLES = {"ada": "user", "bob": "user", "lab": "provider", "boss": "admin"}
FLAG = re.compile(r"(?<![\w-])--[a-z]|gridmatch (import|load|status|cancel|show|nodes)")


class Site:
    """A server whose admin is `boss`. Its users' tabs are in Tokyo, which is neither UTC nor the server's zone."""

    def __init__(self, folder, browser=None, tokens=None):
        self.folder, self.browser, self.tokens = folder, browser, tokens
        self.processes, self.contexts, self.faults = [], [], []

    def command(self, *words):
        return [os.environ["GRIDMATCH_TEST_BINARY"], "--json", *map(str, words)]

    def spawn(self, *words):
        process = subprocess.Popen(self.command(*words), cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.processes.append(process)
        return process

    def serve(self, database="site.db"):
        lines = self.spawn("--db", database, "serve", "--listen", "127.0.0.1:0").stdout
        self.url = next(line.split('"')[3] for line in lines if "http" in line)

    def call(self, route, body=None, user="boss"):
        method, path = route.split(" ")
        headers = {"Authorization": f"Bearer {self.tokens[user]}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        try:
            text = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read().decode()
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{route}: {error.read().decode()}") from None
        return text if "/export" in path else json.loads(text)

    def load(self, path, text, user="boss"):
        self.call("POST /v1/sources", {"files": [{"path": path, "text": text}]}, user)

    def configure(self, text):
        self.call("POST /v1/configuration", {"file": {"path": "site.toml", "text": text}})

    def book(self, user, goal, duration, **more):
        return self.call("POST /v1/bookings", {"goal": goal, "duration": duration, **more}, user)["id"]

    def bookings(self, user):
        return self.call(f"GET /v1/bookings?owner={user}")["bookings"]

    def spent(self, user):
        return 10_000 - self.call(f"GET /v1/accounts?account={user}")["accounts"][0]["balance"]

    def open(self, user, address, **options):
        context = self.browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB", **options)
        self.contexts.append(context)
        context.on("weberror", lambda error: self.faults.append(error.error))
        context.on("dialog", lambda dialog: self.faults.append("a name ran as a script"))
        context.on("request", lambda it: it.url.startswith((self.url, "blob:")) or self.faults.append(it.url))
        page = context.new_page()
        page.goto(f"{self.url}/#{address}")
        if user:
            self.sign_in(page, user)
        return page

    def sign_in(self, page, user):
        page.get_by_label("Token or invitation").fill(self.tokens[user])
        page.keyboard.press("Enter")
        expect(page.locator("#corner")).to_contain_text(user)

    def close(self):
        """No page may be left with advice for the command line, or with markup that came from a name."""
        try:
            for page in [page for context in self.contexts for page in context.pages]:
                assert not FLAG.search(page.locator("body").inner_text())
                assert page.locator("main img, dialog img, #toasts img").count() == 0
        finally:
            for context in self.contexts:
                context.close()
            for process in self.processes:
                process.kill()
                process.wait()
        assert not self.faults


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """A database that has only tokens."""
    site = Site(tmp_path_factory.mktemp("template"))
    commands = {name: site.command("--db", "site.db", "token", "create", name, "--role", ROLES[name]) for name in ROLES}
    site.tokens = {
        name: json.loads(subprocess.check_output(it, cwd=site.folder))["token"] for name, it in commands.items()
    }
    return site


@pytest.fixture
def new_site(browser, template, tmp_path_factory):
    sites = []

    def start():
        site = Site(tmp_path_factory.mktemp("site"), browser, template.tokens)
        shutil.copytree(template.folder, site.folder, dirs_exist_ok=True)
        sites.append(site)
        site.serve()
        return site

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def site(new_site):
    """The example lab, where a card costs 10 credits an hour, and ada and bob have 10,000 each."""
    site = new_site()
    site.load("lab.concepts", (REPOSITORY / "examples/gpu-lab.concepts").read_text())
    site.configure(PRICES)
    for user in ["ada", "bob"]:
        site.call("POST /v1/grants", {"account": user, "add": 10_000})
    return site
