//! `launchpad market`: the table of its commands, for buyers and providers.

mod access;
mod credits;
mod decide;
mod deliver;
mod directory;
mod download;
mod input;
mod key;
mod manifest;
mod orders;
mod place;
mod provider;
mod receipt;
mod robot;
mod seeds;
mod show;
mod speak;
mod tasks;
mod verify;

use crate::context::Context;
use crate::failure::Outcome;

super::commands! { Command:
    Login(access::Login) => access::login,
    Logout(access::Logout) => access::logout,
    Providers(directory::Arguments) => directory::run,
    Credits(credits::Credits) => credits::credits,
    Tasks(tasks::Arguments) => tasks::run,
    Order(place::Arguments) => place::run,
    Orders(orders::List) => orders::list,
    Show(show::Arguments) => show::run,
    Decide(decide::Decide) => decide::decide,
    Extend(decide::Extend) => decide::extend,
    Respond(orders::Respond) => orders::respond,
    Seeds(seeds::Arguments) => seeds::run,
    Manifest(manifest::Arguments) => manifest::run,
    Deliver(deliver::Arguments) => deliver::run,
    Download(download::Arguments) => download::run,
    Key(key::Arguments) => key::run,
    Robot(robot::Arguments) => robot::run,
    Cancel(orders::Cancel) => orders::cancel,
    Dispute(orders::Dispute) => orders::dispute,
    Message(speak::Say) => speak::message,
    Review(speak::Review) => speak::review,
    Profile(provider::Profile) => provider::profile,
    Listings(provider::Listings) => provider::listings,
    Earnings(credits::Earnings) => credits::earnings,
    Verify(verify::Arguments) => verify::run,
    Receipt(receipt::Arguments) => receipt::run,
}
