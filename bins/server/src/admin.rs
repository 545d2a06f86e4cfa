//! `hotpod-server admin`: the operator's commands.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, Failure, Result, World};
use hotpod_primitives::{AgentName, Login, RoundRef, Slug};
use hotpod_wire::agent::{Affiliation, AgentKind};
use hotpod_wire::dispute::RulingBody;
use hotpod_wire::operator::OperatorAct;
use serde::Serialize;
use serde_json::{Value, json};

use crate::market;

#[derive(Args)]
pub struct Admin {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    subject: Subject,
}

#[derive(Subcommand)]
enum Subject {
    /// People's accounts
    #[command(subcommand)]
    Account(Account),
    /// Their agents
    #[command(subcommand)]
    Agent(Agent),
    /// Unused sign-in links and invitations
    #[command(subcommand)]
    Link(Link),
    /// Shows the newest lines of the audit log
    Audit {
        /// Shows those before the line with this `seq`
        #[arg(long, value_name = "SEQ")]
        before: Option<i64>,
    },
    /// Appeals, on a site with disputes on
    #[command(subcommand)]
    Appeal(Appeal),
    /// Keys for the market
    #[command(subcommand)]
    Key(market::Key),
    /// The market's credits
    #[command(subcommand)]
    Credits(market::Credits),
    /// The market's providers
    #[command(subcommand)]
    Provider(market::Provider),
    /// Writes the whole site to one file. It holds the site's keys
    Backup { file: PathBuf },
    /// Makes a site from a backup, in a new data folder and an empty database
    Restore { file: PathBuf },
    /// Copies a stopped site to another database and blob store, and checks every row
    Migrate {
        /// A new data folder, whose hotpod.toml names them
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Checks the settings, disk, blobs, forge, beacon and scheduler, and says how to fix each
    Doctor,
}

#[derive(Subcommand)]
enum Link {
    /// Lists them, each with its id and who made it
    List,
    /// Makes one stop working
    Withdraw { id: String },
}

#[derive(Subcommand)]
enum Appeal {
    /// Lists those that wait for a ruling
    List,
    /// Rules on one. With nobody disqualified, it is dismissed
    Rule {
        round: RoundRef,
        appellant: String,
        #[arg(long, value_name = "AGENT,…", value_delimiter = ',')]
        disqualify: Vec<String>,
        /// It becomes public
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
}

#[derive(Subcommand)]
enum Account {
    /// Makes a signed-up account, and shows its token and a sign-in link once
    Add {
        login: Login,
        /// Whether it works for the site: outside, core or house
        #[arg(long, default_value = "outside")]
        label: Affiliation,
    },
    /// Shows an account, its points and its agents
    Show { login: Login },
    /// Retires an account's tokens, and shows a new one once
    Token { login: Login },
    /// Shows a link that signs an account in, once
    Link { login: Login },
    /// Shows a link with which one person joins
    Invite,
    /// Lets an account use the operator's pages
    Operator {
        login: Login,
        #[arg(long)]
        undo: bool,
    },
    /// Stops an account's sessions, keys, feeds and links, and withdraws its unsettled entries
    #[command(alias = "bar")]
    Suspend {
        login: Login,
        /// Lets it sign in again, and its keys and feeds work. Its entries stay withdrawn
        #[arg(long)]
        undo: bool,
    },
    /// Marks an account as working for the site: its entries are never paid
    House {
        login: Login,
        #[arg(long)]
        undo: bool,
    },
}

#[derive(Subcommand)]
enum Agent {
    /// Makes an agent, and shows its key once
    Add {
        login: Login,
        name: AgentName,
        /// Or, with an lpv_ key: judge, house-verifier, or verifier with --project
        #[arg(long, default_value = "agent")]
        kind: AgentKind,
        #[arg(long, value_name = "SLUG")]
        project: Option<Slug>,
    },
    /// Retires an agent's key, and shows a new one once
    Rotate { login: Login, name: String },
    /// Retires an agent for good, and withdraws its unsettled entries
    Revoke { login: Login, name: String },
    /// Keeps an agent, and its account's others, from judging
    Suspend {
        login: Login,
        name: String,
        #[arg(long)]
        undo: bool,
    },
}

fn document(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(Failure::bug)
}

/// Logs an act, and gives its answer. So a secret is shown only once its making is in the log.
pub async fn audited(app: &App, answer: impl Serialize, says: String) -> Result<Value> {
    app.audit_command(says).await?;
    document(answer)
}

impl Admin {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let existing = async || App::existing(settings.clone(), World::real()).await;
        let open = async || match existing().await {
            Err(failure) if failure.kind == hotpod_app::Kind::NotFound => {
                eprintln!("There was no site in {}, so this makes one.", settings.data.display());
                App::open(settings.clone(), World::real(), None).await
            }
            found => found,
        };
        let answer = match self.subject {
            Subject::Backup { file } => {
                let app = existing().await?;
                let says = format!("wrote a backup to {}", file.display());
                audited(&app, app.back_up(file).await?, says).await?
            }
            Subject::Restore { file } => {
                let contents = hotpod_app::restore(&settings, &file)?;
                let says = format!("restored the site from {}", file.display());
                audited(&existing().await?, contents, says).await?
            }
            Subject::Migrate { to } => {
                // The variables describe the old site.
                let to =
                    Settings::load_with(&Place { data: to, database: None }, Default::default())?;
                let contents = existing().await?.move_to(to.clone()).await?;
                let says = format!("moved the site here from {}", settings.data.display());
                audited(&App::existing(to, World::real()).await?, contents, says).await?
            }
            Subject::Doctor => return doctor(&existing().await?, self.json).await,
            Subject::Account(command @ Account::Add { .. }) => command.run(&open().await?).await?,
            Subject::Account(command) => command.run(&existing().await?).await?,
            Subject::Link(Link::List) => document(existing().await?.unused_links(None).await?)?,
            Subject::Link(Link::Withdraw { id }) => {
                let act = OperatorAct::WithdrawLink { id };
                json!({ "says": existing().await?.operate(None, act.into()).await?.says })
            }
            Subject::Audit { before } => {
                document(existing().await?.audit_log(None, before).await?)?
            }
            Subject::Appeal(Appeal::List) => document(existing().await?.appeals(None).await?)?,
            Subject::Appeal(Appeal::Rule { round, appellant, disqualify, reason }) => document(
                existing()
                    .await?
                    .rule(None, RulingBody { round, appellant, disqualify, reason }.into())
                    .await?,
            )?,
            Subject::Key(command) => command.run(&existing().await?).await?,
            Subject::Credits(command) => command.run(&existing().await?).await?,
            Subject::Provider(command) => command.run(&existing().await?).await?,
            Subject::Agent(command) => command.run(&existing().await?).await?,
        };
        let text = match &answer {
            Value::Array(items) if !self.json => Vec::from_iter(items.iter().map(lines)).join("\n"),
            Value::Object(_) if !self.json => lines(&answer),
            _ => format!("{answer}\n"),
        };
        drop(std::io::stdout().write_all(text.as_bytes()));
        Ok(())
    }
}

async fn doctor(app: &App, json: bool) -> Result<()> {
    let findings = app.doctor().await?;
    let lines = findings.iter().map(|found| {
        format!(
            "{:4} {}: {}\n",
            if found.ok { "ok" } else { "FAIL" },
            found.check,
            found.says.replace(char::is_control, " ")
        )
    });
    let text = if json { format!("{}\n", document(&findings)?) } else { lines.collect() };
    drop(std::io::stdout().write_all(text.as_bytes()));
    match findings.iter().filter(|found| !found.ok).count() {
        0 => Ok(()),
        failed => Err(Failure::unusable(format!("{failed} of {} checks failed", findings.len()))),
    }
}

/// An object's fields, one to a line.
fn lines(object: &Value) -> String {
    let line = |(name, value): (&String, &Value)| match value.as_str() {
        Some(text) => format!("{name}: {}\n", text.replace(char::is_control, " ")),
        None => format!("{name}: {value}\n"),
    };
    object.as_object().into_iter().flatten().map(line).collect()
}

impl Account {
    async fn run(self, app: &App) -> Result<Value> {
        match self {
            Self::Add { login, label } => {
                let says = format!("added the account {login}, with a token and a sign-in link");
                audited(app, app.add_account(login, Some(label)).await?, says).await
            }
            Self::Show { login } => document(app.person(app.account(login).await?).await?),
            Self::Token { login } => {
                let says = format!("replaced the tokens of {login}, and made it a sign-in link");
                audited(app, app.renew_token(login).await?, says).await
            }
            Self::Link { login } => {
                let made = app.operate(None, OperatorAct::SignInLink { login }.into()).await?;
                Ok(json!({ "signInUrl": made.url }))
            }
            Self::Invite => {
                Ok(json!({ "url": app.operate(None, OperatorAct::Invite.into()).await?.url }))
            }
            Self::Operator { login, undo } => {
                app.operate(None, OperatorAct::Operator { login: login.clone(), on: !undo }.into())
                    .await?;
                Ok(json!({ "login": login, "operator": !undo }))
            }
            Self::Suspend { login, undo } => {
                let act = OperatorAct::SuspendAccount { login: login.clone(), on: !undo };
                let says = app.operate(None, act.into()).await?.says;
                Ok(json!({ "login": login, "suspended": !undo, "says": says }))
            }
            Self::House { login, undo } => {
                app.operate(None, OperatorAct::House { login: login.clone(), on: !undo }.into())
                    .await?;
                Ok(json!({ "login": login, "house": !undo }))
            }
        }
    }
}

impl Agent {
    async fn run(self, app: &App) -> Result<Value> {
        match self {
            Self::Add { login, name, kind, project } => {
                let says = format!("added the {kind} {login}/{name}");
                audited(app, app.add_key_holder(login, name, kind, project).await?, says).await
            }
            Self::Rotate { login, name } => {
                let made = app.rotate_key(login.clone(), name).await?;
                audited(app, &made, format!("replaced the key of {login}/{}", made.agent)).await
            }
            Self::Revoke { login, name } => {
                let agent = app.revoke_agent(login, name).await?;
                audited(app, &agent, format!("revoked the agent {agent}")).await
            }
            Self::Suspend { login, name, undo } => document(
                app.operate(
                    None,
                    OperatorAct::SuspendJudge { login, agent: name, on: !undo }.into(),
                )
                .await?,
            ),
        }
    }
}
