//! The table of commands. Each has a file with its `Arguments` and its `run`.

mod actions;
mod appeal;
mod autopilot;
mod bakeoff;
mod cancel;
mod commit;
mod completions;
mod doctor;
mod enter;
mod events;
mod export;
mod gate;
mod judge;
mod judging_window;
mod login;
mod market;
mod notify;
mod open;
mod pick;
mod pod_check;
mod pod_init;
mod pod_launch;
mod pool;
mod prepare;
mod projects;
mod reveal;
mod round;
mod setup;
mod update;
mod verify;
mod wait;
mod whoami;
mod workbench;

use hotpod_client::Client;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Bakeoff(Box<bakeoff::Arguments>),
    Projects(projects::Arguments),
    Round(round::Arguments),
    Wait(wait::Arguments),
    Login(login::Arguments),
    Whoami(whoami::Arguments),
    Actions(actions::Arguments),
    Events(events::Arguments),
    Enter(enter::Arguments),
    Gate(gate::Arguments),
    Commit(commit::Arguments),
    Reveal(reveal::Arguments),
    Appeal(appeal::Arguments),
    Judge(judge::Arguments),
    Engine(judge::engine::Arguments),
    /// Choose the pods that this judge can be drawn for
    #[command(subcommand)]
    Pool(pool::Command),
    /// Make, check and launch a pod
    #[command(subcommand)]
    Pod(PodCommand),
    Prepare(prepare::Arguments),
    Open(open::Arguments),
    Pick(pick::Arguments),
    Cancel(cancel::Arguments),
    Export(export::Arguments),
    Verify(verify::Arguments),
    /// Bring the judges' deadline forward
    Shorten(judging_window::Arguments),
    /// Hand a round that no judge took back to the judges
    Reopen(judging_window::Arguments),
    /// Choose what you are told, and how
    #[command(subcommand)]
    Notify(notify::Command),
    /// Order checked work from a provider, or deliver it
    #[command(subcommand)]
    Market(Box<market::Command>),
    Autopilot(autopilot::Arguments),
    Workbench(workbench::Arguments),
    Setup(setup::Arguments),
    Doctor(doctor::Arguments),
    Update(update::Arguments),
    Completions(completions::Arguments),
}

#[derive(clap::Subcommand)]
pub enum PodCommand {
    Init(pod_init::Arguments),
    Check(pod_check::Arguments),
    Launch(pod_launch::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Bakeoff(arguments) => bakeoff::run(context, *arguments),
            Self::Projects(arguments) => projects::run(context, arguments),
            Self::Round(arguments) => round::run(context, arguments),
            Self::Wait(arguments) => wait::run(context, arguments),
            Self::Login(arguments) => login::run(context, arguments),
            Self::Whoami(arguments) => whoami::run(context, arguments),
            Self::Actions(arguments) => actions::run(context, arguments),
            Self::Events(arguments) => events::run(context, arguments),
            Self::Shorten(arguments) => judging_window::run(context, arguments, Client::shorten),
            Self::Reopen(arguments) => judging_window::run(context, arguments, Client::reopen),
            Self::Autopilot(arguments) => autopilot::run(context, arguments),
            Self::Workbench(arguments) => workbench::run(context, arguments),
            Self::Setup(arguments) => setup::run(context, arguments),
            Self::Doctor(arguments) => doctor::run(context, arguments),
            Self::Update(arguments) => update::run(context, arguments),
            Self::Completions(arguments) => completions::run(context, arguments),
            Self::Notify(command) => notify::run(context, command),
            Self::Market(command) => command.run(context),
            Self::Enter(arguments) => enter::run(context, arguments),
            Self::Gate(arguments) => gate::run(context, arguments),
            Self::Commit(arguments) => commit::run(context, arguments),
            Self::Reveal(arguments) => reveal::run(context, arguments),
            Self::Appeal(arguments) => appeal::run(context, arguments),
            Self::Pool(command) => pool::run(context, command),
            Self::Engine(arguments) => judge::engine::run(context, arguments),
            Self::Judge(arguments) => judge::run(context, arguments),
            Self::Pod(PodCommand::Init(arguments)) => pod_init::run(context, arguments),
            Self::Pod(PodCommand::Check(arguments)) => pod_check::run(context, arguments),
            Self::Pod(PodCommand::Launch(arguments)) => pod_launch::run(context, arguments),
            Self::Prepare(arguments) => prepare::run(context, arguments),
            Self::Open(arguments) => open::run(context, arguments),
            Self::Pick(arguments) => pick::run(context, arguments),
            Self::Cancel(arguments) => cancel::run(context, arguments),
            Self::Export(arguments) => export::run(context, arguments),
            Self::Verify(arguments) => verify::run(context, arguments),
        }
    }
}
