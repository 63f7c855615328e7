// Pausing and resuming, which apply to a hook, a group or everything, and never to one event.
import { session } from "./api.js";
import { html } from "./dom.js";
import { attempt, perform } from "./feedback.js";
import { plural } from "./format.js";
import { button } from "./widgets.js";

/** @typedef {{hook?: string, group?: string, ids?: number[], everything?: boolean}} Scope */

/** @param {Scope} scope @param {number} count */
function nameOf({ hook, group, ids }, count = 1) {
  if (ids) return plural(count, "hook");
  if (hook) return `the hook ${hook}`;
  return group ? `the group ${group}` : "everything";
}

/** @param {"pause" | "resume"} verb @param {Scope} scope */
export function pause(verb, scope) {
  const done = (/** @type {number} */ count) => `${verb === "pause" ? "Paused" : "Resumed"} ${nameOf(scope, count)}.`;
  const nothing =
    verb === "pause"
      ? "That was paused already."
      : "Nothing was resumed. The Paused view shows whether a group, or everything, is paused.";
  return attempt(() => perform(verb, scope, done, nothing));
}

/**
 * Every pause in force, even one that holds no event at present.
 * @param {import("./api.js").Status} status
 */
export function pauseList({ paused }) {
  /** @type {Scope[]} */
  const scopes = [
    ...(paused.all ? [{ everything: true }] : []),
    ...paused.groups.map((group) => ({ group })),
    ...paused.hooks.map((hook) => ({ hook })),
  ];
  const items = scopes.map((scope) =>
    html(
      "li",
      { "data-key": nameOf(scope) },
      html("span", {}, `Paused: ${nameOf(scope)}`),
      session.change && button("Resume", () => pause("resume", scope), { icon: "resume" }),
    ),
  );
  return items.length > 0 && html("ul", { class: "pauses", "aria-label": "Pauses" }, items);
}
