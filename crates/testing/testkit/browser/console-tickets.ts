// A ticket from filing to merge in the workbench's console, with every other action, the settings and a second daemon.
import assert from "node:assert/strict";
import { act, asText, auditHostile, daemon, dialog, heading, hostile, shown, submit, tab, ticket } from "./console.js";
import { agents, audit, click, fill, finish, page, see } from "./person.js";

await page.goto(`${daemon}/classic.html#/demo/tickets`);
await heading("Sign in");
await audit("sign-in");
const link = await agents("link");
await page.goto(link);
await shown("Nothing needs you.");
assert.equal(page.url(), `${daemon}/#/`);
await page.goto(link);
await see("That link was used already");
assert.match(await page.evaluate("try { document.body.innerHTML = '<b>'; } catch (error) { error.message }"), /TrustedHTML/);

// Filing: a draft is checked as it is typed, refused by the ready column, and kept in the backlog.
await click("demo");
await tab("Board");
await click("New ticket");
await fill("Title", "Greet people");
await fill("What is to change", "A **quokka** says hello.");
await see("To fix first");
await page.reload();
await page.getByRole("button", { name: "New ticket" }).dblclick();
await see("This is what you typed earlier.");
await dialog.getByRole("button", { name: "File" }).click();
await dialog.getByRole("alert").getByText("Acceptance criteria").waitFor();
await audit("editor");
await dialog.getByLabel("Column").selectOption("backlog");
await submit({ Labels: "greeting" });
await click("New ticket");
await dialog.getByLabel("Column").selectOption("backlog");
await submit({ Title: "Wander off", "What is to change": "Go.", "What must hold": "It leaves a file", "Commands that": 'test -s "$WORKBENCH_TICKET"', Estimate: "10" });
await shown("Wander off");
await fill("Search tickets", "hello QUOKKA");
await page.getByText("Wander off").waitFor({ state: "detached" });
await click("Greet people");
await page.locator(".markdown strong").getByText("quokka").waitFor();

// An edit that crosses another is refused once, and loses neither text.
await click("Edit");
await asText();
await agents("edit");
await dialog.getByRole("textbox", { name: "Ticket" }).fill(ticket("Greet people"));
await see("The ticket is valid");
await dialog.getByRole("button", { name: "Save" }).click();
await see("It changed while you edited");
await submit();
await shown("Revision 2, by");
await shown("It leaves a file");
await audit("ticket");
await click("Move to ready");
await click("Run 1");

// The live run, which then asks a question.
await shown("of a 10m time box");
await act("Steer", { "What should": "Be brief" });
await click("Withdraw");
await shown("withdrawn");
await click("Changes");
await auditHostile("run-live");
await agents("work");
await click("Everything");
await heading("Everything");
await auditHostile("question");
await act("Answer", { "Your answer": "In English" });

// Its pull request: a draft, a question, a send-back, and the approval.
await click("Review");
await click("Mark ready");
await page.getByRole("button", { name: "Approve and merge" }).waitFor();
assert.equal(page.url(), `${daemon}/#/demo/pulls/1`);
await act("Ask", { "Your question": "Why so short?" });
await shown(`Because ${hostile}`);
await page.getByRole("button", { name: "Approve and merge" }).waitFor();
await auditHostile("pull");
await click("Comment on line 1 of WB-1");
await submit({ "Your comment": "Say goodbye here" });
await page.locator(".patch-file .remark").getByText("Say goodbye here").waitFor();
await page.locator(".patch-file .remark").getByText("Too curt").waitFor();
await shown("Not yet");
await audit("pull-comment");
await act("Send back", { "What should": "Be polite too" });
await page.locator("ins").getByText("goodbye").waitFor();
await shown("given to the agent");
await act("Approve and merge");
await shown("Merged as");
await click("Run 2");
await shown(`Finding ${hostile}`);
await click("Turns");
await click("1. Implement");
await shown("Transcript of turn 1");
await page.getByText("Its output").click();
await auditHostile("turns");
await click("Log");
await shown("Ledger");

