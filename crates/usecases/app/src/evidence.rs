//! A round's evidence files. Those of a settled round are made once and kept as exact bytes.

use std::collections::BTreeMap;

use hotpod_evidence::{File, Sources, verdicts};
use hotpod_pods::{CHECKS_DIR, Harness, HarnessFile};
use hotpod_primitives::{AgentId, Digest, RoundRef};
use hotpod_rounds::record::Link;
use hotpod_rounds::{Frozen, Refusal, Round, Texts};
use hotpod_store::Tx;
use hotpod_wire::round::RoundStatus;

use crate::{App, Failure, Result, rounds};

/// A record, and the texts that it names by their hashes.
struct Recorded {
    record: Vec<Link>,
    transcripts: BTreeMap<AgentId, String>,
    statements: Vec<String>,
}

impl Recorded {
    fn load(tx: &mut Tx, round: &RoundRef) -> Result<Self> {
        Ok(Self {
            record: tx.record(round)?,
            transcripts: tx.transcripts(round)?,
            statements: [tx.statement_texts(round)?, tx.verification_texts(round)?]
                .into_iter()
                .flatten()
                .collect(),
        })
    }

    fn texts(&self) -> Texts<'_> {
        Texts::new(
            self.transcripts.iter().map(|(agent, text)| (*agent, text.as_str())),
            self.statements.iter().map(String::as_str),
        )
    }
}

impl App {
    pub async fn evidence(&self, round: RoundRef, file: File) -> Result<Vec<u8>> {
        let reference = round.clone();
        let found = self.store.read(move |tx| -> Result<_> {
            let state = rounds::load(tx, &reference)?;
            Ok((tx.evidence(&reference, state.record.length, file.as_str())?, state))
        });
        let (stored, state) = found.await?;
        let too_early = |needs| Refusal::WrongStage {
            round: round.clone(),
            act: "read this file",
            status: state.status,
            needs,
        };
        match (stored, file, state.frozen.clone()) {
            (Some(hash), ..) => self.stored(hash).await,
            (_, File::Verdicts, _) if state.status < RoundStatus::Pick => {
                verdicts::undecided(&state).map_err(Failure::bug)
            }
            (.., None) => {
                Err(Failure::conflict(format!("{round} has not opened, so it has no {file}")))
            }
            _ if state.status == RoundStatus::Closed => {
                let hash = self.keep_evidence(state).await?.remove(&file);
                self.stored(hash.ok_or_else(|| Failure::bug(format!("{file} was not made")))?).await
            }
            (_, File::Judge, _) => Ok(hotpod_evidence::judge_json(
                &state.terms,
                self.store.peek(move |tx| tx.papers(&round)).await?.brief,
            )),
            (_, File::Files, Some(frozen)) => {
                self.heavy(move |app| {
                    Ok(hotpod_evidence::files_json(
                        &state.terms,
                        &frozen,
                        app.harness(&round, &frozen)?,
                    ))
                })
                .await
            }
            (_, File::Verdicts, _) => self.decided_verdicts(round).await,
            _ => Err(too_early(RoundStatus::Closed).into()),
        }
    }

    /// At the pick. It is kept, as making it replays the whole record.
    async fn decided_verdicts(&self, round: RoundRef) -> Result<Vec<u8>> {
        let reference = round.clone();
        let _alone = self.making_evidence.lock().await;
        let recorded = self.store.scan(move |tx| Recorded::load(tx, &reference)).await?;
        let made = self.heavy(move |app| {
            let replayed =
                hotpod_rounds::replay(&recorded.record, &recorded.texts()).map_err(Failure::bug)?;
            let made = match replayed.round.status {
                RoundStatus::Judging => verdicts::undecided(&replayed.round),
                _ => verdicts::decided(&replayed, &recorded.texts()),
            };
            let bytes = made.map_err(Failure::bug)?;
            Ok((replayed.round.record.length, app.blobs.put(&bytes)?, bytes))
        });
        let (edition, hash, bytes) = made.await?;
        self.store
            .write(move |tx| tx.add_evidence(&round, edition, File::Verdicts.as_str(), hash))
            .await?;
        Ok(bytes)
    }

    async fn stored(&self, hash: Digest) -> Result<Vec<u8>> {
        self.heavy(move |app| Ok(app.blobs.require(&hash)?)).await
    }

    fn harness(&self, round: &RoundRef, frozen: &Frozen) -> Result<Vec<HarnessFile>> {
        let harness = Harness::from_files(
            self.forge.repo(&round.project).files_under(frozen.base, CHECKS_DIR)?,
        );
        if harness.digest() == frozen.harness_digest {
            Ok(harness.files())
        } else {
            Err(Failure::unusable(
                "the checks at the round's base no longer give its harness digest",
            ))
        }
    }

    /// Makes and stores a settled round's files. Doing it twice stores the same bytes.
    pub(crate) async fn keep_evidence(&self, settled: Round) -> Result<BTreeMap<File, Digest>> {
        let (round, Some(frozen)) = (settled.terms.round, settled.frozen) else {
            return Ok(BTreeMap::new());
        };
        let reference = round.clone();
        let _alone = self.making_evidence.lock().await;
        let found = self.store.scan(move |tx| -> Result<_> {
            let setups = tx
                .entries(&reference)?
                .into_iter()
                .filter_map(|entry| Some((entry.id(), entry.setup?)))
                .collect();
            let ledger = crate::ledger::links_of(tx, &reference)?;
            Ok((Recorded::load(tx, &reference)?, tx.papers(&reference)?.brief, setups, ledger))
        });
        let (recorded, brief, setups, ledger) = found.await?;
        let reference = round.clone();
        let edition = recorded.record.last().map_or(0, |link| link.seq);
        let made = self.heavy(move |app| {
            let harness = app.harness(&reference, &frozen)?;
            let sources = Sources {
                record: &recorded.record,
                texts: recorded.texts(),
                brief,
                harness,
                setups,
                ledger,
            };
            let files = hotpod_evidence::settle(sources, &app.site_key).map_err(Failure::bug)?;
            files
                .into_iter()
                .map(|(file, bytes)| Ok((file, app.blobs.put(&bytes)?)))
                .collect::<Result<BTreeMap<_, _>>>()
        });
        let hashes = made.await?;
        let kept = self.store.write(move |tx| {
            hashes.iter().try_for_each(|(file, hash)| {
                tx.add_evidence(&round, edition, file.as_str(), *hash)
            })?;
            Ok(hashes)
        });
        kept.await
    }

    pub(crate) async fn write_evidence(&self, round: RoundRef) -> Result<()> {
        self.keep_evidence(self.store.peek(move |tx| rounds::load(tx, &round)).await?)
            .await
            .map(drop)
    }
}
