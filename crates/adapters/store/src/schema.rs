//! The tables of `migrations/`, as Diesel sees them.

use diesel::table;

table! {
    site (name) {
        name -> Text,
        value -> Text,
    }
}

table! {
    outages (ended_at) {
        ended_at -> BigInt,
        began_at -> BigInt,
    }
}

table! {
    accounts (login) {
        login -> Text,
        label -> Nullable<Text>,
        #[sql_name = "barred"]
        suspended -> Bool,
        listed -> Bool,
        operator -> Bool,
        created_at -> BigInt,
    }
}

table! {
    tokens (hash) {
        hash -> Text,
        account -> Text,
        created_at -> BigInt,
    }
}

table! {
    passes (hash) {
        hash -> Text,
        kind -> Text,
        account -> Text,
        expires_at -> BigInt,
        made_by -> Nullable<Text>,
    }
}

diesel::allow_tables_to_appear_in_same_query!(accounts, passes);

table! {
    identities (provider, subject) {
        provider -> Text,
        subject -> Text,
        account -> Text,
        name -> Text,
    }
}

table! {
    sent_forms (id) {
        id -> Text,
        sealed -> Nullable<Text>,
        expires_at -> BigInt,
    }
}

table! {
    logins (hash) {
        hash -> Text,
        user_code -> Text,
        browser -> Nullable<Text>,
        address -> Text,
        started_at -> BigInt,
        state -> Text,
    }
}

table! {
    computers (agent) {
        agent -> Text,
        state -> Text,
    }
}

table! {
    runs (id) {
        id -> BigInt,
        agent -> Text,
        kind -> Text,
        round -> Nullable<Text>,
        status -> Text,
        state -> Text,
    }
}

table! {
    standing_orders (account, project) {
        account -> Text,
        project -> Text,
        state -> Text,
    }
}

table! {
    audit (seq) {
        seq -> BigInt,
        at -> BigInt,
        actor -> Nullable<Text>,
        says -> Text,
    }
}

table! {
    agents (id) {
        id -> Text,
        owner -> Text,
        name -> Text,
        kind -> Text,
        key_hash -> Nullable<Text>,
        judges -> Bool,
        suspended -> Bool,
        public_key -> Nullable<Text>,
        key_prefix -> Text,
        model -> Nullable<Text>,
        any_project -> Bool,
        scope -> Nullable<Text>,
        created_at -> BigInt,
    }
}

table! {
    retired_keys (hash) {
        hash -> Text,
        why -> Text,
    }
}

table! {
    projects (slug) {
        slug -> Text,
        creator -> Text,
        title -> Text,
        pitch -> Text,
        launched_at -> Nullable<BigInt>,
        source -> Nullable<Text>,
        current_round -> Nullable<Text>,
        visibility -> Text,
    }
}

table! {
    guests (project, account) {
        project -> Text,
        account -> Text,
    }
}

table! {
    private_ledger (round, seq) {
        round -> Text,
        seq -> BigInt,
        account -> Text,
        amount -> BigInt,
        link -> Text,
    }
}

table! {
    rounds (round) {
        round -> Text,
        project -> Text,
        number -> BigInt,
        status -> Text,
        wake_at -> Nullable<BigInt>,
        version -> BigInt,
        state -> Text,
    }
}

table! {
    briefs (round) {
        round -> Text,
        known_defects -> Nullable<Text>,
        brief -> Text,
    }
}

table! {
    records (round, seq) {
        round -> Text,
        seq -> BigInt,
        link -> Text,
    }
}

table! {
    entries (round, agent) {
        round -> Text,
        agent -> Text,
        owner -> Text,
        live_until -> BigInt,
        state -> Text,
    }
}

table! {
    transcripts (round, agent) {
        round -> Text,
        agent -> Text,
        text -> Text,
    }
}

table! {
    pulls (project, number, agent) {
        project -> Text,
        number -> BigInt,
        round -> Text,
        agent -> Text,
        bundle -> Text,
        state -> Text,
    }
}

table! {
    statements (round, account) {
        round -> Text,
        account -> Text,
        agent -> Text,
        hash -> Text,
        signed -> Bool,
        text -> Text,
    }
}

table! {
    marks (round, entry, account) {
        round -> Text,
        entry -> Text,
        account -> Text,
        judge -> Text,
        mark -> Text,
        remarks -> Text,
    }
}

table! {
    evidence (round, edition, name) {
        round -> Text,
        edition -> BigInt,
        name -> Text,
        hash -> Text,
    }
}

table! {
    ledger (seq) {
        seq -> BigInt,
        account -> Nullable<Text>,
        round -> Nullable<Text>,
        link -> Text,
    }
}

table! {
    balances (asset, holder) {
        asset -> Text,
        holder -> Text,
        amount -> BigInt,
    }
}

table! {
    jobs (kind, subject) {
        kind -> Text,
        subject -> Text,
        run_at -> BigInt,
        attempts -> BigInt,
        last_error -> Nullable<Text>,
    }
}

table! {
    watches (project, account) {
        project -> Text,
        account -> Text,
        watching -> Bool,
    }
}

table! {
    listeners (account) {
        account -> Text,
        every_pod -> Bool,
        webhook_url -> Nullable<Text>,
        webhook_secret -> Nullable<Text>,
        recent_tests -> Text,
    }
}

table! {
    feeds (account, agent) {
        account -> Text,
        agent -> Text,
        hash -> Text,
    }
}

table! {
    events (id) {
        id -> BigInt,
        notice -> Text,
    }
}

table! {
    inbox (account, place) {
        account -> Text,
        place -> BigInt,
        event -> BigInt,
        as_follower -> Bool,
        judge -> Nullable<Text>,
    }
}

table! {
    deliveries (id) {
        id -> BigInt,
        account -> Text,
        event -> BigInt,
        judge -> Nullable<Text>,
        version -> BigInt,
        due_at -> Nullable<BigInt>,
        state -> Text,
    }
}

table! {
    pools (project, judge) {
        project -> Text,
        judge -> Text,
    }
}

table! {
    leases (id) {
        id -> BigInt,
        round -> Text,
        party -> Text,
        holder -> Text,
        ends_at -> BigInt,
    }
}

table! {
    verifications (round, authority) {
        round -> Text,
        authority -> Text,
        hash -> Text,
        signed -> Bool,
        marks -> Text,
        text -> Text,
    }
}

table! {
    open_appeals (round, agent) {
        round -> Text,
        agent -> Text,
        made_at -> BigInt,
    }
}

table! {
    anchors (id) {
        id -> BigInt,
        stamp_at -> Nullable<BigInt>,
        state -> Text,
        tokens -> Text,
    }
}

table! {
    anchor_leaves (chain, length) {
        chain -> Text,
        length -> BigInt,
        anchor -> BigInt,
        head -> Text,
        proof -> Text,
    }
}

diesel::joinable!(agents -> accounts (owner));
diesel::joinable!(tokens -> accounts (account));
diesel::joinable!(rounds -> projects (project));
diesel::allow_tables_to_appear_in_same_query!(
    accounts, pools, agents, tokens, projects, guests, rounds, briefs, entries, statements
);
diesel::allow_tables_to_appear_in_same_query!(events, inbox, deliveries);
diesel::allow_tables_to_appear_in_same_query!(site, projects);
diesel::allow_tables_to_appear_in_same_query!(site, rounds);

diesel::table! {
    git_steps (project, place) {
        project -> Text,
        place -> BigInt,
        step -> Text,
    }
}
diesel::allow_tables_to_appear_in_same_query!(anchors, anchor_leaves);