// A second ticket is dragged to ready, paused, aborted, fails, is requeued and is cancelled.
await page.setViewportSize({ width: 1200, height: 760 });
await tab("Board");
await page.getByText("Wander off").dragTo(page.getByRole("region", { name: "Ready" }));
await page.getByRole("region", { name: "In progress" }).getByText("Working").waitFor();
await page.getByRole("region", { name: "Done" }).getByText("Greet people").waitFor();
await audit("board");
await tab("Now", "demo");
await click("Wander off");
await act("Pause", { Why: "Lunch" });
await shown("Pause asked: Lunch");
await act("Abort", { Why: "Enough" });
await shown("Aborted");
await agents("fail");
await act("Resume", { "A note": "Once more" });
await tab("Now", "demo");
await page.getByRole("button", { name: "Requeue" }).waitFor();
await act("Hold", { Why: "Tidying" });
await shown("demo is held: Tidying");
await act("Requeue");
await shown("Queued");
await shown("Nothing needs you.");
await audit("now");
await click("WB-2");
await act("Cancel ticket", { Why: "Not wanted" });
await shown("Abandoned");

await tab("Runs");
await audit("history");
await page.getByLabel("State").selectOption("merged");
await shown(/^1 run$/);
await tab("Findings");
await auditHostile("findings");
await tab("Report");
await page.getByRole("img", { name: "Working time against the estimate" }).locator("circle").waitFor();
await shown("Be polite too");
await audit("report");

await tab("Settings");
await act("Lift the hold", { Why: "Tidy" });
await click("Change settings");
await dialog.getByLabel("Runs at once").fill("3");
await dialog.getByLabel("Colour").selectOption("teal");
await submit();
await shown("workers = 3");
await click("Edit the file");
await dialog.getByRole("textbox").fill("[loop]\nwrokers = 2");
await dialog.getByRole("button", { name: "Save" }).click();
await dialog.getByRole("alert").getByText("wrokers").waitFor();
await click("Close");
await page.locator("[data-colour=teal]").waitFor();
await audit("settings");

// A pasted issue is completed by the writer, and starts once it is confirmed.
await tab("Board");
await act("Paste an issue", { "The issue": `It never waves\n\n- ${hostile.replace("[a](", "(")}` });
await heading("It never waves");
await page.getByRole("button", { name: "Confirm and start" }).waitFor();
await audit("draft");
assert.equal(await page.locator("main :is(img, script)").count(), 0);
await click("Confirm and start");
await click("Open the pull request");
await shown("Ready to merge?");

await click("Everything");
await click("Add a project");
await fill("Its folder", "/nowhere");
await dialog.getByRole("button", { name: "Add" }).click();
await see("not in a git repository");
await submit({ "Its folder": await agents("folder"), "A name": "second" });
await heading("second");

await click("Everything");
await shown("Hold: Tidying");
await click("Filter");
await dialog.getByLabel("Intervention", { exact: true }).uncheck();
await submit();
await page.getByText("Hold: Tidying").waitFor({ state: "detached" });

// The second daemon has a token of its own.
const peer = await agents("peer");
const tokens = new Set<string>();
page.on("request", (request) => tokens.add(`${new URL(request.url()).origin} ${request.headers().authorization ?? ""}`.trim()));
await page.reload();
await click("Daemons");
await click("Paste a link");
await submit({ "The link": await agents("link") });
await page.getByRole("region", { name: peer }).getByRole("button", { name: "Sweep now" }).click();
await audit("daemons");
await click(`demo@${peer}`);
await heading(`demo@${peer}`);
await act("New ticket", { Ticket: ticket("Far away") });
await click("Everything");
await shown(/Far away|A title for/);
await shown("MERGED to main");
await audit("everything");
const bearers = [...tokens].flatMap((line) => line.split(" Bearer ").slice(1));
assert.deepEqual([bearers.length, new Set(bearers).size], [2, 2]);

await click("Daemons");
await click("Sign out");
await heading("Sign in");
const status = new URL("/status", page.url()).href;
const signedOut = await page.request.get(status, { headers: { authorization: `Bearer ${bearers[0]}` } });
assert.equal(signedOut.status(), 401);
await finish();
