// The parts that several views are made of.
import { html, svg, valueOf } from "./dom.js";
import { absolute, inFull, localZone, number, period, relative } from "./format.js";
import { adjust, linkWith, pageOf } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Item} Item */
/** @typedef {import("./route.js").Settings} Settings */

export const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 250;

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const ICONS = {
  ok: `${RING}M8 12.5l2.8 2.8L16 9.5`,
  warning: "M12 4 2.8 19.5h18.4zM12 10v4M12 16.8v.2",
  critical: `${RING}M9 9l6 6M15 9l-6 6`,
  clock: `${RING}M12 7.5V12l3 2`,
  run: "M8 5.5v13l10.5-6.5z",
  pause: "M9 5.5v13M15 5.5v13",
  resume: "M6 5.5v13M10.5 5.5v13l9-6.5z",
  edit: "M4.5 19.5l1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  delete: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 12.5h9l1-12.5",
  retry: "M19.5 12a7.5 7.5 0 1 1-2.6-5.7M18 3v4h-4",
  add: "M12 5v14M5 12h14",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 19.5h14",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  more: "M9.5 6.5 15 12l-5.5 5.5",
  close: "M7 7l10 10M17 7 7 17",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  return svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
}

/** @param {string} label @param {() => unknown} onclick @param {{icon?: Icon, kind?: string}} options */
export function button(label, onclick, options = {}) {
  const attributes = { type: "button", class: `button ${options.kind ?? ""}`, "data-key": label, onclick };
  return html("button", attributes, options.icon && icon(options.icon), label);
}

/**
 * @param {Icon} name
 * @param {string} title
 * @param {string} subject
 * @param {() => unknown} onclick
 */
export function iconButton(name, title, subject, onclick) {
  return html(
    "button",
    { type: "button", class: "tool", title, "aria-label": `${title}: ${subject}`, onclick },
    icon(name),
  );
}

/** @param {string} label @param {string} href @param {Icon} [name] */
export function linkButton(label, href, name) {
  return html("a", { class: "button", href, download: name === "download" }, name && icon(name), label);
}

/** @param {string} text @param {string} tone */
export function badge(text, tone = "") {
  return html("span", { class: `badge ${tone}` }, text);
}

/** @param {string} title @param {...Child} actions */
export function heading(title, ...actions) {
  return html("div", { class: "heading" }, html("h1", {}, title), html("div", { class: "actions" }, ...actions));
}

/**
 * @param {Icon} name
 * @param {string} title
 * @param {string} text
 * @param {...Child} actions
 */
export function emptyState(name, title, text, ...actions) {
  return html(
    "div",
    { class: "empty", "data-key": "empty" },
    icon(name),
    html("h2", {}, title),
    html("p", {}, text),
    ...actions,
  );
}

/**
 * Links that choose a value of one setting.
 * @param {string} setting
 * @param {string} chosen
 * @param {{value: string, label: string, count?: number, alarming?: boolean}[]} choices
 */
export function tabs(setting, chosen, choices) {
  const links = choices.map(({ value, label, count, alarming }) =>
    html(
      "a",
      { href: linkWith({ [setting]: value }), "aria-current": value === chosen && "true" },
      label,
      count !== undefined && [
        " ",
        html("span", { class: alarming && count > 0 ? "count alarming" : "count" }, number(count)),
      ],
    ),
  );
  return html("nav", { class: "tabs", "aria-label": `Choose the ${setting}` }, links);
}

/**
 * What has been typed but is not in the URL yet.
 * @type {Map<string, {text: string, timer: number}>}
 */
const typing = new Map();

/**
 * A field that sets one setting as it is typed.
 * @param {Settings} settings
 * @param {string} name
 * @param {string} label
 * @param {import("./dom.js").Attributes} attributes
 */
export function filter(settings, name, label, attributes = {}) {
  /** @param {Event} event */
  const oninput = (event) => {
    const text = valueOf(event).trim();
    const apply = () => {
      typing.delete(name);
      if (/** @type {Element} */ (event.target).isConnected) adjust({ [name]: text });
    };
    clearTimeout(typing.get(name)?.timer);
    typing.set(name, { text, timer: setTimeout(apply, TYPING_PAUSE_MS) });
  };
  const input = html("input", {
    type: "search",
    name,
    value: typing.get(name)?.text ?? settings[name],
    autocomplete: "off",
    spellcheck: "false",
    oninput,
    ...attributes,
  });
  const caption =
    name === "search" ? [icon("search"), html("span", { class: "unseen" }, label)] : html("span", {}, label);
  return html("label", { class: `filter filter-${name}`, "data-key": name }, caption, input);
}

/**
 * Removable marks for the settings that have no field.
 * @param {Settings} settings
 * @param {string[]} names
 */
