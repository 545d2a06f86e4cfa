// What every script shares: a page in Chromium, and its audit. With SCREENSHOTS set to a folder, each audit saves its page there.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const [executablePath, ...given] = process.argv.slice(2);
const replies = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
export const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
export const page = await browser.newPage({ timezoneId: "Asia/Singapore", locale: "en-GB" });
export const faults: string[] = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));

export const click = (name: string) => page.getByRole("button", { name, exact: true }).or(page.getByRole("link", { name, exact: true })).first().click();
export const fill = (label: string, text: string) => page.getByLabel(label).first().fill(text);
export const see = (text: string | RegExp) => page.getByText(text).first().waitFor();

/** Has the Rust test do a step, and gives its reply. */
export async function agents(step: string): Promise<string> {
  console.log(step);
  return (await replies.next()).value;
}

/** Holds the page to axe, wide and light, then narrow and dark. */
export async function audit(name: string): Promise<void> {
  await page.waitForLoadState();
  if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(axe.source);
  for (const [width, colorScheme] of [[1200, "light"], [360, "dark"]] as const) {
    await page.setViewportSize({ width, height: 760 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'], preload: false })");
    faults.push(...violations.map(({ id, nodes }) => `${name} at ${width}: ${id}: ${nodes[0].html}`));
    if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) faults.push(`${name} overflows at ${width}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}.png`, fullPage: true });
  }
}

/** Audits pages of the site, whose address is given first. */
export async function tour(...paths: string[]): Promise<void> {
  for (const path of paths) {
    await page.goto(`${given[0]}/${path}`);
    await audit(path.replaceAll("/", "-") || "home");
  }
}

export async function finish(): Promise<never> {
  await browser.close();
  assert.deepEqual(faults, []);
  process.exit(0);
}
