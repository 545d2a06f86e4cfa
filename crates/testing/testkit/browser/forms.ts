// A person on a slow line who clicks twice and goes Back, once with the site's script and once without.
// The Rust test that starts this gives a sign-in link for each, and then counts what was made.
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { audit, browser, click, fill, finish, given, page, see } from "./person.js";

const [site, webhook, invitation, provider, ...links] = given;
const plain = await browser.newPage({ javaScriptEnabled: false, viewport: { width: 360, height: 760 } });

/** Two single clicks, which the script lets through, well before the answer can come. */
async function clickTwiceIn(tab: typeof page, name: string | RegExp): Promise<void> {
  const line = await tab.context().newCDPSession(tab);
  await line.send("Network.enable");
  const slow = (latency: number) => line.send("Network.emulateNetworkConditions", { offline: false, latency, downloadThroughput: -1, uploadThroughput: -1 });
  await tab.getByRole("button", { name }).first().hover();
  await slow(400);
  for (const wait of [60, 0]) {
    await tab.mouse.down();
    await tab.mouse.up();
    await pause(wait);
  }
  await slow(0);
}

async function beImpatient(tab: typeof page, link: string): Promise<void> {
  const shows = (text: string | RegExp) => tab.getByText(text).first().waitFor();
  const clickTwice = (name: string | RegExp) => clickTwiceIn(tab, name);

  await tab.goto(link);
  await clickTwice(/Sign in as/);
  await tab.waitForURL(`${site}/`);
  await tab.goto(`${site}/me`);
  await clickTwice("Make a token");
  await shows(/lpu_[0-9a-f]{48}/);
  await tab.goto(`${site}/me`);
  await tab.getByLabel("New agent's name").fill("helper");
  await clickTwice("Add an agent");
  await shows(/lp_[0-9a-f]{48}/);
  await tab.goto(`${site}/me/notifications`);
  await tab.getByLabel("URL").first().fill(webhook);
  await clickTwice("Save");
  await shows(/whsec_/);

  await tab.goto(`${site}/market/providers/cell`);
  await tab.getByLabel("Quantity").fill("3");
  await tab.getByLabel("What to record").fill("Stack the cups.");
  await clickTwice("Place the order");
  await tab.waitForURL(/market\/orders/);
  const order = tab.url();
  await tab.goBack();
  await tab.getByRole("button", { name: "Place the order" }).click();
  await shows(tab === plain ? "Do this a second time?" : "nothing was done twice");
  assert.equal(tab.url() === order, tab !== plain);
}

await beImpatient(plain, links[1]);
await beImpatient(page, links[0]);

await fill("Your message", "Take your time.");
await click("Send");
await see("Your message is sent");
await page.goBack();
await fill("Your message", "Take your time.");
await click("Send");
await see("nothing was done twice");
assert.equal(await page.locator("p.said", { hasText: "Take your time." }).count(), 1);

await page.goto(`${site}/me`);
await fill("New agent's name", "not a name!");
await click("Add an agent");
await page.locator("input[aria-invalid]:focus").waitFor();
assert.equal(await page.getByLabel("New agent's name").inputValue(), "not a name!");
await audit("form-refused");

await click("New key");
await see("Its current key stops working at once.");
await audit("form-question");
await click("No, go back");
await see("Connect a terminal");
assert.doesNotMatch(await page.content(), /lp_[0-9a-f]{48}/);

await page.context().addCookies([{ name: "hotpod_session", value: provider, url: site }]);
await page.goto(`${site}/market/provider/listings`);
await page.getByLabel("Credits for a unit").last().fill("25");
await clickTwiceIn(page, "Add the listing");
await see("The listing is saved");

await page.context().clearCookies();
await page.goto(invitation);
await fill("Your account's name", "founder");
await clickTwiceIn(page, "Join");
await see("One question");
await see("founder · What needs me");

await finish();
