//! Makes a finished bake-off's evidence, by playing its verdicts and scores as a round on a private site.
//!
//! The round's base has the person's files and none of their history.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use hotpod_client::Client;
use hotpod_entering::Entrant;
use hotpod_export::Existing;
use hotpod_git::{Git, Kind, Remote, Stored};
use hotpod_home::Home;
use hotpod_pods::{CHECKS_BYTES, CHECKS_DIR, Check, Harness, POD_DIR};
use hotpod_primitives::{AgentId, AgentName, ObjectId, RoundRef, Slug, Span, Timestamp};
use hotpod_wire::entry::Setup;
use hotpod_wire::judge::Findings;
use hotpod_wire::person::{CancelBody, LaunchBody, OpenBody, PickBody, UntilBody};
use hotpod_wire::round::RoundStatus;
use hotpod_wire::transcript::{
    CheckResult, CheckStatus, GateProtocol, GateResult, Runner, TestResult, TestStatus, Transcript,
};
use serde_json::json;

use crate::site::Site;
use crate::task::{Task, command_in};
use crate::work_folder::WorkFolder;
use crate::{AUTHOR, BakeoffEntry, BakeoffError, EXPORT, Judge, Machine, Record, Result, Shelf};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const NO_CHECK: &str = "no check";

/// Gives the export's file, which the first call makes.
pub fn export(shelf: &Shelf, record: &Record, machine: &Machine) -> Result<PathBuf> {
    let file = shelf.folder(record.number).join(EXPORT);
    if file.exists() {
        return Ok(file);
    }
    let _hold = shelf.hold(record.number)?;
    if record.settled.is_none() {
        return Err(BakeoffError::Unfinished(record.number));
    }
    shelf.require_entries(record)?;
    let work = WorkFolder::new(&machine.work_folders()?)?;
    let site = Site::start(work.path("site"))?;
    let replay = Replay::prepare(shelf, record, &work, &site)?;
    replay.play()?;
    hotpod_export::save(&replay.creator, &replay.round, &file, Existing::Replace, &mut |_| {})?;
    Ok(file)
}

/// The name of a bake-off's pod.
pub(crate) fn slug(number: u32) -> Result<Slug> {
    Ok(format!("bakeoff-{number}").parse().map_err(io::Error::other)?)
}

struct Replay<'a> {
    record: &'a Record,
    task: Task,
    site: &'a Site,
    creator: Client,
    home: PathBuf,
    store: Git,
    round: RoundRef,
    base: ObjectId,
    /// In the order in which they are sealed.
    entries: Vec<(&'a BakeoffEntry, Transcript)>,
}

impl<'a> Replay<'a> {
    fn prepare(
        shelf: &Shelf,
        record: &'a Record,
        work: &WorkFolder,
        site: &'a Site,
    ) -> Result<Self> {
        let store = Git::init_bare(&work.path("store"))?.with_author(AUTHOR.0, AUTHOR.1);
        let objects = shelf.repo.own_path("objects")?;
        fs::write(work.path("store/objects/info/alternates"), objects.as_os_str().as_bytes())?;
        let task = Task::read(&store, record.start, &record.options)?;
        let pod =
            if task.has_pod_checks { None } else { Some(pod_of_command(&store, record, work)?) };
        let tree_of = |commit| match pod {
            Some(pod) => store.graft(commit, POD_DIR, pod),
            None => store.tree_of(commit),
        };
        let base = store.commit_tree(tree_of(record.start)?, None, "The base")?;
        let harness = Harness::from_files(store.files_under(base, CHECKS_DIR, CHECKS_BYTES)?);
        let round = RoundRef::new(slug(record.number)?, task.round);
        let mut entries = Vec::new();
        for (entry, commit) in record.built() {
            let mut tree = tree_of(commit)?;
            if entries.iter().any(|(_, earlier): &(_, Transcript)| earlier.bundle_hash == tree) {
                tree = marked(&store, tree, &entry.name)?;
            }
            let checks = checks_of(record, entry);
            let harness_touched = !store.changed_paths(base, tree, CHECKS_DIR)?.is_empty();
            let transcript = Transcript {
                protocol: GateProtocol::V1,
                project: round.project.clone(),
                round: round.number,
                commit: store.commit_tree(
                    tree,
                    Some(base),
                    &format!("The entry of {}", entry.name),
                )?,
                bundle_hash: tree,
                harness_digest: harness.digest(),
                runner: task.plan.settings.pinned_runner(Runner::HOST),
                result: GateResult::of(harness_touched, &checks),
                base,
                harness_touched,
                checks,
            };
            entries.push((entry, transcript));
        }
        let creator = site.add_account("creator")?;
        Ok(Self {
            record,
            task,
            site,
            creator,
            home: work.path("home"),
            store,
            round,
            base,
            entries,
        })
    }

