// Small pieces of a page, in the site's look.

import { h, make } from "./dom.js";
import { ago, capital, moment, tone, word } from "./format.js";
import { here, varied, vary } from "./place.js";

/** @import { Content } from "./dom.js" */
/** @import { Project } from "./daemon.js" */

/** @param {string} href @param {Content[]} content */
export const link = (href, ...content) => make("a", { href }, content);

/** @param {Project} project @param {string} key */
export const ticketLink = (project, key) =>
  make("a.key", { href: project.href("tickets", key) }, key);

/** @param {string} fixed One of the daemon's words. @param {Content} text */
export const badge = (fixed, text = word(fixed)) => h(`span.badge.${tone(fixed)}`, text);

/** @param {number} at */
export const when = (at) => make("time", { title: moment(at) }, ago(at));

/** @param {string} commit */
export const sha = (commit) => make("code", { title: commit }, commit.slice(0, 8));

/** Text whose lines matter. @param {string | null | undefined} text */
export const said = (text) => text && h("p.said", text);

/** The daemon's own wording, with a capital on each line and its backticks as code. @param {string} text */
export const sentence = (text) =>
  text
    .split("\n")
    .map(capital)
    .join("\n")
    .split("`")
    .map((part, place) => (place % 2 ? h("code", part) : part));

/** @param {Content} text */
export const empty = (text) => h("p.empty", text);

/** @param {string} colour @param {Content[]} content */
export const notice = (colour, ...content) => h(`div.notice.said.${colour}`, content);

/** @param {Content[]} content */
export const row = (...content) => h("div.row", content);

/** Small facts, with dots between them. @param {Content[]} items */
export const dotted = (...items) =>
  h(
    "small",
    items.filter(Boolean).map((item, place) => [place > 0 && " · ", item]),
  );

/** @param {Content} title @param {Content} lead @param {Content} buttons */
export const heading = (title, lead, buttons = null) =>
  h("header.head.row.apart", h("div", h("h1", title), row(lead)), row(buttons));

/** @param {string} title @param {Content[]} content */
export const card = (title, ...content) =>
  make("section.card", { "data-key": title }, h("h2", title), content);

/** @param {Content} summary @param {Content[]} content */
export const fold = (summary, ...content) => h("details", h("summary", summary), content);

/** Leaves out what has no value. @param {Record<string, Content>} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    Object.entries(pairs).map(
      ([name, value]) => (value || value === 0) && [h("dt", name), h("dd", value)],
    ),
  );

/** @param {number} added @param {number} deleted */
export const size = (added, deleted) =>
  h("span.size", h("span.good", `+${added}`), " ", h("span.bad", `−${deleted}`));

/** A heading that starts with `#` is over numbers. @param {string} name @param {Content[]} headings @param {Content[][]} rows */
export function table(name, headings, rows) {
  const kinds = headings.map((one) =>
    typeof one === "string" && one.startsWith("#") ? ".num" : "",
  );
  const head = h(
    "tr",
    headings.map((one, place) => h(`th${kinds[place]}`, kinds[place] ? String(one).slice(1) : one)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, place) => h(`td${kinds[place]}`, cell)),
    ),
  );
  return make(
    "div.scroll",
    { role: "group", "aria-label": name, tabindex: 0 },
    h("table", h("thead", head), h("tbody", body)),
  );
}

/** Links that each set one parameter of the query. @param {string} name @param {string} chosen @param {[string, Content][]} options */
export function choices(name, chosen, options) {
  const one = (/** @type {[string, Content]} */ [value, text]) =>
    make(
      "a",
      { href: varied({ [name]: value, offset: null }), "aria-current": value === chosen && "true" },
      text,
    );
  return make("nav.choices", { "aria-label": word(name) }, options.map(one));
}

/** Sets the query's `q` as one types. @param {string} label */
export function searchBox(label) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    vary({ q: target.value, offset: null });
  return make("input.search", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value: here().query.q,
    oninput,
  });
}

/** @param {string} label @param {number} part @param {number} whole @param {string} colour */
export function bar(label, part, whole, colour = "cool") {
  const width = `${Math.min(100, (100 * part) / (whole || 1))}%`;
  return make(
    `svg.bar.${colour}`,
    { role: "img", "aria-label": label },
    make("rect", { width: "100%" }),
    make("rect.full", { width }),
  );
}

/** @param {{at: number, kind: string, summary: string}[]} events */
export const eventList = (events) =>
  h(
    "ol.log",
    events.map(({ at, kind, summary }) =>
      h("li", when(at), h("span.said", kind === "phase_change" ? word(summary) : summary)),
    ),
  );
