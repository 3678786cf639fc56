/** A profile: one step's timeline by stream, and what the step's time went to. */

import { choice, element } from "./dom.js";
import { joined } from "./report_findings.js";
import { listTable } from "./report_tables.js";
import { PERCENT, formatCount, formatShortTime } from "./units.js";

/** In the order of the letters in a timeline's cells; see src/model/profile.h. */
const KERNEL_KINDS = [
  ["matmul", "blue"],
  ["convolution", "sky"],
  ["attention", "pink"],
  ["elementwise", "green"],
  ["reduction", "yellow"],
  ["optimizer", "orange"],
  ["communication", "red"],
  ["copy", "text"],
  ["other", "gray"],
];
const IDLE_CAUSES = [
  ["data", "orange"],
  ["sync", "red"],
  ["launch", "pink"],
  ["other", "gray"],
];
const FULL_CELL = 9;
const STEP_TICKS = 5;

/** What took any time at all must not read as none. */
const formatShare = (/** @type {number | null} */ percent) =>
  percent !== null && percent < 0.5 ? "<1 %" : PERCENT.format(percent);

/** @type {import("./report_tables.js").Column[]} */
const STEP_SHARES = [
  ["Count", "count", formatCount],
  ["In all", "total_s", formatShortTime],
  ["A step", "per_step_s", formatShortTime],
  ["Share", "step_percent", formatShare],
];

/** @type {[string, string, import("./report_tables.js").Column[]][]} */
const PROFILE_LISTS = [
  [
    "Kernels",
    "kernels",
    [
      ["Name", "name"],
      ["Category", "category"],
      ["Launched by", "operator"],
    ],
  ],
  [
    "Time by source line",
    "lines",
    [
      ["Line", "label"],
      ["Source", "source"],
    ],
  ],
  [
    "Where the host waits",
    "syncs",
    [
      ["Line", "label"],
      ["Source", "source"],
      ["Call", "call"],
      ["Operator", "operator"],
    ],
  ],
  [
    "Pageable copies",
    "pageable_copies",
    [
      ["Line", "label"],
      ["Copy", "call"],
      ["Operator", "operator"],
    ],
  ],
];

/** @typedef {{label: string, cells: string, groups: string[][]}} StreamRow */

const groupOf = (/** @type {string} */ letter, /** @type {string[][]} */ groups) =>
  groups[letter.charCodeAt(0) - "a".charCodeAt(0)] ?? ["other", "gray"];

/** Neighbours that look the same become one bar. */
function cellBars(/** @type {string} */ cells, /** @type {string[][]} */ groups) {
  return [...cells.matchAll(/([a-z])([0-9])(?:\1\2)*/g)]
    .filter((run) => run[2] !== "0")
    .map((run) => {
      const [name, color] = groupOf(run[1], groups);
      const [left, width] = [run.index, run[0].length].map((size) => (100 * size) / cells.length);
      const height = (100 * +run[2]) / FULL_CELL;
      return element("i", {
        title: name,
        style: `left: ${left}%; width: ${width}%; height: ${height}%; background: var(--${color})`,
      });
    });
}

/** What each row mostly has at a share of the timeline. */
function describeCells(/** @type {StreamRow[]} */ rows, /** @type {number} */ share) {
  return rows.flatMap(({ label, cells, groups }) => {
    const at = 2 * Math.min(Math.floor((share * cells.length) / 2), cells.length / 2 - 1);
    return +cells[at + 1] > 0 ? `${label}: ${groupOf(cells[at], groups)[0]}` : [];
  });
}

/** The rows, their time axis, and a line that says what a pointer or a finger is on. */
function streamChart(/** @type {StreamRow[]} */ rows, /** @type {number} */ span) {
  const reading = element(
    "p",
    { class: "note reading", role: "status" },
    "Point or tap to see what ran",
  );
  const lanes = rows.flatMap(({ label, cells, groups }) => {
    const bars = element("div", { class: "cells" }, ...cellBars(cells, groups));
    const read = (/** @type {PointerEvent} */ event) => {
      const { left, width } = bars.getBoundingClientRect();
      const share = Math.min(Math.max((event.clientX - left) / width, 0), 1);
      reading.textContent = joined([formatShortTime(share * span), ...describeCells(rows, share)]);
    };
    bars.addEventListener("pointerdown", read);
    bars.addEventListener("pointermove", read);
    return [element("span", { class: "note" }, label), bars];
  });
  const ticks = Array.from({ length: STEP_TICKS }, (_, at) =>
    element("span", {}, at ? formatShortTime((span * at) / (STEP_TICKS - 1)) : "0"),
  );
  const axis = element("div", { class: "ticks note" }, ...ticks);
  return element("div", { class: "streams" }, ...lanes, axis, reading);
}

