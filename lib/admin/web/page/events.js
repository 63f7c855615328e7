// The Events view: what is pending or running, and all that can be done to it.
import { now, queryString, read, session } from "./api.js";
import { inlineArgs, typedArgs } from "./args.js";
import { html } from "./dom.js";
import { openEditor } from "./editor.js";
import { attempt, confirmThen, perform } from "./feedback.js";
import { number, plural } from "./format.js";
import { pause, pauseList } from "./pauses.js";
import { ask, linkTo, linkWith } from "./route.js";
import * as ui from "./widgets.js";

/** @typedef {import("./api.js").EventRow} EventRow */
/** @typedef {import("./route.js").Settings} Settings */
/** @typedef {Awaited<ReturnType<typeof load>>} Data */

const FILTERS = ["search", "hook", "group", "id"];
const LATE_SECONDS = 60;
const VIEWS = [
  { value: "", label: "All", empty: "Nothing is scheduled", why: "Events appear here once the host schedules them." },
  { value: "due", label: "Past due", empty: "Nothing is past due", why: "Everything that was due has been started." },
  {
    value: "running",
    label: "Running",
    empty: "Nothing is running",
    why: "Events show here while their callbacks run.",
  },
  {
    value: "paused",
    label: "Paused",
    empty: "No events are paused",
    why: "A pause holds back a hook or a group, and loses nothing.",
  },
  {
    value: "unhandled",
    label: "No callback",
    empty: "No callback is missing",
    why: "Events that no process can run would show here.",
  },
];

/**
 * Ids, so that a selection holds however the rows move.
 * @type {Set<number>}
 */
const selected = new Set();

export function reset() {
  selected.clear();
}

/** @param {Settings} settings */
function queryOf({ view, search, hook, group, id, sort, order }) {
  return { view: view || "all", search, hook, group, id, sort, order };
}

/** @param {Settings} settings */
export async function load(settings) {
  const query = queryOf(settings);
  const paging = ui.paging(settings);
  const [rows, [counts], [status]] = await Promise.all([
    read("event.list", { ...query, ...paging }),
    read("event.views"),
    read("status"),
  ]);
  let total = paging.offset + rows.length;
  if (rows.length > ui.PAGE_SIZE)
    total = FILTERS.some((name) => settings[name]) ? (await read("event.count", query))[0].count : counts[query.view];
  return { rows, counts, status, total };
}

/** @param {number[]} ids */
function runNow(ids) {
  const done = (/** @type {number} */ count) => `Made ${plural(count, "event")} due now, for the next runner.`;
  return attempt(() => perform("event.run", { ids }, done, "Nothing was pending: it is running, or has run."));
}

/** @param {string} what @param {{ids: number[]} | {hook: string}} conditions */
function remove(what, conditions) {
  confirmThen(
    `Delete ${what}?`,
    "A recurring event ends for good. A run in progress is not interrupted.",
    "Delete",
    async () => {
      await perform(
        "event.delete",
        conditions,
        (count) => `Deleted ${plural(count, "event")}.`,
        "There was nothing left to delete.",
      );
      reset();
    },
  );
}

/** @param {Data | undefined} data @param {EventRow} [event] */
function edit(data, event) {
  return attempt(() => openEditor(Object.keys(data?.status.hooks ?? {}), event));
}

/** @param {EventRow[]} rows @param {string} label */
function checkbox(rows, label) {
  const chosen = rows.filter(({ id }) => selected.has(id)).length;
  const onchange = () => {
    for (const { id } of rows) selected[chosen === rows.length ? "delete" : "add"](id);
    ask("redraw");
  };
  const input = html("input", { type: "checkbox", checked: chosen === rows.length, "aria-label": label, onchange });
  input.indeterminate = chosen > 0 && chosen < rows.length;
  return input;
}

/** @param {EventRow[]} rows */
function bulkActions(rows) {
  const ids = [...selected];
  const unlisted = ids.filter((id) => !rows.some((event) => event.id === id)).length;
  const clear = () => {
    reset();
    ask("redraw");
  };
  return html(
    "div",
    { class: "bulk", role: "group", "aria-label": "Selected events", "data-key": "bulk" },
    html(
      "strong",
      {},
      `${number(ids.length)} selected`,
      unlisted > 0 && ` (${number(unlisted)} no longer on this page)`,
    ),
    ui.button("Run now", () => runNow(ids), { icon: "run" }),
    ui.button("Pause hooks", () => pause("pause", { ids }), { icon: "pause" }),
    ui.button("Resume hooks", () => pause("resume", { ids }), { icon: "resume" }),
    ui.button("Delete", () => remove(plural(ids.length, "event"), { ids }), { icon: "delete", kind: "risky" }),
    ui.iconButton("close", "Clear", "the selection", clear),
  );
}

/** @param {Settings} settings @param {string} label @param {string} sort */
function sortable(settings, label, sort) {
  const active = (settings.sort ?? "time") === sort;
  const descending = active && settings.order === "desc";
  const href = linkWith({ sort: sort === "time" ? null : sort, order: active && !descending ? "desc" : null });
  const direction = descending ? "descending" : "ascending";
  return html(
    "th",
    { scope: "col", class: `by-${sort}`, "aria-sort": active && direction },
    html("a", { href }, label),
  );
}

