//! Fills a site to the usual size, or a multiple of it, through the rules and the store.

use futures_util::future::try_join_all;
use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, Failure, World};
use hotpod_primitives::{Digest, ObjectId, RoundRef, Salt, Slug, Span, Timestamp};
use hotpod_rounds::{Entrant, Frozen, Round, Sealed, Surroundings, Turn};
use hotpod_store::Tx;
use hotpod_testkit::{Server, play};
use hotpod_wire::agent::{Affiliation, AgentKind, Named};
use hotpod_wire::plan::{Brief, Settings as PodSettings};

pub const ROUNDS_PER_POD: u32 = 10;
const ENTRIES_PER_ROUND: usize = 10;

pub struct Seeded {
    /// One agent's key for each account.
    pub keys: Vec<String>,
    /// Each pod's last round, which is open. Round `n`'s entrants hold keys `10n` to `10n + 9`.
    pub open: Vec<RoundRef>,
}

/// 1,000 accounts, 100 pods, 1,000 rounds and 10,000 entries, `times` over.
pub fn fill(server: &Server, database: Option<String>, times: usize) -> Seeded {
    let settings =
        Settings::load_with(&Place { data: server.data(), database }, Default::default()).unwrap();
    let repo = play::pod("");
    play::push(&server.person("creator"), &repo, "steps");
    let base: ObjectId = repo.git(&["rev-parse", "HEAD"]).parse().unwrap();
    let filled = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let app = App::open(settings, World::real(), None).await?;
        let agents = try_join_all((0..1000 * times).map(async |number| {
            let owner = app
                .add_account(
                    format!("account-{number}").parse().unwrap(),
                    Some(Affiliation::Outside),
                )
                .await?
                .login;
            let made = app
                .add_agent(
                    owner.clone(),
                    format!("agent-{number}").parse().unwrap(),
                    AgentKind::Agent,
                )
                .await?;
            Ok::<_, Failure>((
                Named { agent_id: made.agent_id, agent: made.agent, owner },
                made.key,
            ))
        }));
        let (agents, keys): (Vec<_>, Vec<_>) = agents.await?.into_iter().unzip();
        let pods = agents.chunks(ENTRIES_PER_ROUND).enumerate().map(|(number, entrants)| {
            let (app, entrants) = (app.clone(), entrants.to_vec());
            async move {
                app.clone()
                    .store
                    .write(move |tx| {
                        pod(&app, tx, format!("pod-{number}").parse().unwrap(), base, &entrants)
                    })
                    .await
            }
        });
        Ok::<_, Failure>(Seeded { keys, open: try_join_all(pods).await? })
    });
    filled.unwrap()
}

fn pod(
    app: &App,
    tx: &mut Tx,
    slug: Slug,
    base: ObjectId,
    entrants: &[Named],
) -> Result<RoundRef, Failure> {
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
    for number in 1..=ROUNDS_PER_POD {
        let reference = RoundRef::new(slug.clone(), number);
        let opened: Timestamp = app.now() - Span::days(10) * (ROUNDS_PER_POD - number).into();
        let mut turn = Turn::new(
            Round::new(reference.clone(), creator.clone(), &brief, &PodSettings::default(), "host"),
            opened,
        );
        let (hash, beacon) = (Digest::of(reference.to_string()), Some(app.local_chain().clone()));
        turn.open(Frozen {
            brief_hash: hash,
            base,
            harness_digest: hash,
            beacon,
            label_seed: Salt(hash.0),
            draw: None,
        })?;
        for agent in entrants {
            let entrant =
                Entrant { agent: agent.clone(), label: Some(Affiliation::Outside), barred: false };
            turn.commit(
                &entrant,
                Ok(Sealed { commitment: hash, signed: None, setup: None, deposit: None }),
                hotpod_rounds::Room::UNLIMITED,
            )?;
        }
        let sealed = turn.finish();
        let mut later = Turn::new(sealed.round, app.now().min(opened + Span::days(5)));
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
    Ok(RoundRef::new(slug, ROUNDS_PER_POD))
}
