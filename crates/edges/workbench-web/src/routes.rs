//! The table of routes. It also makes the OpenAPI document, and the tests sweep it for access.

use actix_web::http::StatusCode;
use hotpod_workbench::answers::host::{LONGEST_PREFS_BYTES, SignedIn, SignedOut};
use hotpod_workbench::asked::{EmptyBody, LoginBody, said};
use hotpod_workbench_app::{Desk, Result};

use crate::answer::Refusal;
use crate::route::{Call, Gate, Route};

/// A browser keeps one token, so the one that it came with ends here.
fn sign_in(call: &Call, body: LoginBody) -> Result<SignedIn, Refusal> {
    let token = call.workbench.access.redeem(&body.code.0)?.ok_or_else(Refusal::unauthorized)?;
    call.workbench.access.revoke(&call.token)?;
    Ok(SignedIn { token })
}

fn sign_out(call: &Call, _: EmptyBody) -> Result<SignedOut> {
    Ok(SignedOut { revoked: call.workbench.access.revoke(&call.token)? })
}

/// A fixed path comes before a varying one that it would match.
#[rustfmt::skip]
pub fn routes() -> Vec<Route> {
    let prefs = Route::post("/prefs", "Change the console's preferences", |c, body| c.workbench.set_prefs(body));
    let file = Route::post("P/tickets", "File a ticket", |c, body| c.desk()?.file_ticket(body, c.console()));
    let add = Route::post("/projects", "Add a repository of this computer", |c, body| c.workbench.add_project(body));
    vec![
        Route::get("/status", "Every project, and the sweep", |c| c.workbench.status()),
        Route::get("/attention", "What needs a person, in every project", |c| c.workbench.attention()),
        Route::get("/peers", "The other daemons", |c| c.workbench.peers()),
        Route::get("/prefs", "The console's preferences", |c| Ok(c.workbench.prefs())),
        Route::get("/openapi.json", "This document", |c| Ok(crate::openapi::document(c.workbench.url()))),
        Route { limit: (LONGEST_PREFS_BYTES, StatusCode::BAD_REQUEST), ..prefs.put() },
        Route::post("/login", "Exchange a code for a console token", sign_in).behind(Gate::Open),
        Route::post("/login/code", "A code that signs a browser in, once, within a minute", |c, _: EmptyBody| c.workbench.sign_in_link()).behind(Gate::MachineToken),
        Route::post("/logout", "Revoke the console token that calls it", sign_out).behind(Gate::Token),
        crate::mcp::route(),
        Route::post("/markdown", "A text's Markdown as a tree that is safe to draw", |_, body| Result::<_>::Ok(crate::markdown::tree(body))).behind(Gate::Token),
        Route { status: StatusCode::CREATED, ..add },
        Route::post("/actions/run-sweep", "Sweep now", |c, body: EmptyBody| c.workbench.run_sweep(&c.by(), said(&body.note))),
        Route::post("/actions/restart-daemon", "Drain, and start again", |c, body: EmptyBody| c.workbench.restart(&c.by(), said(&body.note))),

        Route::get("P/status", "Live runs, the queue and the seats", |c| c.desk()?.status()),
        Route::get("P/attention", "What needs a person", |c| c.desk()?.attention()),
        Route::get("P/peers", "The other daemons", |c| c.workbench.peers()),
        Route::get("P/runs?limit", "Ended runs, oldest first", |c| c.desk()?.runs(&c.query)),
        Route::get("P/runs/{run}", "One run in full", |c| c.desk()?.run(c.part("run"))),
        Route::get("P/runs/{run}/files", "The files that it touched", |c| c.desk()?.files(c.part("run"))),
        Route::get("P/runs/{run}/diff", "The same, with their patch", |c| c.desk()?.diff(c.part("run"))),
        Route::get("P/runs/{run}/lines?file&from", "The same, as numbered and coloured lines", crate::lines::of_run),
        Route::get("P/runs/{run}/turns", "Its agents' turns", |c| c.desk()?.turns(c.part("run"))),
        Route::get("P/runs/{run}/turns/{turn}/transcript", "One turn, redacted", |c| c.desk()?.transcript(c.part("run"), c.part("turn"))),
        Route::get("P/runs/{run}/merge", "Whether it may be merged now", |c| c.desk()?.readiness(c.part("run"))),
        Route::get("P/runs/{run}/asks", "Questions about its pull request", |c| c.desk()?.asks(c.part("run"))),
        Route::get("P/runs/{run}/ledger", "Its ledger", |c| c.desk()?.run_ledger(c.part("run"))),
        Route::get("P/pulls", "Open pull requests", |c| c.desk()?.pulls()),
        Route::get("P/pulls/{number}", "One pull request, with its commits, tests and comments", |c| c.desk()?.pull(c.part("number"))),
        Route::get("P/shipped?limit&before&outcome", "Finished tickets, newest first", |c| c.desk()?.shipped(&c.query)),
        Route::get("P/history?since&until&limit&offset&sort&order&q&state&failure&implementer", "Runs, filtered and counted", |c| c.desk()?.history(&c.query)),
        Route::get("P/holds?limit", "Admission, and its changes", |c| c.desk()?.holds(&c.query)),
        Route::get("P/ledger?since&kind&ticket&limit", "The ledger across runs", |c| c.desk()?.ledger(&c.query)),
        Route::get("P/findings?since&limit", "Review findings, follow-ups and ticket defects", |c| c.desk()?.findings(&c.query)),
        Route::get("P/report?since", "The report on a window of time", |c| c.desk()?.report(&c.query)),
        Route::get("P/board", "Open tickets by state", |c| c.desk()?.board()),
        Route::get("P/tickets?q", "Search the tickets", |c| c.desk()?.search(&c.query)),
        Route::post("P/tickets/check", "Check a body without filing it", |c, body| c.desk()?.check_ticket(body)),
        Route::post("P/tickets/form", "Turn a body into a form's fields, or fields into a body", |c, body| c.desk()?.ticket_form(body)),
        Route::get("P/tickets/{key}", "One ticket", |c| c.desk()?.ticket(c.part("key"))),
        Route::get("P/stories/{key}", "One story, with its children, witnesses and decisions", |c| c.desk()?.story(c.part("key"))),
        Route::get("P/scouts?limit", "Scouts, newest first", |c| c.desk()?.scouts(&c.query)),
        Route::get("P/scouts/routes", "The leads and helpers that a launch can name", |c| c.workbench.project(c.part("project"))?.scout_routes()),
        Route::get("P/scouts/{scout}", "One scout in full", |c| c.desk()?.scout(c.part("scout"))),
        Route::get("P/config", "The configuration, redacted", |c| c.desk()?.configuration()).behind(Gate::ConfigEdit),

        Route::post("P/config", "Replace or patch it", |c, body| c.desk()?.configure(&c.if_match, body)).put().if_match().behind(Gate::ConfigEdit),
        Route { status: StatusCode::CREATED, ..file },
        Route::post("P/tickets/{key}", "Edit a ticket", |c, body| c.desk()?.edit_ticket(c.part("key"), c.revision(), body, c.console())).put().if_match(),
        Route::post("P/tickets/{key}/move", "Move it to ready or the backlog", |c, body| c.desk()?.move_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),
        Route::post("P/tickets/{key}/cancel", "Cancel it, and abort its run", |c, body| c.desk()?.cancel_ticket(c.part("key"), c.revision(), body, c.console())).if_match(),

        Route::action("P/actions/requeue", "Ready a failed ticket", Desk::requeue),
        Route::action("P/actions/hold", "Stop claiming", Desk::hold),
        Route::action("P/actions/release-hold", "Claim again", Desk::release_hold),
        Route::action("P/actions/pause", "End a run after its current step", Desk::pause),
        Route::action("P/actions/resume", "Release a pause, an abort or a question", Desk::resume),
        Route::action("P/actions/abort", "Stop a run now", Desk::abort),
        Route::action("P/actions/steer", "Amend a ticket, or give a hint", Desk::steer),
        Route::action("P/actions/steer-withdraw", "Retract an amendment", Desk::withdraw_steer),
        Route::action("P/actions/send-back", "Send a pull request back with a note", Desk::send_back),
        Route::action("P/actions/merge", "Approve a pull request", Desk::merge),
        Route::action("P/actions/mark-ready", "Clear a draft", Desk::mark_ready),
        Route::action("P/actions/ask", "Ask about a pull request", Desk::ask),
        Route::action("P/actions/comment", "Comment on a line, for the next send-back", Desk::comment),
        Route::action("P/actions/comment-withdraw", "Delete a comment that has not been sent", Desk::withdraw_comment),
        Route::action("P/actions/complete-draft", "Have the writer propose a draft's missing sections", Desk::complete_draft),
        Route::action("P/actions/launch-loop", "Check the agents afresh, and look for work", Desk::launch_loop),
        Route::action("P/actions/story-approve", "Approve a story's plan, and run its baseline", Desk::approve_story),
        Route::action("P/actions/story-decide", "Answer a parked story's decision", Desk::decide_story),
        Route::action("P/actions/scout", "Queue an investigation", Desk::launch_scout),
        Route::action("P/actions/scout-file", "File an action item to the backlog", Desk::file_scout_item),
        Route::action("P/actions/scout-stop", "Stop a scout, or one of its tasks", Desk::stop_scout),
        Route::action("P/actions/scout-message", "Ask a scout that has ended with a report, or steer it into another pass", Desk::message_scout),
    ]
}
