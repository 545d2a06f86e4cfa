// Every daemon side by side, and signing in to one.

import { ask, button, input } from "../dialog.js";
import { h, make } from "../dom.js";
import { count, span } from "../format.js";
import { badge, dotted, facts, heading, link, notice, row, when } from "../parts.js";
import { refresh } from "../place.js";
import { Project } from "../daemon.js";
import { hostAction } from "../views/needs.js";

/** @import { Daemon } from "../daemon.js" */

/** @param {Daemon} daemon */
const signIn = (daemon) =>
  button("Paste a link", () =>
    ask({
      title: `Sign in to ${daemon.name}`,
      submit: "Sign in",
      about: [
        "On that computer, run ",
        h("code", "launchpad workbench open --no-browser"),
        ". Its link works once, for a minute.",
      ],
      fields: input("code", "The link", { required: true }),
      send: ({ code }) => daemon.signIn(code).then(() => `Signed in to ${daemon.name}`),
    }),
  );

/** @param {Daemon} daemon */
export const signInPage = (daemon) =>
  h(
    "div.card.narrow",
    h("h1", "Sign in"),
    h("p", `Run this on the computer that serves ${daemon.name}. It opens the console, signed in.`),
    h("pre", "launchpad workbench open"),
    row(h("span.soft", "Is that another computer?"), signIn(daemon)),
  );

/** @param {Daemon} daemon */
function details(daemon) {
  const { status, trouble } = daemon;
  if (!status)
    return trouble
      ? [
          notice(trouble.status === 401 ? "hot" : "bad", trouble.message),
          trouble.status === 401 && signIn(daemon),
        ]
      : h("p.soft", "Asking…");
  const restart = () =>
    ask({
      title: `Restart ${daemon.name}`,
      submit: "Restart",
      about:
        "Live runs get 20 seconds to finish. One that is cut off is requeued once, with its branch.",
      send: async () => (await daemon.call("POST", "/actions/restart-daemon", { body: {} })).detail,
    });
  const projects = status.projects.map(({ name, path, error, admission, runs }) =>
    h(
      "li",
      badge(error ? "error" : (admission ?? "error")),
      h(
        "div",
        h("div", name ? link(new Project(daemon, name).href(), name) : path),
        dotted(error ?? count(runs?.length ?? 0, "live run"), path),
      ),
    ),
  );
  return [
    facts({
      Version: status.build.daemon,
      "Up for": span(status.now - status.daemon.started_ms),
      "Needs you": daemon.needs.length,
      Sweep: [badge(status.sweep.state), " ", status.sweep.ended && when(status.sweep.ended)],
      Actions: status.actions ? "On" : "Off",
    }),
    h("ul.marked.item", projects),
    h(
      "div.row.item",
      hostAction(daemon, "Sweep now", "run-sweep"),
      button("Restart", restart, { disabled: !status.actions }),
      button("Sign out", () => daemon.signOut().then(refresh)),
    ),
  ];
}

/** @param {Daemon[]} daemons */
export const daemonsPage = (daemons) => [
  heading(
    "Daemons",
    h(
      "p.lead",
      "To see other computers here, list them in host.toml's ",
      h("code", "[console] daemons"),
      " and reload.",
    ),
  ),
  h(
    "div.pair",
    daemons.map((daemon) =>
      make(
        "section.card",
        { "data-key": daemon.name, "aria-label": daemon.name },
        h(
          "div.row.apart",
          h("h2", daemon.name),
          !daemon.address && badge("own", "Serves this page"),
        ),
        details(daemon),
      ),
    ),
  ),
];
