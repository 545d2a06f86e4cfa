//! The table of commands. Each has a file with its `Arguments` and its `run`.

mod actions;
mod appeal;
mod apply;
mod autopilot;
mod bakeoff;
mod benchmark;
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
mod pod_access;
mod pod_check;
mod pod_init;
mod pod_launch;
mod pool;
mod post;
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

use crate::context::Context;
use crate::failure::Outcome;

/// A row is a command, and the function that runs it with its arguments.
macro_rules! commands {
    ($table:ident: $($(#[$meta:meta])* $name:ident($arguments:ty) => $run:expr,)+) => {
        #[derive(clap::Subcommand)]
        pub enum $table {
            $($(#[$meta])* $name($arguments),)+
        }

        impl $table {
            pub fn run(self, context: &Context) -> Outcome {
                match self {
                    $(Self::$name(arguments) => $run(context, arguments),)+
                }
            }
        }
    };
}
use commands;

commands! { Command:
    Bakeoff(Box<bakeoff::Arguments>) => |context, arguments: Box<_>| bakeoff::run(context, *arguments),
    /// Find out which agent is best on a repository, with tasks from its history
    #[command(subcommand)]
    Benchmark(Box<benchmark::Command>) => |context, command: Box<benchmark::Command>| command.run(context),
    Post(Box<post::Arguments>) => |context, arguments: Box<_>| post::run(context, *arguments),
    Apply(apply::Arguments) => apply::run,
    Projects(projects::Arguments) => projects::run,
    Round(round::Arguments) => round::run,
    Wait(wait::Arguments) => wait::run,
    Login(login::Arguments) => login::run,
    Whoami(whoami::Arguments) => whoami::run,
    Actions(actions::Arguments) => actions::run,
    Events(events::Arguments) => events::run,
    Enter(enter::Arguments) => enter::run,
    Gate(gate::Arguments) => gate::run,
    Commit(commit::Arguments) => commit::run,
    Reveal(reveal::Arguments) => reveal::run,
    Appeal(appeal::Arguments) => appeal::run,
    Judge(judge::Arguments) => judge::run,
    Engine(judge::engine::Arguments) => judge::engine::run,
    /// Choose the pods that this judge can be drawn for
    #[command(subcommand)]
    Pool(pool::Command) => pool::run,
    /// Make, check and launch a pod
    #[command(subcommand)]
    Pod(PodCommand) => |context, command: PodCommand| command.run(context),
    Prepare(prepare::Arguments) => prepare::run,
    Open(open::Arguments) => open::run,
    Pick(pick::Arguments) => pick::run,
    Cancel(cancel::Arguments) => cancel::run,
    Export(export::Arguments) => export::run,
    Verify(verify::Arguments) => verify::run,
    /// Bring the judges' deadline forward
    Shorten(judging_window::Arguments) => judging_window::shorten,
    /// Hand a round that no judge took back to the judges
    Reopen(judging_window::Arguments) => judging_window::reopen,
    /// Choose what you are told, and how
    #[command(subcommand)]
    Notify(notify::Command) => notify::run,
    /// Order checked work from a provider, or deliver it
    #[command(subcommand)]
    Market(Box<market::Command>) => |context, command: Box<market::Command>| command.run(context),
    Autopilot(autopilot::Arguments) => autopilot::run,
    Workbench(workbench::Arguments) => workbench::run,
    Setup(setup::Arguments) => setup::run,
    Doctor(doctor::Arguments) => doctor::run,
    Update(update::Arguments) => update::run,
    Completions(completions::Arguments) => completions::run,
}

commands! { PodCommand:
    Init(pod_init::Arguments) => pod_init::run,
    Check(pod_check::Arguments) => pod_check::run,
    Launch(pod_launch::Arguments) => pod_launch::run,
    Access(pod_access::Arguments) => pod_access::run,
}
