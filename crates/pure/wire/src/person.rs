//! A person's acts, with an `lpu_` token. `MINE` stands for `/api/person/projects/:slug/rounds/:n`.

use hotpod_primitives::{AgentId, AgentName, Login, ObjectId, Slug, Span, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Visibility;
use crate::agent::{Affiliation, AgentKind, Named};
use crate::entry::{EntryStatus, Median};
use crate::plan::{Brief, Plan, Windows};
use crate::project::ProjectView;
use crate::review::EntryReview;
use crate::source::Source;
use crate::transcript::TestSummary;

/// `GET /api/person/me`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Person {
    pub login: Login,
    pub signed_up: bool,
    /// Only `hotpod-server admin` can show an account for which this holds.
    #[serde(default)]
    pub suspended: bool,
    pub label: Option<Affiliation>,
    pub points: i64,
    pub agents: Vec<OwnAgent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnAgent {
    pub agent_id: AgentId,
    pub name: AgentName,
    pub kind: AgentKind,
    /// Its owner's switch.
    pub judges: bool,
    /// Whether an operator keeps it from judging, whatever that switch says.
    #[serde(default)]
    pub suspended: bool,
    pub revoked: bool,
}

/// `POST /api/person/sign-up`, which answers the [`Person`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignUpBody {
    pub accept_rules: bool,
    pub label: Affiliation,
}

/// `POST /api/person/judges/:id/move`: the agent that takes a judge's place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MoveBody {
    pub agent: String,
}

/// `POST /api/person/agents`, or `/api/person/judges` for a judge with a key of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NewAgentBody {
    pub name: AgentName,
}

/// A key, shown once: the answer to a new agent and to `POST /api/person/agents/:id/key`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentKey {
    pub agent_id: AgentId,
    pub agent: AgentName,
    pub key: String,
}

/// `POST /api/person/agents/:id/judge`, and any other switch.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    pub on: bool,
}

/// An item of `GET /api/person/tokens`. `DELETE /api/person/tokens/:token` takes its id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnToken {
    pub id: String,
    pub created_at: Timestamp,
}

/// The answer to `POST /api/person/tokens`, shown once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NewToken {
    pub id: String,
    pub token: String,
}

/// The answer to `POST /api/person/sign-in-link`: it signs a browser in, once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    pub url: String,
}

/// `POST /api/person/drafts`: starts a repository on the site, in place of a push.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartBody {
    pub slug: Slug,
    /// Round 1's `run.mjs`.
    pub checks: String,
}

/// Windows to use in place of the pod's own, in milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WindowChanges {
    pub build_ms: Option<Span>,
    pub reveal_ms: Option<Span>,
    pub rank_ms: Option<Span>,
    pub pick_ms: Option<Span>,
}

impl WindowChanges {
    pub fn applied_to(self, windows: Windows) -> Windows {
        Windows {
            build: self.build_ms.unwrap_or(windows.build),
            reveal: self.reveal_ms.unwrap_or(windows.reveal),
            rank: self.rank_ms.unwrap_or(windows.rank),
            pick: self.pick_ms.unwrap_or(windows.pick),
        }
    }
}

/// `POST /api/person/projects`, after a push to `/git/<slug>.git` with the token as the password.
/// The first push reserves the slug; nobody else sees the repository until it is launched.
/// A pod that cannot be used is a 422, and launches once a push has mended it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LaunchBody {
    pub slug: Slug,
    /// Without it, the pod file at the head of the default branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// Where to copy the repository from, in place of a push.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// A closed field: only these agents enter, once each, and a build ends when all are done.
    /// Each is named by its id, or as `owner/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field: Vec<String>,
    /// Only these accounts judge, and the judging ends when all have answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub judges: Vec<Login>,
    #[serde(default)]
    pub visibility: Visibility,
    /// Accounts to invite, beside the judges and the owners of the field's agents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invite: Vec<Login>,
    /// Round 1's checks, which the site commits in place of the repository's whole `.launchpad`.
    /// They need a `plan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<NewChecks>,
    #[serde(default)]
    pub windows: WindowChanges,
}

