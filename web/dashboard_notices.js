/** What the page says in words: whether it is live, and what is wrong. */

import { hasUplot } from "./chart.js";
import { isSilent, labelOf, shortId } from "./dashboard_data.js";
import { childrenFor, setText } from "./dashboard_parts.js";
import { element } from "./dom.js";
import { formatDuration } from "./units.js";

const MOST_FAULTS = 3;
const WHY_HIDDEN =
  "They are only for the user who started gputime, and this connection is not known to be theirs. " +
  "If that is you, open the address that gputime printed, with its ?token=. If it printed none, " +
  "start it with a token of your own in GPUTIME_TOKEN.";

/**
 * A tone, and the words for the pill in the page's head.
 * @param {import("./dashboard_link.js").Link} link
 */
export function linkCondition({ picture, lostFor }) {
  if (!picture) return ["doubtful", "Connecting"];
  const [feed] = picture.update.feeds;
  const { gpus } = picture.update.status;
  const stale = gpus.filter((gpu) => gpu.stale && gpu.age_s !== null);
  if (lostFor !== null && feed.hasEnded)
    return ["doubtful", `Recording, no server for ${formatDuration(lostFor)}`];
  if (lostFor !== null)
    return ["bad", `Stale for ${formatDuration(lostFor)}: no server, reconnecting`];
  if (feed.isLoading) return ["doubtful", "Loading"];
  if (feed.hasEnded) return ["", "Recording"];
  if (isSilent(feed))
    return ["bad", `Stale for ${formatDuration(feed.silence)}: nothing is recorded`];
  if (stale.length === 0) return ["good", "Live"];
  const age = formatDuration(Math.min(...stale.map((gpu) => gpu.age_s ?? 0)));
  if (stale.length === gpus.length) return ["bad", `Stale for ${age}: no GPU readings`];
  const which = stale.length === 1 ? `GPU ${labelOf(stale[0])}` : `${stale.length} GPUs`;
  return ["doubtful", `Live, but ${which} stale for ${age}`];
}

/** @returns {[string, string]} */
function lossNotice(
  /** @type {import("./dashboard_data.js").Picture} */ { update, now },
  /** @type {import("./axis.js").TimeAxis} */ axis,
) {
  const [{ job, hasEnded }] = update.feeds;
  const state = hasEnded
    ? "These are the run's final figures, but zooming and replaying have less detail now."
    : `Everything here is as it was at ${axis.label(now, 1)}.`;
  const again = job?.id ? ` To open this run again: gputime serve ${shortId(job)}` : "";
  const next = "The page shows the next gputime that serves at this address by itself.";
  return ["The server has stopped, or cannot be reached", `${state} ${next}${again}`];
}

/** @returns {[string, string][]} Headings and texts. */
function noticesOf(
  /** @type {import("./dashboard_data.js").Picture} */ picture,
  /** @type {import("./axis.js").TimeAxis} */ axis,
) {
  const [feed] = picture.update.feeds;
  const { gpus, problems } = picture.update.status;
  const messages = problems.map((problem) => problem.message);
  /** @type {[string, string][]} */
  const notices = [];
  if (feed.job && !feed.job.id && feed.isLoading && feed.now === 0)
    return [["No recording yet", "If this stays, the job's -o is no file, or no disk has room."]];
  if (gpus.length === 0 && messages.length > 0)
    notices.push(["No GPU detected", messages.join(" ")]);
  else if (gpus.length === 0 && feed.job?.kind === "imported" && feed.job.profile)
    notices.push(["", "A trace has no readings over time. gputime report has all of its profile."]);
  else if (gpus.length === 0 && feed.hasEnded)
    notices.push(["No GPU detected", "The recording holds none."]);
  else if (gpus.length === 0 && !feed.isLoading)
    notices.push(["Waiting for the GPU driver", "It can take 1.5 s for each GPU to start."]);
  else for (const message of messages) notices.push(["", message]);
  if (picture.update.hidesJobs) notices.push(["Jobs and commands are hidden", WHY_HIDDEN]);

  const isFinding = (/** @type {number} */ time) =>
    feed.job?.findings.some((finding) => finding.time === time);
  const faults = picture
    .moments(feed)
    .faults.filter(({ time }) => time >= axis.first && !isFinding(time));
  for (const { text, time } of faults.slice(-MOST_FAULTS))
    notices.push(["", `${text} at ${axis.label(time, 1)}.`]);
  if (feed.job?.isDamaged) notices.push(["", "Parts of the recording are damaged, and left out."]);
  return notices;
}

/**
 * @param {HTMLElement} root
 * @param {import("./dashboard_link.js").Link} link
 * @param {import("./axis.js").TimeAxis} axis
 */
export function showNotices(root, link, axis) {
  const notices = link.picture ? noticesOf(link.picture, axis) : [];
  if (link.refusal) notices.unshift(["The server refuses this page", link.refusal]);
  else if (link.picture && link.lostFor !== null) notices.unshift(lossNotice(link.picture, axis));
  if (!hasUplot() && document.readyState === "complete")
    notices.push(["", "The charts need a network, or a gputime that was built with npm at hand."]);
  const make = () => element("div", { class: "card notice" }, element("h2"), element("p"));
  root.hidden = notices.length === 0;
  childrenFor(root, notices.length, make).forEach((notice, at) =>
    notices[at].forEach((text, part) => setText(notice.children[part], text)),
  );
}
