//! A draft's form, on which its creator writes the task, and saves, launches or deletes it.

use hotpod_app::Draft;
use hotpod_pods::starter;
use hotpod_wire::access::Visibility;
use hotpod_wire::person::LaunchBody;
use hotpod_wire::plan::{MOST_ROUNDS, Payout, PickRule, Plan, Settings, Windows};
use hotpod_wire::source::{EntryPlace, Source};

use super::edit::{self, Filled, value};
use super::pod_access;
use super::prelude::*;
use crate::visit::is_mendable;

const TITLE: &str = "Launch a pod";

fn fill(draft: &Draft) -> Filled {
    let Plan { title, pitch, settings, rounds } = draft.plan.clone();
    let Settings { payout, pick_rule, windows, opens_at, open_next, .. } = settings;
    let shares = Vec::from_iter(payout.shares().iter().map(|share| (share / 100).to_string()));
    let own = [
        ("title", title),
        ("pitch", pitch),
        ("script", draft.script.clone().unwrap_or_default()),
        ("payout", shares.join(", ")),
        ("rule", pick_rule.to_string()),
        ("build", windows.build.to_string()),
        ("reveal", windows.reveal.to_string()),
        ("rank", windows.rank.to_string()),
        ("pick", windows.pick.to_string()),
        ("next", if open_next { "on".into() } else { String::new() }),
        ("when", opens_at.map(|at| at.to_string()).unwrap_or_default()),
    ];
    let briefs = rounds.into_iter().zip(1..).flat_map(|(brief, number)| edit::fill(number, brief));
    own.map(|(name, text)| (name.to_owned(), text)).into_iter().chain(briefs).collect()
}

fn rounds(filled: &Filled) -> impl Iterator<Item = usize> {
    (1..=MOST_ROUNDS).take_while(|number| filled.contains_key(&format!("title.{number}")))
}

fn is_example(script: &str) -> bool {
    script.trim() == starter::CHECKS.1.trim()
}

fn settings_fields(filled: &Filled) -> Markup {
    let text = |name, label, hint| field(name, label).hint(hint).text(value(filled, name));
    let rules = PickRule::ALL
        .iter()
        .map(|rule| (rule.to_string(), super::round::pick_rule(*rule).to_owned()));
    html! {
        div.fields {
            (text("build", "Time to build", "Such as 2d or 1h30m"))
            (text("reveal", "Time to reveal", "Entries stay secret until building ends"))
            (text("rank", "Time to judge", ""))
            (text("pick", "Time to pick", "If you pick in a window of your own"))
        }
        div.fields {
            (text("payout", "Shares of the prize", "Per cent for first place, second and so on. 100 gives all to the winner."))
            (field("rule", "Who picks the winner").choice(rules, value(filled, "rule")))
            (field("when", "Round 1 opens").optional().hint("Empty for now, or a time from now, such as 2h").text(value(filled, "when")))
        }
        label.check { input type="checkbox" name="next" checked[!value(filled, "next").is_empty()]; "Open each later round as soon as the last one settles." }
    }
}

fn deleting(visit: &Visit) -> Markup {
    let question = format!(
        "Delete the draft {}? Its repository on this site is deleted too, and anyone can take its name.",
        visit.param("slug")
    );
    visit.final_button(visit.path(), "Delete the draft", "delete", &[], &question)
}

fn form(visit: &Visit, draft: &Draft, filled: &Filled) -> Markup {
    let lead = match &draft.github {
        Some(repo) => format!(
            "This is filled in from the pod file. What you change here is not written to {repo}."
        ),
        None if draft.script.as_deref().is_some_and(is_example) => {
            "This is filled in with an example. Write your own task and its checks over it.".into()
        }
        None => "This is filled in from the pod file. What you change is committed to it.".into(),
    };
    html! {
        (heading(format!("Launch {}", visit.param("slug")), lead))
        @for note in &draft.notes { p.notice.cool { (sentence(note)) } }
        (visit.form(visit.path(), html! {
            @for number in rounds(filled) { section.card {
                h2 { "The task of round " (number) }
                (edit::fields(number, filled))
                @if number == 1 && draft.script.is_some() {
                    (field("script", "Checks").hint(edit::SCRIPT_HINT).area(16, value(filled, "script")))
                }
            } }
            section.card {
                h2 { "The pod" }
                (field("title", "Pod title").text(value(filled, "title")))
                (field("pitch", "What it is about").optional().hint("Markdown").area(3, value(filled, "pitch")))
            }
            section.card { h2 { "Times and prizes" } (settings_fields(filled)) }
            section.card {
                h2 { "Access" }
                p.soft { "You choose this as you launch. A draft is yours alone, and does not save it." }
                div.fields { (pod_access::visibility_field(visit, value(filled, "visibility"))) (pod_access::invite_field(value(filled, "invite"))) }
                (pod_access::publishing_box(visit))
            }
            div.row {
                button.primary name="act" value="launch" { "Launch" }
                @if draft.github.is_none() { button name="act" value="save" { "Save the draft" } }
            }
        }))
        div.item { (deleting(visit)) }
    }
}