/** @param {EventRow} event */
function details(event) {
  const { hook, group } = event;
  return [
    ui.part("Arguments", typedArgs(event.args_text)),
    ui.part(
      "Next run",
      ui.facts([
        ...ui.bothZones(event.time),
        ["Unix time", String(event.time)],
        ["Event", String(event.id)],
        ["Priority", String(event.priority)],
      ]),
    ),
    html(
      "div",
      { class: "actions wide" },
      ui.linkButton("History of this hook", linkTo("history", { hook })),
      ui.linkButton("Events of this hook", linkTo("events", { hook })),
      session.change && [
        group && ui.button("Pause this group", () => pause("pause", { group })),
        ui.button("Delete all of this hook", () => remove(`every event of ${hook}`, { hook }), { kind: "risky" }),
      ],
    ),
  ];
}

/** @param {Data} data @param {EventRow} event */
function tools(data, event) {
  const { id, hook } = event;
  const pending = event.status === "pending";
  return [
    pending && !event.paused && ui.iconButton("run", "Run now", hook, () => runNow([id])),
    event.paused
      ? ui.iconButton("resume", "Resume hook", hook, () => pause("resume", { hook }))
      : ui.iconButton("pause", "Pause hook", hook, () => pause("pause", { hook })),
    pending && ui.iconButton("edit", "Edit", hook, () => edit(data, event)),
    ui.iconButton("delete", "Delete", hook, () => remove(`this ${hook} event`, { ids: [id] })),
  ];
}

/** @param {Settings} settings @param {Data} data @param {EventRow} event */
function row(settings, data, event) {
  const key = `${event.id} ${event.status}`;
  const pending = event.status === "pending";
  const late = pending && !event.paused && event.time < now() - LATE_SECONDS;
  const [repeats, how] = ui.recurrence(event);
  const marks = [
    !pending && ui.badge("Running", "busy"),
    event.paused && ui.badge("Paused", "warning"),
    event.unhandled && ui.badge("No callback", "critical"),
    pending && event.attempt > 0 && ui.badge(`Retry ${event.attempt}`, "warning"),
  ];
  const cells = [
    session.change && html("td", { class: "check" }, checkbox([event], `Select ${event.hook}`)),
    html(
      "td",
      { class: "name" },
      html("div", { class: "title" }, ui.disclosure(settings, event.id, event.hook), marks),
      inlineArgs(event.args_text),
    ),
    html("td", { class: "group" }, ui.groupLink(event)),
    ui.timeCell(event.time, late ? "late" : ""),
    html("td", { class: "repeats" }, repeats, html("span", { class: "minor" }, how)),
    session.change && html("td", { class: "tools" }, tools(data, event)),
  ].filter(Boolean);
  return [
    html("tr", { "data-key": key, class: selected.has(event.id) && "selected" }, cells),
    settings.open === String(event.id) && ui.detailsRow(key, cells.length, details(event)),
  ];
}

/** @param {Settings} settings @param {Data} data */
function nothing(settings, data) {
  const view = VIEWS.find(({ value }) => value === settings.view) ?? VIEWS[0];
  const offer =
    view === VIEWS[0] && session.change && ui.button("Add the first event", () => edit(data), { icon: "add" });
  return (
    ui.nothingFound(settings, "events", FILTERS) ??
    ui.emptyState(view.value ? "ok" : "clock", view.empty, view.why, offer)
  );
}

/** @param {Settings} settings @param {Data} data */
function list(settings, data) {
  const rows = data.rows.slice(0, ui.PAGE_SIZE);
  if (rows.length === 0) return [nothing(settings, data)];
  const head = [
    session.change && html("th", { class: "check" }, checkbox(rows, "Select all on this page")),
    sortable(settings, "Hook", "hook"),
    sortable(settings, "Group", "group"),
    sortable(settings, "Next run", "time"),
    sortable(settings, "Repeats", "interval"),
    session.change && ui.column("Actions", "tools"),
  ];
  return [
    ui.table(
      "events",
      head,
      rows.map((event) => row(settings, data, event)),
    ),
    ui.pager(settings, data.rows.length, data.total),
  ];
}

/** @param {Settings} settings @param {Data | undefined} data @param {Node} substitute shown while there is no data */
export function render(settings, data, substitute) {
  const choices = VIEWS.map((view) => ({
    ...view,
    count: data?.counts[view.value || "all"],
    alarming: view.value === "unhandled",
  }));
  return [
    ui.heading(
      "Events",
      ui.linkButton("Export CSV", `api/events.csv${queryString(queryOf(settings))}`, "download"),
      session.change && ui.button("Add event", () => edit(data), { icon: "add", kind: "primary" }),
    ),
    html(
      "section",
      { class: "card" },
      html(
        "div",
        { class: "toolbar" },
        ui.tabs("view", settings.view ?? "", choices),
        ui.filter(settings, "search", "Search", { placeholder: "Search hooks, groups and args" }),
        ui.chips(settings, ["hook", "group", "id"]),
      ),
      data && settings.view === "paused" && pauseList(data.status),
      data ? list(settings, data) : substitute,
    ),
    selected.size > 0 && bulkActions(data?.rows.slice(0, ui.PAGE_SIZE) ?? []),
  ];
}
