/** The overview: a tile for each GPU and MIG instance, which also selects it. */

import { devicesOf, labelOf } from "./dashboard_data.js";
import { GIB, childrenFor, setQuantity, setText } from "./dashboard_parts.js";
import { element } from "./dom.js";
import { resample, statistics } from "./series.js";
import { throttleReasons } from "./tables.js";
import { CELSIUS, PERCENT, WATTS, fixed, formatDuration, markedText } from "./units.js";

const SPARK_CELLS = 48;
const SPARK_HEIGHT = 100;
const RANGE_NOTE = "Over the range shown: mean utilization and power, peak memory and temperature.";

/** A badge for each throttle reason that deserves one, the gravest first. */
const THROTTLE_BADGES = Object.entries({
  "software-thermal": "too hot",
  "hardware-thermal": "too hot",
  "hardware-slowdown": "slowed",
  "power-brake": "slowed",
  "power-cap": "power cap",
  "board-limit": "board limit",
  reliability: "voltage limit",
  other: "held back",
});

function makeSpark() {
  const make = (/** @type {string} */ tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag);
  const spark = make("svg");
  spark.setAttribute("viewBox", `0 -4 ${SPARK_CELLS} ${SPARK_HEIGHT + 8}`);
  spark.setAttribute("preserveAspectRatio", "none");
  spark.setAttribute("aria-hidden", "true");
  spark.append(make("path"), make("path"));
  return spark;
}

/**
 * @param {Element} spark
 * @param {import("./series.js").Series[]} series
 * @param {import("./axis.js").TimeAxis} axis
 */
function drawSpark(spark, series, axis) {
  const width = (axis.to - axis.from) / SPARK_CELLS;
  const first = Math.floor(axis.from / width) + 1;
  const edges = Array.from({ length: SPARK_CELLS + 1 }, (_, at) =>
    Math.min((first + at) * width, axis.to),
  );
  const { mean } = resample(series, edges);
  let [area, line] = ["", ""];
  mean.forEach((percent, at) => {
    if (Number.isNaN(percent)) return;
    const [starts, ends] = [!(mean[at - 1] >= 0), !(mean[at + 1] >= 0)];
    const y = fixed(SPARK_HEIGHT - percent, 1);
    const points = `${starts ? `${at},${y} ` : ""}${at + 0.5},${y} ${ends ? `${at + 1},${y} ` : ""}`;
    line += `${starts ? "M" : ""}${points}`;
    area += `${starts ? `M${at},${SPARK_HEIGHT} ` : ""}${points}`;
    area += ends ? `${at + 1},${SPARK_HEIGHT}Z` : "";
  });
  spark.children[0].setAttribute("d", area);
  spark.children[1].setAttribute("d", line);
}

function makeTile() {
  const span = (/** @type {string} */ name, /** @type {Node[]} */ ...children) =>
    element("span", { class: name }, ...children);
  return element(
    "button",
    { type: "button", class: "card tile" },
    span("row", span("index"), span("name"), span("badge")),
    span("row load", span("busy"), makeSpark()),
    span("meter"),
    span("row note", span("memory"), span("sensors")),
  );
}

/** @param {import("./dashboard_data.js").Gpu} gpu @param {number | null} throttling */
function conditionOf(gpu, throttling) {
  if (gpu.stale)
    return gpu.age_s === null ? "no readings" : `stale for ${formatDuration(gpu.age_s)}`;
  const reasons = throttleReasons(throttling ?? 0);
  return THROTTLE_BADGES.find(([reason]) => reasons.includes(reason))?.[1] ?? "";
}

