// Shows args from their JSON text. They never pass through JSON.parse(), which would round 9007199254740993,
// turn 1.0 into 1 and reorder numeric keys: any of which makes them another event's args.
import { html } from "./dom.js";

const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const INLINE_TOKENS = 40;
const INLINE_LENGTH = 120;

/** @param {string} token */
function typeOf(token) {
  if (token.startsWith('"')) return "string";
  if (token === "true" || token === "false") return "boolean";
  if (token === "null") return "null";
  if (/^-?\d+$/.test(token)) return "integer";
  return /^-?\d/.test(token) ? "real" : "";
}

/**
 * The shortest text for the same real: the server writes 0.1 as 0.10000000000000001.
 * @param {string} token
 */
function shortest(token) {
  const value = Number(token);
  const text = Object.is(value, -0) ? "-0" : String(value);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

/** @param {string} text */
function tokensOf(text) {
  return (text.match(TOKEN) ?? []).map((token) => (typeOf(token) === "real" ? shortest(token) : token));
}

/** @param {string[]} tokens */
function spaced(tokens) {
  return tokens.map((token) => (token === "," || token === ":" ? `${token} ` : token));
}

/** @param {string[]} tokens */
function coloured(tokens) {
  return spaced(tokens).map((token, index) => {
    const type = tokens[index + 1] === ":" ? "key" : typeOf(token);
    return type ? html("span", { class: type }, token) : token;
  });
}

/**
 * One line for each value, with its depth.
 * @param {string} text
 */
function linesOf(text) {
  const tokens = tokensOf(text);
  /** @type {{depth: number, tokens: string[]}[]} */
  const lines = [];
  let depth = 0;
  tokens.forEach((token, index) => {
    const opened = ["[", "{"].includes(tokens[index - 1]);
    const closes = ["]", "}"].includes(token);
    depth += Number(opened) - Number(closes);
    if (index === 0 || opened !== closes || tokens[index - 1] === ",") lines.push({ depth, tokens: [] });
    lines[lines.length - 1].tokens.push(token);
  });
  return lines;
}

/**
 * The args' beginning on one line; nothing if there are none.
 * @param {string} text
 */
export function inlineArgs(text) {
  if (text === "[]" || text === "{}") return null;
  const tokens = tokensOf(text);
  const shown = tokens
    .slice(0, INLINE_TOKENS)
    .map((token) => token.replace(RegExp(`(?<=^.{${INLINE_LENGTH}}).+`, "su"), "…"));
  return html("code", { class: "args inline" }, coloured(shown), tokens.length > shown.length && "…");
}

/**
 * All of them, indented, with the type beside each value.
 * @param {string} text
 */
export function typedArgs(text) {
  const lines = linesOf(text).map(({ depth, tokens }) => {
    const last = tokens.filter((token) => token !== ",").at(-1) ?? "";
    return html("div", { "data-type": typeOf(last) || null }, "  ".repeat(depth), coloured(tokens));
  });
  return html("pre", { class: "args block", tabindex: 0, "aria-label": "Arguments" }, lines);
}

/**
 * The text to edit.
 * @param {string} text
 */
export function editableArgs(text) {
  const line = spaced(tokensOf(text)).join("");
  if (line.length <= 60) return line;
  return linesOf(text)
    .map(({ depth, tokens }) => "  ".repeat(depth) + spaced(tokens).join("").trimEnd())
    .join("\n");
}
