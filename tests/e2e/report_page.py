"""Reading and working a report in Chromium, as its user would."""

import csv
import json
import math
import re
from pathlib import Path

DRAWN = """(card, label) => {
    const { content, drawn, plot } = card.chart;
    const at = content.lines.findIndex((line) => line.label === label);
    return { edges: [...drawn.edges], values: plot.data[at + 2].slice(0, -1) };
}"""

# How many of the pixels around a time and value are close to a colour of the theme.
INK = """(card, [time, value, name]) => {
    const { plot } = card.chart;
    const [x, y] = [plot.valToPos(time, "x", true), plot.valToPos(value, "y", true)];
    const color = getComputedStyle(card).getPropertyValue(`--${name}`).trim();
    const wanted = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
    const copy = new OffscreenCanvas(7, 5).getContext("2d");
    copy.drawImage(plot.ctx.canvas, 3 - Math.round(x), 2 - Math.round(y));
    const { data } = copy.getImageData(0, 0, 7, 5);
    const isInk = (at) =>
        data[at + 3] > 15 && wanted.every((part, rgb) => Math.abs(data[at + rgb] - part) < 45);
    return Array.from({ length: 35 }, (_, pixel) => isInk(4 * pixel)).filter(Boolean).length;
}"""

ROOM_LEFT = """({ chart: { plot } }) => {
    const { _values: labels, _size: size, gap, font } = plot.axes[1];
    const ruler = new OffscreenCanvas(1, 1).getContext("2d");
    ruler.font = font[0];
    return size - gap - Math.max(...labels.map((label) => ruler.measureText(label).width));
}"""

# The texts of the elements that stick out of their card or the screen, or hide some of themselves.
CUT_OFF = """() => [...document.querySelectorAll("main *")].filter((node) => {
    if (!node.checkVisibility() || node.closest(".plot")) return false;
    const card = node.parentElement.closest(".card") ?? document.body;
    const { right } = card.getBoundingClientRect();
    const text = new Range();
    text.selectNodeContents(node);
    const isClipped = getComputedStyle(node).overflow !== "visible" &&
        (node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1);
    return isClipped || (node.children.length === 0 && text.getBoundingClientRect().right > right);
}).map((node) => node.textContent.slice(0, 60)).filter(Boolean)"""

TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


def cut_off(page):
    """Tables and charts are fitted to their width in the frame after they have learnt it."""
    page.evaluate(TWO_FRAMES)
    page.evaluate(TWO_FRAMES)
    return page.evaluate(CUT_OFF)


def report_of(machine, recording, *options):
    path = machine.directory / f"report{len(list(machine.directory.glob('*.html')))}.html"
    result = machine.call("report", recording, *options, "-o", path)
    assert result.returncode == 0, result.stderr
    return path


def embedded(page_text, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', page_text, re.S)[1])


class Chart:
    def __init__(self, page, title):
        self.page = page
        self.card = page.locator(f'.chart[aria-label="{title}"]')
        self.area = self.card.locator(".area")

    @property
    def range(self):
        return self.card.evaluate("({ chart: { axis } }) => [axis.from, axis.to]")

    def zoom(self, start, end):
        self.card.evaluate("(card, range) => card.chart.axis.zoom(...range)", [start, end])

    def drawn(self, label):
        """What uPlot was given: (start, end, value), with None in a gap."""
        found = self.card.evaluate(DRAWN, label)
        return list(zip(found["edges"], found["edges"][1:], found["values"]))

    def value_at(self, label, time):
        return next(value for start, end, value in self.drawn(label) if start <= time < end)

    def has_ink(self, time, value, color):
        return self.card.evaluate(INK, [time, value, color]) > 0

    def room_left_of_labels(self):
        return self.card.evaluate(ROOM_LEFT)

    def figures(self, label):
        """The legend's texts: at the cursor, minimum, mean and maximum."""
        key = self.page.get_by_role("button", name=label, exact=True)
        return self.card.locator("tbody tr").filter(has=key).locator("td").all_text_contents()

    def press(self, name):
        self.card.get_by_role("button", name=name, exact=True).click()

    def _position(self, time, height=0.5):
        self.area.scroll_into_view_if_needed()
        box, (start, end) = self.area.bounding_box(), self.range
        x = box["x"] + box["width"] * (time - start) / (end - start)
        return x, box["y"] + box["height"] * height

    def hover(self, time, height=0.5):
        """Returns the tooltip's text."""
        self.page.mouse.move(*self._position(time, height))
        return self.card.locator(".tooltip").inner_text()

    def tap(self, time):
        """Returns the tooltip's text."""
        self.page.touchscreen.tap(*self._position(time))
        return self.card.locator(".tooltip:visible").inner_text()

    def drag(self, start, end):
        self.page.mouse.move(*self._position(start))
        self.page.mouse.down()
        self.page.mouse.move(*self._position(end), steps=3)
        self.page.mouse.up()

    def save(self, kind):
        with self.page.expect_download() as download:
            self.card.get_by_role("button", name=re.compile(f"as {kind}$")).click()
        return Path(download.value.path())

    def rows(self):
        with self.save("CSV").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


def tile(page, label):
    return page.locator(f'.tile[aria-label="{label}"]')


def table(page, title):
    """Its rows as dictionaries by heading."""
    card = page.locator(f'.table[aria-label="{title}"]')
    headings = card.locator("th").all_text_contents()
    rows = card.locator("tbody tr").all()
    return [dict(zip(headings, row.locator("td").all_text_contents())) for row in rows]


def number_in(text):
    found = re.search(r"[\d.]+", text)
    return float(found[0]) if found else math.nan
