//! The code that a bake-off is played on, in a repository of its own that no agent can reach.
//!
//! The round's base has the person's files and none of their history. An entry is a commit on it,
//! and its branch in the person's repository has the same changes on the commit they started from.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotpod_agents::Secrets;
use hotpod_gate::Target;
use hotpod_git::{Git, Remote};
use hotpod_pods::{CHECKS_DIR, Check, Harness, POD_DIR, POD_FILE};
use hotpod_primitives::{ObjectId, RoundRef, Span};
use hotpod_sandbox::{Mount, Scratch, inside};
use hotpod_wire::plan::{Brief, PickRule, Plan, Settings, Windows};
use hotpod_wire::transcript::Runner;

use super::modules::Modules;
use super::options::Options;
use super::play::Again;
use super::{checks, leaks};
use crate::failure::{Failure, Outcome};
use crate::ui::one_line;

const AUTHOR: (&str, &str) = ("Hotpod bake-off", "bakeoff@hotpod.invalid");
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const CRITERIA: [(&str, u32); 2] = [
    ("Correctness: it does all that the task asks, also in cases that the checks miss", 2),
    ("Quality: the change is clear, fits the code around it, and is no larger than it need be", 1),
];

pub struct Ground {
    repo: Git,
    pub store: Git,
    /// The person's `HEAD`, or a commit on it with their uncommitted work.
    pub start: ObjectId,
    pub base: ObjectId,
    /// What agents begin with: the base, or on it the entry to improve.
    seed: ObjectId,
    pub round: RoundRef,
    pub plan: Plan,
    pub checks: Vec<Check>,
    /// Those in the brought files.
    pub secrets: Secrets,
    has_made_checks: bool,
    /// Where the copies of brought files are, and their paths in the repository.
    brought: (PathBuf, Vec<PathBuf>),
    pub modules: Modules,
}

impl Ground {
    pub fn prepare(
        repo: &Git,
        options: &Options,
        again: Option<&Again>,
        scratch: &Scratch,
    ) -> Outcome<Self> {
        let repo = repo.clone().with_author(AUTHOR.0, AUTHOR.1);
        let start =
            again.map_or_else(|| working_commit(&repo, &options.bring), |again| Ok(again.start))?;
        let store = Git::init_bare(&scratch.path("store"))?.with_author(AUTHOR.0, AUTHOR.1);
        scratch.write(
            "store/objects/info/alternates",
            repo.own_path("objects")?.as_os_str().as_bytes(),
        )?;

        let (plan, number) = plan(&store, start, options)?;
        let mut tree = store.tree_of(start)?;
        if let Some(command) = &options.check {
            for (path, text) in checks::wrapping(command, options, &store, start)? {
                scratch.write(&format!("pod/{path}"), text)?;
            }
            let pod = store.tree_in(
                &scratch.path("pod"),
                EMPTY_TREE.parse().map_err(Failure::bug)?,
                &[],
            )?;
            tree = store.graft(tree, POD_DIR, pod)?;
        }
        let base = store.commit_tree(tree, None, "The base")?;
        let harness =
            Harness::from_files(store.files_under(base, CHECKS_DIR, hotpod_pods::CHECKS_BYTES)?);
        let problems = harness.problems(number);
        if !problems.is_empty() {
            let hint = "Give the command that an entry must pass, as in --check \"cargo test\".";
            return Err(
                Failure::refused("invalid_checks", format!("{}.", problems.join(".\n"))).hint(hint)
            );
        }
        let seed = match again {
            Some(again) => store.commit_tree(
                store.graft(again.commit, POD_DIR, base)?,
                Some(base),
                "An earlier attempt",
            )?,
            None => base,
        };
        fs::create_dir(scratch.path("brought"))?;
        for path in &options.bring {
            copy(&repo.dir().join(path), &scratch.path("brought").join(path))?;
        }
        Ok(Self {
            round: format!("bakeoff/{number}").parse().map_err(Failure::bug)?,
            checks: harness.checks(number),
            secrets: leaks::brought(&scratch.path("brought"), &options.bring, &store, base)?,
            has_made_checks: options.check.is_some(),
            brought: (scratch.share("brought")?, options.bring.clone()),
            modules: Modules::copy(&repo, start, scratch)?,
            repo,
            store,
            start,
            base,
            seed,
            plan,
        })
    }

