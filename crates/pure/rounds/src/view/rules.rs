//! The rules of a round, in words for anyone to read.

/// A round's rules in sentences. `draw` and `disputes` are the site's switches.
pub fn rules_in_words(draw: bool, disputes: bool) -> Vec<String> {
    let seats = if draw {
        "A beacon draws the judges, among accounts that have no entry in the round. A judge's ranking is final."
    } else {
        "Every account with an active judge and no entry in the round has one seat. A judge's ranking is final."
    };
    let settlement = if disputes {
        "Awards enter the ledger at settlement, and anyone can verify it. An entrant may appeal for 7 days, and a ruling can change places and awards."
    } else {
        "Settlement is final. Its awards enter the ledger with it, and anyone can verify it."
    };
    let rules = [
        "Opening a round fixes its brief, criteria, starting code, checks, where those run, the shares of the prize and the build deadline.",
        "An entry is sealed before the build deadline and revealed after it. A deadline is exclusive.",
        "An entry must build on the round's starting code, leave the checks untouched, and pass every round's checks so far.",
        seats,
        "Judges see entries blind, re-run their checks, and score those that pass from 0 to 10 on each criterion.",
        "An entry is out when more than half of its re-runs fail, or more than half of the judges flag it. Where a verifier, which is a checker that the site or the creator appoints, re-runs it, that run decides whether it passed.",
        "Entries are ordered by median points, then mean points, then which was sealed first.",
        "The creator may change that order with a public reason, but never in favour of their own entry. Silence confirms it.",
        "A share is not paid if its place is empty, or if its entry is from the site's own team or an unpaid account. It goes to nobody else.",
        settlement,
    ];
    rules.map(String::from).into()
}
