"""Writes a report, uses it in Chromium as a reader would, and prints what it saw as JSON.

    open_report.py ASCQ PAGE.html [ARGUMENT OF `ascq report`]...

With SCREENSHOTS set to a folder, it also saves PAGE.png there.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def hover_texts(page: Page, chart: Locator) -> list[str]:
    """The tooltips of the chart's first and last marks."""
    texts = []
    for mark in (chart.locator("g").first, chart.locator("g").last):
        mark.scroll_into_view_if_needed()
        # Scrolling hides the tooltip, a frame later.
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        mark.hover(force=True)
        texts.append(page.inner_text("#tip") if page.is_visible("#tip") else "")
    return texts


def sorted_cells(table: Locator) -> list[list[str]]:
    """The first numeric column after one click on its heading, and after two."""
    heading = table.locator("th.n").first
    index = heading.evaluate("heading => heading.cellIndex")
    orders = []
    for _ in range(2):
        heading.click()
        orders.append(table.locator(f"td:nth-child({index + 1})").all_text_contents())
    return orders


def inspect_figure(page: Page, figure: Locator) -> dict[str, Any]:
    chart, table, opener = figure.locator("svg"), figure.locator("table"), figure.locator(".rows > summary")
    if opener.count():
        opener.click()
    return {
        "text": figure.inner_text(),
        "marks": chart.locator(".mark").all_text_contents(),
        "tips": hover_texts(page, chart) if chart.count() else None,
        "sorted": sorted_cells(table) if table.count() else None,
        "rows": table.locator("tbody tr").count(),
        "commands": figure.locator(".source code").all_text_contents(),
        "colours": chart.locator("rect").evaluate_all("all => [...new Set(all.map(part => part.classList[0]))]"),
        "sql": figure.locator(".source pre").all_text_contents(),
    }


def inspect(page: Page, file: Path) -> dict[str, Any]:
    errors: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{file.stem}.png"), full_page=True)

    figures = page.locator("section[id]:has(> .source)").all()
    seen = {
        "verdict": page.locator(".verdict").first.inner_text(),
        "figures": {figure.get_attribute("id"): inspect_figure(page, figure) for figure in figures},
        "elements": page.evaluate("[...new Set([...document.querySelectorAll('*')].map(part => part.localName))]"),
        "scripts": page.locator("script").count(),
    }
    page.locator(".source > summary").first.click()
    page.locator(".uses a").first.click()
    return seen | {
        "link_shows_sql": page.is_visible(":target > pre"),
        "overflows": page.evaluate("document.documentElement.scrollWidth > innerWidth"),
        "errors": errors,
        "requests": [url for url in requests if url != file.as_uri()],
    }


def on_phone(browser: Browser, file: Path) -> dict[str, Any]:
    """At 390 px, in the dark, with a finger and then a keyboard, and in print."""
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, color_scheme="dark")
    page.goto(file.as_uri())
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{file.stem}-phone.png"), full_page=True)
    seen = {
        "paper": page.evaluate("getComputedStyle(document.querySelector('section')).backgroundColor"),
        "scales": page.locator("svg").evaluate_all(
            "all => all.map(svg => svg.clientWidth / svg.viewBox.baseVal.width)"
        ),
        "overflows": page.evaluate(
            "[...document.querySelectorAll('html, .chart')].some(part => part.scrollWidth > 390)"
        ),
    }
    if page.locator("svg").count():
        page.locator("svg").first.locator("g").last.tap(force=True)
        seen["tapped"] = page.inner_text("#tip") if page.is_visible("#tip") else ""
        page.locator(".chart").first.press("Home")
        page.keyboard.press("End")
        seen["keyed"] = page.inner_text("#tip") if page.is_visible("#tip") else ""
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("document.querySelectorAll('.rows').forEach(part => part.open = true)")
    is_cut = "all => all.some(table => table.getBoundingClientRect().right > innerWidth)"
    return seen | {"print_cuts": page.locator("table").evaluate_all(is_cut)}


def main() -> None:
    ascq, file, *arguments = sys.argv[1:]
    status = subprocess.run([ascq, "report", "-o", file, *arguments], check=False).returncode
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1130, "height": 900})
        page.set_default_timeout(120_000)
        path = Path(file).resolve()
        print(json.dumps(inspect(page, path) | {"status": status, "phone": on_phone(browser, path)}))


if __name__ == "__main__":
    main()
