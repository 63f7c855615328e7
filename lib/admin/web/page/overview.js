// The Overview: is all well, what ran, and what is coming.
import { read, sentence, session, trigger } from "./api.js";
import { runsChart, sum, timelineChart } from "./charts.js";
import { html } from "./dom.js";
import { attempt, confirmThen, perform, toast } from "./feedback.js";
import { number, plural, relative } from "./format.js";
import { pause } from "./pauses.js";
import { linkTo } from "./route.js";
import * as ui from "./widgets.js";

/** @typedef {import("./api.js").Finding} Finding */
/** @typedef {import("./api.js").Overview} Overview */
/** @typedef {import("./api.js").RunRow} RunRow */
/** @typedef {import("./route.js").Settings} Settings */
/** @typedef {Awaited<ReturnType<typeof load>>} Data */

const MOST_FINDINGS = 4;
const MOST_FAILURES = 4;
const RANGES = [
  { value: "hour", label: "Hour", words: "hour", seconds: 3600, periods: 60 },
  { value: "", label: "Day", words: "24 hours", seconds: 86400, periods: 48 },
  { value: "week", label: "Week", words: "7 days", seconds: 604800, periods: 28 },
];

/**
 * The view of Events that shows what a finding is about.
 * @type {Record<string, string>}
 */
const EVENT_VIEWS = {
  late: "due",
  missed: "due",
  no_recent_pass: "due",
  spawn_unanswered: "due",
  no_callback: "unhandled",
  stuck: "running",
  paused: "paused",
};

/** @param {Settings} settings */
function rangeOf(settings) {
  return RANGES.find(({ value }) => value === settings.range) ?? RANGES[1];
}

/** @param {Settings} settings */
export async function load(settings) {
  const { seconds, periods } = rangeOf(settings);
  const [[overview], failures] = await Promise.all([
    read("overview", { ahead: seconds, behind: seconds, periods }),
    read("history.list", { status: "failed", limit: 50 }),
  ]);
  return { ...overview, failures };
}

/** @param {string | null} hook */
function removeDuplicates(hook) {
  confirmThen("Remove the duplicates?", "Of each set of identical recurring events, one is kept.", "Remove", () =>
    perform("event.dedupe", { hook }, (count) => `Removed ${plural(count, "duplicate")}.`, "No duplicates were left."),
  );
}

/** @param {Finding} finding */
function findingItem({ kind, severity, hook, message, remedy }) {
  const look =
    kind === "repeated_failures"
      ? ui.linkButton("See failures", linkTo("history", { status: "failed", hook }))
      : ui.linkButton("See events", linkTo("events", { view: EVENT_VIEWS[kind], hook }));
  return html(
    "li",
    { class: severity, "data-key": `${kind} ${hook}` },
    ui.icon(severity === "critical" ? "critical" : "warning"),
    html(
      "div",
      {},
      html("p", {}, html("span", { class: "unseen" }, `${severity}: `), sentence(message)),
      html("p", { class: "quiet" }, sentence(remedy)),
    ),
    html(
      "div",
      { class: "actions" },
      session.change && kind === "duplicate_series" && ui.button("Remove duplicates", () => removeDuplicates(hook)),
      look,
    ),
  );
}

/** @param {import("./api.js").Status} status */
function controls(status) {
  // A pass in a process without callbacks, as `wpcron serve` usually is, would run nothing.
  const runsHere = Object.values(status.hooks).some(({ callback }) => callback === "here");
  const runDue = () => attempt(() => trigger().then(() => toast("Asked for a pass over the events that are due.")));
  const pauseAll = () =>
    confirmThen(
      "Pause everything?",
      "No event will start, in any process, until you resume. Nothing is lost.",
      "Pause",
      () => pause("pause", { everything: true }),
    );
  return html(
    "div",
    { class: "actions" },
    session.trigger && runsHere && ui.button("Run due events", runDue, { icon: "run" }),
    session.change &&
      (status.paused.all
        ? ui.button("Resume all", () => pause("resume", { everything: true }), { icon: "resume", kind: "primary" })
        : ui.button("Pause all", pauseAll, { icon: "pause" })),
  );
}

/** @param {Settings} settings @param {Overview} overview */
function healthCard(settings, { health, status }) {
  const tone = health.status === "ok" || health.status === "warning" ? health.status : "critical";
  const findings = ["critical", "warning"].flatMap((level) =>
    health.findings.filter(({ severity }) => severity === level),
  );
  const shown = settings.findings ? findings : findings.slice(0, MOST_FINDINGS);
  const title =
    tone === "ok"
      ? "Scheduled work is healthy"
      : `${plural(findings.length, "thing")} ${findings.length === 1 ? "needs" : "need"} attention`;
  const pass = status.last_pass ? `Last run ${relative(status.last_pass)}` : "Nothing has run yet";
  const rest = html(
    "a",
    { href: linkTo("overview", { ...settings, findings: "all" }) },
    `Show ${number(findings.length - shown.length)} more`,
  );
  return html(
    "section",
    { class: "card health" },
    html(
      "div",
      { class: `verdict ${tone}` },
      ui.icon(tone),
      html("div", {}, html("h1", {}, title), html("p", { class: "quiet" }, pass)),
      controls(status),
    ),
    shown.length > 0 &&
      html("ul", { class: "findings" }, shown.map(findingItem), findings.length > shown.length && html("li", {}, rest)),
  );
}

