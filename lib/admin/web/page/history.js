// The History view: finished runs, newest first.
import { queryString, read, session } from "./api.js";
import { inlineArgs, typedArgs } from "./args.js";
import { html } from "./dom.js";
import { attempt, perform } from "./feedback.js";
import { duration, inFull, zone } from "./format.js";
import { linkTo } from "./route.js";
import * as ui from "./widgets.js";

/** @typedef {import("./api.js").RunRow} RunRow */
/** @typedef {import("./route.js").Settings} Settings */
/** @typedef {Awaited<ReturnType<typeof load>>} Data */

const FILTERS = ["search", "hook", "group", "since", "until", "id", "run"];
const STATUSES = [
  { value: "failed", label: "Failed", tone: "critical" },
  { value: "retried", label: "Retried", tone: "warning" },
  { value: "complete", label: "Complete", tone: "ok" },
  { value: "canceled", label: "Canceled", tone: "" },
];

/**
 * On a busy schedule, new runs would push the one being read off the page.
 * @param {Settings} settings
 */
export function holdsStill(settings) {
  return Boolean(settings.open);
}

/** @param {Settings} settings */
function queryOf({ status, search, hook, group, since, until, id, run }) {
  const conditions = { status, search, hook, group, since, until, id, zone: since || until ? zone() : null };
  // One run is the first after its predecessor's number, which takes no search.
  return run ? { ...conditions, after_run: Number(run) - 1, order: "asc", limit: 1 } : conditions;
}

/** @param {Settings} settings */
export async function load(settings) {
  const [rows, [status]] = await Promise.all([
    read("history.list", { ...ui.paging(settings), ...queryOf(settings) }),
    read("status"),
  ]);
  return { rows: rows.filter(({ number }) => !settings.run || String(number) === settings.run), status };
}

/** @param {RunRow} run */
function retry({ id, hook, status }) {
  const why = "Nothing to retry: this event has run again since, or is waiting to.";
  return attempt(() => perform("history.retry", { id, status }, () => `${hook} is due again.`, why));
}

/** @param {RunRow} run */
function details(run) {
  const log =
    run.log.length > 0
      ? html("pre", { class: "block log", tabindex: 0, "aria-label": "Log" }, run.log.join("\n"))
      : html("p", { class: "quiet" }, "This run logged nothing.");
  return [
    html(
      "div",
      { class: "stack" },
      run.message && ui.part("Message", html("pre", { class: "block reason" }, run.message)),
      ui.part("Log", log),
      ui.part("Arguments", typedArgs(run.args_text)),
    ),
    ui.part(
      "Run",
      ui.facts([
        ...ui.bothZones(Math.floor(run.started_ms / 1000)),
        ["Was due", inFull(run.time)],
        ["Repeats", ui.recurrence(run)[0]],
        ["Group", ui.groupLink(run)],
        ["Begun by", run.trigger],
        ["Runner", run.runner],
        ["Event", String(run.id)],
      ]),
    ),
    html(
      "div",
      { class: "actions wide" },
      ui.linkButton("Runs of this event", linkTo("history", { id: run.id })),
      ui.linkButton("Runs of this hook", linkTo("history", { hook: run.hook })),
      ui.linkButton("Events of this hook", linkTo("events", { hook: run.hook })),
    ),
  ];
}

/** @param {Settings} settings @param {RunRow} run */
function row(settings, run) {
  const status = STATUSES.find(({ value }) => value === run.status);
  const canceled = run.status === "canceled";
  const ordinary = run.outcome === run.status || run.outcome === "failed";
  const cells = [
    html(
      "td",
      { class: "state" },
      ui.badge(status?.label ?? run.status, status?.tone),
      !ordinary && html("span", { class: "minor" }, run.outcome),
    ),
    html(
      "td",
      { class: "name" },
      html("div", { class: "title" }, ui.disclosure(settings, run.number, run.hook), inlineArgs(run.args_text)),
      run.message && html("div", { class: "message" }, run.message),
    ),
    ui.timeCell(Math.floor(run.started_ms / 1000)),
    html("td", { class: "figure took" }, !canceled && duration(run.duration_us)),
    html("td", { class: "figure attempt" }, !canceled && String(run.attempt)),
    html(
      "td",
      { class: "tools" },
      session.change &&
        (canceled || run.status === "failed") &&
        ui.button("Retry", () => retry(run), { icon: "retry" }),
    ),
  ];
  return [
    html("tr", { "data-key": run.number }, cells),
    settings.open === String(run.number) && ui.detailsRow(String(run.number), cells.length, details(run)),
  ];
}

/** @param {Settings} settings */
function nothing(settings) {
  const found = ui.nothingFound(settings, "runs", FILTERS);
  if (found) return found;
  if (settings.status)
    return ui.emptyState("ok", `No ${settings.status} runs`, "There are none for as far back as history is kept.");
  return ui.emptyState(
    "clock",
    "Nothing has run yet",
    "Each finished run shows here with its log, unless the host has turned history off.",
  );
}

/** @param {Settings} settings @param {RunRow[]} rows @param {number | undefined} total */
function list(settings, rows, total) {
  if (rows.length === 0) return [nothing(settings)];
  const head = [
    ui.column("Status", "state"),
    ui.column("Hook"),
    ui.column("Started", "by-time"),
    ui.column("Duration", "figure"),
    ui.column("Attempt", "figure"),
    ui.column("Actions", "tools"),
  ];
  return [
    ui.table(
      "runs",
      head,
      rows.slice(0, ui.PAGE_SIZE).map((run) => row(settings, run)),
    ),
    ui.pager(settings, rows.length, total),
  ];
}

/** @param {Settings} settings @param {Data | undefined} data @param {Node} substitute shown while there is no data */
export function render(settings, data, substitute) {
  // Counting filtered runs would mean reading them all.
  const counts = FILTERS.some((name) => settings[name]) ? undefined : data?.status.counts;
  const choices = [
    { value: "", label: "All", count: counts && STATUSES.reduce((sum, { value }) => sum + counts[value], 0) },
    ...STATUSES.map((status) => ({ ...status, count: counts?.[status.value] })),
  ];
  const chosen = settings.status ?? "";
  return [
    ui.heading("History", ui.linkButton("Export CSV", `api/history.csv${queryString(queryOf(settings))}`, "download")),
    html(
      "section",
      { class: "card" },
      html(
        "div",
        { class: "toolbar" },
        ui.tabs("status", chosen, choices),
        ui.filter(settings, "search", "Search", { placeholder: "Search args, messages and logs" }),
      ),
      html(
        "div",
        { class: "toolbar filters" },
        ui.filter(settings, "hook", "Hook", { placeholder: "any", list: "hooks" }),
        ui.filter(settings, "group", "Group", { placeholder: "any" }),
        ui.filter(settings, "since", "From", { placeholder: "yesterday 22:00" }),
        ui.filter(settings, "until", "To", { placeholder: "2 hours ago" }),
        ui.chips(settings, ["id", "run"]),
        ui.suggestions("hooks", Object.keys(data?.status.hooks ?? {})),
      ),
      data ? list(settings, data.rows, choices.find(({ value }) => value === chosen)?.count) : substitute,
    ),
  ];
}