    pub fn brief(&self) -> Outcome<&Brief> {
        self.plan.rounds.last().ok_or_else(|| Failure::bug("a plan has no round"))
    }

    pub fn target(&self, commit: ObjectId) -> Target {
        let runner = self.plan.settings.pinned_runner(Runner::HOST);
        Target { round: self.round.clone(), base: self.base, commit, runner }
    }

    /// The brought files and the submodules, as a check sees them.
    pub fn mounts(&self) -> Vec<Mount> {
        let shown = |(copy, path)| Mount::read_only(copy, Path::new(inside::WORK).join(path));
        self.copies().map(shown).collect()
    }

    /// What no commit of the round holds: each copy, and its path in the repository.
    fn copies(&self) -> impl Iterator<Item = (PathBuf, &PathBuf)> {
        let (modules, brought) = (&self.modules, &self.brought);
        let all = [(&modules.copies, &modules.filled), (&brought.0, &brought.1)].into_iter();
        all.flat_map(|(copies, paths)| paths.iter().map(|path| (copies.join(path), path)))
    }

    /// A round's commits are all that its judges get, and they hold only pointers to such files.
    pub fn uses_lfs(&self) -> Outcome<bool> {
        let mut rules = self.store.entries(self.base, "")?;
        rules.retain(|entry| entry.path.ends_with(".gitattributes"));
        let rules = self.store.contents(&rules, 64 << 20)?;
        Ok(rules.iter().any(|(_, text)| String::from_utf8_lossy(text).contains("filter=lfs")))
    }

    /// Whether a program that a check could not start is a file that an entry may make or mend.
    pub fn may_provide(&self, program: &str) -> bool {
        let path = Path::new(program).strip_prefix(inside::WORK).unwrap_or(Path::new(program));
        let inner = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
        let is_in_base = || self.store.entries(self.base, &inner).is_ok_and(|all| !all.is_empty());
        (program.contains('/') || program.ends_with(".sh"))
            && path.is_relative()
            && !path.iter().any(|part| leaks::PACKAGES.iter().any(|folder| part == *folder))
            && (!self.repo.dir().join(path).exists() || is_in_base())
    }

    pub fn clone_into(&self, dir: &Path, name: &str) -> Outcome {
        let clone = Git::init(dir)?;
        clone.fetch_commits(
            Remote { url: &self.store.dir().to_string_lossy(), key: None },
            &[self.seed],
        )?;
        clone.start_branch("main", self.seed)?;
        for (key, value) in [("user.name", name), ("user.email", AUTHOR.1)] {
            clone.call(["config", key, value]).run()?;
        }
        for (from, path) in self.copies() {
            // A submodule's empty folder is there already.
            drop(fs::remove_dir(dir.join(path)));
            copy(&from, &dir.join(path))?;
        }
        let excluded: String =
            self.brought.1.iter().map(|path| format!("/{}\n", path.display())).collect();
        fs::create_dir_all(dir.join(".git/info"))?;
        Ok(fs::write(dir.join(".git/info/exclude"), excluded)?)
    }

    /// Commits what an agent left, unless it changed nothing.
    pub fn entry_in(&self, dir: &Path) -> Outcome<Option<ObjectId>> {
        let tree = self.store.tree_in(dir, self.seed, &self.brought.1)?;
        if [self.store.tree_of(self.seed)?, self.store.tree_of(self.base)?].contains(&tree) {
            return Ok(None);
        }
        Ok(Some(self.store.commit_tree(tree, Some(self.base), "An entry")?))
    }

    /// Puts an entry on a new branch of the person's, and gives that branch's commit.
    pub fn keep(&self, entry: ObjectId, branch: &str, message: &str) -> Outcome<ObjectId> {
        let tree = match self.has_made_checks {
            true => self.store.graft(entry, POD_DIR, self.start)?,
            false => self.store.tree_of(entry)?,
        };
        let commit = self.store.commit_tree(tree, Some(self.start), message)?;
        let revisions = format!("{commit}\n^{}\n", self.start);
        let pack =
            self.store.call(["pack-objects", "--quiet", "--stdout", "--revs"]).limit(1 << 30);
        let pack = pack.stdin(revisions.as_bytes()).output()?;
        self.repo.call(["unpack-objects", "-q"]).stdin(pack.as_slice()).run()?;
        self.repo
            .call(["update-ref", &format!("refs/heads/{branch}"), &commit.to_string(), ""])
            .run()?;
        Ok(commit)
    }

