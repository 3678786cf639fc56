/**
 * A card with a time chart and its legend:
 *
 *     const axis = new TimeAxis(0, 60);
 *     const chart = new TimeChart(parent, axis, { title: "Power" });
 *     chart.show({ unit: WATTS, lines: [{ label: "Draw", color: "orange", series: [power] }] });
 *
 * Without uPlot the legend and its figures still work.
 */

import { KEYS_HELP, attachGestures } from "./axis.js";
import { button, element, themeColor } from "./dom.js";
import { Legend } from "./legend.js";
import { linePaths } from "./paths.js";
import { linesAsRows, saveCsv, savePng } from "./save.js";
import { edgesFor, followed, resample } from "./series.js";
import { valueTicks } from "./units.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} color A colour's name in theme.css.
 * @property {import("./series.js").Series[]} series Several are drawn as one.
 * @property {boolean} [isLevel] The line follows the maximum, and not the mean.
 * @property {boolean} [isRemainder] What a level leaves, so the line follows the minimum.
 * @property {boolean} [isEstimate]
 * @property {boolean} [isContext] It is left off the scale if it would flatten the other lines.
 *   By default a limit is.
 * @property {() => string} [remark] Shown under the label, for the range shown.
 * @property {() => string[]} [figures] Minimum, mean and maximum, if the series do not tell them.
 * @property {"band" | "area" | "plain" | "limit"} [style] By default a band from min to max.
 */

/**
 * The plotting area, for painters. Lengths are CSS pixels from its top left corner.
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {number} height
 * @property {(time: number) => number} x
 */

/**
 * @typedef {object} Content
 * @property {import("./units.js").Unit} unit
 * @property {Line[]} lines
 * @property {string} [note] Shown beside the title.
 * @property {string} [subject] Whose figures these are, such as "GPU 3", for a saved picture.
 * @property {string[]} [rows] Labels of rows that painters fill, in place of a value axis.
 * @property {number} [height]
 * @property {((frame: Frame) => void)[]} [under] Painters that go before the lines.
 * @property {((frame: Frame) => void)[]} [over]
 * @property {(time: number, reach: number, row: number | null) => string[]} [describe]
 *   For the tooltip: what lies within reach of a time, in the row pointed at if there is one.
 * @property {() => (string | number)[][]} [table] For the CSV file, in place of the lines.
 */

export const CHART_FONT = '11px system-ui, -apple-system, "Segoe UI", Roboto, Arial, sans-serif';
const CELL_PX = 2;
const REACH_PX = 4;
const VALUE_AXIS_PX = 64;
const ROW_LABEL_PX = VALUE_AXIS_PX - 5;
const TIME_AXIS_PX = 24;
const TOP_PX = 8;
const RIGHT_PX = 22;
/** The other lines must reach this share of a context line for the axis to cover it. */
const LEAST_SHARE_OF_CONTEXT = 1 / 4;
/** Painters may use this much below the plotting area. */
const UNDER_AXIS_PX = 5;

export const hasUplot = () => typeof uPlot !== "undefined";

const ruler = element("canvas").getContext("2d");

/** Cut at its end, with an ellipsis, if it is wider than so many pixels. */
function fitted(/** @type {string} */ text, /** @type {number} */ width) {
  if (!ruler) return text;
  ruler.font = CHART_FONT;
  if (ruler.measureText(text).width <= width) return text;
  let start = "";
  for (const character of text) {
    if (ruler.measureText(`${start}${character}…`).width > width) break;
    start += character;
  }
  return `${start}…`;
}

function highest(/** @type {import("./series.js").Cells} */ { max }) {
  let most = 0;
  for (let at = 0; at < max.length; at++) if (max[at] > most) most = max[at];
  return most;
}

/**
 * The greatest value that the axis is to cover.
 * @param {Line[]} lines
 * @param {number[]} highs Each line's greatest value.
 */
