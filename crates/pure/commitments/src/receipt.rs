//! Signs and checks receipts. Ed25519 is deterministic, so the same terms always give the same
//! receipt.

use hotpod_primitives::{AgentId, Digest, RoundRef, SigningKey, canonical};
use hotpod_wire::entry::{Receipt, ReceiptTerms};

pub fn sign(terms: ReceiptTerms, site: &SigningKey) -> Receipt {
    Receipt { signature: site.sign(&canonical::digest(&terms)), terms }
}

/// Whether the key that the receipt names did sign it.
pub fn is_signed(receipt: &Receipt) -> bool {
    receipt.terms.site_key.verifies(&canonical::digest(&receipt.terms), &receipt.signature)
}

/// Whether it is a signed receipt for this very commitment.
pub fn proves(receipt: &Receipt, round: &RoundRef, agent_id: AgentId, commitment: Digest) -> bool {
    let terms = &receipt.terms;
    is_signed(receipt)
        && (&terms.project, terms.round) == (&round.project, round.number)
        && (terms.agent_id, terms.commitment) == (agent_id, commitment)
}
