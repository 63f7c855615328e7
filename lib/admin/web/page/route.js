// The view and its settings live in the URL's fragment, as in #/events?view=due, so that any view can be linked to.
import { queryString } from "./api.js";

/** @typedef {Record<string, string | undefined>} Settings */
/** @typedef {import("./api.js").Query} Query */

export function currentRoute() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  /** @type {Settings} */
  const settings = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "overview", settings };
}

/** @param {string} view @param {Query} settings */
export function linkTo(view, settings = {}) {
  return `#/${view}${queryString(settings)}`;
}

/**
 * This view with other settings: from its first page, and with no row open, unless they say so.
 * @param {Query} changes
 */
export function linkWith(changes) {
  const { view, settings } = currentRoute();
  return linkTo(view, { ...settings, page: null, open: null, ...changes });
}

/**
 * Goes there without an entry in the browser's history.
 * @param {Query} changes
 */
export function adjust(changes) {
  location.replace(linkWith(changes));
}

/**
 * The page's number, from 1.
 * @param {Settings} settings
 */
export function pageOf(settings) {
  return /^[1-9]\d{0,8}$/.test(settings.page ?? "") ? Number(settings.page) : 1;
}

/**
 * Asks for the view to be drawn again, from new data or from what it has.
 * @param {"reload" | "redraw"} what
 */
export function ask(what) {
  dispatchEvent(new Event(what));
}
