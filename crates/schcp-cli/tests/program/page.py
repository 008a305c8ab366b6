"""Uses the owner's page in Chromium. Arguments: two sign-in links, a Monday, and a folder for screenshots."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

desktop_link, phone_link, monday, shots = sys.argv[1:]
origin = desktop_link.split("/schcp/")[0]
home = desktop_link.split("/enter/")[0] + "/page"


def sign_in(browser, link, width, height):
    page = browser.new_context(viewport={"width": width, "height": height}).new_page()
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append("a script ran"))
    page.goto(link)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Waiting for you")).to_be_visible()
    return page


def press(page, name):
    """By keyboard alone."""
    for _ in range(100):
        focused = page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")
        if page.evaluate("document.activeElement != document.body") and name in focused:
            with page.expect_navigation():
                return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}")


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"


asked, complaints = [], []
with sync_playwright() as playwright:
    chromium = shutil.which("chromium") or sys.exit("install chromium")
    # Nothing but the page's own address resolves.
    browser = playwright.chromium.launch(
        executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    )
    page = sign_in(browser, desktop_link, 1280, 900)
    phone = sign_in(browser, phone_link, 360, 740)
    for view, name in [(page, "desktop"), (phone, "phone")]:
        fits(view)
        view.screenshot(path=f"{shots}/{name}.png", full_page=True)
    for button in phone.get_by_role("button").all():
        assert button.bounding_box()["height"] >= 44, "a button is too small for a finger"

    expect(page.locator("code")).to_contain_text("schcp host accept me.example ")
    expect(page.get_by_role("button", name="Approve")).to_have_count(1)
    expect(page.locator(".cards")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("script, img").count() == 0

    press(page, "Approve")
    says(page, "Approved")
    press(phone, "Decline…\nguest")
    press(phone, "Yes, decline")
    says(phone, "Declined")
    press(phone, "Today")
    expect(phone.get_by_text("Nothing waits for you")).to_be_visible()

    press(page, "Blocks")
    page.get_by_label("First day").fill(monday)
    page.get_by_label("From").fill("19:00")
    page.get_by_label("Until").fill("21:00")
    page.get_by_label("Note").fill("<b>" + "x" * 100)
    page.keyboard.press("Enter")
    says(page, "Blocked")
    phone.goto(f"{home}?day={monday}")
    expect(phone.locator(".away")).to_contain_text(["work.ics", "19:00 to 21:00 <b>x"])
    fits(phone)

    press(page, "Away")
    press(page, "Unblock")
    says(page, "Lifted the block")
    page.goto(f"{home}?week={monday}")
    press(page, "Visit")
    press(page, "Cancel booking…")
    press(page, "Yes, cancel it")
    says(page, "Cancelled")
    page.goto(f"{home}?week={monday}")
    expect(page.locator("a.booked")).to_have_count(1)

    assert not complaints, complaints
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("You are signed out")
    assert all(url.startswith((origin, "data:")) for url in asked), asked
