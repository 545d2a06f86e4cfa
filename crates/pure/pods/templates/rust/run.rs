//! This round's checks.

mod kit;

fn main() {
let named = kit::entry(&["Ada"]);
let nameless = kit::entry(&[]);
    kit::report(&[
        ("greets by name", named.stdout == b"Hello, Ada!\n"),
        ("refuses to greet nobody", named.status.success() && nameless.status.code() == Some(1)),
    ]);
}
