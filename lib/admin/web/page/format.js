// Numbers, durations and times in words.
import { now } from "./api.js";

/** @type {[string, number][]} */
const UNITS = [
  ["year", 365 * 86400],
  ["month", 30 * 86400],
  ["week", 7 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

let chosenZone = localZone;

/** The zone in which times are shown and typed. */
export function zone() {
  return chosenZone;
}

/** @param {boolean} utc */
export function useUtc(utc) {
  chosenZone = utc ? "UTC" : localZone;
}

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en");
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The largest unit that fits and the next one, as WP-CLI words it.
 * @param {number} seconds at least 1
 */
function span(seconds) {
  const first = UNITS.findIndex(([, size]) => size <= seconds);
  const [[name, size], next] = UNITS.slice(first);
  const rest = next ? Math.floor((seconds % size) / next[1]) : 0;
  return plural(Math.floor(seconds / size), name) + (rest ? ` ${plural(rest, next[0])}` : "");
}

/**
 * An interval, exactly: "hour", "90 minutes".
 * @param {number} seconds
 */
export function period(seconds) {
  const [name, size] = UNITS.slice(2).find(([, unit]) => seconds % unit === 0) ?? ["second", 1];
  return seconds === size ? name : plural(seconds / size, name);
}

/** @param {number} time */
export function relative(time) {
  const ahead = time - now();
  const distance = Math.abs(ahead);
  if (distance === 0) return "now";
  const words = span(distance < 60 ? distance : distance - (distance % 60));
  return ahead > 0 ? `in ${words}` : `${words} ago`;
}

/** @param {number} microseconds */
export function duration(microseconds) {
  if (microseconds < 1000) return "<1 ms";
  if (microseconds < 999500) return `${Math.round(microseconds / 1000)} ms`;
  if (microseconds < 60e6) return `${(microseconds / 1e6).toFixed(1)} s`;
  return span(Math.round(microseconds / 1e6));
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {number} time @param {string} timeZone */
export function partsOf(time, timeZone = chosenZone) {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en", {
      timeZone,
      timeZoneName: "longOffset",
      hourCycle: "h23",
      weekday: "short",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
    });
  formats.set(timeZone, format);
  return Object.fromEntries(format.formatToParts(time * 1000).map((part) => [part.type, part.value]));
}

/**
 * "2030-01-07 08:00:00", which can be typed back in.
 * @param {number} time
 * @param {string} timeZone
 */
export function absolute(time, timeZone = chosenZone) {
  const { year, month, day, hour, minute, second } = partsOf(time, timeZone);
  return `${year}-${month}-${day} ${hour}:${minute}:${second}`;
}

/**
 * "Mon 2030-01-07 08:00:00 UTC".
 * @param {number} time
 * @param {string} timeZone
 */
export function inFull(time, timeZone = chosenZone) {
  return `${partsOf(time, timeZone).weekday} ${absolute(time, timeZone)} ${timeZone}`;
}

/**
 * "2030-01-07 08:00:00+01:00", which means the same in every zone and through a change of offset.
 * @param {number} time
 */
export function unambiguous(time) {
  return absolute(time) + partsOf(time).timeZoneName.replace(/^GMT$/, "Z").replace("GMT", "");
}
