//! Closes the ways out of a sandbox that no namespace closes.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// The system calls that are refused: those of the person's kernel keyrings, and `io_uring`, whose
/// work would bypass this filter.
const REFUSED: [i64; 4] =
    [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
/// The bit that marks a system call's second number, which every call has on x86-64.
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
