// Joining and signing in through `oidc-provider`, which this script also runs. Any password will do there, and a user's id is its address.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import { agents, audit, click, finish, page, see } from "./person.js";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// The site is at 127.0.0.1, so the browser comes back to it from another site, as it does in earnest.
const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
const site = await agents(issuer);
// Its notices would be read as requests to the test.
console.info = console.warn = () => {};
const provider = new Provider(issuer, {
  clients: [{ client_id: "hotpod", client_secret: "not a secret+/", redirect_uris: [`${site}/login/oidc/callback`] }],
  claims: { profile: ["preferred_username"], email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: !email.startsWith("unverified"), preferred_username: email.split("@")[0] }),
  }),
});
server.on("request", provider.callback());
// The provider's pages name a font on the internet.
await page.route((url) => ![site, issuer].includes(url.origin), (route) => route.abort());

/** Presses a button that leads to the provider, and signs in there. */
async function through(button: string, email: string): Promise<void> {
  await page.context().clearCookies({ domain: "localhost" });
  await click(button);
  await page.locator("[name=login]").fill(email);
  await page.locator("[name=password]").fill("any");
  await click("Sign-in");
  await click("Continue");
}

async function signIn(email: string, path = "/login"): Promise<void> {
  await page.context().clearCookies();
  await page.goto(site + path);
  await through("Sign in with Example", email);
}

async function signUp(): Promise<void> {
  await page.locator("[value=outside]").check();
  await page.locator("[name=accept]").check();
  await click("Finish signing up");
}

await page.goto(`${site}/login`);
await audit("sign-in");
await click("Sign in with Example");
await click("[ Cancel ]");
await see("The sign-in was declined on Example");
for (const stranger of ["guest@example.com", "unverified@example.org"]) {
  await signIn(stranger);
  await see("takes an invitation");
}
await signIn("creator@example.org");
await see("The account creator exists");

// A member comes back to the page that they asked for.
const returning = page.waitForRequest(/\/login\/oidc\/callback/);
await signIn("Team.Member@example.org", "/me");
await signUp();
await see("You can sign in with Example, as Team.Member.");
await audit("connected");
const used = (await returning).url();
await page.context().clearCookies();
await page.goto(used);
await see("was not started in this browser");

await page.goto(await agents("invitation"));
await through("Join with Example", "guest@example.com");
await signUp();
await signIn("guest@example.com", "/me");
await see("You can sign in with Example, as guest.");

// An account that began with a link connects itself, and takes nobody else's user.
await page.context().clearCookies();
await page.goto(await agents("operator's link"));
await click("Sign in as operator");
await page.waitForURL(`${site}/`);
await page.goto(`${site}/me`);
await through("Connect Example", "guest@example.com");
await see("who signs in here as guest");
await through("Connect Example", "admin@example.com");
await see("You connected admin of Example");
await signIn("admin@example.com", "/operator");
await click("team-member");
await audit("operator-account");
await click("Suspend the account");
await see("Suspend team-member?");
await click("Suspend the account");
await see("You suspended team-member");
await click("Links and invitations");
await see("sign-in link for creator");
await audit("operator-links");
await signIn("Team.Member@example.org");
await see("This account is suspended");
await finish();
