"""Uses the owner's page in Chromium. Arguments: two sign-in links, a Monday, and a folder for screenshots."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

desktop_link, phone_link, monday, shots = sys.argv[1:]
origin = desktop_link.split("/schcp/")[0]


def sign_in(browser, link, width, height):
    page = browser.new_context(viewport={"width": width, "height": height}).new_page()
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append("a script ran"))
    page.goto(link)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Waiting for you")).to_be_visible()
    page.goto(f"{origin}/schcp/owner/page?week={monday}")
    return page


def press(page, name):
    """By keyboard alone."""
    for _ in range(100):
        focused = page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")
        if page.evaluate("document.activeElement != document.body") and name in focused:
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
    expect(page.get_by_role("button", name="Approve Catch-up")).to_have_count(0)
    expect(page.locator(".busy").first).to_contain_text("work.ics")
    expect(page.locator(".questions")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("script, img").count() == 0

    press(page, "Approve Coffee")
    says(page, "Approved")
    press(phone, "Decline Catch-up")
    says(phone, "Declined")
    expect(phone.get_by_text("Nothing waits for you")).to_be_visible()

    page.get_by_label("From").fill(f"{monday}T19:00")
    page.get_by_label("Until").fill(f"{monday}T21:00")
    page.get_by_label("Note").fill("<b>" + "x" * 100)
    page.keyboard.press("Enter")
    says(page, "is blocked")
    phone.reload()
    expect(phone.locator(".blocked").first).to_contain_text("19:00–21:00 Blocked<b>x")
    fits(phone)

    press(page, "Away")
    press(page, "Unblock")
    says(page, "no longer blocked")
    press(page, "Visit")
    press(page, "Cancel this booking")
    says(page, "Cancelled")
    expect(page.locator(".booking")).to_have_count(1)

    assert not complaints, complaints
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("You are signed out")
    assert all(url.startswith((origin, "data:")) for url in asked), asked
