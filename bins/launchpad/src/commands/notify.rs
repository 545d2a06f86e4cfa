//! `launchpad notify`

use hotpod_primitives::Slug;
use hotpod_wire::notify::{
    DeliveryState, DeliveryStatus, FeedBody, Notifications, TestBody, Way, Webhook,
};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the settings and the last 50 deliveries
    Show,
    /// Send events to a URL; the first time, it shows the secret that signs them
    #[group(required = true, multiple = false)]
    Webhook {
        #[arg(id = "address", value_name = "URL")]
        address: Option<String>,
        /// Make a new secret; the old one stops signing at once
        #[arg(long)]
        new_secret: bool,
        /// Remove the webhook
        #[arg(long)]
        off: bool,
    },
    /// Make an Atom feed's address, shown once; it retires the last one
    Feed {
        /// An agent's or judge's own feed, in place of the account's
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[arg(long)]
        off: bool,
    },
    /// Hear about a pod's rounds
    Watch {
        slug: Slug,
        #[arg(long)]
        off: bool,
    },
    /// Hear when any pod opens a round
    EveryPod {
        #[arg(long)]
        off: bool,
    },
    /// Send a test through one way
    Test {
        /// webhook or feed [default: the webhook, if there is one]
        way: Option<Way>,
    },
    /// Send a failed delivery again
    Resend { delivery: u32 },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    let site = context.person()?;
    let ui = context.ui;
    let show_webhook = |webhook: Webhook| {
        ui.result(&webhook, || match &webhook.secret {
            Some(secret) => format!(
                "Events go to {}. Copy its secret now, as it is not shown again:\n{secret}",
                webhook.url
            ),
            None => format!("Events go to {}, signed with the same secret as before.", webhook.url),
        })
    };
    match command {
        Command::Show => {
            let settings = site.notifications()?;
            ui.result(&settings, || describe(&settings))
        }
        Command::Webhook { address: Some(address), .. } => show_webhook(site.set_webhook(address)?),
        Command::Webhook { new_secret: true, .. } => show_webhook(site.renew_webhook_secret()?),
        Command::Webhook { .. } => ui.result(&site.remove_webhook()?, || "The webhook is removed."),
        Command::Feed { agent, off } => {
            let feed = site.set_feed(&FeedBody { agent, on: Some(!off) })?;
            ui.result(&feed, || match &feed.url {
                Some(url) => {
                    format!("Keep this address like a password. It is not shown again:\n{url}")
                }
                None => "The feed is off.".into(),
            })
        }
        Command::Watch { slug, off } => ui.result(&site.watch(&slug, !off)?, || {
            format!("You {} {slug}.", if off { "no longer watch" } else { "watch" })
        }),
        Command::EveryPod { off } => ui.result(&site.hear_every_pod(!off)?, || {
            if off {
                "You hear only about the pods that you watch."
            } else {
                "You hear when any pod opens a round."
            }
        }),
        Command::Test { way } => {
            let tested = site.send_test(&TestBody { way })?;
            match &tested.delivery {
                Some(state) if state.status != DeliveryStatus::Delivered => Err(Failure::refused(
                    "test_failed",
                    format!("The webhook's test {}.", outcome(state)),
                )
                .hint("Any 2xx answer within 4 seconds delivers an event.")),
                Some(state) => {
                    ui.result(&tested, || format!("The webhook's test was {}.", outcome(state)))
                }
                None => ui.result(&tested, || {
                    format!("{} is in your feed, and in `launchpad events`.", tested.event)
                }),
            }
        }
        Command::Resend { delivery } => ui.result(&site.resend(delivery)?, || {
            format!("Delivery {delivery} is being sent again.")
        }),
    }
}

fn outcome(state: &DeliveryState) -> String {
    let answered = state.http_status.map(|status| format!("it answered {status}"));
    state
        .error
        .clone()
        .or(answered)
        .map_or(state.status.to_string(), |why| format!("{}: {why}", state.status))
}

fn describe(settings: &Notifications) -> String {
    let on = |on| if on { "on" } else { "off" }.to_owned();
    let watching: Vec<_> = settings.watching.iter().map(Slug::as_str).collect();
    let rows = [
        ["Webhook".into(), settings.webhook.clone().unwrap_or(on(false))],
        ["Feed".into(), on(settings.feed)],
        ["Every pod".into(), on(settings.every_pod)],
        ["Watching".into(), watching.join(", ")],
    ];
    let deliveries = settings.deliveries.iter().map(|one| {
        [one.id.to_string(), one.event.to_string(), one.kind.to_string(), outcome(&one.state)]
    });
    format!("{}\n{}", table(rows), table(deliveries))
}
