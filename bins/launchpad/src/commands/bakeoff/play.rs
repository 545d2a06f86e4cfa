//! A bake-off from start to end, and what Ctrl-C does to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use hotpod_client::Client;
use hotpod_gate::CheckRun;
use hotpod_git::Remote;
use hotpod_primitives::{AgentName, ObjectId, Span, words};
use hotpod_sandbox::Scratch;
use hotpod_wire::person::{CancelBody, LaunchBody, OpenBody};
use hotpod_wire::round::RoundStatus;
use hotpod_wire::transcript::{CheckStatus, GateResult};
use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::board::Board;
use super::crew::Crew;
use super::ground::Ground;
use super::options::Options;
use super::record::{EXPORT, Entry, REPORT, Record, Shelf};
use super::report;
use super::site::Site;
use crate::checking;
use crate::commands::{export, reveal};
use crate::context::{Acting, Context};
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, now};

/// As a shell reports Ctrl-C.
const INTERRUPTED: u8 = 130;

/// An earlier entry to improve.
pub struct Again {
    pub start: ObjectId,
    pub commit: ObjectId,
    /// The attempts that led to it, and itself last.
    pub attempts: Vec<ObjectId>,
    /// The end of the agents' prompt.
    pub feedback: String,
}

pub struct Game<'a> {
    pub ui: Ui,
    pub number: u32,
    pub options: &'a Options,
    pub feedback: &'a str,
    pub shelf: &'a Shelf,
    pub scratch: &'a Scratch,
    pub ground: &'a Ground,
    pub crew: Crew,
    pub board: Board,
    site: Site,
    record: Mutex<Record>,
}

pub fn run(
    context: &Context,
    shelf: &Shelf,
    options: Options,
    again: Option<Again>,
    yes: bool,
) -> Outcome {
    let (ui, lineup, server) = (context.ui, &options.lineup, Site::program()?);
    lineup
        .agents
        .iter()
        .chain(&lineup.judges)
        .try_for_each(|player| player.check_ready(!options.no_sandbox))?;
    let scratch = Scratch::new()?;
    scratch.gather_later_ones();
    let signalled = catch_signals()?;
    let ground = Ground::prepare(&shelf.repo, &options, again.as_ref(), &scratch)?;
    let acting = Acting {
        key: String::new(),
        home: scratch.path("home"),
        cache: context.cache()?,
        brought: ground.mounts(),
    };

    let before = || {
        for folder in &ground.modules.hollow {
            let (folder, fix) =
                (folder.display(), "`git submodule update --init --recursive` fills it");
            ui.warn(format!("The submodule {folder} is empty: {fix}."));
        }
        for folder in ground.modules.filled.iter().map(|folder| folder.display()) {
            ui.warn(format!("{folder} is a repository of its own, so no entry can change it."));
        }
        let passed = check_base(context, &ground)?;
        let [agents, judges] = [(&lineup.agents, "agent"), (&lineup.judges, "judge")]
            .map(|(all, noun)| words::counted(all.len(), noun));
        let warning = format!(
            "This starts {agents} and {judges}, for up to {} each, on your own accounts.",
            lineup.time()
        );
        if yes { Ok(passed) } else { ui.confirm(&warning, "--yes").map(|()| passed) }
    };
    let base_passed =
        unless(&signalled, ui, &scratch, before, || interrupted().hint("No agent was started."))?;

    let site = Site::start(server, scratch.path("site"))?;
    let (number, _hold) = shelf.reserve()?;
    let record = Record {
        number,
        options: options.clone(),
        brief: ground.brief()?.clone(),
        started_at: now(),
        start: ground.start,
        attempts: again.iter().flat_map(|again| again.attempts.clone()).collect(),
        base_passed,
        scratch: scratch.path(""),
        entries: lineup.agents.iter().map(|player| Entry::new(player.name.clone())).collect(),
        judges: Vec::new(),
        order: Vec::new(),
        settled: None,
    };
    shelf.save(&record)?;
    let game = Game {
        feedback: again.as_ref().map_or("", |again| &again.feedback),
        crew: Crew::new(!options.no_sandbox, ground.secrets.clone()),
        board: Board::new(ui),
        record: Mutex::new(record),
        options: &options,
        scratch: &scratch,
        ground: &ground,
        ui,
        number,
        shelf,
        site,
    };
    let played =
        unless(&signalled, ui, &scratch, || game.play(&acting), || game.abandon(interrupted()));
    played.map_err(|failure| game.abandon(failure))?;
    game.wind_up()?;
    report::tell(ui, shelf, &game.record.lock())
}

