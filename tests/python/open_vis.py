"""Opens a comparison that `ascq export vis` wrote in msprobe's own viewer, and prints what it shows of one call.

usage: open_vis.py TENSORBOARD FOLDER NODE SCREENSHOT

TENSORBOARD is the program in an environment with mindstudio-probe and tensorboard. It listens on loopback only.
NODE is a communication call of the first step and rank that differs from the baseline.
"""

import shutil
import socket
import subprocess
import sys
import time

from open_report import QUIET
from playwright.sync_api import sync_playwright


def wait_for(port, server):
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.5)
    sys.exit("TensorBoard did not start")


def look(page, port, node, screenshot):
    page.goto(f"http://127.0.0.1:{port}/#graph_ascend")
    viewer = page.frame_locator("iframe")
    viewer.locator("svg text:visible", has_text="DefaultModel").first.wait_for()
    viewer.get_by_text("Warning", exact=True).click()
    viewer.get_by_placeholder("Search by Name").fill(node)
    viewer.locator(f":not(svg *):text-is('{node}')").first.click()
    table = viewer.locator("table:visible", has_text="Max diff").first
    table.wait_for()
    page.wait_for_timeout(2000)
    viewer.locator(f"svg rect[name$='{node}']:visible").first.click(button="right", force=True)
    viewer.get_by_text("data send/receive").hover()
    page.wait_for_timeout(2000)
    page.screenshot(path=screenshot)
    return viewer.locator("body").inner_text()


def main():
    tensorboard, folder, node, screenshot = sys.argv[1:]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = ["--logdir", folder, "--host", "127.0.0.1", "--port", str(port), "--load_fast", "false"]
    server = subprocess.Popen([tensorboard, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(port, server)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            page = browser.new_page(viewport={"width": 1700, "height": 1000}, locale="en-US")
            print(look(page, port, node, screenshot))
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