function reachOf(lines, highs) {
  const isContext = lines.map((line) => line.isContext ?? line.style === "limit");
  const own = Math.max(0, ...highs.filter((_, at) => !isContext[at]));
  const withoutLimits = Math.max(0, ...highs.filter((_, at) => lines[at].style !== "limit"));
  const main = own || withoutLimits || Infinity;
  return Math.max(0, ...highs.filter((high) => high * LEAST_SHARE_OF_CONTEXT <= main));
}

/** A value for each edge, with null for none. */
function forUplot(/** @type {Float64Array} */ cells) {
  const values = new Array(cells.length + 1).fill(null);
  for (let at = 0; at < cells.length; at++) if (!Number.isNaN(cells[at])) values[at] = cells[at];
  return values;
}

export class TimeChart {
  /** @type {Content | null} */
  content = null;
  /** @type {import("uplot") | null} */
  plot = null;
  /** What is drawn: each line's cells between the edges. */
  drawn = { edges: new Float64Array(), cells: /** @type {import("./series.js").Cells[]} */ ([]) };
  /** The lines that were switched off, by label. @type {Set<string>} */
  hidden = new Set();
  /** What the legend says of each line. @type {string[]} */
  remarks = [];
  #ticks = { top: 1, values: [0], labels: ["0"] };
  #shape = "";
  #width = 0;
  /** @type {number | null} */
  #row = null;
  #life = new AbortController();

  /**
   * @param {HTMLElement} parent
   * @param {import("./axis.js").TimeAxis} axis
   * @param {{title: string, controls?: Node[], hasLegend?: boolean}} options
   */
  constructor(parent, axis, { title, controls = [], hasLegend = true }) {
    this.axis = axis;
    this.title = title;
    this.note = element("span", { class: "note" });
    this.cursor = element("div", { class: "cursor", hidden: "" });
    this.moment = element("div", { class: "moment", hidden: "" });
    this.tooltip = element("div", { class: "tooltip", role: "status", hidden: "" });
    this.area = element(
      "div",
      { class: "area", tabindex: "0", role: "application", "aria-label": `${title}. ${KEYS_HELP}` },
      this.moment,
      this.cursor,
      this.tooltip,
    );
    this.holder = element("div", { class: "plot" });
    this.legend = new Legend(this.hidden, () => this.draw());
    const save = (/** @type {string} */ kind, /** @type {() => void} */ action) =>
      button(kind, action, { class: "quiet", "aria-label": `Save ${title} as ${kind}` });
    const tools = element(
      "div",
      { class: "tools" },
      ...controls,
      hasUplot() && save("PNG", () => savePng(this)),
      save("CSV", () => saveCsv(title, this.content?.table?.() ?? linesAsRows(this))),
    );
    const head = element("header", {}, element("h3", {}, title), this.note, tools);
    this.root = element("section", { class: "card chart", "aria-label": title }, head, this.holder);
    if (hasLegend) this.root.append(this.legend.root);
    // For the browser's console, and for tests.
    Object.assign(this.root, { chart: this });
    parent.append(this.root);
    this.#listen();
  }

