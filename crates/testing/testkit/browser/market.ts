// An order from its request to its published reviews, by clicking, as each of three people in turn.
// The Rust test that starts this gives their sessions, and plays the robot when asked.
import assert from "node:assert/strict";
import { agents, audit, click, fill, finish, given, page, see, tour } from "./person.js";

const [site, buyer, provider, operator] = given;
const choose = (label: string, option: string) => page.getByRole("combobox", { name: label }).first().selectOption({ label: option });
const unfold = (summary: string) => page.locator("summary", { hasText: summary }).first().click();
const unit = (seq: number) => page.locator(`#unit-${seq}`);

async function become(session: string, address: string): Promise<void> {
  await page.context().addCookies([{ name: "hotpod_session", value: session, url: site }]);
  await page.goto(address.startsWith("/") ? site + address : address);
}

await become(provider, "/");
await click("Market");
await see("No provider is listed yet");
await click("Provider console");
await fill("Name", "Axol cell");
await fill("Short name", "axol-cell");
await fill("Bio", "Two arms and three cameras, in a mock café.");
await fill("Location", "Providence");
await fill("Country code", "USA");
await page.getByLabel("Almond Axol").check();
await click("Make the profile");
await see("must be two letters");
await audit("market-new-profile");
await fill("Country code", "us");
await click("Make the profile");
await fill("Credits for a unit", "2,500");
await click("Add the listing");
await see("of which you earn 2,125");
await audit("market-listings");

await become(buyer, "/market/billing");
await page.getByRole("textbox", { name: "Credits" }).fill("20000");
await fill("Note", "Invoice 7");
await click("Ask for a grant");
await see("You asked for 20,000 credits");

await become(operator, "/market");
await click("Administration");
await unfold("Axol cell");
await audit("market-admin");
await fill("Reason", "Invoice 7 is paid");
await click("Grant");
await see("buyer has 20,000 credits available");
await unfold("Axol cell");
await fill("Reason", "We visited");
await click("List it");
await see("Every provider is listed");

await become(buyer, "/market");
await choose("Unit", "Episode");
await click("Search");
await audit("market-directory");
await click("Axol cell");
await fill("Quantity", "9");
await see("Total: 22,500 credits (US$225.00)");
await fill("What to record", "Stack the cups on the tray.");
await unfold("More terms");
await fill("Rubric", "The cups end upright (70%)\nNothing is dropped");
await fill("Objects", "cup\ntray\nlid");
await click("Place the order");
await see("2,500 credits short");
await audit("market-profile");
await fill("Quantity", "2");
await click("Place the order");
await see("Nothing is dropped 30%");
const order = page.url();

await become(provider, "/market/provider/orders");
await audit("market-received");
await page.getByRole("table").getByRole("link").click();
await click("Accept the order");
await click("Draw seeds and print cards");
await click("Draw seeds");
await see("You drew 2 seeds");
await audit("market-seeds");
await page.emulateMedia({ media: "print" });
assert.equal(await page.getByRole("heading").count(), 2);
await page.emulateMedia({ media: null });
assert.equal((await page.pdf()).toString("latin1").match(/\/Type \/Page\b/g)?.length, 2);
await click("Overview");
for (const seq of [1, 2]) {
  const manifest = await agents("record");
  await unfold("Deliver a manifest");
  await fill("Manifest, as JSON", manifest);
  await click("Check it");
  await see("This manifest would be taken");
  if (seq === 1) await audit("market-deliver");
  await click("Deliver");
  await see(`Unit ${seq} is delivered`);
}
await fill("Your message", "Both are in.");
await click("Send");
await see("Your message is sent");

await become(buyer, order);
await see("Both are in.");
await click("Files and checks of unit 1");
await see("The manifest");
await page.goBack();
await unfold("Reject unit 2");
await audit("market-decide");
await unit(2).getByLabel("In your words").fill("It stops before the last cup.");
await unit(2).getByRole("button", { name: "Reject it" }).click();
await see("Choose why the unit is rejected");
await unit(2).getByLabel("Why it is rejected").selectOption("truncated");
await unit(2).getByRole("button", { name: "Reject it" }).click();
await see("Truncated. It stops before the last cup.");
await click("Take 7 days more");
await see("extended once");
await click("Accept unit 1");
await click("Yes, accept it");
await choose("Overall", "4 of 5");
await fill("Your review", "One good take.");
await audit("market-review");
await click("Post the review");
await click("Yes, post it");
await see("Sealed: only you see it");

await become(provider, order);
assert.doesNotMatch(await page.content(), /One good take/);
await choose("Overall", "5 of 5");
await click("Post the review");
await click("Yes, post it");
await see("One good take.");
assert.equal(await page.getByText("Matches its seal").count(), 2);
await audit("market-published");
await click("Chain");
await see("The chain is intact");
await unfold("Reviews published");
await audit("market-chain");

await become(buyer, "/market/keys");
await click("Make a key");
await see(/vc_[0-9a-f]{48}/);
await audit("market-keys");
await tour("market/billing");
await become(operator, "/market/admin/accounts");
await unfold("buyer");
await audit("market-accounts");
await tour("transparency", "market/audits");
if (process.env.SCREENSHOTS) await tour("market/tasks", "market/admin/credits", "market/admin/providers", "market/providers/axol-cell", "docs/market-buyers");

await finish();
