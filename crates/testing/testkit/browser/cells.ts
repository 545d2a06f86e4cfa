// A provider connects robots, activates a key file, and signs with Chromium's virtual security key.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { agents, audit, click, fill, finish, given, page, see } from "./person.js";

const [first, firstSession, roots] = given;
const unfold = (summary: string) => page.locator("summary", { hasText: summary }).first().click();

async function enter(site: string, session: string, path: string): Promise<void> {
  await page.context().addCookies([{ name: "hotpod_session", value: session, url: site }]);
  await page.goto(site + path);
}

/** Adds the security key, and gives its attestation object. */
async function addKey(): Promise<Buffer> {
  const posted = page.waitForRequest((request) => request.method() === "POST" && request.url().endsWith("/provider/keys"));
  await click("Add a security key");
  const made = JSON.parse(new URLSearchParams((await posted).postData() ?? "").get("credential") ?? "");
  await see("security key is added");
  return Buffer.from(made.response.attestationObject, "base64url");
}

async function sign(site: string): Promise<void> {
  const { order, manifest } = JSON.parse(await agents("record"));
  await page.goto(`${site}/market/orders/${order}`);
  await click("Deliver with a security key");
  await fill("Manifest", JSON.stringify(manifest, null, 2));
  await click("Check it");
  await see("What you sign");
  await audit("cells-sign");
  await click("Sign and deliver");
}

await enter(first, firstSession, "/market/provider/robots");
await click("Connect a robot");
await see(`launchpad market robot --url ${first} --token ct_`);
await see(await agents("pair with a token"));
await audit("cells-waiting");
await click("Approve");
await see("robot is approved");
await page.goto(`${first}/pair`);
await fill("Code", "bbbb bbbb");
await click("Find the robot");
await see("no such robot is waiting");
await audit("cells-pair");
await fill("Code", (await agents("pair by code")).toLowerCase());
await click("Find the robot");
await click("Deny");
await see("robot is denied");
await unfold("Revoke it");
await audit("cells-robots");
await click("Revoke as compromised");
await see("robot is revoked");

await click("Cell keys");
await click("Activate Bench");
await see("key is active");
await unfold("Give it a cell profile");
await fill("Overview camera", "top");
await audit("cells-keys");
await click("Save the profile");
await see("Change its cell profile");

const devtools = await page.context().newCDPSession(page);
await devtools.send("WebAuthn.enable");
await devtools.send("WebAuthn.addVirtualAuthenticator", { options: { protocol: "ctap2", transport: "usb" } });
const attestation = await addKey();
await see("with no verified attestation");
await click("Add a security key");
await see("The security key was not used");
await sign(first);
await see("is signed and delivered");
await click("Watch unit 1");
await audit("cells-files");
const [download] = await Promise.all([page.waitForEvent("download"), click("notes.html")]);
assert.equal(readFileSync(await download.path(), "utf8"), "<h1>Not a page</h1>");
await sign(first);
await see("needs a security key whose attestation");

// The certificate follows "x5c", a list's mark, and a byte string's mark and length.
const start = attestation.indexOf("x5c") + 7;
writeFileSync(roots, new X509Certificate(attestation.subarray(start, start + attestation.readUInt16BE(start - 2))).toString());
const [second, secondSession] = (await agents("trust the vendor")).split(" ");
await enter(second, secondSession, "/market/provider/keys");
await addKey();
await see("with a verified attestation");
await sign(second);
await see("is signed and delivered");
await page.goto(`${second}/robot`);
await see("Updates and rollback");
await finish();
