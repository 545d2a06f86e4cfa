// Filing, editing, moving and cancelling tickets. The daemon checks the text as it is typed.

import { formButton, write } from "./actions.js";
import { reason, Refusal } from "./daemon.js";
import { ask, attempt, button, input, select, textArea, valuesOf } from "./dialog.js";
import { h, make, show } from "./dom.js";
import { PRIORITIES } from "./format.js";
import { fold, notice, sentence } from "./parts.js";

/** @import { Card, Checked, Ticket } from "./answers.js" */
/** @import { Project } from "./daemon.js" */
/** @import { Values } from "./dialog.js" */

const STORY =
  "# \n\n## Summary\n\n\n## Witnesses\n- W1: what must hold · `a command that shows it`\n\n## Estimate & dependencies\nEstimate: 20 min · Depends on: none\n";
const BLANK = {
  title: "",
  summary: "",
  criteria: "",
  commands: "",
  estimate: "20 min",
  depends_on: "",
  more: "",
};

/** Keeps what is typed in a form in this browser, until it is sent. @param {Project} project @param {string} name */
function unsent(project, name) {
  const key = `draft ${project.daemon.origin} ${project.name} ${name}`;
  return {
    /** @type {Values | null} */
    kept: JSON.parse(localStorage.getItem(key) ?? "null"),
    keep: (/** @type {Values} */ values) => localStorage.setItem(key, JSON.stringify(values)),
    forget: () => localStorage.removeItem(key),
  };
}

/** A ticket's parts as fields, or its whole text if `values` has a body. @param {Values} values */
function textFields(values) {
  const code = { spellcheck: "false", class: "code", required: false };
  if ("body" in values)
    return make(
      "div",
      { "data-key": "text" },
      textArea("body", "Ticket", { ...code, rows: 20 }, values.body),
    );
  return make(
    "div",
    { "data-key": "fields" },
    input("title", "Title", { required: true, value: values.title }),
    textArea("summary", "What is to change, and why", { required: false }, values.summary),
    textArea(
      "criteria",
      "What must hold, one on each line",
      { rows: 3, required: false },
      values.criteria,
    ),
    textArea(
      "commands",
      "Commands that check it, one on each line",
      { ...code, rows: 2 },
      values.commands,
    ),
    h(
      "div.fields",
      input("estimate", "Estimate", { value: values.estimate }),
      input("depends_on", "Depends on", { value: values.depends_on, placeholder: "WB-1, WB-2" }),
    ),
    textArea("more", "Anything else, in Markdown", { rows: 2, required: false }, values.more),
  );
}

/** The ticket's text for what a form holds. @param {Project} project @param {Values} values @returns {Promise<string>} */
const bodyOf = async (project, values) =>
  values.body ?? (await project.send("POST", "/tickets/form", { fields: values })).body;

/** What a form holds for a ticket's text: fields, unless they would lose some of it. @param {Project} project @param {string} body @returns {Promise<Values>} */
const valuesFor = async (project, body) =>
  (await project.send("POST", "/tickets/form", { body })).fields ?? { body };

/** @param {Checked} checked */
function verdict({ problems, advisories, blocks }) {
  const list = (/** @type {string[]} */ lines) =>
    h(
      "ul",
      lines.map((line) => h("li", sentence(line))),
    );
  return [
    problems.length
      ? notice(
          blocks ? "bad" : "hot",
          h("b", blocks ? "To fix first" : "It can be kept as a draft"),
          list(problems),
        )
      : notice("good", h("b", "The ticket is valid")),
    advisories.length > 0 && notice("cool", h("b", "Advice"), list(advisories)),
  ];
}

