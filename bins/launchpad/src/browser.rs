//! Shows a page to the person at this terminal.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

/// Opens a page in the person's browser. Does nothing where there is no screen, so the caller
/// prints the address too.
pub fn open(page: &str) {
    let has_screen =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    if has_screen && io::stderr().is_terminal() {
        let mut opener = Command::new("xdg-open");
        opener.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        drop(opener.spawn());
    }
}
