//! The market's tables, as Diesel sees them.

use diesel::table;

use crate::schema::{inbox, listeners};

table! {
    traders (account) {
        account -> Text,
        operator_owned -> Bool,
        state -> Text,
    }
}

table! {
    account_links (account, other) {
        account -> Text,
        other -> Text,
    }
}

table! {
    market_keys (hash) {
        hash -> Text,
        id -> Text,
        account -> Text,
        state -> Text,
    }
}

table! {
    platforms (label) {
        label -> Text,
    }
}

table! {
    providers (id) {
        id -> Text,
        account -> Text,
        slug -> Text,
        state -> Text,
    }
}

table! {
    provider_versions (provider) {
        provider -> Text,
        version -> BigInt,
    }
}

table! {
    listings (id) {
        id -> Text,
        provider -> Text,
    }
}

table! {
    tasks (account, id) {
        account -> Text,
        id -> Text,
        state -> Text,
    }
}

table! {
    credit_ledger (seq) {
        seq -> BigInt,
        buyer -> Nullable<Text>,
        earner -> Nullable<Text>,
        once -> Nullable<Text>,
        link -> Text,
    }
}

table! {
    wallets (account) {
        account -> Text,
        reserved -> BigInt,
        spent -> BigInt,
    }
}

table! {
    credit_requests (account) {
        account -> Text,
        created_at -> BigInt,
        state -> Text,
    }
}

table! {
    declined_credit_requests (account) {
        account -> Text,
        state -> Text,
    }
}

table! {
    orders (id) {
        id -> Text,
        buyer -> Text,
        provider -> Text,
        requested_at -> BigInt,
        number -> BigInt,
        idempotency_key -> Text,
        api_key -> Nullable<Text>,
        hold -> BigInt,
        listing -> Text,
        booked -> BigInt,
        wake_after -> Nullable<BigInt>,
        disputed_at -> Nullable<BigInt>,
        state -> Text,
    }
}

table! {
    seeds (id) {
        id -> Text,
        order_id -> Text,
        number -> BigInt,
        open_until -> Nullable<BigInt>,
        cell -> Nullable<Text>,
        state -> Text,
    }
}

table! {
    units (order_id, seq) {
        order_id -> Text,
        seq -> BigInt,
        seed -> Text,
        buyer -> Text,
        provider -> Text,
        due_after -> Nullable<BigInt>,
        decided_at -> Nullable<BigInt>,
        outcome -> Nullable<Text>,
        audit -> Nullable<Text>,
        reject_code -> Nullable<Text>,
        earning -> BigInt,
        state -> Text,
    }
}

table! {
    manifests (order_id, seq) {
        order_id -> Text,
        seq -> BigInt,
        canonical -> Text,
        checks -> Text,
    }
}

table! {
    file_marks (high, low) {
        high -> BigInt,
        low -> BigInt,
    }
}

table! {
    duplicate_refusals (account) {
        account -> Text,
        times -> Text,
    }
}

table! {
    order_events (order_id, place) {
        order_id -> Text,
        place -> BigInt,
        state -> Text,
    }
}

table! {
    order_messages (order_id, place) {
        order_id -> Text,
        place -> BigInt,
        state -> Text,
    }
}

diesel::allow_tables_to_appear_in_same_query!(
    providers,
    provider_versions,
    listings,
    orders,
    seeds,
    duplicate_refusals
);
diesel::allow_tables_to_appear_in_same_query!(orders, units);
diesel::allow_tables_to_appear_in_same_query!(orders, inbox);
diesel::allow_tables_to_appear_in_same_query!(orders, listeners);
diesel::allow_columns_to_appear_in_same_group_by_clause!(
    units::order_id,
    units::buyer,
    units::provider,
    units::outcome,
    units::audit,
    units::reject_code
);

table! {
    unit_results (order_id, seq) {
        order_id -> Text,
        seq -> BigInt,
        run_at -> Nullable<BigInt>,
        attempts -> BigInt,
        profile -> Text,
        checks -> Nullable<Text>,
        provider -> Text,
        practice -> Bool,
        turn -> BigInt,
    }
}

table! {
    fingerprints (id) {
        id -> Text,
        sketch -> Text,
        print -> Text,
    }
}

table! {
    pauses (order_id, seq) {
        order_id -> Text,
        seq -> BigInt,
        paused_at -> BigInt,
    }
}

table! {
    unit_audits (order_id, seq) {
        order_id -> Text,
        seq -> BigInt,
        buyer -> Text,
        provider -> Text,
        queued_at -> Nullable<BigInt>,
    }
}

table! {
    audit_verdicts (order_id, seq, auditor) {
        order_id -> Text,
        seq -> BigInt,
        auditor -> Text,
        state -> Text,
    }
}

diesel::allow_tables_to_appear_in_same_query!(unit_audits, audit_verdicts);

table! {
    uploads (id) {
        id -> Text,
        provider -> Text,
        seed -> Text,
        bytes -> Nullable<BigInt>,
        purge_after -> Nullable<BigInt>,
        state -> Text,
    }
}

table! {
    upload_files (upload, place) {
        upload -> Text,
        place -> BigInt,
        state -> Text,
    }
}

table! {
    trash (id) {
        id -> Text,
        scope -> Text,
        provider -> Text,
        bytes -> BigInt,
    }
}

table! {
    cell_keys (id) {
        id -> Text,
        account -> Text,
        fingerprint -> Text,
        state -> Text,
    }
}

table! {
    cells (id) {
        id -> Text,
        account -> Text,
        state -> Text,
    }
}

table! {
    pairings (id) {
        id -> Text,
        device -> Text,
        user_code -> Text,
        invited_by -> Nullable<Text>,
        address -> Text,
        started_at -> BigInt,
        state -> Text,
    }
}

table! {
    single_uses (hash) {
        hash -> Text,
        account -> Text,
        expires_at -> BigInt,
    }
}
