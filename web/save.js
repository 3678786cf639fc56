/** A chart as a PNG or CSV file. Both cover the range that is shown. */

import { element, themeColor } from "./dom.js";
import { lineFigures } from "./legend.js";
import { binsWithin } from "./series.js";

const MARGIN_PX = 16;
const LINE_PX = 20;
const KEY_PX = 20;

/**
 * @param {string} title
 * @param {string} extension
 * @param {Blob} blob
 */
function download(title, extension, blob) {
  const href = URL.createObjectURL(blob);
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  element("a", { href, download: `gputime-${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run text that starts like a formula, so that gets an apostrophe. */
function csvCell(/** @type {string | number} */ value) {
  if (typeof value === "number") return Number.isFinite(value) ? `${value}` : "";
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * @param {string} title
 * @param {(string | number)[][]} rows
 */
export function saveCsv(title, rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  download(title, "csv", new Blob([lines.join("")], { type: "text/csv" }));
}

/**
 * Every bin in range, at the detail that the page holds rather than that of its pixels.
 * @param {Pick<import("./chart.js").TimeChart, "content" | "axis">} chart
 */
export function linesAsRows({ content, axis }) {
  const headings = axis.origin === null ? ["start_s", "end_s"] : ["start_unix_s", "end_unix_s"];
  /** @type {(string | number)[][]} */
  const rows = [["series", "source", ...headings, "min", "mean", "max", "unit"]];
  const origin = axis.origin ?? 0;
  for (const line of content?.lines ?? [])
    for (const series of line.series) {
      const [first, last] = binsWithin(series, axis.from, axis.to);
      for (let at = first; at < last; at++) {
        const [start, end] = [series.start[at], series.end[at]];
        // A limit may have no ends of its own.
        const span =
          line.style === "limit"
            ? [Math.max(start, axis.from), Math.min(end, axis.to)]
            : [start, end];
        const times = span.map((time) => origin + time);
        // A level is stored as its extremes alone.
        const values = [series.min[at], line.isLevel ? NaN : series.mean[at], series.max[at]];
        rows.push([line.label, series.source ?? "", ...times, ...values, content?.unit.name ?? ""]);
      }
    }
  return rows;
}

/**
 * Breaks a text into lines that fit a width: between words, or inside one that is too long.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
function wrapped(context, text, width) {
  const fits = (/** @type {string} */ part) => context.measureText(part).width <= width;
  const lines = [""];
  for (const piece of text.split(/(?<= )/).flatMap((word) => (fits(word) ? [word] : [...word])))
    if (fits(lines[lines.length - 1] + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  return lines.filter(Boolean);
}

/** With the title, the subject and the legend, so that the picture stands alone. */
export function savePng(/** @type {import("./chart.js").TimeChart} */ chart) {
  const { plot, content, axis } = chart;
  const canvas = element("canvas");
  const context = canvas.getContext("2d");
  if (!plot || !content || !context) return;
  const family = getComputedStyle(chart.root).fontFamily;
  /** @param {string} text @param {{font?: string, color?: string, key?: string}} look */
  const rowsOf = (text, { font = "12px", color = "text", key }) => {
    const indent = key ? KEY_PX : 0;
    context.font = `${font} ${family}`;
    return wrapped(context, text, plot.width - indent).map((part, at) => ({
      part,
      font: context.font,
      color,
      indent,
      key: at === 0 && key,
    }));
  };
  const heading = [chart.title, content.subject].filter(Boolean).join(": ");
  const above = [
    ...rowsOf(heading, { font: "600 15px" }),
    ...rowsOf([document.title, content.note].filter(Boolean).join(" · "), { color: "faint" }),
  ];
  const below = content.lines.flatMap((line, at) => {
    if (chart.hidden.has(line.label)) return [];
    const [min, mean, max] = lineFigures(line, content.unit, axis);
    const label = chart.remarks[at] ? `${line.label} (${chart.remarks[at]})` : line.label;
    return rowsOf(`${label}: min ${min}, mean ${mean}, max ${max}`, { key: line.color });
  });

  const ratio = plot.ctx.canvas.width / plot.width;
  const top = MARGIN_PX + above.length * LINE_PX;
  canvas.width = ratio * (plot.width + 2 * MARGIN_PX);
  canvas.height = ratio * (top + plot.height + below.length * LINE_PX + MARGIN_PX);
  context.fillStyle = themeColor("card");
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(ratio, ratio);
  context.drawImage(plot.ctx.canvas, MARGIN_PX, top, plot.width, plot.height);
  context.textBaseline = "top";
  [...above, ...below].forEach(({ part, font, color, indent, key }, at) => {
    const y = MARGIN_PX + at * LINE_PX + (at < above.length ? 0 : plot.height + 4);
    Object.assign(context, { font, fillStyle: themeColor(color) });
    context.fillText(part, MARGIN_PX + indent, y);
    if (!key) return;
    context.fillStyle = themeColor(key);
    context.fillRect(MARGIN_PX, y + 4, 12, 4);
  });
  canvas.toBlob((blob) => blob && download(chart.title, "png", blob));
}