/// A second signal ends the program at once.
fn catch_signals() -> Outcome<Arc<AtomicBool>> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_shutdown(
            signal,
            INTERRUPTED.into(),
            signalled.clone(),
        )?;
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    Ok(signalled)
}

fn interrupted() -> Failure {
    Failure { exit: INTERRUPTED, ..Failure::refused("interrupted", "The bake-off was stopped.") }
}

/// Does `work`, unless a signal comes: then the program ends, and every sandbox with it, as `stop` says.
fn unless<T: Send>(
    signalled: &AtomicBool,
    ui: Ui,
    scratch: &Scratch,
    work: impl FnOnce() -> Outcome<T> + Send,
    stop: impl FnOnce() -> Failure,
) -> Outcome<T> {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() && !signalled.load(Ordering::SeqCst) {
            thread::sleep(Duration::from_millis(10));
        }
        if signalled.load(Ordering::SeqCst) {
            let code = ui.fail(&stop());
            // Checks that still run may be writing there.
            let _ = (0..5).find(|_| fs::remove_dir_all(scratch.path("")).is_ok());
            std::process::exit(code.into());
        }
        worker.join().map_err(|_| Failure::bug("a thread panicked"))?
    })
}

/// Does `work` for each of `all` at once.
fn each<T: Sync, R: Send>(all: &[T], work: impl Fn(&T) -> Outcome<R> + Sync) -> Outcome<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = all.iter().map(|one| scope.spawn(|| work(one))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| Failure::bug("a thread panicked"))?)
            .collect()
    })
}

/// Says whether the base passes. Checks that cannot run are found before an agent costs anything.
fn check_base(context: &Context, ground: &Ground) -> Outcome<bool> {
    let gate = checking::gate(context)?.showing(ground.mounts());
    let run = checking::run(
        context.ui,
        &gate,
        &ground.store,
        &ground.target(ground.base),
        "Before any change: ",
        false,
    )?;
    run.checks.iter().for_each(|check| context.ui.note(ground.secrets.redact(&check.account())));
    let message =
        format!("The checks cannot run:\n{}", ground.secrets.redact(run.failure_log().trim_end()));
    if run.checks.iter().any(|check| lacks_program(check, ground)) {
        return Err(Failure::refused("invalid_checks", message).hint(
            "Checks run at the repository's root, without what git ignores. Add what they need, as in --bring node_modules. No agent was started.",
        ));
    }
    if run.transcript.checks.iter().any(|check| check.status == CheckStatus::Error) {
        return Err(
            Failure::refused("invalid_checks", message).hint("Mend them. No agent was started.")
        );
    }
    let passed = run.transcript.result == GateResult::Pass;
    if passed {
        context.ui.warn("The checks pass already, so they show only that an entry breaks nothing.");
    }
    Ok(passed)
}

/// Whether a shell could not start a program, and no entry could change that.
fn lacks_program(check: &CheckRun, ground: &Ground) -> bool {
    let endings = [
        ": not found",
        ": command not found",
        ": No such file or directory",
        ": Permission denied",
    ];
    let mut programs = check.log.lines().filter_map(|line| {
        endings.iter().find_map(|ending| line.trim_end().strip_suffix(ending))?.rsplit(": ").next()
    });
    matches!(check.code, Some(126 | 127)) && !programs.any(|program| ground.may_provide(program))
}

