// Reads a benchmark's report from its file: the answer, then an attempt from the grid.
import assert from "node:assert/strict";
import { audit, click, finish, given, page, see } from "./person.js";

await page.goto(given[0]);
await see("strong solved 100% of 7 tasks");
await see("picked one of those 6 of 6 times");
await audit("benchmark");

const row = page.getByRole("row", { name: "<script>alert(1)</script>" });
await row.getByRole("link", { name: "not solved" }).click();
const sheet = page.locator(".sheet:target");
const shown = await sheet.innerText();
for (const part of ["weak, attempt 1", "0 of 1 hidden test passed", "    return x * 0", "Working on 8"]) assert.ok(shown.includes(part), shown);
await audit("benchmark-attempt");
await sheet.locator(".patch-list a").first().click();
assert.ok(await page.locator(".patch-file ins").locator("visible=true").count(), "a file's link keeps its sheet open");
await click("Close");
assert.equal(await sheet.count(), 0);
await finish();