/** The last second of a finished run says little, so its tiles sum up the range shown. */
function overRange(
  /** @type {import("./dashboard_data.js").Scene} */ { picture, update },
  /** @type {import("./axis.js").TimeAxis} */ { from, to },
  /** @type {import("./dashboard_data.js").Gpu} */ gpu,
) {
  const figure = (/** @type {string} */ metric, /** @type {"mean" | "max"} */ kind) => {
    const value = statistics(picture.deviceSeries(update.feeds[0], metric, gpu), from, to)[kind];
    return Number.isNaN(value) ? null : value;
  };
  return {
    ...gpu,
    utilization_percent: figure("gpu.utilization", "mean"),
    memory_used_bytes: figure("gpu.memory.used", "max"),
    power_w: figure("gpu.power", "mean"),
    temperature_c: figure("gpu.temperature", "max"),
  };
}

function memoryText(/** @type {import("./dashboard_data.js").Gpu} */ gpu) {
  const [used, total] = [gpu.memory_used_bytes, gpu.memory_total_bytes];
  if (used === null) return "memory n/a";
  if (gpu.unified_memory) return `${fixed(used / GIB, 1)} GiB unified`;
  return `${fixed(used / GIB, 1)}${total === null ? "" : ` / ${fixed(total / GIB, 1)}`} GiB`;
}

export class Tiles {
  #tiles = element("div", { class: "tiles" });
  #about = element("p", { class: "note" }, RANGE_NOTE);
  root = element(
    "section",
    { class: "overview", "aria-label": "All GPUs" },
    this.#about,
    this.#tiles,
  );
  #axis;

  /**
   * @param {import("./axis.js").TimeAxis} axis
   * @param {(label: string | null) => void} select
   */
  constructor(axis, select) {
    this.#axis = axis;
    this.root.addEventListener("click", ({ target }) => {
      const tile = /** @type {Element} */ (target).closest("button");
      if (tile) select(tile.ariaPressed === "true" ? null : tile.value);
    });
  }

  show(/** @type {import("./dashboard_data.js").Scene} */ scene) {
    const { update, picture, live } = scene;
    const [feed] = update.feeds;
    const isOver = feed.hasEnded && scene.position === null;
    const gpus = devicesOf(update.status.gpus);
    const selected = scene.selected && labelOf(scene.selected);
    this.root.hidden = gpus.length === 0;
    this.#about.hidden = !isOver;
    this.#tiles.classList.toggle("many", gpus.length > 8);
    childrenFor(this.#tiles, gpus.length, makeTile).forEach((tile, at) => {
      const gpu = isOver ? overRange(scene, this.#axis, gpus[at]) : gpus[at];
      const part = (/** @type {string} */ selector) =>
        /** @type {HTMLElement} */ (tile.querySelector(selector));
      const label = labelOf(gpu);
      const throttling = isOver ? 0 : update.throttling[update.status.gpus.indexOf(gpus[at])];
      const busy = markedText(
        { value: gpu.utilization_percent, isEstimate: gpu.utilization_estimated },
        PERCENT.format,
      );
      const sensors = gpu.instance
        ? []
        : [WATTS.format(gpu.power_w), CELSIUS.format(gpu.temperature_c)];
      const fullness = (gpu.memory_used_bytes ?? 0) / (gpu.memory_total_bytes ?? Infinity);
      tile.setAttribute("value", label);
      tile.setAttribute("aria-pressed", `${label === selected}`);
      tile.classList.toggle("stale", gpu.stale);
      tile.classList.toggle("instance", Boolean(gpu.instance));
      tile.title = `GPU ${label}: ${gpu.name ?? "unknown model"}`;
      setText(part(".index"), label);
      setText(part(".name"), gpu.name ?? "Unknown model");
      setText(part(".badge"), conditionOf(gpu, throttling));
      setQuantity(part(".busy"), `${busy} busy`);
      setText(part(".memory"), memoryText(gpu));
      setText(part(".sensors"), sensors.filter((text) => text !== "n/a").join(" · "));
      part(".meter").style.setProperty("--share", `${Math.min(fullness, 1) || 0}`);
      part(".meter").hidden = !gpu.memory_total_bytes;
      part(".load").hidden = live.deviceSeries(feed, "gpu.utilization", gpu).length === 0;
      drawSpark(part("svg"), picture.deviceSeries(feed, "gpu.utilization", gpu), this.#axis);
    });
  }
}
