/** The controls that choose which GPU, node and rank a report's charts show. */

import { choice, element } from "./dom.js";

/** More buttons than this would not fit a phone's row. */
const MOST_GPU_BUTTONS = 8;

/**
 * A control, and a way to work it from the code.
 * @typedef {{root: HTMLElement, set: (value: number | null) => void}} Control
 */

/**
 * @param {string} name For screen readers.
 * @param {[number | null, string][]} entries Values and their labels.
 * @param {(value: any) => void} choose
 * @returns {Control}
 */
export function menuOf(name, entries, choose) {
  const options = entries.map(([value, label]) => element("option", { value: `${value}` }, label));
  const root = element("select", { "aria-label": name }, ...options);
  root.addEventListener("change", () => choose(entries[root.selectedIndex][0]));
  return {
    root,
    set(value) {
      const at = entries.findIndex(([each]) => each === value);
      if (at < 0) return;
      root.selectedIndex = at;
      choose(value);
    },
  };
}

/**
 * @param {import("./report_data.js").Run} run
 * @param {(device: number | null) => void} choose Is given null for all.
 * @returns {Control}
 */
export function gpuControl(run, choose) {
  const charted = run.mainGpus.filter((gpu) => run.isCharted(gpu)).length;
  const whole = run.mainGpus.length < run.gpus.length ? "The job's GPUs" : "All GPUs";
  const all = charted < run.mainGpus.length ? `${charted} of ${run.mainGpus.length} GPUs` : whole;
  if (run.hasNodes || run.devices.length > MOST_GPU_BUTTONS) {
    const devices = [...run.devices.keys()].filter((at) => run.isCharted(at));
    /** @type {[number, string][]} */
    const named = devices.map((at) => [at, run.gpuName(at)]);
    return menuOf("GPU", [[null, all], ...named], choose);
  }
  const labels = [all, ...run.devices.map((device) => device.label)];
  const root = choice("GPU", labels, (at) => choose(at > 0 ? at - 1 : null));
  return { root, set: (device) => root.querySelectorAll("button")[(device ?? -1) + 1].click() };
}

/**
 * @param {import("./report_data.js").Run} run
 * @param {(node: number | null) => void} choose Is given null for all.
 */
export function nodeControl(run, choose) {
  /** @type {[number, string][]} */
  const named = [...run.summary.nodes.keys()].map((at) => [at, run.nodeName(at)]);
  return menuOf("Node", [[null, "All nodes"], ...named], choose);
}
