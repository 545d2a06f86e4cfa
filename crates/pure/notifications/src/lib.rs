//! Decides who is notified of what, and how: events, their pages, webhooks, feeds, and the action
//! queue.

pub mod actions;
pub mod feed;
mod notice;
pub mod paging;
pub mod webhook;

pub use notice::{Audience, Notice, notices};
