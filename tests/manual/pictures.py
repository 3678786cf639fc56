"""`make pictures`: takes the manual's pictures from the program, on simulated GPUs."""

import html
import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from chromium import launch
from harness import BUILD, PROGRAM, ROOT, Machine
from serving import serve
from terminal import Terminal

PICTURES = ROOT / "docs/pictures"
JOBS = [
    "gputime -q python train.py --model 7b",
    "gputime -q python finetune.py --lr 1e-4",
    "python notebook.py",
]
BACKGROUND, FOREGROUND = "#14171c", "#d7dae0"
COLOURS = {
    "red": "#e06c75",
    "green": "#5fc27e",
    "brown": "#e5c07b",
    "blue": "#61afef",
    "magenta": "#c792ea",
    "cyan": "#56b6c2",
    "brightblack": "#7f848e",
}


def save(name, screenshot):
    """With a palette, which makes the file much smaller."""
    picture = Image.open(io.BytesIO(screenshot)).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    picture.save(PICTURES / f"{name}.png", optimize=True)


def save_down_to(name, page, last):
    box = last.bounding_box()
    clip = {"x": 0, "y": 0, **page.viewport_size, "height": box["y"] + box["height"] + 8}
    save(name, page.screenshot(clip=clip, full_page=True))


def open_page(browser, url):
    page = browser.new_page(viewport={"width": 1280, "height": 2000}, color_scheme="dark")
    page.goto(url)
    return page


def cell_html(cell):
    colours = [COLOURS.get(cell.fg, FOREGROUND), COLOURS.get(cell.bg, BACKGROUND)]
    colour, background = reversed(colours) if cell.reverse else colours
    style = f"color:{colour};background:{background};font-weight:{700 if cell.bold else 400}"
    style += ";text-decoration:underline" * cell.underscore
    return f'<span style="{style}">{html.escape(cell.data)}</span>'


def take_terminal(browser, name, screen):
    rows = (screen.buffer[y] for y in range(screen.lines))
    text = "\n".join("".join(cell_html(row[x]) for x in range(screen.columns)) for row in rows)
    page = browser.new_page()
    page.set_content(
        f"""<style>
        pre {{ font: 13.3px/15px "DejaVu Sans Mono", monospace; background: {BACKGROUND};
               width: fit-content; padding: 8px }}
        span {{ display: inline-block; width: 8px; vertical-align: top }}
        </style><pre>{text}</pre>"""
    )
    save(name, page.locator("pre").screenshot())


def take_report(browser, machine):
    recording, report = machine.directory / "made-up.gputime", machine.directory / "report.html"
    subprocess.run([BUILD / "made_up_training", recording, "842", "8"], check=True)
    subprocess.run([PROGRAM, "report", recording, "-o", report], check=True)
    page = open_page(browser, report.as_uri())
    page.locator(".chart canvas").nth(2).wait_for()
    save_down_to("report", page, page.locator(".chart").nth(2))


def start_jobs(machine):
    for gpu, command in enumerate(JOBS):
        script = next(word for word in command.split() if word.endswith(".py"))
        shutil.copy(Path(__file__).with_name("staged_job.py"), machine.directory / script)
        machine.start("env", f"STAGED_GPU={gpu}", *command.split())


def take_live_views(browser, machine):
    machine.simulate(4, noise=True)
    machine.env["TORCHSIM_DEVICES"] = "4"
    machine.env["PYTHONPATH"] += f":{BUILD}/python"
    machine.env["PATH"] = f"{BUILD}:{Path(sys.executable).parent}:{machine.env['PATH']}"
    server = serve(machine)
    with closing(Terminal([PROGRAM, "top"], machine.env, 124, 30)) as top:
        start_jobs(machine)
        top.until("idle .* notebook.py", 180)  # which takes a minute, and so fills the graphs
        top.until("^! ")
        take_terminal(browser, "top", top.screen)
    page = open_page(browser, server.url)
    page.get_by_text("1 min", exact=True).click()
    last = page.locator('.chart[aria-label="Step time"]')
    last.locator("canvas").wait_for()
    page.wait_for_timeout(2000)  # the page redraws each second
    save_down_to("dashboard", page, last)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Machine(Path(directory))) as machine,
        sync_playwright() as playwright,
    ):
        browser = launch(playwright)
        take_report(browser, machine)
        take_live_views(browser, machine)
