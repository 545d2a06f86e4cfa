//! A bake-off from start to end.

use hotpod_client::Client;
use hotpod_git::Remote;
use hotpod_primitives::{AgentName, ObjectId, Span, words};
use hotpod_process::together;
use hotpod_sandbox::Scratch;
use hotpod_wire::person::{CancelBody, LaunchBody, OpenBody};
use hotpod_wire::round::RoundStatus;
use parking_lot::Mutex;

use super::baseline::check_base;
use super::board::Board;
use super::crew::Crew;
use super::ground::Ground;
use super::options::Options;
use super::record::{EXPORT, Entry, REPORT, Record, Shelf};
use super::report;
use super::signals::{catch_signals, interrupted, unless};
use super::site::Site;
use crate::commands::{export, reveal};
use crate::context::{Acting, Context};
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, now};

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
        if ground.uses_lfs()? {
            ui.warn("Agents, checks and judges get only pointers to Git LFS files.");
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

        let sealed =
            together(entrants.iter().map(|(player, acting)| || self.build(player, acting)))?;
        if self.crew.is_stopped() {
            return Err(interrupted());
        }
        let sealed: Vec<_> = entrants
            .iter()
            .zip(sealed)
            .filter_map(|((_, acting), sealed)| sealed.then_some(acting))
            .collect();
        together(sealed.iter().map(|acting| {
            || reveal::run(acting, reveal::Arguments { round: round.clone(), transcript: None })
        }))?;
        if self.status(&creator)? == RoundStatus::Judging {
            together(judges.iter().map(|(player, acting)| || self.judge(player, acting)))?;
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