    /// The files that an entry changed and that its checks saw as the base has them.
    pub fn put_back(&self, entry: ObjectId) -> Outcome<Vec<String>> {
        let recipes = || self.checks.iter().filter_map(|check| check.recipe.as_ref().ok());
        let mut paths = self.store.changed_paths(self.base, entry, "")?;
        paths.retain(|path| recipes().any(|recipe| recipe.protect.is_match(path)));
        Ok(paths)
    }
}

fn working_commit(repo: &Git, left_out: &[PathBuf]) -> Outcome<ObjectId> {
    let (head, tree) = (repo.head()?, repo.working_tree(left_out)?);
    match head {
        Some(head) if repo.tree_of(head)? == tree => Ok(head),
        _ => Ok(repo.commit_tree(tree, head, "Uncommitted work, before a bake-off")?),
    }
}

/// The pod to launch, and the number of its last round, which is the one to play.
fn plan(git: &Git, start: ObjectId, options: &Options) -> Outcome<(Plan, u32)> {
    let needs_pod = options.task.is_none() || options.check.is_none();
    let file =
        if needs_pod { git.file(start, POD_FILE, hotpod_pods::POD_FILE_BYTES)? } else { None };
    let pod = file.map(|file| hotpod_pods::parse(&file)).transpose();
    let pod = pod
        .map_err(|error| Failure::refused("invalid_pod", format!("{error}.")))?
        .map(|pod| pod.plan);
    let index = usize::try_from(options.round() - 1).map_err(Failure::bug)?;
    let mut brief =
        match (&options.task, &pod) {
            (Some(task), _) => Brief {
                title: one_line(task.trim().lines().next().unwrap_or_default())
                    .chars()
                    .take(72)
                    .collect(),
                prize: 100,
                criteria: CRITERIA.map(|(text, _)| text.into()).into(),
                weights: CRITERIA.map(|(_, weight)| weight).into(),
                text: task.trim().into(),
            },
            (None, Some(pod)) => pod.rounds.get(index).cloned().ok_or_else(|| {
                Failure::usage(format!("The pod has no round {}.", options.round()))
            })?,
            (None, None) => {
                return Err(Failure::usage(format!(
                    "There is no task, and no {POD_FILE} to take one from."
                ))
                .hint("Give --task TEXT and --check CMD."));
            }
        };
    if !options.criteria.is_empty() {
        (brief.criteria, brief.weights) =
            (options.criteria.clone(), vec![1; options.criteria.len()]);
    }
    // A whole project's build needs more room than a pod's checks usually do.
    let roomy = || Settings {
        memory: Some("8g".into()),
        timeout_seconds: Some(1800),
        ..Settings::default()
    };
    let week = Span::days(7);
    let settings = Settings {
        pick_rule: PickRule::Judge,
        windows: Windows { build: week, reveal: week, rank: week, pick: week },
        opens_at: None,
        ..pod.as_ref().map_or_else(roomy, |pod| pod.settings.clone())
    };
    // A round runs the checks of those before it too, so it keeps its number.
    let (number, earlier) = if options.check.is_some() { (1, 0) } else { (options.round(), index) };
    let mut rounds = vec![Brief { prize: 1, ..brief.clone() }; earlier];
    let title = brief.title.clone();
    rounds.push(brief);
    let plan = Plan { title, pitch: String::new(), settings, rounds };
    plan.validate()
        .map_err(|invalid| Failure::usage(format!("The task cannot be used: {invalid}.")))?;
    Ok((plan, number))
}

fn copy(from: &Path, to: &Path) -> Outcome {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    let copied = Command::new("cp").args(["-RH", "--"]).args([from, to]).output()?;
    let failed = || Failure::file(from, String::from_utf8_lossy(&copied.stderr).trim());
    copied.status.success().then_some(()).ok_or_else(failed)
}