  #listen() {
    const { area, axis } = this;
    const options = { signal: this.#life.signal };
    const pointAtRow = (/** @type {PointerEvent} */ event) => {
      const { top, height } = area.getBoundingClientRect();
      const count = this.content?.rows?.length ?? 0;
      const row = Math.floor(((event.clientY - top) / height) * count);
      this.#row = row >= 0 && row < count ? row : null;
    };
    area.addEventListener("pointerdown", pointAtRow);
    area.addEventListener("pointermove", pointAtRow);
    area.addEventListener("keydown", () => (this.#row = null));
    area.addEventListener("blur", () => {
      if (axis.pointedIn === area) axis.pointedIn = null;
      this.#showCursor();
    });
    attachGestures(area, axis);
    axis.addEventListener("range", () => this.draw(), options);
    axis.addEventListener("cursor", () => this.#showCursor(), options);
    document.addEventListener("themechange", () => this.draw(), options);
    const observer = new ResizeObserver(() => {
      if (this.#width === this.holder.clientWidth) return;
      this.#width = this.holder.clientWidth;
      // Drawing at once could change the layout while the observer is still running.
      requestAnimationFrame(() => this.draw());
    });
    observer.observe(this.holder);
    options.signal.addEventListener("abort", () => observer.disconnect());
  }

  /** Reading the width lays the page out, so a caller with many charts reads them all first. */
  show(/** @type {Content} */ content, width = this.holder.clientWidth) {
    this.#width = width;
    this.content = content;
    this.note.textContent = content.note ?? "";
    this.draw();
  }

  /** Call it after changing a series in place. A change of the axis' range calls it too. */
  draw() {
    const { content, axis } = this;
    if (!content || this.#life.signal.aborted) return;
    const width = this.#width;
    const shown = content.lines.filter((line) => !this.hidden.has(line.label));
    const columns = Math.max(Math.round((width - VALUE_AXIS_PX) / CELL_PX), 50);
    const edges = edgesFor(
      shown.flatMap((line) => line.series),
      axis.from,
      axis.to,
      columns,
    );
    const cells = content.lines.map((line) =>
      resample(shown.includes(line) ? line.series : [], edges),
    );
    this.drawn = { edges, cells };
    const highs = cells.map(highest);
    this.#ticks = valueTicks(content.unit, reachOf(content.lines, highs));
    this.remarks = content.lines.map((line, at) =>
      highs[at] > this.#ticks.top ? "off the scale" : (line.remark?.() ?? ""),
    );
    this.legend.show(content, axis, this.remarks);
    if (hasUplot() && width > 0) this.#plot(content, width);
    this.moment.hidden = axis.shownMoment === null;
    this.moment.style.left = `${100 * axis.fractionOf(axis.shownMoment ?? axis.from)}%`;
    this.#showCursor();
  }

  remove() {
    this.#life.abort();
    this.plot?.destroy();
    this.root.remove();
  }

  #plot(/** @type {Content} */ content, /** @type {number} */ width) {
    const height = (content.height ?? 150) + TIME_AXIS_PX + TOP_PX;
    const values = content.lines.map((line, at) => forUplot(followed(line, this.drawn.cells[at])));
    // uPlot draws no value axis without a series on it.
    const data = /** @type {import("uplot").AlignedData} */ ([this.drawn.edges, [], ...values]);
    const shape = JSON.stringify([
      content.lines.map((line) => [line.color, line.style]),
      !content.rows,
    ]);
    if (this.plot && shape === this.#shape) {
      const { plot } = this;
      if (plot.width !== width || plot.height !== height) plot.setSize({ width, height });
      plot.setData(data);
      return;
    }
    const hadFocus = document.activeElement === this.area;
    this.#shape = shape;
    this.plot?.destroy();
    this.plot = new uPlot({ width, height, ...this.#options(content) }, data, this.holder);
    this.plot.over.append(this.area);
    if (hadFocus) this.area.focus({ preventScroll: true });
  }

  #options(/** @type {Content} */ content) {
    const timeTicks = (/** @type {import("uplot")} */ plot) =>
      this.axis.ticks(plot.width - VALUE_AXIS_PX);
    // A label is centred on its tick, and one that the right edge would cut is left out.
    const timeLabels = (/** @type {import("uplot")} */ plot) => {
      const { values, labels } = timeTicks(plot);
      const span = plot.width - VALUE_AXIS_PX - RIGHT_PX;
      return labels.map((label, at) => {
        const room = (1 - this.axis.fractionOf(values[at])) * span + RIGHT_PX;
        return fitted(label, 2 * room) === label ? label : "";
      });
    };
    const rows = () => this.content?.rows;
    const common = { font: CHART_FONT, stroke: () => themeColor("faint"), ticks: { show: false } };
    const grid = { stroke: () => themeColor("grid"), width: 1 };
    /** @type {Omit<import("uplot").Options, "width" | "height">} */
    const options = {
      padding: [TOP_PX, RIGHT_PX, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: () => [this.axis.from, this.axis.to] },
        y: { range: () => [0, rows()?.length ?? this.#ticks.top] },
      },
      axes: [
        {
          ...common,
          size: TIME_AXIS_PX,
          gap: 9,
          grid: { show: false },
          splits: (plot) => timeTicks(plot).values,
          values: timeLabels,
        },
        {
          ...common,
          size: VALUE_AXIS_PX,
          grid: { ...grid, show: !content.rows },
          space: 1,
          splits: () => rows()?.map((_, at, all) => all.length - at - 0.5) ?? this.#ticks.values,
          values: () => rows()?.map((label) => fitted(label, ROW_LABEL_PX)) ?? this.#ticks.labels,
        },
      ],
      series: [
        {},
        { paths: () => null, points: { show: false } },
        ...content.lines.map((line, at) => ({
          stroke: () => themeColor(line.color),
          fill: () => `${themeColor(line.color)}${line.style === "area" ? "30" : "26"}`,
          width: line.style === "limit" ? 1 : 1.5,
          dash: line.style === "limit" ? [4 * devicePixelRatio, 4 * devicePixelRatio] : [],
          cap: /** @type {const} */ ("round"),
          points: { show: false },
          // uPlot draws a little later, when the content may have fewer lines than this plot.
          paths: (/** @type {import("uplot")} */ plot) =>
            content.rows || !this.drawn.cells[at]
              ? null
              : linePaths(
                  plot,
                  this.content?.lines[at] ?? line,
                  this.drawn.edges,
                  this.drawn.cells[at],
                ),
        })),
      ],
      hooks: {
        drawAxes: [(plot) => this.#paint(plot, this.content?.under)],
        draw: [(plot) => this.#paint(plot, this.content?.over)],
      },
    };
    return options;
  }

  #paint(/** @type {import("uplot")} */ plot, /** @type {Content["over"]} */ painters = []) {
    const { ctx: context, bbox } = plot;
    const ratio = context.canvas.width / plot.width;
    const [width, height] = [bbox.width / ratio, bbox.height / ratio];
    for (const paint of painters) {
      context.save();
      context.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
      context.beginPath();
      context.rect(0, 0, width, height + UNDER_AXIS_PX);
      context.clip();
      context.setLineDash([]);
      Object.assign(context, { font: CHART_FONT, textAlign: "left", textBaseline: "middle" });
      paint({ context, width, height, x: (time) => this.axis.fractionOf(time) * width });
      context.restore();
    }
  }

  #showCursor() {
    const { axis, area, cursor, tooltip } = this;
    const time = axis.shownCursor;
    const readings = this.legend.point(time, this.drawn);
    cursor.hidden = time === null;
    // A finger gives neither hover nor focus until it is lifted.
    const isPointedIn = axis.pointedIn ? axis.pointedIn === area : area.matches(":hover, :focus");
    tooltip.hidden = time === null || !isPointedIn;
    if (time === null) return;
    const fraction = axis.fractionOf(time);
    cursor.style.left = `${100 * fraction}%`;
    if (tooltip.hidden) return;
    const reach = (REACH_PX * (axis.to - axis.from)) / area.clientWidth;
    const texts = [...readings, ...(this.content?.describe?.(time, reach, this.#row) ?? [])];
    const rows = texts.map((text) => element("div", {}, text));
    tooltip.replaceChildren(element("b", {}, axis.label(time)), ...rows);
    const room = area.clientWidth - tooltip.offsetWidth;
    const x = fraction * area.clientWidth;
    tooltip.style.left = `${Math.max(x + 12 <= room ? x + 12 : x - 12 - tooltip.offsetWidth, -VALUE_AXIS_PX)}px`;
  }
}
