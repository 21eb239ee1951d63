"""Measures how soon an edit is drawn: python -m tests.preview.latency CLIP [FLAGS]"""

import subprocess
import sys

import numpy as np
from playwright.sync_api import sync_playwright

from tests import clips
from tests.preview.browsing import launch, settle

EDITS = 40
# The page stops being busy once it has drawn the frame with the new plan.
_TIME_ONE_EDIT = """(value) => new Promise((done) => {
    const slider = document.querySelector("[aria-label=Intensity]");
    const began = performance.now();
    const check = () => document.body.ariaBusy === "false" && done(performance.now() - began);
    new MutationObserver(check).observe(document.body, { attributeFilter: ["aria-busy"] });
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
})"""


def main():
    command = clips.command("preview", "--no-open", "--quiet", *sys.argv[1:])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright, launch(playwright) as browser:
                page = browser.new_page()
                page.goto(server.stdout.readline())
                page.get_by_text("Loudness", exact=True).wait_for(timeout=0)
                settle(page)
                times_ms = []
                for index in range(EDITS):
                    page.wait_for_timeout(100)
                    times_ms.append(page.evaluate(_TIME_ONE_EDIT, 0.5 + index % 10 / 10))
                hits = page.locator("#hit-count").inner_text()
        finally:
            server.terminate()
    least, median, high = np.percentile(times_ms, [0, 50, 90])
    print(f"{hits}: least {least:.0f} ms, median {median:.0f} ms, 90th percentile {high:.0f} ms")


if __name__ == "__main__":
    main()
