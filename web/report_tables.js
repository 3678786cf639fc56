/** The summary's lists as tables. A column with nothing known in it is left out. */

import { button, element } from "./dom.js";
import {
  CELSIUS,
  PERCENT,
  WATTS,
  formatBytes,
  formatCount,
  formatDuration,
  formatEnergy,
  formatShortTime,
} from "./units.js";

/** @typedef {import("./report_data.js").Json} Json */

/**
 * A heading, and a key within an entry with the format of its number; text has no format.
 * @typedef {[string, string, ((value: any) => string)?]} Column
 */

const ROWS_AT_FIRST = 20;
/** A stacked row takes several lines. */
const STACKED_ROWS_AT_FIRST = 4;
/** Longer texts may take several lines. */
const LONGEST_UNBROKEN_TEXT = 24;

const plainNumber = (/** @type {number | null} */ number) => `${number ?? "n/a"}`;

/** @typedef {{title: string, list: string, note?: string, isWide?: boolean, columns: Column[]}} Table */

/** @type {Table[]} */
const TABLES = [
  {
    title: "GPUs",
    list: "gpus",
    note: "except for the job's peak, figures are the whole device's",
    columns: [
      ["GPU", "index"],
      ["Name", "name"],
      ["Used by the job", "used_by_job"],
      ["Peak of the job", "peak_memory_bytes", formatBytes],
      ["Peak of all processes", "peak_device_memory_bytes", formatBytes],
      ["Capacity", "memory_total_bytes", formatBytes],
      ["Busy", "utilization_mean_percent", PERCENT.format],
      ["SM", "sm_activity_mean_percent", PERCENT.format],
      ["Tensor", "tensor_activity_mean_percent", PERCENT.format],
      ["Power", "power_mean_w", WATTS.format],
      ["Energy", "energy_j", formatEnergy],
      ["Hottest", "temperature_max_c", CELSIUS.format],
      ["Throttled by", "throttle_reasons"],
    ],
  },
  {
    title: "MIG instances",
    list: "mig_instances",
    columns: [
      ["Instance", "label"],
      ["Profile", "profile"],
      ["Used by the job", "used_by_job"],
      ["Peak of the job", "peak_memory_bytes", formatBytes],
      ["Peak of all processes", "peak_device_memory_bytes", formatBytes],
      ["Capacity", "memory_total_bytes", formatBytes],
      ["Busy", "utilization_mean_percent", PERCENT.format],
      ["SM", "sm_activity_mean_percent", PERCENT.format],
      ["Tensor", "tensor_activity_mean_percent", PERCENT.format],
    ],
  },
  {
    title: "Stages",
    list: "stages",
    note: "the programs that the script ran",
    columns: [
      ["Stage", "label"],
      ["Command", "command"],
      ["Time", "duration_s", formatDuration],
      ["Exit code", "exit_code", plainNumber],
      ["Signal", "signal", plainNumber],
      ["Peak memory", "peak_gpu_memory_bytes", formatBytes],
      ["Set the peak", "set_peak"],
      ["Steps", "steps", formatCount],
      ["Median", "median_step_s", formatShortTime],
    ],
  },
  {
    title: "Lines that hold the peak",
    list: "peak_holders",
    note: "beside parameters, gradients and optimizer state",
    isWide: true,
    columns: [
      ["Held", "bytes", formatBytes],
      ["Line", "label"],
      ["Function", "function"],
      ["Source", "source"],
    ],
  },
  {
    title: "Phases",
    list: "phases",
    note: "count and host time are the first rank's",
    columns: [
      ["Phase", "name"],
      ["Source", "source"],
      ["Count", "count", formatCount],
      ["Total", "total_s", formatShortTime],
      ["Share of a step", "loop_percent", PERCENT.format],
      ["Peak allocated", "peak_allocated_bytes", formatBytes],
    ],
  },
  {
    title: "Ranks",
    list: "ranks",
    columns: [
      ["Rank", "rank"],
      ["Steps", "steps.count", formatCount],
      ["Median", "steps.median_s", formatShortTime],
      ["Calls", "calls.count", formatCount],
      ["Median call", "calls.median_s", formatShortTime],
      ["99th percentile", "calls.p99_s", formatShortTime],
      ["Peak reserved", "peak_reserved_bytes", formatBytes],
      ["Peak allocated", "peak_allocated_bytes", formatBytes],
      ["In phase", "peak_phase"],
      ["Parameters", "parameters_bytes", formatBytes],
      ["Gradients", "gradients_bytes", formatBytes],
      ["Optimizer state", "optimizer_state_bytes", formatBytes],
      ["The rest", "rest_bytes", formatBytes],
      ["Retries", "allocator_retries", formatCount],
    ],
  },
  {
    title: "Processes",
    list: "processes",
    note: "as the driver listed them",
    columns: [
      ["Process", "name"],
      ["PID", "pid", plainNumber],
      ["GPU", "gpu", plainNumber],
      ["In the job", "in_job"],
      ["Peak listed", "peak_listed_memory_bytes", formatBytes],
      ["Utilization", "utilization_mean_percent", PERCENT.format],
    ],
  },
  {
    title: "Marks",
    list: "marks",
    note: "the most at any mark of a name",
    columns: [
      ["Mark", "name"],
      ["Count", "count", formatCount],
      ["RSS", "max_rss_bytes", formatBytes],
      ["Allocated", "max_allocated_bytes", formatBytes],
      ["Reserved", "max_reserved_bytes", formatBytes],
    ],
  },
];

