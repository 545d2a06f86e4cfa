//! The ways to get a pod's repository onto the site, as a draft.

use hotpod_pods::starter;
use hotpod_wire::person::StartBody;
use hotpod_wire::source::{EntryPlace, Source};

use super::prelude::*;

const TITLE: &str = "Launch a pod";
const NAME_HINT: &str = "It goes in addresses: letters, digits and hyphens, such as unit-converter";

async fn ways(visit: &Visit<'_>) -> Result<Markup> {
    let mut drafts = visit.app.own_pods(visit.login()?).await?;
    drafts.retain(|(_, round)| round.is_none());
    Ok(html! {
        (heading(TITLE, "A pod is a git project with a task and checks for each round. Nobody else sees it until you launch it."))
        @if !drafts.is_empty() { section.card {
            h2 { "Your drafts" }
            div.row { @for (slug, _) in &drafts { a.button.primary href=(visit.url(format!("/launch/{slug}"))) { (slug) } } }
        } }
        (super::runs::buttons(visit, hotpod_wire::runs::RunKind::Launch, None).await?)
        div.grid {
            section.card {
                h2 { "Start a new project here" }
                p { "Name it, and then write its task and its checks. You need no terminal." }
                (visit.form("/launch", html! {
                    (field("slug", "Pod's name").hint(NAME_HINT).text(""))
                    button.primary { "Continue" }
                }))
            }
            section.card {
                h2 { "Or bring a repository" }
                p { "Add " a href=(visit.url("/docs/pods")) { "a pod file and checks" } ", and push with " a href=(visit.url("/me#tokens")) { "a token" } " as the password. It then appears on this page." }
                (copyable(&format!("git push {}/git/NAME.git HEAD:main", visit.app.site.url)))
                p { "Your coding agent can " a href=(visit.url("/docs/launch-with-your-agent")) { "prepare all of it" } "." }
            }
            section.card {
                h2 { "Or copy one" }
                (visit.form("/import", html! {
                    (field("copy", "Name for the copy").text(visit.text("copy")))
                    (field("from", "Repository").hint(if visit.app.site.has_github { "owner/name on GitHub, or any public https:// address" } else { "A public https:// address" }).text(visit.text("from")))
                    @if visit.app.site.has_github {
                        label.check { input type="checkbox" name="pulls"; "Make every entry a pull request on GitHub. Judging is then blind only by convention." }
                    }
                    button { "Copy" }
                }))
            }
        }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    visit.page(TITLE, ways(visit).await?)
}

pub async fn start(visit: &Visit<'_>) -> Answer {
    let started = async {
        let body =
            StartBody { slug: visit.field("slug", "the name")?, checks: starter::CHECKS.1.into() };
        visit.app.start_pod(visit.account()?, body.clone()).await.map(|()| body.slug)
    };
    match started.await {
        Ok(slug) => Ok(visit.redirect(format!("/launch/{slug}"))),
        Err(failure) if failure.kind == Kind::Bug => Err(failure),
        Err(failure) => visit.again(TITLE, failure.at("slug"), ways(visit).await?),
    }
}

pub async fn import(visit: &Visit<'_>) -> Answer {
    let imported = async {
        let slug = visit.field("copy", "the name")?;
        let from = visit.text("from").trim();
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
        Err(failure) if failure.field().is_some() => {
            visit.again(TITLE, failure, ways(visit).await?)
        }
        Err(failure) => visit.again(TITLE, failure.at("from"), ways(visit).await?),
    }
}
