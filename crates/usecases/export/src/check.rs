//! The checks that need no git. The CLI and the site both run these, and then [`crate::Code::check`].

use hotpod_deposits::chain::is_impostor;
use hotpod_evidence::{Evidence, File, Flaw, Verified, Verifier};
use hotpod_primitives::words::counted;
use hotpod_primitives::{PublicKey, RoundRef};
use hotpod_tlock::Beacon;
use hotpod_wire::entry::Receipt;
use hotpod_wire::ledger::Record;

use crate::{Result, unverified};

/// Checks the six files, and that each draw of judges used its chain's true beacon.
/// `site_key` is the key that the site is known to have, if one is.
pub fn check_files(
    files: &Evidence,
    site_key: Option<PublicKey>,
    receipts: &[Receipt],
    verifier: &mut Verifier,
) -> Result<Verified> {
    if let Some(missing) = File::ALL.iter().find(|file| !files.contains_key(file)) {
        return Err(Flaw::Missing(*missing).into());
    }
    let verified = verifier.verify(files, site_key, receipts)?;
    check_draws(&verified, verifier)?;
    Ok(verified)
}

fn check_draws(verified: &Verified, verifier: &mut Verifier) -> Result<()> {
    let Some(draw) = verified.replayed.round.draw() else { return Ok(()) };
    if is_impostor(&draw.beacon) {
        return Err(unverified("the draw names quicknet, but not with quicknet's key"));
    }
    let chain = draw.beacon.chain;
    for (round, signature) in &verified.draws {
        Beacon::verify(&draw.beacon, *round, signature)
            .map_err(|why| unverified(format!("the draw's beacon is refused: {why}")))?;
        let says = format!("The judges' seats follow from round {round} of the {chain} beacon.");
        verifier.note("draw", says);
    }
    Ok(())
}

/// Checks that a site served the round asked for, and that its `ledger` holds the awards.
pub fn check_site(
    round: &RoundRef,
    ledger: &[Record],
    verified: &Verified,
    verifier: &mut Verifier,
) -> Result<()> {
    let served = verified.replayed.round.reference();
    if served != round {
        return Err(unverified(format!("the site served the files of {served}, not of {round}")));
    }
    if let Some(link) = verified.ledger.iter().find(|link| !ledger.contains(link)) {
        let seq = link.seq;
        return Err(unverified(format!("link {seq} of claims.json is not in the site's ledger")));
    }
    let links = counted(verified.ledger.len(), "link");
    verifier.note("ledger", format!("The site's ledger holds the {links} of claims.json."));
    Ok(())
}
