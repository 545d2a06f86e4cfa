//! The table of routes. It also makes the OpenAPI document, and the tests sweep it for access.

use actix_web::http::StatusCode;
use hotpod_workbench::answers::host::{LONGEST_PREFS_BYTES, SignedIn, SignedOut};
use hotpod_workbench::asked::{EmptyBody, LoginBody, said};
use hotpod_workbench_app::{Result, Workspace};

use crate::answer::Refusal;
use crate::route::{Call, Options, Permission, Route, action, get, post};

/// A browser keeps one token, so the one that it came with ends here.
fn sign_in(call: &Call, body: LoginBody) -> Result<SignedIn, Refusal> {
    let token = call.workbench.access.redeem(&body.code.0)?.ok_or_else(Refusal::unauthorized)?;
    call.workbench.access.revoke(&call.token)?;
    Ok(SignedIn { token })
}

fn sign_out(call: &Call, _: EmptyBody) -> Result<SignedOut> {
    Ok(SignedOut { revoked: call.workbench.access.revoke(&call.token)? })
}

/// Every route that the workbench serves.
#[rustfmt::skip]
pub fn routes() -> Vec<Route> {
    vec![
        get("/status", "Every project, and the sweep", |c| c.workbench.status()),
        get("/attention", "What needs a person, in every project", |c| c.workbench.attention()),
        get("/peers", "The other daemons", |c| c.workbench.peers()),
        get("/prefs", "The console's preferences", |c| Ok(c.workbench.prefs())),
        get("/openapi.json", "This document", |c| Ok(crate::openapi::document(c.workbench.url()))),
        post("/prefs", "Change the console's preferences", |c, body| c.workbench.set_prefs(body)).put().limited(LONGEST_PREFS_BYTES, StatusCode::BAD_REQUEST),
        post("/login", "Exchange a code for a console token", sign_in).behind(Permission::Open),
        post("/login/code", "A code that signs a browser in, once, within a minute", |c, _: EmptyBody| c.workbench.sign_in_link()).behind(Permission::MachineToken),
        post("/logout", "Revoke the console token that calls it", sign_out).behind(Permission::Token),
        crate::mcp::route(),
        post("/markdown", "A text's Markdown as a tree that is safe to draw", |_, body| Result::<_>::Ok(crate::markdown::tree(body))).behind(Permission::Token),
        post("/projects", "Add a repository of this computer", |c, body| c.workbench.add_project(body)).creating(),
        post("/actions/run-sweep", "Sweep now", |c, body: EmptyBody| c.workbench.run_sweep(&c.by(), said(&body.note))),
        post("/actions/restart-daemon", "Drain, and start again", |c, body: EmptyBody| c.workbench.restart(&c.by(), said(&body.note))),

        get("P/status", "Live runs, the queue and the seats", |c| c.workspace()?.status()),
        get("P/attention", "What needs a person", |c| c.workspace()?.attention()),
        get("P/peers", "The other daemons", |c| c.workbench.peers()),
        get("P/runs?limit", "Ended runs, oldest first", |c| c.workspace()?.runs(&c.query)),
        get("P/runs/{run}", "One run in full", |c| c.workspace()?.run(c.part("run"))),
        get("P/runs/{run}/files", "The files that it touched", |c| c.workspace()?.files(c.part("run"))),
        get("P/runs/{run}/diff", "The same, with their patch", |c| c.workspace()?.diff(c.part("run"))),
        get("P/runs/{run}/lines?file&from", "The same, as numbered and coloured lines", crate::lines::of_run),
        get("P/runs/{run}/turns", "Its agents' turns", |c| c.workspace()?.turns(c.part("run"))),
        get("P/runs/{run}/turns/{turn}/transcript", "One turn, redacted", |c| c.workspace()?.transcript(c.part("run"), c.part("turn"))),
        get("P/runs/{run}/merge", "Whether it may be merged now", |c| c.workspace()?.readiness(c.part("run"))),
        get("P/runs/{run}/asks", "Questions about its pull request", |c| c.workspace()?.asks(c.part("run"))),
        get("P/runs/{run}/ledger", "Its ledger", |c| c.workspace()?.run_ledger(c.part("run"))),
        get("P/pulls", "Open pull requests", |c| c.workspace()?.pulls()),
        get("P/pulls/{number}", "One pull request, with its commits, tests and comments", |c| c.workspace()?.pull(c.part("number"))),
        get("P/shipped?limit&before&outcome", "Finished tickets, newest first", |c| c.workspace()?.shipped(&c.query)),
        get("P/history?since&until&limit&offset&sort&order&q&state&failure&implementer", "Runs, filtered and counted", |c| c.workspace()?.history(&c.query)),
        get("P/holds?limit", "Admission, and its changes", |c| c.workspace()?.holds(&c.query)),
        get("P/ledger?since&kind&ticket&limit", "The ledger across runs", |c| c.workspace()?.ledger(&c.query)),
        get("P/findings?since&limit", "Review findings, follow-ups and ticket defects", |c| c.workspace()?.findings(&c.query)),
        get("P/report?since", "The report on a window of time", |c| c.workspace()?.report(&c.query)),
        get("P/board", "Open tickets by state", |c| c.workspace()?.board()),
        get("P/tickets?q", "Search the tickets", |c| c.workspace()?.search(&c.query)),
        post("P/tickets/check", "Check a body without filing it", |c, body| c.workspace()?.check_ticket(body)),
        post("P/tickets/form", "Turn a body into a form's fields, or fields into a body", |c, body| c.workspace()?.ticket_form(body)),
        get("P/tickets/{key}", "One ticket", |c| c.workspace()?.ticket(c.part("key"))),
        get("P/stories/{key}", "One story, with its children, witnesses and decisions", |c| c.workspace()?.story(c.part("key"))),
        get("P/scouts?limit", "Scouts, newest first", |c| c.workspace()?.scouts(&c.query)),
        get("P/scouts/routes", "The leads and helpers that a launch can name", |c| c.workbench.project(c.part("project"))?.scout_routes()),
        get("P/scouts/{scout}", "One scout in full", |c| c.workspace()?.scout(c.part("scout"))),
        get("P/config", "The configuration, redacted", |c| c.workspace()?.configuration()).behind(Permission::ConfigEdit),

        post("P/config", "Replace or patch it", |c, body| c.workspace()?.configure(&c.if_match, body)).put().if_match().behind(Permission::ConfigEdit),
        post("P/tickets", "File a ticket", |c, body| c.workspace()?.file_ticket(body, c.console())).creating(),
        post("P/tickets/{key}", "Edit a ticket", |c, body| c.workspace()?.edit_ticket(c.part("key"), c.revision(), body, c.console())).put().if_match(),
        post("P/tickets/{key}/move", "Move it to ready or the backlog", |c, body| c.workspace()?.move_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),
        post("P/tickets/{key}/cancel", "Cancel it, and abort its run", |c, body| c.workspace()?.cancel_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),

        action("P/actions/requeue", "Ready a failed ticket", Workspace::requeue),
        action("P/actions/hold", "Stop claiming", Workspace::hold),
        action("P/actions/release-hold", "Claim again", Workspace::release_hold),
        action("P/actions/pause", "End a run after its current step", Workspace::pause),
        action("P/actions/resume", "Release a pause, an abort or a question", Workspace::resume),
        action("P/actions/abort", "Stop a run now", Workspace::abort),
        action("P/actions/steer", "Amend a ticket, or give a hint", Workspace::steer),
        action("P/actions/steer-withdraw", "Retract an amendment", Workspace::withdraw_steer),
        action("P/actions/send-back", "Send a pull request back with a note", Workspace::send_back),
        action("P/actions/merge", "Approve a pull request", Workspace::merge),
        action("P/actions/mark-ready", "Clear a draft", Workspace::mark_ready),
        action("P/actions/mark-merged", "Say that the team has merged a pushed branch", Workspace::mark_merged),
        action("P/actions/ask", "Ask about a pull request", Workspace::ask),
        action("P/actions/comment", "Comment on a line, for the next send-back", Workspace::comment),
        action("P/actions/comment-withdraw", "Delete a comment that has not been sent", Workspace::withdraw_comment),
        action("P/actions/complete-draft", "Have the writer propose a draft's missing sections", Workspace::complete_draft),
        action("P/actions/launch-loop", "Check the agents afresh, and look for work", Workspace::launch_loop),
        action("P/actions/story-approve", "Approve a story's plan, and run its baseline", Workspace::approve_story),
        action("P/actions/story-decide", "Answer a parked story's decision", Workspace::decide_story),
        action("P/actions/scout", "Queue an investigation", Workspace::launch_scout),
        action("P/actions/scout-file", "File an action item to the backlog", Workspace::file_scout_item),
        action("P/actions/scout-stop", "Stop a scout, or one of its tasks", Workspace::stop_scout),
        action("P/actions/scout-message", "Ask a scout that has ended with a report, or steer it into another pass", Workspace::message_scout),
    ]
}
