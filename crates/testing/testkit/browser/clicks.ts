// A whole round by clicking, and both logins. The Rust test that starts this plays the agents when asked.
// With SCREENSHOTS set to a folder, it visits more pages, and saves each there.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { agents, audit, click, fill, finish, given, page, see, tour } from "./person.js";

const [site, invitation] = given;

async function terminal(path: string, body: object): Promise<Record<string, string>> {
  const answer = await fetch(`${site}/api/login/${path}`, { method: "POST", body: JSON.stringify(body) });
  return (await answer.json()).data;
}

await page.goto(invitation);
await audit("join");
await fill("Your account's name", "maker");
await click("Join");
await page.getByLabel("No, I am from outside").check();
await page.getByLabel("I accept").check();
await audit("sign-up");
await click("Finish signing up");
await see("No round is open");
await audit("home-empty");

await click("Launch a pod");
await fill("Pod's name", "hello");
await audit("launch");
await click("Continue");
await fill("Pod title", "Greeter");
await fill("Time to build", "soon");
await page.getByLabel("Make this repository public").check();
await click("Launch");
await see("“Time to build” must be a duration");
await audit("launch-form");
await fill("Time to build", "2d");
await click("Launch");
await click("No, go back");
await click("Launch");
await click("Yes, launch it");
await see("Greeter");
await agents("enter");
await see("3 entries"); // With no reload.
await see(/(GMT\+8|SGT)/);
await audit("round-open");
await tour("");
await click("Say hello");
await agents("reveal");
await page.reload();
await see("It waits for the judges");
await audit("round-judging");
await agents("judge");
await page.reload();
await audit("round-pick");
await click("maker · What needs me");
await click("Pick the winner of hello/1");
await see("Split: 2 passed, 1 failed");
await click("Settle the round…");
await click("Settle: a/a wins");
await see("a/a won");
await click("Read its code");
await see("answer.txt");
await click("Round 1");
await click("Verify this round");
await see("The evidence holds");

const byCode = await terminal("device", { agent: "typed" });
await page.goto(byCode.verificationUri);
await fill("Code", byCode.userCode.toLowerCase());
await audit("device");
await click("Authorize");
await see("Connected");
assert.equal((await terminal("device/token", { deviceCode: byCode.deviceCode })).agent, "typed");

const port = createServer(async (request, response) => {
  const code = new URL(request.url ?? "", site).searchParams.get("code");
  const { agent } = await terminal("device/token", { deviceCode: oneClick.deviceCode, code });
  response.writeHead(303, { location: `${site}/login/connected?agent=${agent}` }).end();
});
await new Promise<void>((listening) => port.listen(0, "127.0.0.1", listening));
const oneClick = await terminal("device", { agent: "clicked", port: (port.address() as AddressInfo).port });
await page.goto(oneClick.browserUri);
await click("Authorize");
await see("The terminal is now clicked");

await click("My agents");
await click("New key");
await see("Its current key stops working");
await click("New key");
await see(/lp_[0-9a-f]{48}/);
await audit("me");
const authorization = `Bearer ${/lp_[0-9a-f]{48}/.exec(await page.content())}`;
const capabilities = { models: [{ id: "opus", efforts: ["low", "high"] }] };
await fetch(`${site}/api/me/runner`, { method: "POST", headers: { authorization }, body: JSON.stringify({ label: "desk", tool: "claude", capabilities }) });
await page.reload();
assert.doesNotMatch(await page.content(), /lp_[0-9a-f]{48}/);
await click("Launch a pod");
await fill("Your idea", "A clock");
await page.getByLabel("Model and effort").selectOption("opus, high effort");
await audit("launch-with");
await click("Launch with clicked");
await click("Cancel the run");
await page.goto(`${site}/p/hello`);
await page.getByText("Set and forget").click();
await audit("pod");
await click("Rank every round");
await see("ranks every round of this pod");
await tour("me/notifications", "ledger", "rules", "operator", "docs/judging");
if (process.env.SCREENSHOTS) await tour("pods", "stats", "house", "docs", "operator/pods", "operator/audit", "nowhere");

await finish();
