//! Listing, verifying and relating providers, and adding robot platforms.

use hotpod_market::answers::ManagedProvider;

use super::{administration, reason};
use crate::pages::market::prelude::*;
use crate::pages::market::profile;

/// A button for each flag, which posts `set` as its name and its new value. Another operator's
/// change to a different flag is then never undone.
pub fn switches(flags: &[(&str, bool, [&str; 2])]) -> Markup {
    html! {
        (no_enter())
        div.row { @for (name, is, [on, off]) in flags { button name="set" value={ (name) " " (!is) } { (if *is { off } else { on }) } } }
    }
}

/// The body of a form with [`switches`].
pub fn switched<'a>(visit: &'a Visit<'a>) -> Sent<'a> {
    let (flag, value) = visit.text("set").split_once(' ').unwrap_or_default();
    Sent::new(visit).with(flag, value == "true").texts(&["reason"])
}

pub fn provider(
    visit: &Visit,
    ManagedProvider { account, related, provider: card }: &ManagedProvider,
) -> Markup {
    let profile = &card.profile;
    let form = Form::new(visit, "flag", card.provider_id);
    html! { details.item open[form.is_back] {
        summary { (*profile.name) " " @if card.listed { (badge("cool", "Listed")) " " } (profile::marks(card)) }
        dl {
            dt { "Short name" } dd { @if card.listed { a href=(visit.url(format!("/market/providers/{}", profile.slug))) { (profile.slug) } } @else { (profile.slug) } }
            dt { "Account" } dd { (account) }
            dt { "Platforms" } dd { (profile.platforms.clone().strings().join(", ")) }
            dt { "Listings" } dd { (card.listings.len()) }
            @if !profile::place(card).is_empty() { dt { "Place" } dd { (profile::place(card)) } }
            @if let Some(bio) = profile.bio.as_deref() { dt { "Bio" } dd.said { (bio) } }
        }
        (form.around(html! { (reason(&form)) (switches(&[
            ("listed", card.listed, ["List it", "Unlist it"]),
            ("verified", card.verified, ["Mark as verified", "Mark as unverified"]),
            ("related", *related, ["Mark as related to you", "Remove the related mark"]),
        ])) }))
    } }
}

pub async fn flag(visit: &Visit<'_>) -> Result<Flash> {
    let changed = visit
        .app
        .flag_provider(&who(visit)?, visit.text("about"), switched(visit).read())
        .await?
        .provider;
    Ok(Flash::says(format!(
        "you changed {}, which is {}",
        changed.profile.slug,
        if changed.listed { "listed" } else { "unlisted" }
    )))
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let after = asked::<String>(visit, "after").unwrap_or_default();
    let list = visit.app.managed_providers(&who(visit)?, None, &after).await?;
    let platforms = visit.app.platforms().await?.platforms;
    let form = Form::new(visit, "platform", "");
    let content = html! { div.split {
        div { section.card {
            h2 { "Providers" }
            @if list.providers.is_empty() { (empty("Nobody has made a profile yet.")) }
            @for one in &list.providers { (provider(visit, one)) }
            @if let Some(last) = list.providers.last().filter(|_| list.has_more) { p.item { a.button href={ "?after=" (last.provider.profile.slug) } { "More providers" } } }
        } }
        div { section.card {
            h2 { "Platforms" }
            ul { @for platform in &platforms { li { (platform.label) } } }
            (form.around(html! { (form.text(field("label", "New platform's name"), "")) (reason(&form)) button { "Add the platform" } }))
        } }
    } };
    Ok(administration(visit, content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let done = async {
        match visit.text("act") {
            "flag" => flag(visit).await,
            "platform" => {
                visit
                    .app
                    .add_platform(
                        &who(visit)?,
                        Sent::new(visit).texts(&["label", "reason"]).read()?,
                    )
                    .await?;
                Ok(Flash::says("the platform is added"))
            }
            _ => Err(unknown_act()),
        }
    };
    settle(visit, done.await, page(visit)).await
}
