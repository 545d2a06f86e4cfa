//! The workbench's rules, with no store, git or clock.
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "in a test, a panic is the report"
)]

mod reading;
mod scouts;
mod simulation;
mod stories;

const BODY: &str = "# Expire leases\n\n## Summary\n\nThey never do.\n\n## Acceptance criteria\n\n\
    - [ ] It expires (tests/test_lease.py::test_expiry)\n- [ ] It is logged\n\n\
    ## Verify command(s)\n\n```\nmake test\n```\n\n## Estimate & dependencies\n\nEstimate: 20 min · Depends on: WB-1, WB-2\n";