/**
 * @param {string} title
 * @param {import("./report_data.js").Json[]} entries
 * @param {string[][]} groups
 */
function shareLegend(title, entries, groups) {
  const items = entries
    .filter((entry) => entry.total_s > 0)
    .map((entry) => {
      const name = entry.name ?? entry.cause;
      const color = groups.find(([each]) => each === name)?.[1];
      return element(
        "li",
        {},
        color && element("i", { style: `background: var(--${color})` }),
        `${name} `,
        element("b", {}, formatShare(entry.step_percent)),
        entry.tflops > 0 &&
          element("span", { class: "note" }, ` ${+entry.tflops.toPrecision(3)} TFLOP/s`),
      );
    });
  return items.length > 0 && element("ul", {}, element("li", { class: "note" }, title), ...items);
}

/** @param {import("./report_data.js").Run} run @param {number} position */
function profileCards(run, position) {
  const profile = run.summary.profiles[position];
  const { span, rows } = run.charts.timelines[position];
  const hasGpu = profile.device === "gpu";
  const hasPhases = profile.phases.some(
    (/** @type {{name: string}} */ { name }) => name !== "other",
  );
  const streams = rows.map((/** @type {import("./report_data.js").Json} */ { stream, cells }) => ({
    label: stream === null ? "idle for" : `${hasGpu ? "stream" : "thread"} ${stream}`,
    cells,
    groups: stream === null ? IDLE_CAUSES : KERNEL_KINDS,
  }));
  const title = profile.steps ? "One traced step" : "The whole trace";
  const about = `rank ${profile.rank} on ${profile.gpu_name ?? (hasGpu ? "a GPU" : "the CPU")}, busy ${PERCENT.format(profile.busy_percent)}`;
  const timeline = element(
    "section",
    { class: "card tile wall-time wide", "aria-label": title },
    element("header", {}, element("h3", {}, title), element("span", { class: "note" }, about)),
    streamChart(streams, span),
    shareLegend("Busy with", profile.categories, KERNEL_KINDS),
    shareLegend("Idle for", profile.idle, IDLE_CAUSES),
    hasPhases && shareLegend("By phase", profile.phases, []),
  );
  const tables = PROFILE_LISTS.filter(([, key]) => profile[key].length > 0).map(
    ([heading, key, columns]) => {
      const entries = profile[key].map(
        (/** @type {import("./report_data.js").Json} */ entry, /** @type {number} */ at) => {
          const file = entry.file?.split(/[/\\]/).at(-1);
          const place = entry.is_line_exact
            ? `${file}:${entry.line}`
            : `${entry.function} of ${file}`;
          return { ...entry, path: `profiles[${position}].${key}[${at}]`, label: file && place };
        },
      );
      const shown = key === "kernels" && !hasGpu ? "Operators" : heading;
      return listTable(
        run,
        { title: shown, list: key, isWide: true, columns: [...columns, ...STEP_SHARES] },
        entries,
      );
    },
  );
  return [timeline, ...tables];
}

export function profileSection(/** @type {import("./report_data.js").Run} */ run) {
  /** @type {import("./report_data.js").Json[]} */
  const profiles = run.summary.profiles;
  if (profiles.length === 0) return [];
  const cards = element("div", { class: "tables" });
  const show = (/** @type {number} */ position) =>
    cards.replaceChildren(...profileCards(run, position));
  const varies = (/** @type {string} */ key) => new Set(profiles.map((each) => each[key])).size > 1;
  const hasSeveralGpus =
    new Set(profiles.map((each) => `${each.rank} ${each.first_step}`)).size < profiles.length;
  const labels = profiles.map(
    (each) =>
      `Rank ${each.rank}` +
      (hasSeveralGpus ? `, GPU ${each.device_index}` : "") +
      (varies("first_step") ? `, step ${each.first_step}` : ""),
  );
  show(run.charts.leadProfile);
  return [
    element("h2", { class: "heading" }, "Profile"),
    profiles.length > 1 && choice("Profile", labels, show, run.charts.leadProfile),
    cards,
  ];
}