/** @param {Overview} overview */
function tiles({ status: { counts }, chart }) {
  const all = [
    ["Pending", "pending", linkTo("events"), ""],
    ["Past due", "due", linkTo("events", { view: "due" }), "warning"],
    ["Running", "in-progress", linkTo("events", { view: "running" }), "busy"],
    ["Paused", "paused", linkTo("events", { view: "paused" }), "warning"],
    ["Complete", "complete", linkTo("history", { status: "complete" }), ""],
    ["Failed", "failed", linkTo("history", { status: "failed" }), sum(chart.failed) > 0 ? "critical" : ""],
  ];
  const links = all.map(([label, key, href, tone]) =>
    html(
      "a",
      { href, class: `card ${counts[key] > 0 ? tone : ""}` },
      html("span", {}, label),
      " ",
      html("strong", {}, number(counts[key])),
    ),
  );
  return html("nav", { class: "tiles", "aria-label": "Counts by status" }, links);
}

/** @param {string} title @param {import("./dom.js").Child} aside @param {...import("./dom.js").Child} content */
function panel(title, aside, ...content) {
  return html(
    "section",
    { class: "card panel", "aria-label": title },
    html("header", {}, html("h2", {}, title), aside),
    ...content,
  );
}

/** @param {Settings} settings @param {import("./api.js").Chart} chart */
function runsPanel(settings, chart) {
  const range = rangeOf(settings);
  const legend = html(
    "p",
    { class: "legend" },
    html("span", { class: "complete" }, `${number(sum(chart.complete))} complete`),
    html("span", { class: "failed" }, plural(sum(chart.failed), "failed attempt")),
  );
  const drawn =
    sum(chart.complete) + sum(chart.failed) > 0
      ? [runsChart(chart), legend]
      : ui.emptyState("clock", "No runs", `Nothing finished in the last ${range.words}.`);
  return panel(`Runs in the last ${range.words}`, ui.tabs("range", range.value, RANGES), drawn);
}

/**
 * Each hook's latest comes before any hook's second, so that a noisy one does not hide last night's job.
 * @param {RunRow[]} failures newest first
 */
function telling(failures) {
  const firsts = failures.filter((run) => run === failures.find(({ hook }) => hook === run.hook));
  return [...new Set([...firsts, ...failures])].slice(0, MOST_FAILURES).sort((a, b) => b.number - a.number);
}

/** @param {RunRow[]} failures */
function failuresPanel(failures) {
  if (failures.length === 0)
    return panel("Latest failures", null, ui.emptyState("ok", "No failures", "No run on record has failed."));
  const items = telling(failures).map((run) =>
    html(
      "li",
      { "data-key": run.number },
      html(
        "a",
        { href: linkTo("history", { run: run.number, open: run.number }) },
        html("bdi", { class: "code" }, run.hook),
        html("span", { class: "quiet" }, relative(Math.floor(run.started_ms / 1000))),
        html("span", { class: "message" }, run.message || run.outcome),
      ),
    ),
  );
  return panel(
    "Latest failures",
    html("a", { href: linkTo("history", { status: "failed" }) }, "See all"),
    html("ul", { class: "failures" }, items),
  );
}

/** @param {Settings} settings @param {Overview} overview */
function timelinePanel(settings, { timeline, status }) {
  const { words } = rangeOf(settings);
  const legend = html(
    "p",
    { class: "legend" },
    html("span", { class: "single" }, "One run"),
    html("span", { class: "several" }, "Several"),
    html("span", { class: "held" }, "Paused"),
  );
  const toneOf = (/** @type {string} */ hook) =>
    status.paused.all || status.paused.hooks.includes(hook) ? "held" : "";
  const all = html(
    "a",
    { href: linkTo("events") },
    timeline.more > 0 ? `${plural(timeline.more, "more hook")} in Events` : "See all",
  );
  const drawn =
    timeline.hooks.length > 0
      ? [timelineChart(timeline, toneOf), legend]
      : ui.emptyState("clock", "Nothing is coming up", `No event is due in the next ${words}.`);
  return panel(`Coming in the next ${words}`, all, drawn);
}

/** @param {Settings} settings @param {Data | undefined} data @param {Node} substitute shown while there is no data */
export function render(settings, data, substitute) {
  if (!data) return [html("section", { class: "card" }, substitute)];
  return [
    healthCard(settings, data),
    tiles(data),
    html("div", { class: "beside" }, runsPanel(settings, data.chart), failuresPanel(data.failures)),
    timelinePanel(settings, data),
  ];
}
