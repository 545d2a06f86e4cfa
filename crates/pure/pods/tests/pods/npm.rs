//! Which npm packages may be installed.
#![cfg(test)]

use hotpod_pods::packages::{Install, Result, Uninstallable, Workspace, npm};
use serde_json::{Value, json};

fn plan(manifest: Value, lockfile: Value) -> Result<Install> {
    npm::plan(&Workspace::read(manifest.to_string().as_bytes())?, lockfile.to_string().as_bytes())
}

fn locked(package: Value) -> Value {
    json!({"lockfileVersion": 3, "packages": {"node_modules/a": package}})
}

#[test]
fn an_install_names_no_host_or_script() {
    let dependencies = json!({"a": "^1.0.0", "b": "npm:@s/b@>=2 <3"});
    let manifest =
        json!({"dependencies": dependencies, "scripts": {"install": "x"}, "version": "2.0.0"});
    let mirrored = locked(
        json!({"version": "1.0.0", "hasShrinkwrap": true, "resolved": "https://mirror.example/a/-/a-1.0.0.tgz"}),
    );
    let plain = plan(json!({"dependencies": dependencies}), locked(json!({"version": "1.0.0"})));
    assert!(plain.is_ok());
    assert_eq!(plan(manifest, mirrored), plain);
}

#[test]
fn anything_but_a_registry_package_is_refused() {
    let manifest = || json!({"dependencies": {"a": "1"}});
    let mut plans = vec![
        plan(manifest(), locked(json!({"link": true}))),
        plan(manifest(), locked(json!({"name": "a@https://host.example/#", "version": "1.0.0"}))),
        plan(manifest(), json!({"packages": {"node_modules/owner/repo": {"version": "1.0.0"}}})),
        plan(manifest(), locked(json!({"resolved": "git+ssh://git.example/a.git"}))),
        plan(manifest(), locked(json!({"resolved": "https://host.example/a.tgz"}))),
        plan(manifest(), json!({"packages": {"node_modules/../../a": {}}})),
    ];
    for range in
        ["owner/repo", "file:../a", "..", "a.tgz", "https://host.example/a", "npm:a@file:b"]
    {
        plans.extend([
            plan(json!({"dependencies": {"a": range}}), json!({})),
            plan(json!({"dependencies": {"a": "1"}, "overrides": {"a": {"b": range}}}), json!({})),
            plan(manifest(), locked(json!({"dependencies": {"b": range}}))),
            plan(
                manifest(),
                json!({"dependencies": {"a": {"dependencies": {"b": {"version": range}}}}}),
            ),
        ]);
    }
    for plan in plans {
        assert!(matches!(plan, Err(Uninstallable::NotInRegistry(_))), "{plan:?}");
    }
}
