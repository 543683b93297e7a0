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

from playwright.sync_api import Locator, Page, sync_playwright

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


def main() -> None:
    ascq, file, *arguments = sys.argv[1:]
    status = subprocess.run([ascq, "report", "-o", file, *arguments], check=False).returncode
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1130, "height": 900})
        page.set_default_timeout(120_000)
        print(json.dumps(inspect(page, Path(file).resolve()) | {"status": status}))


if __name__ == "__main__":
    main()
