// The Schedules view: the named intervals.
import { change, read, session } from "./api.js";
import { html } from "./dom.js";
import { confirmThen, field, intervalFields, openDialog, textInput, toast } from "./feedback.js";
import { number, period, plural } from "./format.js";
import * as ui from "./widgets.js";

/** @typedef {import("./api.js").ScheduleRow} ScheduleRow */

/** @type {Record<string, string>} */
const SOURCES = { "built-in": "Built in", code: "The host's code", stored: "Stored" };

export function load() {
  return read("schedule.list");
}

/** @param {ScheduleRow[]} existing */
function add(existing) {
  const name = textInput({ class: "code", required: true, placeholder: "every_15_minutes" });
  const display = textInput({ placeholder: "Every 15 minutes" });
  const interval = intervalFields(900);
  const submit = async () => {
    const fields = { name: name.value.trim(), interval: interval.seconds(), display: display.value.trim() || null };
    if (existing.some((schedule) => schedule.name === fields.name))
      throw new Error(`There is a schedule named ${fields.name} already`);
    await change("schedule.add", fields);
    toast(`Added the schedule ${fields.name}.`);
  };
  openDialog(
    { title: "Add a schedule", action: "Add", submit },
    field("Name", name, "What code and commands call it. Every process on this store will know it."),
    interval.element,
    field("Display name", display),
  );
}

/** @param {string} name */
function remove(name) {
  confirmThen(
    `Delete the schedule ${name}?`,
    "No event uses it now, but code that names it will be refused.",
    "Delete",
    async () => {
      await change("schedule.delete", { name });
      toast(`Deleted the schedule ${name}.`);
    },
  );
}

/** @param {ScheduleRow} schedule */
function row({ name, display, interval, source, events }) {
  const tool =
    events > 0
      ? html("span", { class: "quiet" }, "In use")
      : ui.iconButton("delete", "Delete", name, () => remove(name));
  return html(
    "tr",
    { "data-key": name },
    html("td", { class: "name" }, html("bdi", { class: "code" }, name), html("span", { class: "minor" }, display)),
    html(
      "td",
      { class: "when" },
      `Every ${period(interval)}`,
      html("span", { class: "minor" }, plural(interval, "second")),
    ),
    html("td", { class: "source" }, ui.badge(SOURCES[source] ?? source, source === "stored" ? "busy" : "")),
    html("td", { class: "figure uses" }, number(events)),
    html("td", { class: "tools" }, session.change && source === "stored" && tool),
  );
}

/**
 * @param {unknown} _settings
 * @param {ScheduleRow[] | undefined} schedules
 * @param {Node} substitute shown while there is no data
 */
export function render(_settings, schedules, substitute) {
  const head = [
    ui.column("Name"),
    ui.column("Interval", "by-time"),
    ui.column("Defined by", "by-interval"),
    ui.column("Events", "figure"),
    ui.column("Actions", "tools"),
  ];
  return [
    ui.heading(
      "Schedules",
      session.change && ui.button("Add schedule", () => add(schedules ?? []), { icon: "add", kind: "primary" }),
    ),
    html("section", { class: "card" }, schedules ? ui.table("schedules", head, schedules.map(row)) : substitute),
    html(
      "p",
      { class: "quiet" },
      "A stored schedule can be deleted once no event uses it. For a time of day, give the event a cron expression.",
    ),
  ];
}
