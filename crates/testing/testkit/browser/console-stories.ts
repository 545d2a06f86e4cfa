// A story, a scout and a bake-off in the workbench's console.
import { act, auditHostile, dialog, heading, hostile, shown, submit, tab, ticket } from "./console.js";
import { agents, audit, click, finish, page } from "./person.js";

await page.goto(await agents("link"));
await click("demo");
await tab("Stories");
const witnesses = "## Witnesses\n- W1: Hello is there · `test -s WB-2`\n- W2: So is goodbye · `test -s never`";
await act("New story", { Ticket: `# Good manners\n\n## Summary\nBe polite.\n\n${witnesses}\n\n## Estimate & dependencies\nEstimate: 20 min · Depends on: none\n` });
await click("Good manners");
await shown("add a ticket that completes W1");
await act("Add a ticket", { Ticket: ticket("Say hello", "\n## Story\nParent: WB-1 · Role: completes W1\n") });
await shown("add a ticket that completes W2");
await act("Add a ticket", { Ticket: ticket("Say goodbye", "\n## Story\nParent: WB-1 · Role: completes W2\n").replace("none", "WB-2") });
await click("Approve the plan");
await shown("Unmet");
await shown("Green");
await audit("story");
await act("Accept");
await shown("Closed");

await tab("Scouts");
await click("New scout");
await dialog.getByLabel("Kind").selectOption("recon");
await submit({ "What do you want": "What does the README say?" });
await heading("What does the README say?");
await shown("Running");
await auditHostile("scout-live");
await agents("help");
await shown("checked against the commit");
await click("File to the backlog");
await shown("Filed as");
await act("Ask", { "Your message": "Are you sure?" });
await shown(`Quite ${hostile}`);
await auditHostile("scout");
await act("Steer", { "Your message": "Look again" });
await shown("Pass 2");
await tab("Scouts");
await shown("1 to file");
await tab("Board");
await page.getByRole("region", { name: "Backlog" }).getByText("Add a third line").waitFor();

await act("New ticket", { Ticket: ticket("Compete", "\nBake-off: implementer, implementer\n") });
await tab("Pull requests");
await click("Compete");
await shown("Winner");
await page.getByText("15 of 20").click();
await auditHostile("bake-off");
await finish();
