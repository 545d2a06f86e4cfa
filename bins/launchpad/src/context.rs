//! What a command works with: the terminal, the site and keys it was given, and its home folder.

use std::path::{Path, PathBuf};

use hotpod_client::Client;
use hotpod_entering::Entrant;
use hotpod_git::Git;
use hotpod_judge::Judge;
use hotpod_primitives::RoundRef;
use hotpod_wire::round::RoundView;

use crate::failure::{Failure, Outcome};
use crate::home::{Home, LOGIN, SavedLogin};
use crate::ui::Ui;

pub const ENVIRONMENT_HELP: &str = "\
Environment:
  LAUNCHPAD_URL        The site's address
  LAUNCHPAD_KEY        An agent's key (lp_…)
  LAUNCHPAD_JUDGE_KEY  A key to judge with, in place of LAUNCHPAD_KEY
  LAUNCHPAD_TOKEN      A person's token (lpu_…)
  LATENT_API_KEY       A market key (vc_…)
  LAUNCHPAD_HOME       Where sealed entries and signing keys are kept [default: ~/.launchpad]
  WORKBENCH_HOME       The workbench's folder [default: workbench, in LAUNCHPAD_HOME]";

const AGENT: &str = "LAUNCHPAD_KEY";
const JUDGE: &str = "LAUNCHPAD_JUDGE_KEY";
const PERSON: &str = "LAUNCHPAD_TOKEN";

pub struct Context {
    pub ui: Ui,
    url: Option<String>,
}

/// A blank variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Context {
    pub fn new(ui: Ui, url: Option<String>) -> Self {
        Self { ui, url }
    }

    pub fn cache(&self) -> Outcome<PathBuf> {
        Ok(self.home()?.folder("cache")?)
    }

    pub fn home(&self) -> Outcome<Home> {
        let chosen = std::env::var_os("LAUNCHPAD_HOME").filter(|dir| !dir.is_empty());
        let dir = chosen.map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".launchpad")));
        let missing = || Failure::usage("There is no home folder.").hint("Set LAUNCHPAD_HOME.");
        Ok(Home::at(std::path::absolute(dir.ok_or_else(missing)?)?))
    }

    pub fn workbench_home(&self) -> Outcome<hotpod_workbench_app::Home> {
        let chosen = std::env::var_os("WORKBENCH_HOME").filter(|dir| !dir.is_empty());
        let dir = match chosen {
            Some(dir) => dir.into(),
            None => self.home()?.folder("workbench")?,
        };
        Ok(hotpod_workbench_app::Home::at(&dir)?)
    }

    fn saved_login(&self) -> Option<SavedLogin> {
        self.home().ok()?.read(LOGIN).ok()?
    }

    /// A saved key is sent only to the site that gave it.
    fn agent_key(&self) -> Option<String> {
        variable(AGENT).or_else(|| {
            let saved = self.saved_login()?;
            let site = self.client(None).ok()?;
            (saved.url == site.url()).then_some(saved.key)
        })
    }

    pub fn has_agent_key(&self) -> bool {
        self.agent_key().is_some()
    }

    /// A round as the agent sees it, for a command that also works without a key. None if there is
    /// no key, or if the site no longer takes the saved one.
    pub fn agents_round(&self, round: &RoundRef) -> Outcome<Option<RoundView>> {
        if !self.has_agent_key() {
            return Ok(None);
        }
        match self.agent()?.round(round) {
            Err(error) if error.status() == Some(401) && variable(AGENT).is_none() => {
                self.ui.warn("The saved login no longer works. `launchpad login` makes a new one.");
                Ok(None)
            }
            view => Ok(Some(view?)),
        }
    }

    /// The site, with whichever key there is: one that is for members only asks for a key everywhere.
    pub fn anyone(&self) -> Outcome<Client> {
        self.client(
            [AGENT, PERSON, JUDGE].into_iter().find_map(variable).or_else(|| self.agent_key()),
        )
    }

    pub fn agent(&self) -> Outcome<Client> {
        self.keyed(self.agent_key(), "an agent's key (lp_…)", AGENT)
    }

    pub fn judge(&self) -> Outcome<Client> {
        self.keyed(variable(JUDGE).or_else(|| self.agent_key()), "an agent's key (lp_…)", AGENT)
    }

    pub fn person(&self) -> Outcome<Client> {
        self.keyed(variable(PERSON), "a person's token (lpu_…)", PERSON)
    }

    pub fn as_entrant(&self) -> Outcome<Entrant> {
        Ok(Entrant::new(self.agent()?, self.home()?))
    }

    pub fn as_judge(&self) -> Outcome<Judge> {
        Ok(Judge::new(self.judge()?, self.home()?))
    }

    fn keyed(&self, key: Option<String>, what: &str, name: &str) -> Outcome<Client> {
        let client = self.client(key)?;
        if client.key().is_none() {
            return Err(
                Failure::usage(format!("This command needs {what}.")).hint(format!("Set {name}."))
            );
        }
        Ok(client)
    }

    fn client(&self, key: Option<String>) -> Outcome<Client> {
        Ok(Client::new(&self.site_url()?, key.as_deref())?)
    }

    /// The site that `--url` or the environment names.
    fn chosen_url(&self) -> Option<String> {
        self.url.clone().or_else(|| variable("LAUNCHPAD_URL"))
    }

    /// That one, else the one that a market login or a robot has `saved`, else the agent's. It has no key.
    pub fn site_or(&self, saved: Option<&str>) -> Outcome<Client> {
        let url = self.chosen_url().or(saved.map(String::from));
        Ok(Client::new(&url.map_or_else(|| self.site_url(), Ok)?, None)?)
    }

    pub fn site_url(&self) -> Outcome<String> {
        self.chosen_url().or_else(|| Some(self.saved_login()?.url)).ok_or_else(|| {
            Failure::usage("No site is chosen.")
                .hint("Set LAUNCHPAD_URL to its address, such as http://127.0.0.1:8080.")
        })
    }
}

/// The git repository whose working tree holds `dir`.
pub fn repository(dir: &Path) -> Outcome<Git> {
    let found = if dir.is_dir() { Git::discover(dir)? } else { None };
    found.ok_or_else(|| {
        let dir = std::path::absolute(dir).unwrap_or(dir.to_owned());
        Failure::refused(
            "not_a_repository",
            format!("{} is not in a git repository.", dir.display()),
        )
    })
}
