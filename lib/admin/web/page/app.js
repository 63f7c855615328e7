// Shows the view that the URL names, and keeps it fresh.
import { ApiError, loadSession, messageOf, queryString, session } from "./api.js";
import { html, update } from "./dom.js";
import * as events from "./events.js";
import { localZone, useUtc, zone } from "./format.js";
import * as history from "./history.js";
import * as overview from "./overview.js";
import { currentRoute, linkTo } from "./route.js";
import * as schedules from "./schedules.js";
import { badge, button, emptyState, icon, linkButton } from "./widgets.js";

/** @typedef {import("./route.js").Settings} Settings */
/**
 * @template Data
 * @typedef {{
 *   load(settings: Settings): Promise<Data>,
 *   render(settings: Settings, data: Data | undefined, substitute: Node): import("./dom.js").Child,
 *   reset?(): void,
 *   holdsStill?(settings: Settings): boolean,
 * }} View
 */

const REFRESH_MS = 5000;
// After a slow query the page rests for longer, so that it keeps the server busy a twentieth of the time at most.
const REST_FACTOR = 20;
const LONGEST_REST_MS = 60000;
const ZONE_KEY = "wpcron-zone";

/** @type {{name: string, title: string, view: View<unknown>}[]} */
const PAGES = [
  { name: "overview", title: "Overview", view: overview },
  { name: "events", title: "Events", view: events },
  { name: "history", title: "History", view: history },
  { name: "schedules", title: "Schedules", view: schedules },
];

const header = /** @type {HTMLElement} */ (document.getElementById("header"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

/**
 * What is on the screen: `key` names the query that `data` answers.
 * @type {{name: string, key: string, data?: unknown, error?: unknown}}
 */
let shown = { name: "", key: "" };
let latestLoad = 0;
let timer = 0;

function place() {
  const { view, settings } = currentRoute();
  const page = PAGES.find(({ name }) => name === view) ?? PAGES[0];
  return { ...page, settings, key: page.name + queryString({ ...settings, open: null }) };
}

/** A browser that blocks site data throws at the mere mention. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

function zoneSwitch() {
  /** @param {string} label @param {string} name */
  const choice = (label, name) => {
    const onclick = () => {
      useUtc(name === "UTC");
      storage()?.setItem(ZONE_KEY, label);
      reload();
    };
    return html("button", { type: "button", title: name, "aria-pressed": String(zone() === name), onclick }, label);
  };
  if (localZone === "UTC") return html("span", { class: "quiet" }, "UTC");
  return html(
    "div",
    { class: "tabs", role: "group", "aria-label": "Time zone" },
    choice("Local", localZone),
    choice("UTC", "UTC"),
  );
}

function drawHeader() {
  const { name, title, view, settings } = place();
  const links = PAGES.map((page) =>
    html("a", { href: linkTo(page.name), "aria-current": page.name === name && "page" }, page.title),
  );
  let pulse = html("span", { class: "pulse ok", title: "Refreshes by itself" }, "Live");
  if (shown.error) pulse = html("span", { class: "pulse critical" }, "Not updating");
  else if (view.holdsStill?.(settings))
    pulse = html("span", { class: "pulse", title: "Refreshes again once you close the run" }, "Holding");
  document.title = [title, session.title, "wpcron"].filter(Boolean).join(" · ");
  update(
    header,
    html("div", { class: "brand" }, html("strong", {}, "wpcron"), html("bdi", {}, session.title)),
    html("nav", { "aria-label": "Views" }, links),
    html("div", { class: "aside" }, session.version && !session.change && badge("Read only"), pulse, zoneSwitch()),
  );
}

/**
 * What stands in for a view's data.
 * @param {string} name
 */
function substitute(name) {
  const { error } = shown;
  if (!error) return html("div", { class: "empty loading", "data-key": "loading" }, "Loading…");
  if (error instanceof ApiError && error.status === 400)
    return emptyState(
      "warning",
      "That filter cannot be used",
      messageOf(error),
      linkButton("Start over", linkTo(name)),
    );
  return emptyState(
    "critical",
    "The schedule cannot be shown",
    messageOf(error),
    button("Try again", reload, { icon: "retry" }),
  );
}

function draw() {
  const { name, view, settings } = place();
  const stale =
    Boolean(shown.error && shown.data) &&
    html(
      "p",
      { class: "stale", role: "alert" },
      icon("warning"),
      `${messageOf(shown.error)} What you see may be out of date.`,
    );
  drawHeader();
  update(
    main,
    stale,
    html("div", { class: "view", "data-key": name }, view.render(settings, shown.data, substitute(name))),
  );
}

function refresh() {
  const { view, settings } = place();
  if (document.hidden || (view.holdsStill?.(settings) && !shown.error)) timer = setTimeout(refresh, REFRESH_MS);
  else reload();
}

async function reload() {
  const { name, key, view, settings } = place();
  const number = ++latestLoad;
  const started = performance.now();
  /** @type {typeof shown} */
  const next = { name, key };
  clearTimeout(timer);
  try {
    [next.data] = await Promise.all([view.load(settings), session.version || loadSession()]);
  } catch (error) {
    // Old rows are better than none, but only as an answer to the same question.
    next.data = shown.key === key ? shown.data : undefined;
    next.error = error;
  }
  if (number !== latestLoad) return;
  shown = next;
  const rest = next.error ? 0 : Math.min((performance.now() - started) * REST_FACTOR, LONGEST_REST_MS);
  timer = setTimeout(refresh, Math.max(REFRESH_MS, rest));
  main.removeAttribute("aria-busy");
  draw();
}

function navigate() {
  const { name, key, view } = place();
  // Opening a row needs no new data, unless an answer to another question is still on its way.
  if (key === shown.key && !main.hasAttribute("aria-busy")) return draw();
  if (name !== shown.name) shown = { name, key: "" };
  view.reset?.();
  main.setAttribute("aria-busy", "true");
  scrollTo(0, 0);
  draw();
  reload();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const search = main.querySelector("input[name=search]");
  const typing = event.target instanceof Element && event.target.closest("input:not([type=checkbox]), dialog");
  if (event.key !== "/" || typing || !(search instanceof HTMLInputElement)) return;
  event.preventDefault();
  search.select();
  search.focus();
}

useUtc(storage()?.getItem(ZONE_KEY) === "UTC");
addEventListener("hashchange", navigate);
addEventListener("reload", reload);
addEventListener("redraw", draw);
addEventListener("keydown", focusSearch);
document.addEventListener("visibilitychange", () => {
  clearTimeout(timer);
  refresh();
});
navigate();
