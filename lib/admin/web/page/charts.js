// The overview's two drawings. Their widths are percentages, so they fit any screen without being redrawn.
import { html, svg } from "./dom.js";
import { absolute, number, partsOf, plural, relative, unambiguous } from "./format.js";
import { linkTo } from "./route.js";

const BAR_SHARE = 0.72;
const LEAST_HEIGHT = 0.025;

/** @param {number} share */
function percent(share) {
  return `${(share * 100).toFixed(3)}%`;
}

/** @param {number[]} counts */
export function sum(counts) {
  return counts.reduce((total, count) => total + count, 0);
}

/**
 * Round times within a range, each with its place from 0 to 1.
 * @param {number} since
 * @param {number} length
 */
function ticks(since, length) {
  const step = [900, 21600, 86400].find((size) => length / size <= 7.5) ?? 86400;
  const found = [];
  // Every zone's offset is a multiple of a quarter of an hour.
  for (let time = Math.ceil(since / 900) * 900; time < since + length; time += 900) {
    const { weekday, hour, minute } = partsOf(time);
    if ((Number(hour) * 3600 + Number(minute) * 60) % step === 0)
      found.push({ place: (time - since) / length, label: hour + minute === "0000" ? weekday : `${hour}:${minute}` });
  }
  return found;
}

/** @param {ReturnType<typeof ticks>} marks */
function axis(marks) {
  const labels = marks.map(({ place, label }) => svg("text", { x: percent(place), y: 16 }, label));
  return svg("svg", { class: "axis", "aria-hidden": "true" }, labels);
}

/**
 * The least of 2, 4, 6, 8, 10, 20... that is no less than `value`, so that its half is whole too.
 * @param {number} value
 */
function ceiling(value) {
  const unit = 2 * 10 ** Math.floor(Math.log10(Math.max(value - 1, 1)));
  return Math.max(Math.ceil(value / unit), 1) * unit;
}

/**
 * Finished runs by period, failures at the foot; a bar leads to its runs.
 * @param {import("./api.js").Chart} chart
 */
export function runsChart({ since, step, complete, failed }) {
  const periods = complete.length;
  const top = ceiling(Math.max(...complete.map((count, index) => count + failed[index])));
  const heightOf = (/** @type {number} */ count) => (count > 0 ? Math.max(count / top, LEAST_HEIGHT) : 0);
  const bars = complete.map((count, index) => {
    const start = since + index * step;
    const across = {
      x: percent((index + (1 - BAR_SHARE) / 2) / periods),
      width: percent(BAR_SHARE / periods),
      rx: 1.5,
    };
    const [bad, good] = [heightOf(failed[index]), heightOf(count)];
    return svg(
      "a",
      { href: linkTo("history", { since: unambiguous(start), until: unambiguous(start + step - 1) }), tabindex: -1 },
      svg("title", {}, `From ${absolute(start)}\n${number(count)} complete, ${number(failed[index])} failed`),
      svg("rect", { class: "target", x: percent(index / periods), width: percent(1 / periods), height: "100%" }),
      svg("rect", { ...across, class: "complete", y: percent(1 - bad - good), height: percent(good) }),
      svg("rect", { ...across, class: "failed", y: percent(1 - bad), height: percent(bad) }),
    );
  });
  const levels = [0, 0.5, 1];
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  return html(
    "div",
    {
      class: "chart",
      role: "img",
      "aria-label": `${plural(sum(complete), "complete run")} and ${number(sum(failed))} failed`,
    },
    svg(
      "svg",
      { class: "scale" },
      levels.map((level) => svg("text", { x: "100%", y: percent(1 - level) }, compact.format(top * level))),
    ),
    svg(
      "svg",
      { class: "plot" },
      levels.map((level) => svg("line", { x2: "100%", y1: percent(level), y2: percent(level) })),
      bars,
    ),
    axis(ticks(since, periods * step)),
  );
}

/**
 * A lane for each hook, marked where it will run.
 * @param {import("./api.js").Timeline} timeline
 * @param {(hook: string) => string} toneOf
 */
export function timelineChart({ since, step, hooks }, toneOf) {
  const periods = hooks[0].counts.length;
  const marks = ticks(since, periods * step);
  const lanes = hooks.map(({ hook, next, counts }) => {
    const runs = counts.map((count, index) => {
      const shape = {
        x: percent((index + (1 - BAR_SHARE) / 2) / periods),
        width: percent(BAR_SHARE / periods),
        y: 8,
        height: 12,
        rx: 2.5,
      };
      return (
        count > 0 &&
        svg(
          "rect",
          { ...shape, class: count > 1 && "several" },
          svg("title", {}, `From ${absolute(since + index * step)}\n${plural(count, "run")}`),
        )
      );
    });
    const lines = marks.map(({ place }) => svg("line", { x1: percent(place), x2: percent(place), y2: "100%" }));
    return html(
      "li",
      { "data-key": hook, class: toneOf(hook) },
      html("a", { class: "code", href: linkTo("events", { hook }), title: hook }, hook),
      html("span", { class: "quiet" }, relative(next)),
      svg("svg", { class: "lane", role: "img", "aria-label": plural(sum(counts), "run") }, lines, runs),
    );
  });
  return html("ul", { class: "timeline" }, html("li", { "aria-hidden": "true" }, axis(marks)), lanes);
}
