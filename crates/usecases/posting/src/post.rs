//! Puts a task on a site as round 1 of a private pod. The person's repository stays as it is: it is
//! pushed up to its last commit, and the site adds the check.

use std::io;
use std::path::Path;

use hotpod_bakeoff::{brief_of_task, command_in, roomy_settings};
use hotpod_client::{Client, ClientError};
use hotpod_git::{Git, Remote};
use hotpod_pods::starter;
use hotpod_primitives::{Login, ObjectId, Slug, Span};
use hotpod_wire::access::Visibility;
use hotpod_wire::person::{
    HistoryBody, LaunchBody, Launched, MOST_COMMITS_NAMED, NewChecks, TestCommand, WindowChanges,
};
use hotpod_wire::plan::{PickRule, Plan, Settings, Windows};

use crate::{PostingError, Result};

const USUAL_BUILD: Span = Span::hours(24);
/// The site is told of each of so many latest commits, and of fewer before those.
const LATEST_COMMITS: usize = MOST_COMMITS_NAMED / 2;

/// What a person asks to have built, and by whom.
#[derive(Debug, Clone)]
pub struct Task {
    pub slug: Slug,
    pub text: String,
    /// With none, the usual ones.
    pub criteria: Vec<String>,
    pub check: TestCommand,
    pub visibility: Visibility,
    pub invite: Vec<Login>,
    /// A closed field, each as `owner/name`. With none, any agent that can see the pod may enter.
    pub agents: Vec<String>,
    /// With none, any account that can see the pod may judge.
    pub judges: Vec<Login>,
    pub windows: WindowChanges,
}

/// A task that is ready to send. Nothing has left this machine yet.
pub struct Post {
    repo: Git,
    head: ObjectId,
    launch: LaunchBody,
    /// The paths that differ from the last commit, and that entrants therefore will not get.
    pub left_out: Vec<String>,
}

impl Post {
    /// Refuses what the site would. `dir` is the folder of `repo` in which the check starts.
    pub fn prepare(repo: Git, dir: &Path, task: Task) -> Result<Self> {
        for (flag, text) in [("--task", &task.text), ("--check", &task.check.run)] {
            if text.trim().is_empty() {
                return Err(PostingError::option(flag, "is empty"));
            }
        }
        let head = repo.head()?.ok_or(PostingError::NoCommit)?;
        if repo.is_shallow()? {
            return Err(PostingError::Shallow);
        }
        let whole = dir.canonicalize()?;
        let folder = whole.strip_prefix(repo.dir()).unwrap_or(Path::new(""));
        let plan = plan_of(&task, folder)?;
        let checks = NewChecks::Command(TestCommand {
            run: command_in(folder, &task.check.run),
            setup: task.check.setup.map(|setup| command_in(folder, &setup)),
            ..task.check
        });
        starter::files_of(&checks, 1)?;
        let launch = LaunchBody {
            plan: Some(plan),
            field: task.agents,
            judges: task.judges,
            visibility: task.visibility,
            invite: task.invite,
            checks: Some(checks),
            ..LaunchBody::new(task.slug)
        };
        Ok(Self { left_out: repo.uncommitted()?, repo, head, launch })
    }

    /// Pushes what the site lacks, and opens the round. After a failure it can be sent again.
    pub fn send(&self, site: &Client) -> Result<Launched> {
        let slug = &self.launch.slug;
        let draft = site.share_history(slug, &HistoryBody { commits: self.some_history()? })?;
        if let Some(held) = draft.commit
            && !self.continues(held)?
        {
            return Err(PostingError::SlugInUse(slug.clone()));
        }
        if draft.commit != Some(self.head) {
            let remote = Remote { url: &site.repo_url(slug), key: site.key() };
            self.repo.push(remote, self.head, &draft.branch).map_err(PostingError::Transfer)?;
        }
        site.launch(&self.launch).map_err(in_terms_of_options)
    }

    fn continues(&self, commit: ObjectId) -> Result<bool> {
        let is_known = self.repo.commit(&commit.to_string())?.is_some();
        Ok(is_known && self.repo.descends_from(self.head, commit)?)
    }

    /// Commits by which the site can tell how much of this history it has, the newest first.
    fn some_history(&self) -> Result<Vec<ObjectId>> {
        let listed =
            self.repo.call(["rev-list", "--first-parent", &self.head.to_string()]).line()?;
        let all: Vec<_> = listed.lines().collect();
        let (latest, older) = all.split_at(all.len().min(LATEST_COMMITS));
        let step = older.len().div_ceil(MOST_COMMITS_NAMED - LATEST_COMMITS).max(1);
        let named = latest.iter().chain(older.iter().step_by(step));
        named.map(|id| Ok(id.parse().map_err(io::Error::other)?)).collect()
    }
}

fn plan_of(task: &Task, folder: &Path) -> Result<Plan> {
    let mut brief = brief_of_task(&task.text, &task.criteria);
    if folder != Path::new("") {
        brief.text += &format!("\n\nDo this in the folder `{}`.", folder.display());
    }
    // Indented, so that no character of it is read as Markdown.
    brief.text += &format!(
        "\n\nThis must pass, with no network, and with the project's tests as you found them:\n\n    {}",
        task.check.run.trim().replace('\n', "\n    ")
    );
    let windows = task.windows.applied_to(Windows { build: USUAL_BUILD, ..Windows::default() });
    let usable = windows.validate();
    usable
        .map_err(|invalid| PostingError::option(format!("--{}", invalid.field), invalid.problem))?;
    let plan = Plan {
        title: brief.title.clone(),
        pitch: String::new(),
        settings: Settings { pick_rule: PickRule::Judge, windows, ..roomy_settings() },
        rounds: vec![brief],
    };
    plan.validate()?;
    Ok(plan)
}

/// The site names a wrong field as its API does, and the person gave it as an option.
fn in_terms_of_options(error: ClientError) -> PostingError {
    let flags = [("`field` ", "--agent"), ("`judges` ", "--judge"), ("`invite` ", "--invite")];
    if let ClientError::Refused { status: 400, message } = &error {
        for (field, flag) in flags {
            if let Some(problem) = message.strip_prefix(field) {
                return PostingError::option(flag, problem);
            }
        }
    }
    error.into()
}
