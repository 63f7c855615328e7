// The form that adds or edits an event.
import { change, messageOf, read } from "./api.js";
import { editableArgs } from "./args.js";
import { html } from "./dom.js";
import { field, intervalFields, openDialog, textInput, toast } from "./feedback.js";
import { absolute, inFull, period, relative, zone } from "./format.js";
import { suggestions } from "./widgets.js";

/** @typedef {import("./api.js").EventRow} EventRow */
/** @typedef {import("./api.js").ScheduleRow} ScheduleRow */
/** @typedef {import("./dom.js").Child} Child */

const PREVIEW_PAUSE_MS = 150;
const NAMED = "schedule:";

/**
 * An element that shows what `describe` makes of the form, or why it cannot.
 * @param {() => Promise<Child>} describe
 */
function livePreview(describe) {
  const element = html("div", { "aria-live": "polite" });
  let timer = 0;
  const show = async () => {
    const asked = timer;
    const content = await describe().catch((error) => html("span", { class: "bad" }, messageOf(error)));
    // Answers can overtake each other.
    if (asked === timer) element.replaceChildren(html("div", {}, content));
  };
  const refresh = () => {
    clearTimeout(timer);
    timer = setTimeout(show, PREVIEW_PAUSE_MS);
  };
  refresh();
  return { element, refresh };
}

/**
 * Checks only the syntax: the text itself is what gets sent.
 * @param {string} text
 */
async function describeArgs(text) {
  const value = JSON.parse(text.trim() || "[]");
  if (typeof value !== "object" || value === null) throw new Error(`Put a single value in brackets: [${text.trim()}]`);
  return 'A JSON array or object. Types count: 1, 1.0 and "1" differ.';
}

/** @param {string} text */
async function parseTime(text) {
  const [{ time }] = await read("time.parse", { time: text.trim() || "now", zone: zone() });
  return time;
}

/** @param {string} cron @param {string} timezone @param {string} start */
async function describeCron(cron, timezone, start) {
  if (!cron.trim()) return "Minute, hour, day of the month, month, day of the week; or @daily and the like.";
  const after = (await parseTime(start)) - 1;
  const runs = await read("schedule.preview", { cron, timezone, after, count: 5 });
  if (runs.length === 0) throw new Error("This expression never matches");
  const items = runs.map(({ time }) =>
    html("li", {}, html("span", {}, inFull(time)), html("span", {}, relative(time))),
  );
  return html("ol", { class: "preview", "aria-label": "Next runs" }, items);
}

/** @param {EventRow | undefined} event @param {ScheduleRow[]} schedules */
function recurrenceChoice(event, schedules) {
  const named = new Map(schedules.map(({ name, interval }) => [name, `${name} (every ${period(interval)})`]));
  if (event?.schedule && !named.has(event.schedule))
    named.set(event.schedule, `${event.schedule} (not registered here)`);
  const select = html(
    "select",
    {},
    html("option", { value: "" }, "Never: run once"),
    [...named].map(([name, label]) => html("option", { value: NAMED + name }, label)),
    html("option", { value: "interval" }, "At another interval…"),
    html("option", { value: "cron" }, "By a cron expression…"),
  );
  if (event?.cron) select.value = "cron";
  else if (event?.schedule) select.value = NAMED + event.schedule;
  else if (event?.interval) select.value = "interval";
  return select;
}

/**
 * The fields that say when an event runs and how it repeats.
 * @param {EventRow | undefined} event
 * @param {ScheduleRow[]} schedules
 */
function timingFields(event, schedules) {
  const time = textInput({ value: event ? absolute(event.time) : "now", placeholder: "now, +2 hours, tomorrow 08:00" });
  const repeat = recurrenceChoice(event, schedules);
  const interval = intervalFields(event?.interval || 900);
  const cron = textInput({ class: "code", value: event?.cron, placeholder: "30 3 * * mon-fri", required: true });
  const timezone = textInput({ value: event?.cron ? (event.timezone ?? "UTC") : zone(), list: "zones" });
  const moment = livePreview(async () => {
    const parsed = await parseTime(time.value);
    return repeat.value === "cron"
      ? `The first match from ${inFull(parsed)}`
      : `${inFull(parsed)}, ${relative(parsed)}`;
  });
  const runs = livePreview(() => describeCron(cron.value, timezone.value.trim(), time.value));
  const calendar = html(
    "fieldset",
    { class: "pair" },
    field("Expression", cron),
    field("Time zone", timezone),
    html(
      "div",
      { class: "hint wide" },
      runs.element,
      suggestions("zones", ["UTC", ...Intl.supportedValuesOf("timeZone")]),
    ),
  );
  const reveal = () => {
    interval.element.hidden = interval.element.disabled = repeat.value !== "interval";
    calendar.hidden = calendar.disabled = repeat.value !== "cron";
  };
  /** @param {Event} typed */
  const oninput = ({ target }) => {
    // A new expression counts from now, not from the time that the old one gave.
    if ((target === cron || target === timezone) && time.value === time.defaultValue) time.value = "now";
    reveal();
    moment.refresh();
    runs.refresh();
  };
  const recurrence = () => {
    if (repeat.value === "cron") return { cron: cron.value.trim(), timezone: timezone.value.trim() || "UTC" };
    return repeat.value === "interval"
      ? { interval: interval.seconds() }
      : { schedule: repeat.value.slice(NAMED.length) };
  };
  reveal();
  return {
    element: html(
      "div",
      { class: "stack", oninput },
      field("Next run", time, moment.element),
      field("Repeat", repeat),
      interval.element,
      calendar,
    ),
    values: () => [{ time: time.value.trim() || "now", zone: zone() }, recurrence()],
  };
}

/** @param {string[]} hooks the names in use @param {EventRow} [event] the one to edit */
export async function openEditor(hooks, event) {
  const timing = timingFields(event, await read("schedule.list"));
  const hook = textInput({ class: "code", value: event?.hook, required: true, list: "known-hooks" });
  const text = event ? editableArgs(event.args_text) : "";
  const rows = Math.min(Math.max(text.split("\n").length, 2), 10);
  const syntax = livePreview(() => describeArgs(args.value));
  const args = html(
    "textarea",
    { class: "code", rows, spellcheck: "false", placeholder: '[42, "text"]', oninput: syntax.refresh },
    text,
  );
  const group = textInput({ value: event?.group, placeholder: "none" });
  const priority = html("input", { type: "number", min: 1, max: 255, required: true, value: event?.priority ?? 10 });
  const values = () => [
    { hook: hook.value.trim() },
    { args: args.value.trim() || "[]" },
    { group: group.value.trim() },
    { priority: priority.valueAsNumber },
    ...timing.values(),
  ];
  const before = values().map((value) => JSON.stringify(value));

  // An edit sends only what was changed, so that a series which ran meanwhile is not put back to its old time.
  const submit = async () => {
    const changed = values().filter((value, index) => !event || JSON.stringify(value) !== before[index]);
    if (changed.length === 0) return;
    const saved = await change(event ? "event.edit" : "event.add", Object.assign({ id: event?.id }, ...changed));
    toast(`${event ? "Saved" : "Added"} ${saved.hook}, due ${relative(saved.time)}.`);
  };
  openDialog(
    { title: event ? `Edit event ${event.id}` : "Add an event", action: event ? "Save" : "Add", submit },
    field("Hook", hook),
    suggestions("known-hooks", hooks),
    field("Arguments", args, syntax.element),
    timing.element,
    html("div", { class: "pair" }, field("Group", group), field("Priority", priority, "1 runs first, 255 last.")),
  );
}
