// Filing, editing, moving and cancelling tickets. The daemon checks the text as it is typed.

import { formButton, write } from "./actions.js";
import { reason, Refusal } from "./daemon.js";
import { ask, attempt, input, select, textArea, valuesOf } from "./dialog.js";
import { h, make, show } from "./dom.js";
import { PRIORITIES } from "./format.js";
import { fold, notice, sentence } from "./parts.js";

/** @import { Card, Checked, Ticket } from "./answers.js" */
/** @import { Project } from "./daemon.js" */

const ESTIMATE = "## Estimate & dependencies\nEstimate: 20 min · Depends on: none\n";
const TICKET = `# \n\n## Summary\n\n\n## Acceptance criteria\n- [ ] \n\n## Verify command(s)\n\`\`\`\n\n\`\`\`\n\n${ESTIMATE}`;
const STORY = `# \n\n## Summary\n\n\n## Witnesses\n- W1: what must hold · \`a command that shows it\`\n\n${ESTIMATE}`;

/** @param {Checked} checked */
function verdict({ problems, advisories, blocks }) {
  const list = (/** @type {string[]} */ lines) => h("ul", lines.map((line) => h("li", sentence(line))));
  return [
    problems.length
      ? notice(blocks ? "bad" : "hot", h("b", blocks ? "To fix first" : "It can be kept as a draft"), list(problems))
      : notice("good", h("b", "The ticket is valid")),
    advisories.length > 0 && notice("cool", h("b", "Advice"), list(advisories)),
  ];
}

/** @param {Project} project @param {string} title @param {string} text @param {Ticket} [ticket] The one to change. */
function edit(project, title, text, ticket) {
  const [checks, theirs] = [make("div", { "aria-live": "polite" }), h("div")];
  let revision = ticket?.revision;
  const fields = h("div.split",
    h("div", textArea("body", "Ticket", { rows: 20, spellcheck: "false", class: "code" }, text), theirs),
    h("div",
      select("priority", "Priority", PRIORITIES.map((name, value) => [value, name]), ticket?.priority),
      input("labels", "Labels, with commas between", { value: ticket?.labels.join(", ") }),
      !ticket && select("column", "Column", [["ready", "Ready: start when a worker is free"], ["backlog", "Backlog"]]),
      checks));

  const form = ask({
    title, fields, submit: ticket ? "Save" : "File", isWide: true,
    async send({ body, priority, labels, column }) {
      const sent = { body, priority: Number(priority), labels: labels.split(",").map((label) => label.trim()).filter(Boolean) };
      if (!ticket) return `Filed ${(await project.send("POST", "/tickets", { ...sent, column })).ticket}`;
      const path = `/tickets/${ticket.ticket}`;
      const saved = await project.send("PUT", path, sent, revision).catch(async (error) => {
        if (error.status !== 409) throw error;
        /** @type {Ticket} */
        const newer = await project.get(path);
        revision = newer.revision;
        show(theirs, fold(`Revision ${revision}`, h("pre", newer.current.body)));
        throw new Refusal(409, `It changed while you edited. Compare revision ${revision}, above; saving again replaces it.`);
      });
      return `Saved ${saved.ticket} as revision ${saved.revision}`;
    },
  });

  let edits = 0;
  async function check() {
    const edition = ++edits;
    await new Promise((done) => setTimeout(done, 250));
    const { body, column } = valuesOf(form);
    if (edition !== edits || !body.trim()) return;
    const checked = project.send("POST", "/tickets/check", { body, column, ticket: ticket?.ticket });
    const shown = await checked.then(verdict, (error) => notice("bad", reason(error)));
    if (edition === edits) show(checks, shown);
  }
  form.addEventListener("input", check);
  form.querySelector("textarea")?.setSelectionRange(2, 2);
  form.querySelector("textarea")?.scrollTo(0, 0);
  if (ticket) void check();
}

/** @param {Project} project */
export const newTicket = (project) => !project.isSite && write(project, "New ticket", () => edit(project, "New ticket", TICKET), "primary");

/** @param {Project} project */
export const newStory = (project) => !project.isSite && write(project, "New story", () => edit(project, "New story", STORY));

/** @param {Project} project @param {string} story @param {string} witness */
export const newChild = (project, story, witness) =>
  write(project, "Add a ticket", () => edit(project, `A ticket of ${story}`, `${TICKET}\n## Story\nParent: ${story} · Role: completes ${witness}\n`));

/** @param {Project} project @param {Ticket} ticket */
export const editTicket = (project, ticket) => write(project, "Edit", () => edit(project, `Edit ${ticket.ticket}`, ticket.current.body, ticket));

/** @param {Project} project @param {Card} card @param {string} column */
export const move = (project, { ticket, revision }, column) => attempt(async () => {
  await project.send("POST", `/tickets/${ticket}/move`, { column }, revision);
  return `Moved ${ticket} to ${column}`;
});

/** @param {Project} project @param {Card} card */
export function moveButton(project, card) {
  const column = card.column === "backlog" ? "ready" : "backlog";
  return write(project, `Move to ${column}`, () => move(project, card, column));
}

/** @param {Project} project @param {Card} card */
export const cancelTicket = (project, { ticket, revision }) => formButton(project, "Cancel ticket", () => ({
  title: `Cancel ${ticket}`, submit: "Cancel ticket", about: "It is abandoned for good, and a live run is aborted. Its branch is kept.",
  fields: textArea("note", "Why"),
  send: ({ note }) => project.send("POST", `/tickets/${ticket}/cancel`, { note }, revision).then(() => `Cancelled ${ticket}`),
}), "danger");