export function chips(settings, names) {
  return names
    .filter((name) => settings[name])
    .map((name) =>
      html(
        "a",
        { class: "chip", href: linkWith({ [name]: null }), "aria-label": `Remove the ${name} filter` },
        html("span", {}, `${name}: ${settings[name]}`),
        icon("close"),
      ),
    );
}

/** @param {string} id @param {string[]} values */
export function suggestions(id, values) {
  return html(
    "datalist",
    { id },
    values.slice(0, 1000).map((value) => html("option", { value })),
  );
}

/**
 * The offset and limit of a page, with one row more to tell whether another follows.
 * @param {Settings} settings
 */
export function paging(settings) {
  return { offset: (pageOf(settings) - 1) * PAGE_SIZE, limit: PAGE_SIZE + 1 };
}

/** @param {Settings} settings @param {number} fetched @param {number} [total] */
export function pager(settings, fetched, total) {
  const page = pageOf(settings);
  const { offset } = paging(settings);
  const range = `${number(offset + 1)}–${number(offset + Math.min(fetched, PAGE_SIZE))}`;
  /** @param {string} label @param {number} to @param {boolean} exists */
  const step = (label, to, exists) =>
    html("a", { class: "button", href: exists && linkWith({ page: to > 1 ? to : null }) }, label);
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages", "data-key": "pager" },
    html("span", {}, total === undefined ? range : `${range} of ${number(total)}`),
    (page > 1 || fetched > PAGE_SIZE) && [
      step("Previous", page - 1, page > 1),
      step("Next", page + 1, fetched > PAGE_SIZE),
    ],
  );
}

/**
 * What a list shows in place of rows that a page number or a filter has left out.
 * @param {Settings} settings
 * @param {string} noun
 * @param {string[]} filters
 */
export function nothingFound(settings, noun, filters) {
  if (pageOf(settings) > 1)
    return emptyState(
      "search",
      "Past the last page",
      `There are fewer ${noun} by now.`,
      linkButton("Go to the first page", linkWith({})),
    );
  if (!filters.some((name) => settings[name])) return null;
  const cleared = linkWith(Object.fromEntries(filters.map((name) => [name, null])));
  return emptyState(
    "search",
    `No ${noun} match`,
    "Try fewer filters, or another spelling.",
    linkButton("Clear the filters", cleared),
  );
}

/** @param {string} kind @param {Item[]} head @param {(Item | Item[])[]} rows */
export function table(kind, head, rows) {
  return html("table", { class: kind }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows));
}

/** @param {string} label @param {string} kind */
export function column(label, kind = "") {
  return html("th", { scope: "col", class: kind }, kind === "tools" ? html("span", { class: "unseen" }, label) : label);
}

/**
 * A row's name, which opens and closes its details.
 * @param {Settings} settings
 * @param {number} key
 * @param {string} name
 */
export function disclosure(settings, key, name) {
  const open = settings.open === String(key);
  const onclick = () => adjust({ page: settings.page, open: open ? null : key });
  return html(
    "button",
    { type: "button", class: "disclosure", "aria-expanded": String(open), onclick },
    icon("more"),
    html("bdi", {}, name),
  );
}

/** @param {string} key @param {number} width in columns @param {...Child} content */
export function detailsRow(key, width, ...content) {
  return html(
    "tr",
    { class: "details", "data-key": `${key} details` },
    html("td", { colspan: width }, html("div", {}, ...content)),
  );
}

/** @param {string} title @param {...Child} content */
export function part(title, ...content) {
  return html("section", {}, html("h2", {}, title), ...content);
}

/** @param {[string, Item][]} pairs those without a value are left out */
export function facts(pairs) {
  return html(
    "dl",
    {},
    pairs.map(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : null)),
  );
}

/** @param {number} time @returns {[string, string][]} */
export function bothZones(time) {
  return [
    ["Local", inFull(time, localZone)],
    ["UTC", inFull(time, "UTC")],
  ];
}

/** @param {number} time @param {string} tone */
export function timeCell(time, tone = "") {
  const title = bothZones(time)
    .map(([, text]) => text)
    .join("\n");
  const exact = html("time", { class: "minor", datetime: new Date(time * 1000).toISOString() }, absolute(time));
  return html("td", { class: "when", title }, html("span", { class: tone }, relative(time)), exact);
}

/**
 * How an event repeats, and a detail.
 * @param {import("./api.js").Scheduled} event
 * @returns {[Item, Item]}
 */
export function recurrence(event) {
  if (event.cron) return [html("code", {}, event.cron), event.timezone ?? "UTC"];
  return event.interval
    ? [`Every ${period(event.interval)}`, event.schedule]
    : [html("span", { class: "quiet" }, "Once"), null];
}

/** @param {import("./api.js").Scheduled} event */
export function groupLink({ group }) {
  return group && html("a", { class: "badge", href: linkWith({ group }), title: "Show only this group" }, group);
}
