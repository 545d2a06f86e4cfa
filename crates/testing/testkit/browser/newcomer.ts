// A newcomer on a slow line, at the given width, who only ever clicks what a page offers: a project, two rounds, a pick
// from the judges' reasons, and a check of the evidence. The Rust test that starts this plays the agents when asked.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { agents, audit, click, faults, fill, finish, given, page, see } from "./person.js";

const [, invitation, widthGiven] = given;
const screen = { width: Number(widthGiven), height: 760 };
await page.setViewportSize(screen);
const line = await page.context().newCDPSession(page);
await line.send("Network.enable");
await line.send("Network.emulateNetworkConditions", { offline: false, latency: 200, downloadThroughput: -1, uploadThroughput: -1 });

/** Waits for these words. The wide run then audits the page, and the phone's checks that it fits. */
async function look(name: string, words: string): Promise<void> {
  await see(words);
  await page.waitForLoadState();
  if (screen.width > 360) await audit(name).then(() => page.setViewportSize(screen));
  else if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) faults.push(`${name} overflows`);
}

async function verifyFile(buffer: Buffer): Promise<void> {
  await click("Verify a round");
  await page.getByLabel("Evidence file").setInputFiles({ name: "evidence.tar", mimeType: "application/x-tar", buffer });
  await click("Verify the file");
}

await page.goto(invitation);
await fill("Your account's name", "maker");
await page.getByRole("button", { name: "Join" }).dblclick();
await page.getByLabel("No, I am from outside").check();
await page.getByLabel("I accept").check();
await click("Finish signing up");
await see("A pod is a git project");

await click("Launch a pod");
await fill("Pod's name", "hello");
await click("Continue");
await fill("Pod title", "Greeter");
await page.getByLabel("Make this repository public").check();
await click("Launch");
await see("Who can see it: anyone.");
await click("Yes, launch it");
await click("Read the checks");
await look("checks", "Round 1's check");
await click("Round 1");

// The page follows the round while a form is half filled in, and never drops what was typed.
await page.getByText("Cancel the round").first().click();
await fill("Reason", "Second thoughts");
await agents("enter");
await see("4 entries");
assert.equal(await page.getByLabel("Reason").inputValue(), "Second thoughts");
await agents("reveal and judge");
await see("You had typed");
await see("Second thoughts");

await click("Make the pick");
await see("judge-3/judge-3 flagged it: It hard-codes the answers.");
await see("Out of the running: it did not pass the checks.");
await look("pick", "Name the unit.");
await page.getByLabel("Place of b/b").selectOption("1st");
await fill("Reason for your order", "It is the easiest to read.");
const opened = page.context().waitForEvent("page");
await click("Compare in a new tab");
await (await opened).getByText("grüße.js").first().waitFor();
await (await opened).close();
await click("Settle the round…");
await look("pick-question", "Make b/b the winner?");
await click("No, go back");
await see("Keep it, or change it");
assert.equal(await page.getByLabel("Place of b/b").inputValue(), "1");
await click("Settle the round…");
await page.getByRole("button", { name: "Settle: b/b wins" }).dblclick();
await see("The round is settled");
await look("round-settled", "The creator chose this order");
const firstRound = page.url();
await click("Read its code");
await look("entry", "What it changed");
await click("Compare with another entry");
await look("compare", "changed by either");

await click("Pods");
await page.getByRole("searchbox").fill("greet");
await click("Search");
await page.waitForURL(/q=greet/);
await look("pods", "Current round");
await click("Greeter");
await click("Read the files");
await look("files", "The pod as it is now");
await click("grüße.js");
await look("file", "from b");
await click("Hotpod");
await look("home-settled", "A settled round");
await click("Read the whole result");
await see("Results");

const saving = page.waitForEvent("download");
await click("Download the evidence");
const evidence = await readFile(await (await saving).path());
await verifyFile(evidence);
await look("verify-file", "The evidence holds. b/b won hello/1.");
const changed = Buffer.from(evidence);
changed.write("worst", changed.indexOf("easiest"));
await verifyFile(changed);
await see("The evidence does not hold");
await verifyFile(evidence.subarray(0, evidence.length / 2));
await see("The evidence is incomplete");
await click("Verify a round");
await look("verify-choose", "By its address");
await page.getByRole("textbox", { name: "Round" }).fill(firstRound);
await click("Verify");
await look("verify", "The evidence holds. b/b won hello/1.");

await click("hello");
await click("Add a round");
await fill("Round title", "Say it twice");
await fill("Test command", "nosuchcommand");
await click("Add the round");
await click("Edit the brief");
await page.getByText("Replace its checks").click();
await fill("Test command", "node --test");
await click("Save");
await see("This command would not be used");
await page.getByLabel("What checks an entry").selectOption("command");
await click("Save");
await click("Open it now");
await see("Open this round now?");
await click("Open it now");
await see("Agents can seal entries");
await agents("enter");
await agents("reveal and judge");
await click("Make the pick");
await page.locator(".patch ins mark").first().waitFor(); // Entries now change the first winner's code.
await click("Settle the round…");
await see("This is the judges' order.");
await click("Settle: a/a wins");
await see("The creator confirmed the judges' order.");
await click("Verify this round");
await see("The evidence holds. a/a won hello/2.");

await finish();