/** @param {Project} project @param {string} title @param {Values} fresh What it holds unless there is a draft. @param {Ticket} [ticket] The one to change. */
function edit(project, title, fresh, ticket) {
  const draft = unsent(project, title);
  const start = draft.kept ?? fresh;
  const checks = make("div", { "aria-live": "polite" });
  const theirs = h("div");
  const text = h("div", textFields(start));
  // A draft of an edit was typed over the revision of its day.
  let revision = start.revision ? Number(start.revision) : ticket?.revision;

  async function switchView() {
    const values = valuesOf(form);
    const body = await bodyOf(project, values);
    const next = "body" in values ? await valuesFor(project, body) : { body };
    if ("body" in values && "body" in next)
      return show(
        checks,
        notice("hot", "The fields would lose some of this text, so edit it as it is."),
      );
    text.replaceChildren(textFields(next));
  }
  function startOver() {
    draft.forget();
    form.closest("dialog")?.close();
    edit(project, title, fresh, ticket);
  }
  const fields = h(
    "div.split",
    h(
      "div",
      draft.kept &&
        notice(
          "cool",
          h("div.row.apart", "This is what you typed earlier.", button("Start over", startOver)),
        ),
      text,
      theirs,
    ),
    h(
      "div",
      select(
        "priority",
        "Priority",
        PRIORITIES.map((name, value) => [value, name]),
        Number(start.priority ?? ticket?.priority),
      ),
      input("labels", "Labels, with commas between", {
        value: start.labels ?? ticket?.labels.join(", "),
      }),
      !ticket &&
        select(
          "column",
          "Column",
          [
            ["ready", "Ready: start when an agent is free"],
            ["backlog", "Backlog"],
          ],
          start.column,
        ),
      h("p", button("Switch fields and text", switchView)),
      checks,
    ),
  );

  const form = ask({
    title,
    fields,
    submit: ticket ? "Save" : "File",
    isWide: true,
    isKept: true,
    async send(values) {
      const labels = values.labels
        .split(",")
        .map((label) => label.trim())
        .filter(Boolean);
      const sent = {
        body: await bodyOf(project, values),
        priority: Number(values.priority),
        labels,
      };
      if (!ticket) {
        const filed = await project.send("POST", "/tickets", { ...sent, column: values.column });
        draft.forget();
        return `Filed ${filed.ticket}`;
      }
      const path = `/tickets/${ticket.ticket}`;
      const saved = await project.send("PUT", path, sent, revision).catch(async (error) => {
        if (error.status !== 409) throw error;
        /** @type {Ticket} */
        const newer = await project.get(path);
        revision = newer.revision;
        show(theirs, fold(`Revision ${revision}`, h("pre", newer.current.body)));
        throw new Refusal(
          409,
          `It changed while you edited. Compare revision ${revision}, above; saving again replaces it.`,
        );
      });
      draft.forget();
      return `Saved ${saved.ticket} as revision ${saved.revision}`;
    },
  });

  let edits = 0;
  async function check() {
    const edition = ++edits;
    await new Promise((done) => setTimeout(done, 250));
    if (edition !== edits) return;
    const values = valuesOf(form);
    const checked = bodyOf(project, values).then((body) =>
      project.send("POST", "/tickets/check", {
        body,
        column: values.column,
        ticket: ticket?.ticket,
      }),
    );
    const shown = await checked.then(verdict, (error) => notice("bad", reason(error)));
    if (edition === edits) show(checks, shown);
  }
  form.addEventListener("input", () => {
    draft.keep({ ...valuesOf(form), revision: String(revision ?? "") });
    void check();
  });
  if (ticket || draft.kept) void check();
}

/** @param {Project} project */
export const pasteIssue = (project) =>
  !project.isSite &&
  write(project, "Paste an issue", () => {
    const draft = unsent(project, "issue");
    const form = ask({
      title: "Paste an issue",
      submit: "Make a draft",
      isWide: true,
      isKept: true,
      about:
        "Its first line is the title. An agent reads the repository, and proposes criteria and commands. Nothing is built until you confirm them.",
      fields: textArea("body", "The issue", { rows: 14 }, draft.kept?.body),
      async send({ body }) {
        const { ticket } = await project.send("POST", "/tickets", { body, draft: true });
        draft.forget();
        location.hash = project.href("tickets", ticket);
        return `Filed ${ticket} as a draft`;
      },
    });
    form.addEventListener("input", () => draft.keep(valuesOf(form)));
  });

/** @param {Project} project */
export const newTicket = (project) =>
  !project.isSite &&
  write(project, "New ticket", () => edit(project, "New ticket", BLANK), "primary");

/** @param {Project} project */
export const newStory = (project) =>
  !project.isSite && write(project, "New story", () => edit(project, "New story", { body: STORY }));

/** @param {Project} project @param {string} story @param {string} witness */
export const newChild = (project, story, witness) =>
  write(project, "Add a ticket", () =>
    edit(project, `A ticket of ${story}`, {
      ...BLANK,
      more: `## Story\nParent: ${story} · Role: completes ${witness}`,
    }),
  );

/** @param {Project} project @param {Ticket} ticket */
export const editTicket = (project, ticket) =>
  write(project, "Edit", async () =>
    edit(project, `Edit ${ticket.ticket}`, await valuesFor(project, ticket.current.body), ticket),
  );

/** @param {Project} project @param {Card} card @param {string} column */
export const move = (project, { ticket, revision }, column) =>
  attempt(async () => {
    await project.send("POST", `/tickets/${ticket}/move`, { column }, revision);
    return `Moved ${ticket} to ${column}`;
  });

/** @param {Project} project @param {Card} card */
export function moveButton(project, card) {
  const column = card.column === "backlog" ? "ready" : "backlog";
  return write(project, `Move to ${column}`, () => move(project, card, column));
}

/** @param {Project} project @param {Card} card */
export const cancelTicket = (project, { ticket, revision }) =>
  formButton(
    project,
    "Cancel ticket",
    () => ({
      title: `Cancel ${ticket}`,
      submit: "Cancel ticket",
      about: "It is abandoned for good, and a live run is aborted. Its branch is kept.",
      fields: textArea("note", "Why"),
      send: ({ note }) =>
        project
          .send("POST", `/tickets/${ticket}/cancel`, { note }, revision)
          .then(() => `Cancelled ${ticket}`),
    }),
    "danger",
  );
