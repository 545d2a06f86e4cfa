// The steps that the scripts of the workbench's console share.
import assert from "node:assert/strict";
import { audit, click, given, page } from "./person.js";

/** The daemon's address, and the markup that its agents put into everything they say. */
export const [daemon, hostile] = given;

// Today's log must not empty at midnight.
await page.clock.setFixedTime(Date.now());

export const dialog = page.getByRole("dialog");
export const heading = (name: string) => page.getByRole("heading", { name, level: 1 }).waitFor();
export const shown = (text: string | RegExp) => page.getByRole("main").getByText(text).filter({ visible: true }).first().waitFor();

/** Opens a project's section. */
export async function tab(name: string, title = name): Promise<void> {
  await page.locator("nav.tabs").getByRole("link", { name }).click();
  await heading(title);
}

/** Has the open ticket's form show the whole text, in place of fields. */
export async function asText(): Promise<void> {
  await dialog.waitFor();
  if (await dialog.getByLabel("Title").count()) await click("Switch fields and text");
  await dialog.getByRole("textbox", { name: "Ticket" }).waitFor();
}

/** Fills in the open dialog, and sends it. */
export async function submit(fields: Record<string, string> = {}): Promise<void> {
  if ("Ticket" in fields) await asText();
  for (const [name, text] of Object.entries(fields)) await dialog.getByRole("textbox", { name }).fill(text);
  await dialog.locator("button.primary").click();
  await dialog.waitFor({ state: "detached" });
}

export async function act(button: string, fields: Record<string, string> = {}): Promise<void> {
  await click(button);
  await submit(fields);
}

/** Audits a page on which the agents' markup shows, letter for letter, and has made nothing. */
export async function auditHostile(name: string): Promise<void> {
  await shown(hostile);
  assert.equal(await page.locator("main :is(img, script, a:not([href^='#/']))").count(), 0);
  assert.equal(await page.evaluate("window.hacked"), undefined);
  await audit(name);
}

export const ticket = (title: string, more = "") =>
  `# ${title}\n\n## Summary\nMake it so.\n\n## Acceptance criteria\n- [ ] It leaves a file (tests/it.sh)\n\n## Verify command(s)\n\`\`\`\ntest -s "$WORKBENCH_TICKET"\n\`\`\`\n\n` +
  `## Estimate & dependencies\nEstimate: 10 min · Depends on: none\n${more}`;
