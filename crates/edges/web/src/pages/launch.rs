//! Launching a pod: getting its repository here, then the form that its pod file fills in.

use hotpod_pods::starter;
use hotpod_wire::person::{LaunchBody, StartBody};
use hotpod_wire::plan::{MOST_ROUNDS, PickRule, Plan, Settings, Windows};
use hotpod_wire::source::{EntryPlace, Source};

use super::edit::{self, Filled, value};
use super::pod_access;
use super::prelude::*;
use crate::visit::is_mendable;

const TITLE: &str = "Launch a pod";

fn checks_field(checks: &str) -> Markup {
    field("checks", "Round 1's checks")
        .hint("A Node script that every entry must pass. You write the brief next.")
        .area(16, checks)
}

async fn ways(visit: &Visit<'_>, checks: &str) -> Result<Markup> {
    let mut drafts = visit.app.own_pods(visit.login()?).await?;
    drafts.retain(|(_, round)| round.is_none());
    Ok(html! {
        (heading(TITLE, "A pod is a git project with a brief and checks for each round. Nobody else sees it until you launch it."))
        @if !drafts.is_empty() { section.card {
            h2 { "Ready to review" }
            div.row { @for (slug, _) in &drafts { a.button.primary href=(visit.url(format!("/launch/{slug}"))) { (slug) } } }
        } }
        (super::runs::buttons(visit, hotpod_wire::runs::RunKind::Launch, None).await?)
        div.split {
            section.card {
                h2 { "Start a new project here" }
                (visit.form("/launch", html! {
                    (field("slug", "Slug").hint("The pod's name in addresses, such as unit-converter").text(visit.text("slug")))
                    (checks_field(checks))
                    button.primary { "Continue" }
                }))
            }
            div { section.card {
                h2 { "Or bring a repository" }
                p { "Add " a href=(visit.url("/docs/pods")) { "a pod file and checks" } ", and push with " a href=(visit.url("/me#tokens")) { "a token" } " as the password. It then appears on this page." }
                (copyable(&format!("git push {}/git/SLUG.git HEAD:main", visit.app.site.url)))
                p { "Your coding agent can " a href=(visit.url("/docs/launch-with-your-agent")) { "prepare all of it" } "." }
            }
            section.card {
                h2 { "Or copy one" }
                (visit.form("/import", html! {
                    (field("copy", "Slug for the copy").text(visit.text("copy")))
                    (field("from", "Repository").hint(if visit.app.site.has_github { "owner/name on GitHub, or any public https:// address" } else { "A public https:// address" }).text(visit.text("from")))
                    @if visit.app.site.has_github {
                        label.check { input type="checkbox" name="pulls"; "Make every entry a pull request on GitHub. Judging is then blind only by convention, and the repository's CI runs on strangers' code." }
                    }
                    button { "Copy" }
                }))
            } }
        }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    visit.page(TITLE, ways(visit, starter::CHECKS.1).await?)
}

pub async fn start(visit: &Visit<'_>) -> Answer {
    let started = async {
        let body = StartBody {
            slug: visit.field("slug", "the slug")?,
            checks: visit.text("checks").into(),
        };
        visit.app.start_pod(visit.account()?, body.clone()).await.map(|()| body.slug)
    };
    match started.await {
        Ok(slug) => Ok(visit.redirect(format!("/launch/{slug}"))),
        Err(failure) if failure.kind == Kind::Bug => Err(failure),
        Err(failure) => visit.again(TITLE, failure, ways(visit, visit.text("checks")).await?),
    }
}

pub async fn import(visit: &Visit<'_>) -> Answer {
    let imported = async {
        let (slug, from) = (visit.field("copy", "the slug")?, visit.text("from").trim());
        let entries =
            if visit.fields.contains_key("pulls") { EntryPlace::Pulls } else { EntryPlace::Hidden };
        let on_github =
            from.strip_prefix(&visit.app.settings.github.url).filter(|_| visit.app.site.has_github);
        let pasted = on_github.and_then(|path| {
            path.strip_prefix('/')?.trim_end_matches('/').trim_end_matches(".git").parse().ok()
        });
        let source = match pasted {
            Some(repo) => Source::GitHub { repo, entries },
            None if from.contains("://") => Source::Mirror { url: from.into() },
            None => Source::GitHub { repo: visit.field("from", "the repository")?, entries },
        };
        visit.app.import(visit.account()?, &slug, &source).await.map(|()| slug)
    };
    match imported.await {
        Ok(slug) => Ok(visit.redirect(format!("/launch/{slug}"))),
        Err(failure) if failure.kind == Kind::Bug => Err(failure),
        Err(failure) => visit.again(TITLE, failure, ways(visit, starter::CHECKS.1).await?),
    }
}

fn fill(Plan { title, pitch, settings, rounds }: Plan) -> Filled {
    let Settings { payout, pick_rule, windows, opens_at, open_next, .. } = settings;
    let own = [
        ("title", title),
        ("pitch", pitch),
        ("payout", payout.to_string()),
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

fn form(visit: &Visit, filled: &Filled, notes: &[String]) -> Markup {
    let text = |name, label, hint| field(name, label).hint(hint).text(value(filled, name));
    let rules = PickRule::ALL
        .iter()
        .map(|rule| (rule.to_string(), super::round::pick_rule(*rule).to_owned()));
    html! {
        (heading(format!("Launch {}", visit.param("slug")), "This is filled in from the pod file. Change whatever you like."))
        @for note in notes { p.notice.cool { (sentence(note)) } }
        (visit.form(visit.path(), html! {
            section.card {
                h2 { "The pod" }
                (text("title", "Pod title", ""))
                (field("pitch", "Pitch").optional().hint("Markdown").area(4, value(filled, "pitch")))
                div.fields {
                    (text("build", "Time to build", "Such as 2d or 1h30m")) (text("reveal", "Time to reveal", ""))
                    (text("rank", "Time to judge", "")) (text("pick", "Time to pick", "If the pick has a window of its own"))
                }
                div.fields {
                    (text("payout", "Payout", "winner-takes-all, or such as top3-60-25-15"))
                    (field("rule", "Who picks").choice(rules, value(filled, "rule")))
                    (field("when", "Round 1 opens").optional().hint("Empty for now, or such as 2h").text(value(filled, "when")))
                }
                label.check { input type="checkbox" name="next" checked[!value(filled, "next").is_empty()]; "Open each later round as soon as the last one settles." }
            }
            @for number in rounds(filled) { section.card { h2 { "Round " (number) } (edit::fields(number, filled)) } }
            section.card {
                h2 { "Access" }
                div.fields { (pod_access::visibility_field(visit, value(filled, "visibility"))) (pod_access::invite_field(value(filled, "invite"))) }
                (pod_access::publishing_box(visit))
            }
            button.primary { "Launch" }
        }))
    }
}

/// What to do about a repository whose pod file is missing or wrong.
async fn mending(visit: &Visit<'_>) -> Result<Markup> {
    let slug = visit.slug()?;
    let hidden = |name: &str, value: &str| html! { input type="hidden" name=(name) value=(value); };
    let guide = html! { a href=(visit.url("/docs/pods")) { "a pod file and checks" } };
    Ok(html! {
        (heading(format!("Launch {slug}"), "It needs a pod file that can be read."))
        @if let Some(Source::GitHub { repo, entries }) = visit.app.source(&slug).await? { section.card {
            p { "Commit " (guide) " to the default branch of " (repo) "." }
            (visit.form("/import", html! {
                (hidden("copy", slug.as_str())) (hidden("from", &repo.to_string()))
                @if entries == EntryPlace::Pulls { (hidden("pulls", "on")) }
                button.primary { "Copy it again" }
            }))
        } } @else { div.split {
            section.card {
                h2 { "If it has none" }
                (visit.form("/launch", html! {
                    (hidden("slug", slug.as_str()))
                    (checks_field(starter::CHECKS.1))
                    button.primary { "Add a pod file" }
                }))
            }
            div { section.card {
                h2 { "Or push your own" }
                p { "Commit " (guide) ", push, and reload this page." }
                (copyable(&format!("git push {} HEAD", visit.app.site.repo(&slug))))
            } }
        } }
    })
}

pub async fn review(visit: &Visit<'_>) -> Answer {
    match visit.app.draft(visit.account()?, visit.slug()?).await {
        Ok(draft) => visit.page(TITLE, form(visit, &fill(draft.plan), &draft.notes)),
        Err(failure) if failure.kind == Kind::Unusable => {
            visit.again(TITLE, failure, mending(visit).await?)
        }
        Err(failure) => Err(failure),
    }
}

async fn try_launch(visit: &Visit<'_>) -> Result<()> {
    // The runner and its caps are the pod file's alone.
    let written = visit.app.draft(visit.account()?, visit.slug()?).await?.plan.settings;
    let visibility = pod_access::chosen_visibility(visit, None)?;
    let window = |name| visit.field(name, &format!("the {name} window"));
    let settings = Settings {
        payout: visit.field("payout", "the payout")?,
        pick_rule: visit.field("rule", "the pick rule")?,
        windows: Windows {
            build: window("build")?,
            reveal: window("reveal")?,
            rank: window("rank")?,
            pick: window("pick")?,
        },
        opens_at: super::round::controls::when(visit)?,
        open_next: !visit.text("next").is_empty(),
        ..written
    };
    let rounds = rounds(&visit.fields)
        .map(|number| edit::read(number, &visit.fields))
        .collect::<Result<_>>()?;
    let plan = Plan {
        title: visit.text("title").trim().into(),
        pitch: visit.text("pitch").trim().into(),
        settings,
        rounds,
    };
    let body = LaunchBody {
        plan: Some(plan),
        visibility,
        invite: pod_access::invited(visit)?,
        ..LaunchBody::new(visit.slug()?)
    };
    visit.app.launch(visit.account()?, body).await.map(drop)
}

pub async fn launch(visit: &Visit<'_>) -> Answer {
    match try_launch(visit).await {
        Err(failure) if is_mendable(&failure) => {
            visit.again(TITLE, failure, form(visit, &visit.fields, &[]))
        }
        launched => visit.back(
            format!("/p/{}/m/1", visit.slug()?),
            launched.map(|()| Flash::says("your pod is launched")),
        ),
    }
}
