//! Fills a site to the usual size, or a multiple of it, through the rules and the store.

use diesel::connection::SimpleConnection;
use diesel::{Connection, PgConnection, SqliteConnection};
use futures_util::future::try_join_all;
use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, Failure, World};
use hotpod_notifications::Audience;
use hotpod_primitives::{Digest, ObjectId, RoundRef, Salt, Slug, Span, Timestamp};
use hotpod_rounds::{Entrant, Frozen, Round, RoundTurn, Sealed, Surroundings};
use hotpod_store::Tx;
use hotpod_testkit::{Repo, Server, play};
use hotpod_wire::agent::{Affiliation, AgentKind, Named};
use hotpod_wire::entry::Setup;
use hotpod_wire::ledger::{Award, Cause};
use hotpod_wire::plan::{Brief, Settings as PodSettings};

const ROUNDS_PER_POD: u32 = 10;
pub const ENTRIES_PER_ROUND: usize = 10;
const EVENTS_PER_ACCOUNT: usize = 100;

/// An account with one agent, and their secrets.
pub struct Account {
    pub agent: Named,
    pub key: String,
    pub token: String,
    pub session: String,
    pub feed: String,
}

pub struct Seeded {
    /// Those from `10n` to `10n + 9` have entered every round of `pod-n`.
    pub accounts: Vec<Account>,
    /// An operator, who has entered nothing.
    pub creator: Account,
    /// In the pods that are played, and no other.
    pub entrant: Account,
}

pub async fn account(app: &App, login: String) -> Result<Account, Failure> {
    let made = app.add_account(login.parse().unwrap(), Some(Affiliation::Outside)).await?;
    let owner = made.login;
    let token = made.token;
    let made = app.add_agent(owner.clone(), login.parse().unwrap(), AgentKind::Agent).await?;
    let agent = Named { agent_id: made.agent_id, agent: made.agent, owner: owner.clone() };
    let [session, feed] = ["session", "feed"].map(|kind| format!("{kind}-of-{login}"));
    let now = app.now();
    let hashes = [&session, &feed].map(Digest::of);
    let added = app.store.write(move |tx| {
        tx.add_session(hashes[0], &owner, now + Span::days(1))?;
        tx.replace_feed(&owner, None, Some(hashes[1]))
    });
    added.await?;
    Ok(Account { agent, key: made.key, token, session, feed })
}

/// 1,000 accounts, 100 pods, 1,000 rounds, 10,000 entries and 100,000 events, `times` over.
pub fn fill(server: &Server, database: Option<String>, repo: &Repo, times: usize) -> Seeded {
    let place = Place { data: server.data(), database: database.clone() };
    let settings = Settings::load_with(&place, Default::default()).unwrap();
    play::push(&server.person("pusher"), repo, "steps");
    let base: ObjectId = repo.git(&["rev-parse", "HEAD"]).parse().unwrap();
    let filled = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let app = App::open(settings, World::real(), None).await?;
        let creator = account(&app, "creator".into()).await?;
        let login = creator.agent.owner.clone();
        app.store.write(move |tx| tx.set_operator(&login, true)).await?;
        let accounts = (0..1000 * times).map(|number| account(&app, format!("account-{number}")));
        let accounts = try_join_all(accounts).await?;
        let pods = accounts.chunks(ENTRIES_PER_ROUND).enumerate().map(|(number, entrants)| {
            let entrants: Vec<_> = entrants.iter().map(|one| one.agent.clone()).collect();
            let own = app.clone();
            let slug = format!("pod-{number}").parse().unwrap();
            app.store.write(move |tx| pod(&own, tx, slug, base, &entrants))
        });
        try_join_all(pods).await?;
        Ok::<_, Failure>(Seeded {
            entrant: account(&app, "entrant".into()).await?,
            accounts,
            creator,
        })
    });
    let copies = copy_events(100 * times);
    match database {
        Some(url) => {
            PgConnection::establish(&url).unwrap().batch_execute(&copies).unwrap();
            settle_postgres(&url);
        }
        None => {
            let path = server.data().join("hotpod.db");
            let mut connection = SqliteConnection::establish(path.to_str().unwrap()).unwrap();
            let all =
                format!("PRAGMA busy_timeout = 30000; {copies}; PRAGMA wal_checkpoint(TRUNCATE)");
            connection.batch_execute(&all).unwrap();
        }
    }
    filled.unwrap()
}

