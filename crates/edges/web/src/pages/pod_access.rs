//! The page on which a pod's creator chooses who can see it, and the fields that it shares with
//! the launch form.

use hotpod_primitives::Login;
use hotpod_wire::access::{AccessBody, Visibility};
use hotpod_wire::rules::Access;

use super::prelude::*;
use crate::visit::is_mendable;

const TITLE: &str = "Who can see it";

/// Nothing for a public pod.
pub fn badge_of(visibility: Visibility) -> Markup {
    match visibility {
        Visibility::Public => html! {},
        Visibility::Members => badge("plain", "Members only"),
        Visibility::Invited => badge("plain", "Invited only"),
    }
}

/// The command that clones a pod, and the password that git will ask for, if any.
pub fn clone_command(visit: &Visit, repo: &str, visibility: Visibility) -> Markup {
    let is_open = visibility == Visibility::Public && visit.app.settings.access == Access::Public;
    html! {
        (copyable(&format!("git clone {repo}")))
        @if !is_open { p.soft {
            "When git asks, give any user name, and " a href=(visit.url("/me#tokens")) { "a token" } " as the password."
        } }
    }
}

/// Who can see a pod, as its creator chooses it.
pub fn in_words(visit: &Visit, visibility: Visibility) -> &'static str {
    match visibility {
        Visibility::Public if visit.app.settings.access == Access::Public => "Anyone",
        Visibility::Public => "Anyone who can read this site",
        Visibility::Members => "Only this site's members",
        Visibility::Invited => "Only those invited",
    }
}

pub fn visibility_field(visit: &Visit, chosen: &str) -> Markup {
    let options =
        Visibility::ALL.iter().map(|one| (one.to_string(), in_words(visit, *one).to_owned()));
    let hint = "Only the first choice counts in the ledger and the statistics.";
    field("visibility", TITLE).hint(hint).choice(options, chosen)
}

pub fn invite_field(filled: &str) -> Markup {
    field("invite", "Invite").optional().hint("Account names, such as ada, grace").text(filled)
}

/// The accounts in the field `invite`.
pub fn invited(visit: &Visit) -> Result<Vec<Login>> {
    let names = visit.text("invite").split(|c: char| c == ',' || c.is_whitespace());
    let read = |name: &str| {
        let login = name.trim_start_matches('@').parse();
        login.map_err(|why| Failure::invalid(format!("an account's name {why}")).at("invite"))
    };
    names.filter(|name| !name.is_empty()).map(read).collect()
}

/// The field `visibility`. Making a pod public on a public site needs the box `public` ticked.
pub fn chosen_visibility(visit: &Visit, before: Option<Visibility>) -> Result<Visibility> {
    let chosen = match visit.text("visibility") {
        "" => before.unwrap_or_default(),
        _ => visit.field("visibility", "the choice of who can see it")?,
    };
    let is_published = chosen == Visibility::Public
        && before != Some(Visibility::Public)
        && visit.app.settings.access == Access::Public;
    if is_published && !visit.fields.contains_key("public") {
        return Err(Failure::invalid(
            "this makes the repository's history public: tick the box to go on",
        )
        .at("public"));
    }
    Ok(chosen)
}

/// The box that [`chosen_visibility`] asks for.
pub fn publishing_box(visit: &Visit) -> Markup {
    html! { @if visit.app.settings.access == Access::Public {
        label.check.notice.hot { input type="checkbox" name="public"; "Make this repository public, with its whole history. This is needed only if anyone is to see it." }
    } }
}

async fn forms(visit: &Visit<'_>) -> Result<Markup> {
    let slug = visit.slug()?;
    let access = visit.app.pod_access(visit.account()?, slug.clone()).await?;
    Ok(html! {
        p.crumbs { a href=(visit.url(format!("/p/{slug}"))) { (slug) } }
        (heading(TITLE, "Whoever can see a pod can read and clone it, enter its rounds and judge them."))
        div.pair {
            section.card {
                h2 { "Visibility" }
                (visit.form(visit.path(), html! {
                    (visibility_field(visit, access.visibility.as_str()))
                    @if access.visibility == Visibility::Public {
                        p.soft { "Awards that are in the ledger already stay there, with this pod's name." }
                    } @else { (publishing_box(visit)) }
                    button.primary name="act" value="visibility" { "Save" }
                }))
            }
            section.card {
                h2 { "Invited" }
                @if access.invited.is_empty() { (empty("You have invited nobody.")) }
                @for login in &access.invited { div.item.row.apart {
                    span { (login) } (visit.button(visit.path(), "Remove", "remove", &[("login", login.as_str())]))
                } }
                (visit.form(visit.path(), html! {
                    (invite_field(visit.text("invite")))
                    button name="act" value="invite" { "Invite" }
                }))
            }
        }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    visit.page(TITLE, forms(visit).await?)
}

async fn change(visit: &Visit<'_>) -> Result<Flash> {
    let account = visit.account()?;
    let before = visit.app.pod_access(account, visit.slug()?).await?.visibility;
    let mut body = AccessBody::default();
    let says = match visit.text("act") {
        "visibility" => {
            body.visibility = Some(chosen_visibility(visit, Some(before))?);
            "the choice is saved"
        }
        "invite" => {
            body.invite = invited(visit)?;
            if body.invite.is_empty() {
                return Err(Failure::invalid("name an account to invite"));
            }
            "they can see this pod now"
        }
        "remove" => {
            body.remove = vec![visit.field("login", "the account's name")?];
            "they are no longer invited"
        }
        _ => return Err(super::unknown_act()),
    };
    visit.app.change_pod_access(account, visit.slug()?, body.into()).await?;
    Ok(Flash::says(says))
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    match change(visit).await {
        Err(failure) if is_mendable(&failure) => visit.again(TITLE, failure, forms(visit).await?),
        changed => visit.back(visit.path(), changed),
    }
}
