/** Where the run's time went, as one bar. */

import { element } from "./dom.js";
import { PERCENT, formatDuration } from "./units.js";

/** The summary's keys in `loop`, with their labels and colours. */
const ACTIVITIES = [
  ["startup_s", "Start-up", "orange"],
  ["duration_s", "Training", "green"],
  ["evaluation_s", "Evaluation", "pink"],
  ["checkpoints_s", "Checkpoints", "yellow"],
  ["compilation_s", "Compilation", "red"],
  ["other_s", "Other", "gray"],
];

export function wallTimeCard(/** @type {import("./report_data.js").Run} */ run) {
  const { loop, phases, duration_s: whole } = run.summary;
  if (loop.duration_s === null) return null;
  const trains = phases.some((/** @type {{name: string}} */ { name }) =>
    ["backward", "optimizer"].includes(name),
  );
  const parts = ACTIVITIES.filter(([key]) => loop[key] > 0);
  const bars = parts.map(([key, , color]) =>
    element("i", { style: `width: ${(100 * loop[key]) / whole}%; background: var(--${color})` }),
  );
  const entries = parts.map(([key, label, color]) =>
    element(
      "li",
      {},
      element("i", { style: `background: var(--${color})` }),
      `${key === "duration_s" && !trains ? "Steps" : label} `,
      element("b", {}, run.figure(`loop.${key}`, formatDuration)),
      element("span", { class: "note" }, ` ${PERCENT.format((100 * loop[key]) / whole)}`),
    ),
  );
  return element(
    "section",
    { class: "card tile wall-time", "aria-label": "Where the time went" },
    element("header", {}, element("h2", {}, "Where the time went")),
    element("div", { class: "meter" }, ...bars),
    element("ul", {}, ...entries),
  );
}
