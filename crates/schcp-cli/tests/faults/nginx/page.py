"""Runs a salon from its owner's page, on a phone, behind nginx. page.rs sets the environment."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

FOLDER = "https://shop.example/booking/schcp/owner"
PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 900}
SLOW_MILLISECONDS = 200

today = date.today()
monday = today + timedelta(days=14 - today.weekday())


def day(number):
    return monday + timedelta(days=number)


def schcp(*arguments):
    route = f"shop.example=http://{os.environ['HOST_ADDRESS']}"
    options = ["--json", "--resolve", route, "--zone", "Europe/Berlin"]
    run = subprocess.run([os.environ["SCHCP"], *arguments, *options], capture_output=True, check=False)
    assert run.returncode == 0, run
    return json.loads(run.stdout)


def request(name, at, *options):
    """A guest asks for a cut, and gets its reference."""
    return schcp("book", "shop.example", "--service", "cut", "--at", at, "--name", name, "--yes", *options)["reference"]


def waiting():
    return len(schcp("host", "waiting", "host.toml"))


def forms_taken():
    return Path("log").read_text().count('"status":303')


def until(is_so):
    deadline = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < deadline, Path("log").read_text()[-2000:]
        time.sleep(0.02)


def sql(statement):
    database = os.environ["DATABASE"]
    if database.startswith("postgres"):
        subprocess.run(["psql", "--quiet", database, "-c", statement], check=True)
        return
    with closing(sqlite3.connect(database)) as connection:
        connection.execute(statement)


class Owner:
    """The owner's phone."""

    def __init__(self, browser):
        self.page = browser.new_context(viewport=PHONE, has_touch=True, ignore_https_errors=True).new_page()
        self.tools = self.page.context.new_cdp_session(self.page)
        self.tools.send("Network.enable")
        self.posts = 0
        self.page.on("request", self.count)

    def count(self, sent):
        assert sent.url.startswith((FOLDER, "data:")), sent.url
        self.posts += sent.method == "POST"

    def open(self, query=""):
        self.page.goto(f"{FOLDER}/page?{query}")

    def link(self, name):
        return self.page.get_by_role("link", name=name).first

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def fill(self, **fields):
        for name, value in fields.items():
            self.page.locator(f"main [name={name}]").fill(str(value))

    def shows(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def says(self, text):
        expect(self.page.get_by_role("status")).to_contain_text(text)

    def centre(self, target):
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def uncover(self):
        """Skips the moment in which a new page takes no tap."""
        self.page.wait_for_load_state()
        self.page.evaluate("document.getAnimations().forEach(cover => cover.finish())")

    def tap(self, target):
        self.uncover()
        with self.page.expect_navigation():
            target.tap()

    def tap_twice(self, target):
        self.uncover()
        place = self.centre(target)
        with self.page.expect_event("load"):
            self.page.touchscreen.tap(*place)
            time.sleep(0.25)
            self.page.touchscreen.tap(*place)

    def add_latency(self, milliseconds):
        conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        self.tools.send("Network.emulateNetworkConditions", {**conditions, "latency": milliseconds})

    def tap_twice_on_a_slow_line(self, name):
        """The host acts on the first tap, and its answer is still on the way when the second comes."""
        self.uncover()
        place = self.centre(self.button(name))
        before = forms_taken()
        self.add_latency(60_000)
        with self.page.expect_event("load"):
            self.page.touchscreen.tap(*place)
            until(lambda: forms_taken() == before + 1)
            self.page.touchscreen.tap(*place)
            until(lambda: forms_taken() == before + 2)
            self.add_latency(SLOW_MILLISECONDS)
        self.add_latency(0)

    def inspect(self, name):
        """Checks the open page at both widths and in both colours, and keeps pictures of it."""
        for device, size, colours in [("desktop", DESKTOP, "light"), ("dark", PHONE, "dark"), ("phone", PHONE, "light")]:
            self.page.set_viewport_size(size)
            self.page.emulate_media(color_scheme=colours)
            faults = self.page.evaluate(os.environ["CHECKS"])
            if "KEEP_SCREENSHOTS" in os.environ or faults:
                self.page.screenshot(path=f"{os.environ['SCREENSHOTS']}/{name}-{device}.png", full_page=True)
            assert not faults, (name, device, faults)

    def height(self):
        return self.page.evaluate("document.documentElement.scrollHeight")


def sign_in_with_a_double_tap(owner):
    code = schcp("host", "page", "host.toml")["url"].split("/")[-1]
    owner.page.goto(f"{FOLDER}/enter/{code}.")
    owner.tap_twice_on_a_slow_line("Sign in")
    owner.shows("No bookings yet")
    owner.inspect("new")
    owner.page.goto(f"{FOLDER}/page/?week={monday}")
    expect(owner.page.locator(".week > li")).to_contain_text(["Nothing booked"] * 6 + ["Closed"])
    owner.inspect("empty-week")


def no_tap_reaches_another_request(owner):
    for hour, name in enumerate(["First", "Second", "Third", "Fourth"], start=10):
        request(name, f"{day(7)} {hour}:00")

    owner.open()
    owner.tap_twice(owner.link("Decline… “First”"))
    assert waiting() >= 3
    owner.open()
    owner.tap_twice(owner.button("Approve “Second”"))
    owner.open()
    for name in ["Third", "Fourth"]:
        expect(owner.button(f"Approve “{name}”")).to_be_visible()

    owner.tap_twice_on_a_slow_line("Approve “Third”")
    owner.says(f"Approved for {day(7):%a %-d %b %Y}, 12:00–12:45, with Stylist: Cut, “Third”.")
    owner.inspect("approved")
    owner.page.reload()
    expect(owner.page.get_by_role("status")).to_have_count(0)


def a_new_page_takes_no_tap_at_first(owner):
    owner.open()
    # The page's clock stands still, so the tap below comes at its first moment on any machine.
    owner.tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    owner.tap(owner.link("Decline… “Fourth”"))
    before = owner.posts
    owner.page.touchscreen.tap(*owner.centre(owner.button("Yes, decline")))
    owner.inspect("decline")
    assert owner.posts == before
    owner.tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    with owner.page.expect_navigation():
        owner.button("Yes, decline").tap()
    owner.says("Declined for")
    owner.says("“Fourth”")


def a_move_shows_its_new_total_and_outdates_a_cancel(owner):
    reference = request("A regular", f"{day(7)} 15:00", "--phone", "555 0101", "--email", "regular@guest.example")
    schcp("host", "approve", "host.toml", reference)
    owner.open("find=")
    owner.fill(find=reference)
    owner.tap(owner.button("Find"))
    owner.inspect("found")
    owner.tap(owner.link("A regular"))
    expect(owner.link("555 0101")).to_have_attribute("href", "tel:5550101")
    expect(owner.link("regular@")).to_have_attribute("href", "mailto:regular@guest.example")
    owner.tap(owner.link("Cancel booking…"))
    stale = owner.page.url

    file = Path("host.toml")
    file.write_text(file.read_text().replace("40.00 EUR", "44.00 EUR"))
    os.kill(int(os.environ["HOST_PROCESS"]), signal.SIGHUP)
    slots = ["slots", "shop.example", "--service", "cut", "--from", str(day(8)), "--to", str(day(9))]
    until(lambda: "44" in json.dumps(schcp(*slots)[0]["total"]))
    schcp("move", reference, "--at", f"{day(8)} 09:30", "--yes")

    cancelling = owner.page
    owner.page = cancelling.context.new_page()
    owner.open(f"week={day(7)}")
    owner.tap(owner.link("Move?"))
    owner.shows("44.00 EUR, in place of 40.00 EUR")
    owner.inspect("move")
    owner.tap(owner.button("Approve"))
    owner.page.close()

    owner.page = cancelling
    owner.tap(owner.button("Yes, cancel it"))
    expect(owner.page.get_by_role("alert")).to_contain_text("Nothing was changed")
    owner.shows("09:30–10:15")
    owner.page.goto(stale)
    owner.tap_twice_on_a_slow_line("Yes, cancel it")
    owner.says("Cancelled for")
    expect(owner.link("555 0101")).to_be_visible()


def block_once_and_lift_it(owner):
    request("Inside", f"{day(9)} 10:00")
    owner.open("show=blocks")
    owner.fill(date=day(10), last_date=day(8), note="Painting")
    owner.tap(owner.button("Block"))
    expect(owner.page.get_by_role("alert")).to_contain_text("the end must be after the start")
    expect(owner.page.get_by_label("Note")).to_have_value("Painting")
    owner.fill(date=day(8), last_date=day(10))
    owner.tap_twice_on_a_slow_line("Block")
    whole_range = f"{day(8):%a %-d %b %Y} to {day(10):%a %-d %b %Y}, 3 whole days"
    owner.says(whole_range)
    expect(owner.page.get_by_role("link", name="Painting")).to_have_count(1)
    owner.inspect("blocks")

    owner.open()
    owner.shows("You have blocked some of this time.")
    owner.open(f"day={day(9)}")
    owner.tap(owner.link("Painting"))
    owner.shows(whole_range)
    owner.tap_twice_on_a_slow_line("Unblock")
    owner.says(f"Lifted the block on {whole_range}")
    assert schcp("host", "unblock", "host.toml") == []


def book_a_caller_through_a_failure_of_the_store(owner):
    owner.open(f"day={day(11)}")
    owner.tap(owner.page.locator(".free[href*='14%3A00&resource=barber']"))
    owner.fill(name="A caller")
    owner.inspect("book")
    sql("ALTER TABLE records RENAME TO elsewhere")
    owner.tap(owner.button("Book"))
    owner.shows("that may not have been saved")
    sql("ALTER TABLE elsewhere RENAME TO records")
    owner.tap_twice_on_a_slow_line("Try again")
    owner.says("14:00–14:45, with Barber: Cut, A caller.")

    owner.tap(owner.link("Move…"))
    owner.fill(time="16:00")
    owner.tap(owner.button("Move"))
    owner.tap(owner.link("Reassign…"))
    owner.page.get_by_label("Give it to").select_option("Colourist")
    owner.tap(owner.button("Reassign"))
    owner.says("16:00–16:45, with Colourist")
    assert len(schcp("host", "bookings", "host.toml", "--from", str(day(11)), "--to", str(day(12)))) == 1


def fill_a_week(owner):
    """Sixty bookings and a block, sent as the page's forms are."""
    token = owner.page.locator("[name=token]").first.input_value()
    cookies = "; ".join(f"{it['name']}={it['value']}" for it in owner.page.context.cookies())
    url = FOLDER.replace("https://shop.example", f"http://{os.environ['HOST_ADDRESS']}") + "/page"

    def send(**fields):
        body = urllib.parse.urlencode({"token": token, **fields}).encode()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(url, body, {"Cookie": cookies})
        ).close()

    diary = [
        ("stylist", "09:00", "cut"),
        ("stylist", "09:45", "trim"),
        ("stylist", "11:00", "cut"),
        ("stylist", "14:00", "cut"),
        ("colourist", "09:30", "colour"),
        ("colourist", "11:30", "colour"),
        ("colourist", "14:30", "colour"),
        ("barber", "11:00", "cut"),
        ("barber", "11:45", "cut"),
        ("barber", "15:00", "cut"),
    ]
    for number in range(60):
        resource, start, service = diary[number % 10]
        booking = {"date": day(number // 10), "time": start, "resource": resource, "service": service}
        send(action="book", nonce=f"n{number}", name=f"Caller {number + 1}", **booking)
    send(action="block", resource="barber", date=day(1), time="13:00", until="14:00", note="Dentist")


def a_busy_week_fits_a_phone(owner):
    fill_a_week(owner)
    request("A neighbour", f"{day(1)} 12:30", "--phone", "555 0102", "--note", "<script>alert(1)</script>")
    owner.open(f"week={day(7)}")
    owner.page.get_by_label("Jump to a date").fill(str(day(1)))
    owner.tap(owner.button("Go"))
    expect(owner.page.locator("a.booked")).to_have_count(60)
    owner.inspect("busy-week")
    assert owner.height() < 1.25 * PHONE["height"], owner.height()

    owner.tap(owner.link(f"{day(1):%a %-d %b}"))
    expect(owner.page.locator(".column h3")).to_have_text(["Stylist", "Colourist", "Barber"])
    owner.inspect("busy-day")
    at_eleven = [owner.link(name).bounding_box() for name in ["Caller 13", "Caller 18"]]
    assert at_eleven[0]["y"] == at_eleven[1]["y"] and at_eleven[0]["x"] < at_eleven[1]["x"]
    assert abs(owner.page.locator(".hours").get_by_text("11:00").bounding_box()["y"] - at_eleven[0]["y"]) < 12

    owner.open()
    owner.shows("<script>alert(1)</script>")
    owner.shows("Recent changes")
    until(lambda: owner.page.reload() and "could not be mailed to you" in owner.page.content())
    owner.inspect("home")


with sync_playwright() as playwright:
    chromium = shutil.which("chromium") or sys.exit("install chromium")
    # Nothing resolves but the salon, and that to nginx.
    only_nginx = f"--host-resolver-rules=MAP shop.example {os.environ['NGINX_ADDRESS']}, MAP * ~NOTFOUND"
    phone = Owner(playwright.chromium.launch(executable_path=chromium, args=[only_nginx, "--no-proxy-server"]))
    for step in [
        sign_in_with_a_double_tap,
        no_tap_reaches_another_request,
        a_new_page_takes_no_tap_at_first,
        a_move_shows_its_new_total_and_outdates_a_cancel,
        block_once_and_lift_it,
        book_a_caller_through_a_failure_of_the_store,
        a_busy_week_fits_a_phone,
    ]:
        step(phone)
