// Fills in each field of each form wrongly, and reads the answers. Then it holds the pages to a phone's width.
// The Rust test that starts this gives an operator's session, and the paths of pages with forms.
import assert from "node:assert/strict";
import { audit, faults, finish, given, page } from "./person.js";

const [site, session, ...paths] = given;

/** In the page: sends each form once for each wrong value of each text field, and gives each answer. */
async function mistakes() {
  const usual: Record<string, string> = { units: "1", price_units: "1", quantity: "1", account: "buyer", one: "buyer", other: "creator" };
  const answers = [];
  for (const form of document.querySelectorAll<HTMLFormElement>("main form[method=post]")) {
    const fields = [...form.querySelectorAll<HTMLInputElement>("input:not([type]), textarea")];
    const button = form.querySelector<HTMLButtonElement>("button:not([hidden], [name=preview])");
    for (const field of fields) {
      for (const wrong of field.required ? [" ", "x!".repeat(51_000)] : ["x!".repeat(51_000)]) {
        const body = new URLSearchParams([...new FormData(form, button)].filter(([name]) => !name.startsWith("ask.")) as string[][]);
        for (const { name, value, required } of fields) if (required && !value) body.set(name, usual[name] ?? "word");
        body.set(field.name, wrong);
        const sent = await fetch(form.getAttribute("action") ?? "", { method: "POST", body });
        const answer = new DOMParser().parseFromString(await sent.text(), "text/html");
        const again = [...answer.querySelectorAll<HTMLInputElement>(`[name="${field.name}"]`)];
        answers.push({
          field: `${field.name} (${wrong.length})`,
          says: answer.querySelector("[role=alert]:not([hidden])")?.innerHTML ?? "",
          isAtField: Boolean(answer.querySelector("[aria-invalid]")),
          isKept: again.some(({ value }) => value === wrong),
        });
      }
    }
  }
  return answers;
}

/** In the page: each table that scrolls sideways, and each plain word that is split over two lines. */
function crampings() {
  const found = [...document.querySelectorAll(".scroll")].filter((box) => box.scrollWidth > box.clientWidth).map((box) => `the table ${box.ariaLabel}`);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    if (text.parentElement?.closest("pre, code, thead")) continue;
    for (const word of text.textContent?.matchAll(/\p{L}{2,20}/gu) ?? []) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) found.push(`the word ${word[0]}`);
    }
  }
  return found;
}

await page.context().addCookies([{ name: "hotpod_session", value: session, url: site }]);
let sent = 0;
for (const path of paths) {
  assert.equal((await page.goto(site + path))?.status(), 200, path);
  for (const { field, says, isAtField, isKept } of await page.evaluate(mistakes)) {
    sent++;
    const isPlain = !/[a-z]_[a-z]|\bbody\b|is not valid:|(?<!not JSON: )\bexpected\b|\bslug\b|<code>(?!launchpad)/.test(says) && says.length < 300;
    if (!isAtField || !isKept || !isPlain) faults.push(`${path}: ${field}: ${JSON.stringify({ isAtField, isKept })} ${says.slice(0, 200)}`);
  }
  await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
  await page.setViewportSize({ width: 360, height: 760 });
  faults.push(...(await page.evaluate(crampings)).map((what) => `${path} cramps ${what}`));
  if (process.env.SCREENSHOTS || path === "/me/waiting") await audit(path.slice(1, 30).replaceAll(/\W/g, "-"));
}
assert.ok(sent > 100, `only ${sent} forms were sent`);
await finish();