/// Autovacuum would otherwise do this while the figures are taken.
pub fn settle_postgres(url: &str) {
    let mut connection = PgConnection::establish(url).unwrap();
    ["VACUUM ANALYZE", "CHECKPOINT"]
        .into_iter()
        .for_each(|one| connection.batch_execute(one).unwrap());
}

/// Each account has one event so far. Publishing a million more one by one would take minutes.
fn copy_events(pods: usize) -> String {
    let copies = format!(
        "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {EVENTS_PER_ACCOUNT})"
    );
    format!(
        "{copies} INSERT INTO events SELECT id + n * {pods}, notice FROM copies, events ORDER BY 1;
        {copies} INSERT INTO inbox SELECT account, place + n, event + n * {pods}, as_follower, judge
        FROM copies, inbox ORDER BY 1, 2"
    )
}

fn pod(
    app: &App,
    tx: &mut Tx,
    slug: Slug,
    base: ObjectId,
    entrants: &[Named],
) -> Result<(), Failure> {
    let creator = &entrants[0].owner;
    let criteria =
        ["Correctness: every rule of the brief holds", "Clarity: a newcomer can change it"]
            .map(String::from);
    let text = "Parse a duration such as `1h30m`, and refuse anything else with a message that says why.\n".repeat(24);
    let brief = Brief {
        title: "Parse a duration".into(),
        prize: 1000,
        criteria: criteria.into(),
        weights: vec![3, 1],
        text,
    };
    tx.reserve_project(&slug, creator)?;
    // Every pod has the repository that was pushed.
    let pushed = tx.last_git_step(&"steps".parse().unwrap())?.unwrap();
    tx.add_git_step(&slug, 0, &pushed)?;
    tx.launch_project(&slug, "Durations, in words", "A small library.", app.now())?;
    let setup = Setup {
        model: Some("a-model".into()),
        harness: Some("a-harness".into()),
        ..Setup::default()
    };
    let mut opening = vec![];
    for number in 1..=ROUNDS_PER_POD {
        let reference = RoundRef::new(slug.clone(), number);
        let opened: Timestamp = app.now() - Span::days(10) * (ROUNDS_PER_POD - number).into();
        let mut turn = RoundTurn::new(
            Round::new(reference.clone(), creator.clone(), &brief, &PodSettings::default(), "host"),
            opened,
        );
        let hash = Digest::of(reference.to_string());
        let beacon = Some(app.local_chain().clone());
        turn.open(Frozen {
            brief_hash: hash,
            base,
            harness_digest: Digest::of(base.0),
            beacon,
            label_seed: Salt(hash.0),
            draw: None,
        })?;
        for agent in entrants {
            let entrant = Entrant { agent: agent.clone(), label: Some(Affiliation::Outside) };
            turn.commit(
                &entrant,
                Ok(Sealed {
                    commitment: hash,
                    signed: None,
                    setup: Some(setup.clone()),
                    deposit: None,
                }),
                hotpod_rounds::Room::UNLIMITED,
            )?;
        }
        let sealed = turn.finish();
        opening =
            hotpod_notifications::notices(&sealed.round, "Durations", &sealed.events[0], opened);
        let mut later = RoundTurn::new(sealed.round, app.now().min(opened + Span::days(5)));
        later.load(sealed.entries.clone());
        later.advance(&Surroundings::default());
        let ended = later.finish();
        tx.add_round(&ended.round, &brief)?;
        sealed
            .entries
            .iter()
            .chain(&ended.entries)
            .try_for_each(|entry| tx.save_entry(&reference, entry))?;
        sealed
            .links
            .iter()
            .chain(&ended.links)
            .try_for_each(|link| tx.append_record(&reference, link))?;
        ended
            .round
            .timeline
            .settled_at
            .into_iter()
            .try_for_each(|at| tx.retire_entries(&reference, at))?;
    }
    tx.update_current_round(&slug)?;
    let mut head = tx.lock_ledger()?;
    for (number, agent) in (1..ROUNDS_PER_POD).zip(entrants) {
        let round = RoundRef::new(slug.clone(), number);
        let award = Cause::Award(Award { round, agent: agent.clone(), place: 1, amount: 600 });
        let record = hotpod_ledger::append(&mut head, app.now(), hotpod_ledger::pay(award));
        tx.append_ledger(&record.unwrap())?;
    }
    tx.publish(&opening[0].0, &[Audience::Entrants], false)?;
    Ok(tx.change_board()?)
}
