//! The tables of `migrations/`, as Diesel sees them.

use diesel::table;

table! {
    tickets {
        id -> BigInt,
        key -> Text,
        is_open -> Bool,
        rank -> Nullable<BigInt>,
        title -> Text,
        words -> Text,
        state -> Text,
    }
}

table! {
    runs {
        id -> BigInt,
        ticket -> BigInt,
        started_ms -> BigInt,
        ended_ms -> Nullable<BigInt>,
        standing -> BigInt,
        failure -> Nullable<Text>,
        implementer -> Nullable<Text>,
        rounds -> BigInt,
        reviewed_ms -> Nullable<BigInt>,
        is_newest -> Bool,
        state -> Text,
    }
}

table! {
    records {
        id -> BigInt,
        at -> BigInt,
        ticket -> Nullable<BigInt>,
        run -> Nullable<BigInt>,
        shelf -> Text,
        tag -> Text,
        state -> Text,
    }
}

diesel::allow_tables_to_appear_in_same_query!(tickets, runs);
