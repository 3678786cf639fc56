"""Reading and working the live page in Chromium, as its user would."""

from playwright.sync_api import expect

from harness import LIBRARY
from report_page import Chart, cut_off

expect.set_options(timeout=30_000)

MEMORY, FULLNESS, BUSY = "Memory used (GiB)", "Memory used (%)", "Utilization (%)"
JOB_MEMORY, STEP_TIME = "The job's GPU memory", "Step time"
MARKUP = "<img src=x onerror=alert(1)></script>"

# Stands in for a framework's hooks, which need a real GPU to have an allocator.
TRAINER = f"""
import ctypes, struct
probe = ctypes.CDLL({str(LIBRARY)!r})
def train(allocated, reserved):
    hold(0, reserved + GIB)
    for step in range(10):
        numbers = [0, 0, *[allocated] * 3, *[reserved] * 3, 0, step, -1, -1, -1]
        texts = [b"torch", b"native", sim.uuid(0).encode(), b""]
        probe.gputime_probe_allocator(struct.pack("13q48s24s48s512s", *numbers, *texts))
        probe.gputime_phase_begin({MARKUP.encode()!r})
        time.sleep(0.03)
        probe.gputime_phase_end()
        probe.gputime_step(ctypes.c_int64(8))
    probe.gputime_mark({MARKUP.encode()!r})
"""


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def figure(scope, label):
    return scope.locator(f"dl > div:has(dt:text-is('{label}')) dd")


def pill(page):
    return page.locator(".top .pill")


def drawn(page, title, line=0):
    """The cells on the canvas: start, end, min, mean and max."""
    return card(page, title).evaluate(
        """({chart: {drawn: {edges, cells}}}, line) => [...cells[line].max].map((max, at) =>
            [edges[at], edges[at + 1], cells[line].min[at], cells[line].mean[at], max]
        ).filter((cell) => !Number.isNaN(cell[4]))""",
        line,
    )


def shown_range(page):
    return card(page, MEMORY).evaluate("({chart: {axis}}) => [axis.from, axis.to]")


def drag(page, title, first, last):
    area = card(page, title).get_by_role("application")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + first * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + last * box["width"], box["y"] + 20)
    page.mouse.up()


def open_with_clock(open_page, url, **options):
    """For skip_patience()."""
    page = open_page(None, **options)
    page.clock.install()
    page.goto(url)
    return page


def skip_patience(page):
    """Skips the seconds for which the page waits before it takes its server for lost."""
    page.clock.fast_forward(4000)


def forgive_lost_server(page):
    """Chromium logs each request to a server that has stopped, and the page goes on asking."""
    page.goto("about:blank")
    page.complaints[:] = [text for text in page.complaints if "net::ERR_" not in text]


def rows_of(page, title):
    """A table's rows as dictionaries by heading, all from one moment."""
    return card(page, title).evaluate(
        """(card) => [...card.querySelectorAll("tbody tr")].map((row) => Object.fromEntries(
            [...row.cells].map((cell) => [cell.dataset.heading, cell.textContent])))"""
    )


def top_of_axis(page, title):
    return card(page, title).evaluate("({chart}) => chart.plot.scales.y.max")


def assert_fits(page):
    assert cut_off(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def words_in_png(page, title):
    page.evaluate(
        """() => {
            const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
            window.written = [];
            prototype.fillText = function (text, ...place) {
                if (!this.canvas.isConnected) written.push(text);
                fillText.call(this, text, ...place);
            };
        }"""
    )
    assert Chart(page, title).save("PNG").read_bytes().startswith(b"\x89PNG")
    return " ".join(" ".join(page.evaluate("written")).split())
