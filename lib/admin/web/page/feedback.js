// Dialogs, passing messages, and changes that report their result.
import { change, messageOf } from "./api.js";
import { html } from "./dom.js";
import { ask } from "./route.js";
import { button, icon, iconButton } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

const TOAST_MS = 5000;

/**
 * The latest message replaces the last, and only good news goes by itself.
 * @param {string} text
 * @param {"ok" | "warning" | "critical"} tone
 */
export function toast(text, tone = "ok") {
  const dismiss = iconButton("close", "Dismiss", "this message", () => element.remove());
  const element = html("div", { class: `toast ${tone}` }, icon(tone), html("span", {}, text), dismiss);
  document.getElementById("toasts")?.replaceChildren(element);
  if (tone === "ok") setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * Reports what `work` throws, and shows the schedule as it is afterwards.
 * @param {() => Promise<unknown>} work
 */
export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    toast(messageOf(error), "critical");
  }
  ask("reload");
}

/**
 * Makes a change that yields a count.
 * @param {string} name
 * @param {object} fields
 * @param {(count: number) => string} done
 * @param {string} nothing what to say if the count is 0
 */
export async function perform(name, fields, done, nothing) {
  const { count } = await change(name, fields);
  if (count > 0) toast(done(count));
  else toast(nothing, "warning");
}

/**
 * Opens a modal form. It stays open, with what was typed, for as long as `submit` throws.
 * @param {{title: string, action: string, danger?: boolean, submit: () => Promise<unknown>}} options
 * @param {...Child} content
 */
export function openDialog({ title, action, danger, submit }, ...content) {
  const problem = html("p", { class: "problem", role: "alert" });
  const cancel = button("Cancel", () => dialog.close());
  let busy = false;
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await submit();
      dialog.close();
      ask("reload");
    } catch (error) {
      problem.textContent = messageOf(error);
      if (!dialog.open) toast(messageOf(error), "critical");
    }
    busy = false;
  };
  const footer = html(
    "footer",
    {},
    problem,
    cancel,
    html("button", { class: `button ${danger ? "danger" : "primary"}` }, action),
  );
  const form = html("form", { onsubmit }, html("h2", { id: "dialog-title" }, title), ...content, footer);
  const dialog = html("dialog", { "aria-labelledby": "dialog-title" }, form);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} action
 * @param {() => Promise<unknown>} submit
 */
export function confirmThen(title, text, action, submit) {
  openDialog({ title, action, danger: true, submit }, html("p", {}, text));
}

/**
 * A labelled control of a form.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {HTMLElement | string} [hint]
 */
export function field(label, control, hint) {
  const id = `field-${label.toLowerCase().replaceAll(" ", "-")}`;
  control.id = id;
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  return html(
    "div",
    { class: "field" },
    html("label", { for: id }, label),
    control,
    hint && html("div", { class: "hint", id: `${id}-hint` }, hint),
  );
}

/** @param {import("./dom.js").Attributes} attributes */
export function textInput(attributes) {
  return html("input", {
    type: "text",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });
}

/**
 * A number and a unit, for an interval.
 * @param {number} seconds
 */
export function intervalFields(seconds) {
  const units = Object.entries({ weeks: 604800, days: 86400, hours: 3600, minutes: 60, seconds: 1 });
  const [, size] = units.find(([, each]) => seconds % each === 0) ?? ["", 1];
  const amount = html("input", { type: "number", min: 1, step: 1, required: true, value: seconds / size });
  const unit = html(
    "select",
    {},
    units.map(([name, each]) => html("option", { value: each, selected: each === size }, name)),
  );
  return {
    element: html("fieldset", { class: "pair" }, field("Every", amount), field("Unit", unit)),
    seconds: () => amount.valueAsNumber * Number(unit.value),
  };
}