impl Game<'_> {
    fn play(&self, acting: &Acting) -> Outcome {
        let (site, lineup, round) = (&self.site, &self.options.lineup, &self.ground.round);
        let with = |key| Context::acting(&site.url, Acting { key, ..acting.clone() });
        let person = with(site.add_account("creator")?);
        site.add_account("entrants")?;
        let (mut field, mut entrants) = (Vec::new(), Vec::new());
        for player in &lineup.agents {
            let made = site.add_agent("entrants", &player.name)?;
            field.push(made.agent_id);
            entrants.push((player, with(made.key)));
        }
        let mut judges = Vec::new();
        for (player, count) in lineup.judges.iter().zip(1..) {
            let login = format!("judge-{count}");
            site.add_account(&login)?;
            judges.push((player, with(site.add_agent(&login, &player.name)?.key)));
        }
        let creator = person.person()?;
        self.launch(&creator, field)?;

        let sealed = each(&entrants, |(player, acting)| self.build(player, acting))?;
        if self.crew.is_stopped() {
            return Err(interrupted());
        }
        let sealed: Vec<_> = entrants
            .iter()
            .zip(sealed)
            .filter_map(|((_, acting), sealed)| sealed.then_some(acting))
            .collect();
        each(&sealed, |acting| {
            reveal::run(acting, reveal::Arguments { round: round.clone(), transcript: None })
        })?;
        if self.status(&creator)? == RoundStatus::Judging {
            each(&judges, |(player, acting)| self.judge(player, acting))?;
            self.end_judging(&creator)?;
        }
        if self.status(&creator)? == RoundStatus::Pick {
            self.pick(&creator)?;
        }
        self.take_result(&creator, &entrants)?;
        let file = self.shelf.folder(self.number).join(EXPORT);
        export::run(&person, export::Arguments { round: round.clone(), file, force: true })
    }

    fn launch(&self, creator: &Client, field: Vec<hotpod_primitives::AgentId>) -> Outcome {
        let Ground { round, store, base, plan, .. } = self.ground;
        store.push(
            Remote { url: &creator.repo_url(&round.project), key: creator.key() },
            *base,
            "main",
        )?;
        let mut plan = plan.clone();
        plan.settings.opens_at = (round.number > 1).then(|| now() + Span::days(1));
        let slug = round.project.clone();
        creator.launch(&LaunchBody {
            slug,
            plan: Some(plan),
            source: None,
            field,
            windows: Default::default(),
        })?;
        for number in 1..round.number {
            let earlier = hotpod_primitives::RoundRef::new(round.project.clone(), number);
            creator.cancel(
                &earlier,
                &CancelBody { reason: "This bake-off plays a later round.".into() },
            )?;
        }
        creator.open(round, &OpenBody::default())?;
        Ok(())
    }

    pub fn status(&self, site: &Client) -> Outcome<RoundStatus> {
        Ok(site.public_round(&self.ground.round)?.facts.summary.status)
    }

    /// Changes the record, and saves it.
    pub fn update<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Outcome<T> {
        let mut record = self.record.lock();
        let answer = change(&mut record);
        self.shelf.save(&record).map(|()| answer)
    }

    pub fn edit<T>(&self, name: &AgentName, change: impl FnOnce(&mut Entry) -> T) -> Outcome<T> {
        let changed = self.update(|record| {
            record.entries.iter_mut().find(|entry| entry.name == *name).map(change)
        })?;
        changed.ok_or_else(|| Failure::bug("an agent has no entry in the record"))
    }

    /// Stops whatever runs, and writes the report.
    fn wind_up(&self) -> Outcome {
        self.crew.stop();
        self.board.close();
        self.site.stop();
        report::write(self.shelf, &self.record.lock())
    }

    fn abandon(&self, failure: Failure) -> Failure {
        let report = self.shelf.folder(self.number).join(REPORT);
        let written =
            self.wind_up().map(|()| format!(" See {}.", report.display())).unwrap_or_default();
        let hint = failure.hint.clone().unwrap_or_default();
        let kept = format!(
            "{hint} What the agents left is on the branches bakeoff/{}/*, for `bakeoff diff`, `apply` and `retry`.{written}",
            self.number
        );
        failure.hint(kept.trim_start())
    }
}
