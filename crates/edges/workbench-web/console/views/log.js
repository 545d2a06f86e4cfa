// Today's log, and the preference that filters it.

import { ask, button, select, tick } from "../dialog.js";
import { h } from "../dom.js";
import { clock, ledgerText, span, word } from "../format.js";
import { badge, dotted, empty, link } from "../parts.js";

/** @import { DayLog, Line } from "../answers.js" */
/** @import { Daemon, Project } from "../daemon.js" */

const KINDS = ["merge", "failure", "park", "intervention", "round", "adjudication", "note"];
const HIGHLIGHTS = KINDS.slice(0, 4);

/** @param {DayLog} filter @param {string} kind */
const lets = ({ preset, items }, kind) =>
  preset === "everything" ||
  (preset === "manual" ? items[kind] !== false : HIGHLIGHTS.includes(kind));

/** @param {Daemon} own @param {DayLog} filter @param {Project[]} all */
function choose(own, filter, all) {
  const form = ask({
    title: "Filter the log",
    submit: "Save",
    about: "The daemon keeps this, for every browser of yours.",
    fields: [
      select(
        "preset",
        "Show",
        [
          ["highlights", "Highlights"],
          ["everything", "Everything"],
          ["manual", "The kinds ticked below"],
        ],
        filter.preset,
      ),
      h(
        "div.fields",
        h(
          "fieldset",
          h("legend", "Kinds"),
          KINDS.map((kind) => tick(kind, word(kind), lets(filter, kind))),
        ),
        h(
          "fieldset",
          h("legend", "Projects"),
          all.map(({ label }) => tick(`@${label}`, label, filter.projects[label] !== false)),
        ),
      ),
    ],
    async send(values) {
      const items = Object.fromEntries(KINDS.map((kind) => [kind, kind in values]));
      const projects = Object.fromEntries(
        all.filter(({ label }) => !values[`@${label}`]).map(({ label }) => [label, false]),
      );
      await own.call("PUT", "/prefs", {
        body: { day_log: { preset: values.preset, items, projects } },
      });
      return "Saved the filter";
    },
  });
  form
    .querySelector("fieldset")
    ?.addEventListener("change", () =>
      Object.assign(form.querySelector("select") ?? {}, { value: "manual" }),
    );
}

/** @param {Daemon} own Keeps the filter. @param {{project: Project, entries: Line[]}[]} ledgers @param {boolean} isWhole Of every project. */
export async function dayLog(own, ledgers, isWhole) {
  /** @type {DayLog} */
  const filter = (await own.call("GET", "/prefs")).day_log ?? {
    preset: "highlights",
    items: {},
    projects: {},
  };
  const lines = ledgers
    .filter(({ project }) => !isWhole || filter.projects[project.label] !== false)
    .flatMap(({ project, entries }) => entries.map((line) => ({ ...line, project })))
    // The loop's own interventions repeat the parks and failures beside them.
    .filter(
      ({ kind, source }) =>
        lets(filter, kind) &&
        (filter.preset !== "highlights" || kind !== "intervention" || source === "operator"),
    )
    .sort((one, other) => other.at - one.at);
  const drawn = lines
    .slice(0, 200)
    .map(({ project, at, kind, text, run, ticket, waited_ms }) =>
      h(
        "li",
        h("time", clock(at)),
        badge(kind),
        h(
          "div",
          h("div.said.brief", ledgerText(text)),
          dotted(
            isWhole && project.label,
            ticket &&
              link(run ? project.href("runs", run) : project.href("tickets", ticket), ticket),
            waited_ms && `waited ${span(waited_ms)}`,
          ),
        ),
      ),
    );
  const filterButton = button(
    "Filter",
    () =>
      choose(
        own,
        filter,
        ledgers.map(({ project }) => project),
      ),
    { disabled: !own.status?.actions },
  );
  return [
    h("div.row.apart.part", h("h2", "Today's log"), isWhole && filterButton),
    drawn.length ? h("ol.card.log", drawn) : empty("Nothing to show for today."),
  ];
}
