/** The present value of each reading that has no chart. */

/** The server writes a temperature as for a terminal. */
const withDegrees = (/** @type {string} */ text) => text.replace(/ C$/, " °C");

/**
 * @param {import("./dashboard_parts.js").TableCard} card
 * @param {import("./dashboard_data.js").Scene} scene
 */
export function showOtherReadings(card, { update, selected }) {
  const { status, otherReadings, feeds } = update;
  card.root.hidden = otherReadings.length === 0 || feeds[0].hasEnded;
  const isShown = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    selected === null || status.gpus[at].index === selected;
  /** @type {[string, string][]} */
  const columns = status.gpus.filter(isShown).map(({ index }) => [`GPU ${index}`, "number"]);
  const rows = otherReadings.map(({ meaning, texts }) => [
    meaning,
    ...texts.filter(isShown).map(withDegrees),
  ]);
  card.show([["Reading", "wide meaning"], ...columns], rows, { note: "now", ifEmpty: "" });
}