/// What to do about a repository whose pod file is missing or wrong.
async fn mending(visit: &Visit<'_>) -> Result<Markup> {
    let slug = visit.slug()?;
    let guide = html! { a href=(visit.url("/docs/pods")) { "a pod file and checks" } };
    Ok(html! {
        (heading(format!("Launch {slug}"), "It needs a pod file, which holds its task."))
        @if let Some(Source::GitHub { repo, entries }) = visit.app.source(&slug).await? { section.card {
            p { "Commit " (guide) " to the default branch of " (repo) "." }
            (visit.form("/import", html! {
                (hidden("copy", &slug)) (hidden("from", &repo))
                @if entries == EntryPlace::Pulls { (hidden("pulls", "on")) }
                button.primary { "Copy it again" }
            }))
        } } @else { div.pair {
            section.card {
                h2 { "If it has none" }
                p { "The site adds an example, over which you write your task and its checks." }
                (visit.form("/launch", html! { (hidden("slug", &slug)) button.primary { "Add a pod file" } }))
            }
            section.card {
                h2 { "Or push your own" }
                p { "Commit " (guide) ", push, and reload this page." }
                (copyable(&format!("git push {} HEAD", visit.app.site.repo(&slug))))
            }
        } }
        div.item { (deleting(visit)) }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let slug = visit.slug()?;
    let failure = match visit.app.draft(visit.account()?, slug.clone()).await {
        Ok(draft) => return visit.page(TITLE, form(visit, &draft, &fill(&draft))),
        Err(failure) if is_mendable(&failure) => failure,
        Err(failure) => return Err(failure),
    };
    match visit.app.own_pods(visit.login()?).await?.into_iter().find(|(own, _)| *own == slug) {
        Some((_, Some(_))) => Ok(visit.redirect(format!("/p/{slug}"))),
        Some((_, None)) => visit.again(TITLE, failure, mending(visit).await?),
        None => Err(Failure::not_found(format!("you have no draft called {slug}"))),
    }
}

/// The field `payout`: each place's share in per cent, or the pod file's way to say that.
fn payout(visit: &Visit) -> Result<Payout> {
    let typed = visit.text("payout");
    let shares = typed.split([',', ' ', '%', '/', '-']).filter(|share| !share.is_empty());
    let shares = Vec::from_iter(shares);
    let read = format!("top{}-{}", shares.len(), shares.join("-")).parse().or(typed.parse());
    read.map_err(|_| {
        Failure::invalid("the shares must be whole numbers that come to 100, such as 60, 25, 15")
            .at("payout")
    })
}

/// The plan in the form. The runner and its caps are the pod file's alone, which says `written`.
fn read(visit: &Visit, written: Settings) -> Result<Plan> {
    let briefs = rounds(&visit.fields).map(|number| edit::read(number, &visit.fields));
    let rounds = briefs.collect::<Result<_>>()?;
    let window = |name| visit.field(name, &format!("`{name}`"));
    let settings = Settings {
        windows: Windows {
            build: window("build")?,
            reveal: window("reveal")?,
            rank: window("rank")?,
            pick: window("pick")?,
        },
        payout: payout(visit)?,
        pick_rule: visit.field("rule", "`rule`")?,
        opens_at: super::round::controls::when(visit)?,
        open_next: !visit.text("next").is_empty(),
        ..written
    };
    Ok(Plan {
        title: visit.text("title").trim().into(),
        pitch: visit.text("pitch").trim().into(),
        settings,
        rounds,
    })
}

fn launch_question(visit: &Visit, plan: &Plan, visibility: Visibility) -> String {
    let mut question = format!("Launch {}? ", visit.param("slug"));
    question += match plan.settings.opens_at {
        Some(_) => "Round 1 opens at the time that you gave, and its task is then fixed.",
        None => "Round 1 opens at once, and its task and checks are then fixed.",
    };
    question +=
        &format!(" Who can see it: {}.", pod_access::in_words(visit, visibility).to_lowercase());
    let has_own_task = plan.rounds.first().is_some_and(|brief| {
        brief.text.is_empty() || !starter::POD.1.trim_end().ends_with(&brief.text)
    });
    if has_own_task && is_example(visit.text("script")) {
        question += " You changed the task, but its checks are still the example's: only an entry that greets people by name can pass them.";
    }
    question
}

async fn save_or_launch(visit: &Visit<'_>, draft: &Draft) -> Answer {
    let account = visit.account()?;
    let slug = visit.slug()?;
    let plan = read(visit, draft.plan.settings.clone())?;
    let script = visit.fields.get("script").cloned();
    visit.app.save_draft(account, slug.clone(), &plan, script).await?;
    if visit.text("act") == "save" {
        let saved = visit.app.draft(account, slug).await?;
        let notice = html! { p.notice.good role="status" { "The draft is saved." } };
        return visit.page(TITLE, html! { (notice) (form(visit, &saved, &visit.fields)) });
    }
    let invite = pod_access::invited(visit)?;
    let visibility = pod_access::chosen_visibility(visit, None)?;
    if !visit.is_confirmed() {
        return visit.confirm(&launch_question(visit, &plan, visibility), "Yes, launch it");
    }
    let body = LaunchBody { plan: Some(plan), visibility, invite, ..LaunchBody::new(slug.clone()) };
    visit.app.launch(account, body).await?;
    visit.back(format!("/p/{slug}/m/1"), Ok(Flash::says("your pod is launched")))
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    if visit.text("act") == "delete" {
        visit.app.delete_draft(visit.account()?, visit.slug()?).await?;
        return visit.back("/launch", Ok(Flash::says("the draft is deleted")));
    }
    let draft = visit.app.draft(visit.account()?, visit.slug()?).await?;
    match save_or_launch(visit, &draft).await {
        Err(failure) if is_mendable(&failure) => {
            visit.again(TITLE, failure, form(visit, &draft, &visit.fields))
        }
        answer => answer,
    }
}
