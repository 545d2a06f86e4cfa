//! Closes the ways out of a sandbox that no namespace closes.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// The person's kernel keyrings, and `io_uring`, which does its work past this filter.
const REFUSED: [i64; 4] =
    [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
/// On x86-64 every call has a second number, with this bit set.
const X32_BIT: i64 = 0x4000_0000;

pub(super) fn restrict() -> io::Result<()> {
    let program = program().map_err(io::Error::other)?;
    seccompiler::apply_filter(&program).map_err(io::Error::other)
}

fn program() -> Result<BpfProgram, seccompiler::BackendError> {
    // A virtual machine's sockets to its host ignore network namespaces.
    let family = libc::AF_VSOCK.unsigned_abs().into();
    let to_host = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, family)?;
    let sockets = (libc::SYS_socket, vec![SeccompRule::new(vec![to_host])?]);
    let calls = REFUSED.into_iter().map(|call| (call, Vec::new())).chain([sockets]);
    let rules: BTreeMap<_, _> =
        calls.flat_map(|(call, rules)| [(call | X32_BIT, rules.clone()), (call, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::ENOSYS.unsigned_abs());
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