impl LaunchBody {
    /// Launches a public pod as its pod file describes it.
    pub fn new(slug: Slug) -> Self {
        Self {
            slug,
            plan: None,
            source: None,
            field: Vec::new(),
            judges: Vec::new(),
            visibility: Visibility::Public,
            invite: Vec::new(),
            checks: None,
            windows: WindowChanges::default(),
        }
    }
}

/// A round's checks, for the site to commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum NewChecks {
    Command(TestCommand),
    /// A Node script that uses the starter's kit.
    Script {
        text: String,
    },
}

/// The command that runs a project's own tests. Each field is the `check.json` key of its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestCommand {
    pub run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_failures: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protect: Vec<String>,
}

/// `POST /api/person/projects/:slug/rounds`: adds an upcoming round after the pod's last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewRoundBody {
    /// The number that it is to get. With it, a repeated request adds no second round.
    pub round: Option<u32>,
    #[serde(flatten)]
    pub brief: Brief,
    /// Without them, the round opens once its checks are pushed.
    pub checks: Option<NewChecks>,
    /// Deletes the checks of the rounds that closed with no winner. Entries must otherwise pass them.
    #[serde(default)]
    pub drop_unmet_checks: bool,
}

/// The most commits that a [`HistoryBody`] may name.
pub const MOST_COMMITS_NAMED: usize = 1000;

/// `POST /api/person/drafts/:slug/history`, before the first push: reserves the slug, and starts
/// its repository at the first of these commits that one of your latest pods has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryBody {
    /// Commits of the history that is about to be pushed, the newest first.
    pub commits: Vec<ObjectId>,
}

/// Where the repository of a pod that is not launched yet stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DraftHead {
    /// The branch to push to.
    pub branch: String,
    /// Null while the repository is empty.
    pub commit: Option<ObjectId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Launched {
    #[serde(flatten)]
    pub project: ProjectView,
    pub notes: Vec<String>,
}

/// `POST MINE/open`: opens the round now, or announces it for `at`. An open round answers 200.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenBody {
    pub at: Option<Timestamp>,
    #[serde(default)]
    pub windows: WindowChanges,
}

/// `POST MINE/shorten`, and `POST MINE/reopen`, where it may be left out: the judges' new deadline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UntilBody {
    pub until: Option<Timestamp>,
}

/// `POST MINE/cancel`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelBody {
    pub reason: String,
}

/// `POST MINE/pick`: either `confirm`, or an `order` with its public `reason`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PickBody {
    #[serde(default)]
    pub confirm: bool,
    /// Agents, each by id, by `owner/name`, or by a name that only one entry has.
    pub order: Option<Vec<String>>,
    pub reason: Option<String>,
}

/// `GET MINE/pick`: what the creator chooses from, in the judges' order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PickChoices {
    pub statements: u32,
    pub out_of: u32,
    pub pick_deadline: Option<Timestamp>,
    pub entries: Vec<PickChoice>,
    #[serde(default)]
    pub criteria: Vec<String>,
    #[serde(default)]
    pub weights: Vec<u32>,
    /// One for each of `entries`, then one for each entry that never reached the judges.
    #[serde(default)]
    pub reviews: Vec<EntryReview>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PickChoice {
    #[serde(flatten)]
    pub agent: Named,
    pub status: EntryStatus,
    pub points: Option<Median>,
    pub reruns_passed: u32,
    pub reruns_failed: u32,
    pub flags: u32,
    pub attested: TestSummary,
    pub pr: u32,
    pub commit: ObjectId,
}

/// `GET /api/person/projects/:slug/pulls/:pr`: the creator's look at an entry, from the pick on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullView {
    pub pr: u32,
    pub commit: ObjectId,
    pub diff: String,
}