    fn play(&self) -> Result<()> {
        self.site.add_account("entrants")?;
        let mut field = Vec::new();
        let mut agents = Vec::new();
        for seat in &self.record.options.lineup.agents {
            let (id, client) = self.site.add_agent("entrants", &seat.name)?;
            field.push(id);
            agents.push((&seat.name, client));
        }
        let mut judges = Vec::new();
        for (judge, count) in self.record.complete_judges().into_iter().zip(1..) {
            let login = format!("judge-{count}");
            self.site.add_account(&login)?;
            judges.push((judge, self.site.add_agent(&login, &judge.name)?.1));
        }
        self.launch(field)?;

        let mut entrants = Vec::new();
        for (entry, transcript) in &self.entries {
            for (_, client) in agents.extract_if(.., |(name, _)| **name == entry.name) {
                let entrant = Entrant::new(client, Home::at(self.home.clone()));
                let run = entry.run.clone();
                let (harness, model) = run.map(|run| (run.client, run.model)).unwrap_or_default();
                entrant.seal_checked(
                    &self.store,
                    transcript.clone(),
                    Setup { harness, model, ..Setup::default() },
                )?;
                entrants.push(entrant);
                // Of two entries with equal points, the one that was sealed a millisecond earlier wins.
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        }
        for (_, client) in agents {
            client.withdraw(&self.round)?;
        }
        for entrant in entrants {
            entrant.reveal(&self.round, &mut |_| {})?;
        }
        for (judge, client) in judges {
            self.submit(judge, client)?;
        }
        self.end_judging()?;
        self.settle()
    }

    fn launch(&self, field: Vec<AgentId>) -> Result<()> {
        let Self { round, creator, .. } = self;
        let remote = Remote { url: &creator.repo_url(&round.project), key: creator.key() };
        self.store.push(remote, self.base, "main")?;
        let mut plan = self.task.plan.clone();
        plan.settings.opens_at = (round.number > 1).then(|| now() + Span::days(1));
        creator.launch(&LaunchBody {
            plan: Some(plan),
            field: field.iter().map(AgentId::to_string).collect(),
            ..LaunchBody::new(round.project.clone())
        })?;
        for number in 1..round.number {
            let reason = "This bake-off plays a later round.".into();
            creator
                .cancel(&RoundRef::new(round.project.clone(), number), &CancelBody { reason })?;
        }
        creator.open(round, &OpenBody::default())?;
        Ok(())
    }

    /// A judge's labels hide who built what, so entries are found by their trees.
    fn submit(&self, judge: &Judge, client: Client) -> Result<()> {
        let signer = hotpod_judge::Judge::new(client, Home::at(self.home.clone()));
        let mut findings = Findings::default();
        for labelled in signer.job(&self.round)?.entries {
            let found = self.entries.iter().find(|(_, it)| it.bundle_hash == labelled.tree);
            if let Some((entry, transcript)) = found {
                findings.reruns.insert(labelled.label.clone(), transcript.text());
                findings.scores.extend(
                    judge.score_of(&entry.name).map(|score| (labelled.label, score.clone())),
                );
            }
        }
        signer.submit_findings(&self.round, findings)?;
        Ok(())
    }

    /// Ends a judging that waits for a judge that there never was.
    fn end_judging(&self) -> Result<()> {
        let mut margin = Span::from_millis(50);
        while self.status()? == RoundStatus::Judging {
            match self.creator.shorten(&self.round, &UntilBody { until: Some(now() + margin) }) {
                Ok(_) => drop(self.creator.await_round(&self.round, RoundStatus::Pick, 30)?),
                // The moment had passed when the site read it.
                Err(error) if error.status() == Some(400) && margin < Span::seconds(20) => {
                    margin = margin * 2
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Fails unless the round ends as the bake-off did.
    fn settle(&self) -> Result<()> {
        let Record { order, settled, .. } = self.record;
        if self.status()? == RoundStatus::Pick {
            let order = Some(order.iter().map(AgentName::to_string).collect());
            self.creator
                .pick(&self.round, &PickBody { confirm: false, order, reason: settled.clone() })?;
        }
        let pick = self.creator.public_round(&self.round)?.pick;
        let placed: Vec<_> =
            pick.into_iter().flat_map(|pick| pick.order).map(|named| named.agent).collect();
        if placed != *order {
            return Err(BakeoffError::SiteFailed("its order differs from the bake-off's.".into()));
        }
        Ok(())
    }

    fn status(&self) -> Result<RoundStatus> {
        Ok(self.creator.public_round(&self.round)?.facts.summary.status)
    }
}

/// A tree whose `.launchpad` makes the bake-off's command a pod's check.
fn pod_of_command(store: &Git, record: &Record, work: &WorkFolder) -> Result<ObjectId> {
    let check = match &record.options.checking.check {
        Some(command) => {
            let run = command_in(&record.options.folder, command);
            json!({"name": format!("{command:.200}"), "run": run, "report": "exit-code"})
        }
        None => json!({"name": NO_CHECK, "run": "true", "report": "exit-code"}),
    };
    hotpod_durable::write(
        &work.path("pod").join(Check::path(1)),
        format!("{check:#}\n").as_bytes(),
    )?;
    Ok(store.tree_in(&work.path("pod"), EMPTY_TREE.parse().map_err(io::Error::other)?, &[])?)
}

/// `tree` with its agent's name in one more file, which tells it from an earlier entry just like it.
fn marked(store: &Git, tree: ObjectId, name: &AgentName) -> Result<ObjectId> {
    let id = store.call(["hash-object", "-w", "--stdin"]).stdin(name.as_str().as_bytes()).id()?;
    let mark = (format!("{POD_DIR}/built-by").into(), Some(Stored { kind: Kind::File, id }));
    Ok(store.tree_with(tree, &[mark].into())?)
}

/// A round takes a check as passed only if a test in it passed.
fn checks_of(record: &Record, entry: &BakeoffEntry) -> Vec<CheckResult> {
    let mut checks = entry.checks.clone();
    if record.has_no_check {
        checks.push(CheckResult {
            round: 1,
            name: NO_CHECK.into(),
            status: CheckStatus::Passed,
            tests: Vec::new(),
        });
    }
    for check in checks.iter_mut().filter(|check| check.status == CheckStatus::Passed) {
        if !check.tests.iter().any(|test| test.status == TestStatus::Passed) {
            check.tests = vec![TestResult { name: check.name.clone(), status: TestStatus::Passed }];
        }
    }
    checks
}

fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}
