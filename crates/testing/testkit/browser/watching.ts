// A buyer goes through three units by keyboard, on a slow link: two LeRobot takes, and a ROS 2 bag between them.
import assert from "node:assert/strict";
import { audit, click, finish, given, page, see } from "./person.js";

const [site, buyer, order] = given;
const press = (key: string) => page.keyboard.press(key);

/** Waits until the unit's page shows a picture from each camera, and has played some of it. */
async function watch(seq: number, cameras: number): Promise<void> {
  await see(`Unit ${seq} of 3`);
  await page.waitForFunction((wanted) => {
    const playing = [...document.querySelectorAll("video")].filter((video) => video.videoWidth > 0 && video.currentTime > 0.2);
    return playing.length === wanted;
  }, cameras);
}

await page.context().addCookies([{ name: "hotpod_session", value: buyer, url: site }]);
const network = await page.context().newCDPSession(page);
await network.send("Network.enable");
await network.send("Network.emulateNetworkConditions", { offline: false, latency: 100, downloadThroughput: -1, uploadThroughput: -1 });
await page.goto(`${site}/market/orders/${order}`);
await audit("units-order");
await click("Go through the undecided units");
await watch(1, 2);
assert.equal(await page.getByRole("img", { name: /^shoulder\.pos over time/ }).locator("polyline").count(), 2);
await audit("units-take");

await press("a");
await press("Space");
await press("n");
await watch(2, 8);
await see("2.0 of 2.0 s");
await page.getByRole("listitem").filter({ hasText: "the clock of /usb jumps" }).getByRole("button").click();
await see("1.0 of 2.0 s");
const times = await page.locator("video").evaluateAll((all) => all.map((video) => (video as HTMLVideoElement).currentTime.toFixed(1)));
assert.deepEqual(times, Array(8).fill("1.0"));
await audit("units-bag");
await press("r");
await page.getByLabel("Why it is rejected").selectOption("duplicate");
await page.getByLabel("In your words").pressSequentially("an old card");
await press("Enter");

// A decision leads to the next undecided unit, and then round to the one that was passed over.
for (const seq of [3, 1]) {
  await watch(seq, 2);
  await press("a");
  await press("Enter");
}
await see("Duplicate. an old card");
await see("Completed");
await finish();
