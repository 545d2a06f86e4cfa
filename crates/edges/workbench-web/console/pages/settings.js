// A project's agents, its holds and its configuration.

import { holdOrRelease, instant, write } from "../actions.js";
import { ask, input, select, textArea } from "../dialog.js";
import { h } from "../dom.js";
import { word } from "../format.js";
import { badge, card, dotted, heading, row, said, table, when } from "../parts.js";

/** @import { Config, Holds, Probe } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

/** The keys that people change most: a label, and the choices if it is not a number. @type {[string, string, string[]?][]} */
const COMMON = [
  ["loop.workers", "Runs at once"],
  ["loop.review_rounds", "Review rounds"],
  ["loop.verify_retries", "Retries of failed checks"],
  ["merge.approve", "Who approves merges", ["human", "auto"]],
  ["merge.push", "What is pushed once approved", ["none", "merge", "branch"]],
  ["console.colour", "Colour", ["auto", "violet", "teal", "green", "blue"]],
];

/** @param {Project} project @param {Config} config */
function editors(project, config) {
  const save = (/** @type {object} */ body) =>
    project
      .send("PUT", "/config", body, config.revision)
      .then(() => "Saved. It applies from the next run.");
  const now = (/** @type {string} */ key) =>
    String(config.values[key.split(".")[0]]?.[key.split(".")[1]]);
  const common = () =>
    ask({
      title: "Change settings",
      submit: "Save",
      fields: COMMON.map(([key, label, options]) =>
        options
          ? select(
              key,
              label,
              options.map((one) => [one, word(one)]),
              now(key),
            )
          : input(key, label, { type: "number", min: 0, required: true, value: now(key) }),
      ),
      send: (values) =>
        save({
          patch: Object.fromEntries(
            COMMON.filter(([key]) => values[key] !== now(key)).map(([key, , options]) => [
              key,
              options ? values[key] : Number(values[key]),
            ]),
          ),
        }),
    });
  const whole = () =>
    ask({
      title: "Edit the file",
      submit: "Save",
      isWide: true,
      about: "It is checked first, and the old one is kept as config.toml.bak.",
      fields: textArea(
        "text",
        "config.toml",
        { rows: 20, required: false, spellcheck: "false", class: "code" },
        config.text,
      ),
      send: ({ text }) => save({ text }),
    });
  return h(
    "div.row.filters",
    write(project, "Change settings", common),
    write(project, "Edit the file", whole),
  );
}

/** @param {Probe | null | undefined} probe */
const probed = (probe) =>
  probe
    ? [
        badge(probe.ok ? "pass" : "failed", probe.ok ? "Works" : "Fails"),
        " ",
        dotted(probe.why, when(probe.at_ms)),
      ]
    : h("small", "Not checked yet");

/** @param {Place} place */
export async function settings({ project, status }) {
  /** @type {[Holds, Config | false]} */
  const [holds, config] = await Promise.all([
    project.get("/holds"),
    status.config_edit && project.get("/config"),
  ]);
  const labels = status.route_labels;
  const seats = Object.entries(status.active_routes).map(([seat, { fallback, down }]) => {
    const [profile, probes] = [seat.split("implementer_profiles.")[1], status.route_probes[seat]];
    const spare = labels[`${profile ? "implementer" : seat}_fallback`];
    return [
      profile ? `Profile ${profile}` : word(seat),
      (profile ? labels.implementer_profiles[profile] : labels[seat]) ?? "–",
      [probed(probes?.primary), down && badge("failed", "Off")],
      spare ? [spare, " ", fallback ? badge("held", "In use") : probed(probes?.fallback)] : "–",
    ];
  });
  return [
    heading("Settings", h("code", status.project)),
    h(
      "div.split",
      h(
        "div",
        card(
          "Agents",
          table("Agents", ["Role", "Agent", "Last check", "Fallback"], seats),
          instant(project, "Check again", "launch-loop", {}),
        ),
        card(
          "Configuration",
          config
            ? [
                editors(project, config),
                h("pre", config.text.trim() || "# Every key has its default."),
                h("small", config.path),
              ]
            : h(
                "p.soft",
                "To read and change it here, set ",
                h("code", "[serve] config_edit = true"),
                " in the project's config.toml.",
              ),
        ),
      ),
      h(
        "div",
        card(
          "Starting tickets",
          row(badge(status.admission), holdOrRelease(project, status.admission)),
          holds.rows.map(({ action, note, actor, at }) =>
            h("div.item", said(note), dotted(word(action), actor, when(at))),
          ),
        ),
      ),
    ),
  ];
}
