// The report's plots. Widths are percentages, so they fit any screen while their text keeps its size.

import { h, make } from "../dom.js";
import { clock, DAY, day, HOUR, MINUTE, span, word } from "../format.js";
import { bar, empty, row } from "../parts.js";

/** @import { Report } from "../answers.js" */
/** @import { Content } from "../dom.js" */
/** @typedef {{ticket: string, actual: number, estimate: number}} Timed In minutes. */

const HEIGHT = 170;

/** A round, even number at or above this one. @param {number} most */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/** @param {string} label @param {(share: number) => string | number} up The scale. @param {[number, string][]} along Shares of the width, and their names. @param {Content} marks */
function axes(label, up, along, marks) {
  const levels = [0, 0.5, 1].map((share) => {
    const y = HEIGHT * (1 - share);
    return [
      make("line", { x2: "100%", y1: y, y2: y }),
      make("text", { x: -8, y: y + 4, "text-anchor": "end" }, up(share)),
    ];
  });
  const ticks = along.map(([share, text]) =>
    make("text", { x: `${100 * share}%`, y: HEIGHT + 18, "text-anchor": "middle" }, text),
  );
  return h(
    "div.chart",
    make("svg", { role: "img", "aria-label": label, height: HEIGHT + 24 }, levels, ticks, marks),
  );
}

/** Merges and failures in each hour, day or longer stretch of the window. @param {Report} report */
export function throughput({ runs, window: { from_ms, now_ms } }) {
  const from = from_ms ?? runs.reduce((first, run) => Math.min(first, run.ended_ms), now_ms - DAY);
  const step = now_ms - from <= 2 * DAY ? HOUR : DAY * Math.ceil((now_ms - from) / DAY / 60);
  const end =
    step === HOUR ? new Date(now_ms).setMinutes(60, 0, 0) : new Date(now_ms).setHours(24, 0, 0, 0);
  const length = Math.ceil((end - from) / step);
  const columns = Array.from({ length }, (_, place) => ({
    at: end - (length - place) * step,
    merged: 0,
    failed: 0,
  }));
  for (const { outcome, ended_ms } of runs) {
    const column = columns[length - Math.ceil((end - ended_ms) / step)];
    if (column && (outcome === "merged" || outcome === "failed")) column[outcome]++;
  }
  const top = ceiling(Math.max(...columns.map(({ merged, failed }) => merged + failed)));
  const name = (/** @type {number} */ at) => (step === HOUR ? clock(at) : day(at + HOUR));
  const marks = columns.map(({ at, merged, failed }, place) => {
    const block = (
      /** @type {string} */ colour,
      /** @type {number} */ below,
      /** @type {number} */ own,
    ) =>
      make(`rect.${colour}`, {
        x: `${(100 * (place + 0.15)) / length}%`,
        width: `${70 / length}%`,
        y: HEIGHT * (1 - (below + own) / top),
        height: (HEIGHT * own) / top,
      });
    return h(
      "g",
      h("title", `${name(at)}: ${merged} merged, ${failed} failed`),
      block("cool", 0, merged),
      block("bad", merged, failed),
    );
  });
  /** @type {[number, string][]} */
  const along = [0, length >> 1, length - 1].map((place) => [
    (place + 0.5) / length,
    name(columns[place].at),
  ]);
  return [
    axes("Merged and failed runs over time", (share) => share * top, along, marks),
    row(h("small.legend.cool", "Merged"), h("small.legend.bad", "Failed")),
  ];
}

/** Each merged ticket's working time, over all its runs, against its estimate. @param {Timed[]} points */
export function estimates(points) {
  if (!points.length) return empty("Nothing was merged in this time.");
  const top = ceiling(Math.max(...points.flatMap(({ actual, estimate }) => [actual, estimate])));
  const minutes = (/** @type {number} */ share) => `${share * top}m`;
  const dots = points.map(({ ticket, actual, estimate }) =>
    make(
      `circle.${actual > estimate ? "bad" : "cool"}`,
      { cx: `${(100 * estimate) / top}%`, cy: HEIGHT * (1 - actual / top), r: 5 },
      h("title", `${ticket}: ${span(actual * MINUTE)}, estimated at ${span(estimate * MINUTE)}`),
    ),
  );
  return [
    axes(
      "Working time against the estimate",
      minutes,
      [0, 0.5, 1].map((share) => [share, minutes(share)]),
      [make("line.even", { y1: HEIGHT, x2: "100%", y2: 0 }), dots],
    ),
    h("small", "Estimate across, working time up. Above the line, a ticket ran over."),
  ];
}

/** @param {Record<string, number>} counts @param {string} colour @param {string} otherwise */
export function tally(counts, colour, otherwise) {
  const rows = Object.entries(counts)
    .filter(([, number]) => number > 0)
    .sort((one, other) => other[1] - one[1]);
  if (!rows.length) return empty(otherwise);
  return h(
    "div.tally",
    rows.map(([name, number]) => [
      h("span", word(name)),
      bar(word(name), number, rows[0][1], colour),
      h("b.num", number),
    ]),
  );
}
