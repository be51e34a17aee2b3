"""A morning on call, in Chromium. `browser.rs` gives the setting on stdin and follows the steps."""

import json
import os
import re
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

# It ends a hang, and measures nothing.
DEADLINE_MILLIS = 100_000
ONLY_LOOPBACK = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`${event.violatedDirective} refused ${event.blockedURI}`))"""


def reached(point: str) -> None:
    print(f"reached: {point}", flush=True)


def follow(page: Page, link: str) -> None:
    page.get_by_role("link", name=link, exact=True).first.click()


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def log_in(page: Page, password: str) -> None:
    page.goto("/stores")
    expect(page).to_have_url(re.compile("/login"))
    page.get_by_label("password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Stores")


def create_store(page: Page, connection_string: str) -> None:
    follow(page, "New store")
    page.get_by_role("link", name="PostgreSQL").click()
    page.get_by_label(re.compile("^Name")).fill("warehouse")
    page.get_by_label("ConnectionString").fill(connection_string)
    press(page, "Create")
    expect(page.locator("#statuses .badge")).to_have_text("Up")
    follow(page, "Edit")
    expect(page.get_by_label("ConnectionString", exact=True)).to_be_empty()
    page.get_by_label("Seconds between checks").fill("30")
    press(page, "Save")
    expect(page.get_by_text("Every 30 s")).to_be_visible()
    expect(page.locator("#statuses .badge")).to_have_text("Up")
    reached("a store")


def create_machine(page: Page, definition: str) -> None:
    follow(page, "Machines")
    follow(page, "New state machine")
    page.get_by_label(re.compile("^Name")).fill("nightly")
    page.get_by_role("textbox", name="Definition").fill(definition)
    press(page, "Create")
    expect(page.get_by_role("heading", level=1)).to_contain_text("nightly")


def watch_load(page: Page) -> None:
    """Nothing here reloads the page: the figures and the failure come by themselves."""
    follow(page, "Start…")
    page.get_by_label(re.compile("^Name")).fill("monday")
    press(page, "Start")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Running")
    for figure in [r"1\d,\d{3} rows", r"\d\.\d MB", r"/s"]:
        expect(page.locator("#timeline")).to_contain_text(re.compile(figure))
    reached("a running load")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Failed")


def find_cause(page: Page) -> None:
    follow(page, "Home")
    page.locator('a[href="/machines/nightly/executions/monday"]').first.click()
    expect(page.locator("#failure")).to_contain_text("Failed in Publish")
    expect(page.locator("#failure")).to_contain_text('"published" does not exist')
    reached("the cause")


def redrive(page: Page) -> None:
    while not (Path.home() / "mended").exists():
        page.wait_for_timeout(20)
    press(page, "Redrive")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded")
    expect(page.locator("#facts")).to_contain_text("20,000")


def environment(chromium: Path) -> dict[str, str | float | bool]:
    """Lets a Chromium that is only unpacked find its fonts and libraries."""
    usr, fonts = chromium.parents[2], Path.home() / "fonts.conf"
    fonts.write_text(
        f"<fontconfig><dir>{usr}/share/fonts</dir><dir>/usr/share/fonts</dir>"
        f"<cachedir>{Path.home()}/font-cache</cachedir></fontconfig>"
    )
    libraries = [*map(str, usr.glob("lib/*/pulseaudio")), os.getenv("LD_LIBRARY_PATH")]
    return {
        **os.environ,
        "FONTCONFIG_FILE": str(fonts),
        "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
    }


def main() -> None:
    setting: dict[str, str] = json.load(sys.stdin)
    chromium = Path(setting["chromium"])
    faults: list[str] = []
    expect.set_options(timeout=DEADLINE_MILLIS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=ONLY_LOOPBACK, env=environment(chromium)
        )
        page = browser.new_page(base_url=setting["origin"])
        page.set_default_timeout(DEADLINE_MILLIS)
        page.add_init_script(REPORT_VIOLATIONS)
        page.on(
            "console",
            lambda message: (
                faults.append(message.text)
                if message.type in ("error", "warning")
                else None
            ),
        )
        page.on("pageerror", lambda error: faults.append(str(error)))
        log_in(page, setting["password"])
        create_store(page, setting["warehouse"])
        create_machine(page, setting["definition"])
        watch_load(page)
        find_cause(page)
        redrive(page)
        follow(page, "Activities")
        expect(page.locator("#activities")).to_contain_text("Connected")
        press(page, "Log out")
        expect(page).to_have_url(re.compile("/login"))
    if faults:
        sys.exit(f"the browser's console has: {faults}")
    reached("the end")


if __name__ == "__main__":
    main()
