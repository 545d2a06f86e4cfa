//! Rebuilds the store when a migration that it embeds changes.

fn main() {
    println!("cargo::rerun-if-changed=../../../migrations");
}
