/** The present value of each reading that has no chart. */

import { labelOf, shortId } from "./dashboard_data.js";
import { presentNote } from "./dashboard_parts.js";

/** The server writes a temperature as for a terminal. */
const withDegrees = (/** @type {string} */ text) => text.replace(/ C$/, " °C");

/**
 * @param {import("./dashboard_parts.js").TableCard} card
 * @param {import("./dashboard_data.js").Scene} scene
 */
export function showOtherReadings(card, scene) {
  const { update, selected } = scene;
  const { status, otherReadings, feeds } = update;
  card.root.hidden = otherReadings.length === 0 || feeds[0].hasEnded;
  const isShown = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    selected === null || status.gpus[at].index === selected.index;
  /** @type {[string, string][]} */
  const columns = status.gpus.filter(isShown).map((gpu) => [`GPU ${labelOf(gpu)}`, "number"]);
  const rows = otherReadings.map(({ meaning, texts }) => [
    meaning,
    ...texts.filter(isShown).map(withDegrees),
  ]);
  card.show([["Reading", "wide meaning"], ...columns], rows, { note: presentNote(scene) });
}

/**
 * Those of the host, and of each running job. A job's own values on its GPUs share one row.
 * @param {import("./dashboard_parts.js").TableCard} card
 * @param {import("./dashboard_data.js").Scene} scene
 */
export function showHostReadings(card, scene) {
  const { hostReadings, feeds } = scene.update;
  /** @param {import("./dashboard_data.js").OtherReading[]} readings @param {string} whose */
  const rowsOf = (readings, whose) =>
    readings.map(({ meaning, texts }) => [meaning, whose, texts.map(withDegrees).join(", ")]);
  const rows = [
    ...rowsOf(feeds[0].hasEnded ? [] : hostReadings, "host"),
    ...feeds.flatMap(({ job, hasEnded, jobReadings, jobGpuReadings }) =>
      job && !hasEnded ? rowsOf([...jobReadings, ...jobGpuReadings], `job ${shortId(job)}`) : [],
    ),
  ];
  /** @type {[string, string][]} */
  const columns = [
    ["Reading", "wide meaning"],
    ["Of", ""],
    ["Value", "number"],
  ];
  card.root.hidden = rows.length === 0;
  card.show(columns, rows, { note: presentNote(scene) });
}