function asText(/** @type {unknown} */ value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join(", ") || "none";
  return `${value ?? "n/a"}`;
}

const knownColumns = (/** @type {Column[]} */ columns, /** @type {Json[]} */ entries) =>
  columns.filter(([, key]) =>
    entries.some((entry) => key.split(".").reduce((within, part) => within?.[part], entry) != null),
  );

const shellWord = (/** @type {string} */ word) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

function holdersOfHighestPeak(/** @type {Json[]} */ ranks) {
  const peaks = ranks.map((rank) => rank.peak_allocated_bytes ?? 0);
  const at = peaks.indexOf(Math.max(...peaks));
  return ranks[at]?.peak_holders.map((/** @type {Json} */ holder, /** @type {number} */ place) => ({
    ...holder,
    path: `ranks[${at}].peak_holders[${place}]`,
    label: holder.file ? `${holder.file.split(/[/\\]/).at(-1)}:${holder.line}` : "no line",
  }));
}

/**
 * Nothing scrolls out of sight within the card: where the columns do not fit, each row becomes a
 * stack of labelled values, and a button counts the rows beyond the first few.
 * @param {HTMLTableElement} table
 * @param {HTMLElement[]} rows
 */
function fittedTable(table, rows) {
  let [showsAll, width] = [false, 0];
  const fit = () => {
    table.classList.remove("stacked");
    for (const row of rows) row.hidden = false;
    const isStacked = table.classList.toggle("stacked", table.offsetWidth > holder.clientWidth);
    const most = isStacked ? STACKED_ROWS_AT_FIRST : ROWS_AT_FIRST;
    more.hidden = showsAll || rows.length <= most + 1;
    for (const row of rows.slice(most)) row.hidden = !more.hidden;
  };
  const more = button(`Show all ${formatCount(rows.length)} rows`, () => {
    showsAll = true;
    fit();
  });
  const holder = element("div", { class: "list" }, table, more);
  more.hidden = true;
  new ResizeObserver(() => {
    if (width === holder.clientWidth) return;
    width = holder.clientWidth;
    // A change of the layout must wait until the observer is done.
    requestAnimationFrame(fit);
  }).observe(holder);
  return holder;
}

/**
 * An entry's path, if it has one, is where the summary has it.
 * @param {import("./report_data.js").Run} run
 * @param {Table} table
 * @param {Json[]} entries
 */
export function listTable(run, { title, list, note, isWide, columns }, entries) {
  const labelOf = (/** @type {Json} */ entry, /** @type {string} */ key) => {
    if (key === "label") return entry.label ?? "n/a";
    if (key === "command") return entry.command.map(shellWord).join(" ");
    if (key !== "gpu" || !entry.mig_uuid) return undefined;
    return run.devices.find((device) => device.uuid === entry.mig_uuid)?.label;
  };
  /** @type {Column[]} */
  const host = run.hasNodes ? [["Host", "hostname"]] : [];
  const shown = knownColumns([...host, ...columns], entries);
  const align = (/** @type {unknown} */ format) => (format ? "number" : "text");
  const headings = shown.map(([heading, , format]) =>
    element("th", { scope: "col", class: align(format) }, heading),
  );
  const rows = entries.map((entry, at) =>
    element(
      "tr",
      {},
      ...shown.map(([heading, key, format]) => {
        const text =
          labelOf(entry, key) ??
          run.figure(`${entry.path ?? `${list}[${at}]`}.${key}`, format ?? asText);
        const kind = text.length > LONGEST_UNBROKEN_TEXT ? "text long" : align(format);
        return element("td", { class: kind, "data-heading": heading }, text);
      }),
    ),
  );
  const table = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows),
  );
  const said = run.hasJob ? note : undefined;
  return element(
    "section",
    {
      class: `card table ${isWide || columns.length > 6 ? "wide" : "half"}`,
      "aria-label": title,
    },
    element("header", {}, element("h3", {}, title), element("span", { class: "note" }, said)),
    fittedTable(table, rows),
  );
}

export function tableCards(/** @type {import("./report_data.js").Run} */ run) {
  /** @type {Json} */
  const lists = {
    ...run.summary,
    stages: run.summary.stages.map((/** @type {Json} */ stage, /** @type {number} */ at) => ({
      ...stage,
      label: `${at + 1}`,
    })),
    mig_instances: run.devices.slice(run.gpus.length),
    peak_holders: holdersOfHighestPeak(run.summary.ranks),
  };
  return TABLES.filter(
    ({ list, columns }) => knownColumns(columns, lists[list] ?? []).length > 1,
  ).map((table) => listTable(run, table, lists[table.list]));
}
