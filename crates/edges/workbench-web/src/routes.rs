//! The table of routes. It also makes the OpenAPI document, and the tests sweep it for access.

use actix_web::http::StatusCode;
use hotpod_workbench::answers::host::{LONGEST_PREFS_BYTES, SignedIn, SignedOut};
use hotpod_workbench::asked::{EmptyBody, LoginBody, said};
use hotpod_workbench_app::{Desk, Result};

use crate::answer::Refusal;
use crate::route::{Call, Gate, Options, Route, action, get, post};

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
        post("/login", "Exchange a code for a console token", sign_in).behind(Gate::Open),
        post("/login/code", "A code that signs a browser in, once, within a minute", |c, _: EmptyBody| c.workbench.sign_in_link()).behind(Gate::MachineToken),
        post("/logout", "Revoke the console token that calls it", sign_out).behind(Gate::Token),
        crate::mcp::route(),
        post("/markdown", "A text's Markdown as a tree that is safe to draw", |_, body| Result::<_>::Ok(crate::markdown::tree(body))).behind(Gate::Token),
        post("/projects", "Add a repository of this computer", |c, body| c.workbench.add_project(body)).creating(),
        post("/actions/run-sweep", "Sweep now", |c, body: EmptyBody| c.workbench.run_sweep(&c.by(), said(&body.note))),
        post("/actions/restart-daemon", "Drain, and start again", |c, body: EmptyBody| c.workbench.restart(&c.by(), said(&body.note))),

        get("P/status", "Live runs, the queue and the seats", |c| c.desk()?.status()),
        get("P/attention", "What needs a person", |c| c.desk()?.attention()),
        get("P/peers", "The other daemons", |c| c.workbench.peers()),
        get("P/runs?limit", "Ended runs, oldest first", |c| c.desk()?.runs(&c.query)),
        get("P/runs/{run}", "One run in full", |c| c.desk()?.run(c.part("run"))),
        get("P/runs/{run}/files", "The files that it touched", |c| c.desk()?.files(c.part("run"))),
        get("P/runs/{run}/diff", "The same, with their patch", |c| c.desk()?.diff(c.part("run"))),
        get("P/runs/{run}/lines?file&from", "The same, as numbered and coloured lines", crate::lines::of_run),
        get("P/runs/{run}/turns", "Its agents' turns", |c| c.desk()?.turns(c.part("run"))),
        get("P/runs/{run}/turns/{turn}/transcript", "One turn, redacted", |c| c.desk()?.transcript(c.part("run"), c.part("turn"))),
        get("P/runs/{run}/merge", "Whether it may be merged now", |c| c.desk()?.readiness(c.part("run"))),
        get("P/runs/{run}/asks", "Questions about its pull request", |c| c.desk()?.asks(c.part("run"))),
        get("P/runs/{run}/ledger", "Its ledger", |c| c.desk()?.run_ledger(c.part("run"))),
        get("P/pulls", "Open pull requests", |c| c.desk()?.pulls()),
        get("P/pulls/{number}", "One pull request, with its commits, tests and comments", |c| c.desk()?.pull(c.part("number"))),
        get("P/shipped?limit&before&outcome", "Finished tickets, newest first", |c| c.desk()?.shipped(&c.query)),
        get("P/history?since&until&limit&offset&sort&order&q&state&failure&implementer", "Runs, filtered and counted", |c| c.desk()?.history(&c.query)),
        get("P/holds?limit", "Admission, and its changes", |c| c.desk()?.holds(&c.query)),
        get("P/ledger?since&kind&ticket&limit", "The ledger across runs", |c| c.desk()?.ledger(&c.query)),
        get("P/findings?since&limit", "Review findings, follow-ups and ticket defects", |c| c.desk()?.findings(&c.query)),
        get("P/report?since", "The report on a window of time", |c| c.desk()?.report(&c.query)),
        get("P/board", "Open tickets by state", |c| c.desk()?.board()),
        get("P/tickets?q", "Search the tickets", |c| c.desk()?.search(&c.query)),
        post("P/tickets/check", "Check a body without filing it", |c, body| c.desk()?.check_ticket(body)),
        post("P/tickets/form", "Turn a body into a form's fields, or fields into a body", |c, body| c.desk()?.ticket_form(body)),
        get("P/tickets/{key}", "One ticket", |c| c.desk()?.ticket(c.part("key"))),
        get("P/stories/{key}", "One story, with its children, witnesses and decisions", |c| c.desk()?.story(c.part("key"))),
        get("P/scouts?limit", "Scouts, newest first", |c| c.desk()?.scouts(&c.query)),
        get("P/scouts/routes", "The leads and helpers that a launch can name", |c| c.workbench.project(c.part("project"))?.scout_routes()),
        get("P/scouts/{scout}", "One scout in full", |c| c.desk()?.scout(c.part("scout"))),
        get("P/config", "The configuration, redacted", |c| c.desk()?.configuration()).behind(Gate::ConfigEdit),

        post("P/config", "Replace or patch it", |c, body| c.desk()?.configure(&c.if_match, body)).put().if_match().behind(Gate::ConfigEdit),
        post("P/tickets", "File a ticket", |c, body| c.desk()?.file_ticket(body, c.console())).creating(),
        post("P/tickets/{key}", "Edit a ticket", |c, body| c.desk()?.edit_ticket(c.part("key"), c.revision(), body, c.console())).put().if_match(),
        post("P/tickets/{key}/move", "Move it to ready or the backlog", |c, body| c.desk()?.move_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),
        post("P/tickets/{key}/cancel", "Cancel it, and abort its run", |c, body| c.desk()?.cancel_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),

        action("P/actions/requeue", "Ready a failed ticket", Desk::requeue),
        action("P/actions/hold", "Stop claiming", Desk::hold),
        action("P/actions/release-hold", "Claim again", Desk::release_hold),
        action("P/actions/pause", "End a run after its current step", Desk::pause),
        action("P/actions/resume", "Release a pause, an abort or a question", Desk::resume),
        action("P/actions/abort", "Stop a run now", Desk::abort),
        action("P/actions/steer", "Amend a ticket, or give a hint", Desk::steer),
        action("P/actions/steer-withdraw", "Retract an amendment", Desk::withdraw_steer),
        action("P/actions/send-back", "Send a pull request back with a note", Desk::send_back),
        action("P/actions/merge", "Approve a pull request", Desk::merge),
        action("P/actions/mark-ready", "Clear a draft", Desk::mark_ready),
        action("P/actions/mark-merged", "Say that the team has merged a pushed branch", Desk::mark_merged),
        action("P/actions/ask", "Ask about a pull request", Desk::ask),
        action("P/actions/comment", "Comment on a line, for the next send-back", Desk::comment),
        action("P/actions/comment-withdraw", "Delete a comment that has not been sent", Desk::withdraw_comment),
        action("P/actions/complete-draft", "Have the writer propose a draft's missing sections", Desk::complete_draft),
        action("P/actions/launch-loop", "Check the agents afresh, and look for work", Desk::launch_loop),
        action("P/actions/story-approve", "Approve a story's plan, and run its baseline", Desk::approve_story),
        action("P/actions/story-decide", "Answer a parked story's decision", Desk::decide_story),
        action("P/actions/scout", "Queue an investigation", Desk::launch_scout),
        action("P/actions/scout-file", "File an action item to the backlog", Desk::file_scout_item),
        action("P/actions/scout-stop", "Stop a scout, or one of its tasks", Desk::stop_scout),
        action("P/actions/scout-message", "Ask a scout that has ended with a report, or steer it into another pass", Desk::message_scout),
    ]
}
