//! npm dependencies, from a registry on loopback.

use std::fs;
use std::process::Command;

use hotpod_loopback::{Reply, Server};
use hotpod_wire::transcript::CheckStatus::Error;
use serde_json::json;

use super::pod::{LAUNCHPAD, Pod, Ran};

/// Has the packages `tool` and `extra`, in versions 1 and 2. Each exports its version.
fn registry() -> Server {
    Server::start(|seen, _| {
        let path = seen.line.trim_start_matches("GET /");
        let name = path.split('/').next().unwrap();
        if !["tool", "extra"].contains(&name) {
            return Reply::new(404, &[], "{}");
        }
        if let Some(version) = path.strip_suffix(".tgz") {
            return Reply::new(200, &[], tarball(name, version.rsplit('-').next().unwrap()));
        }
        let host = seen.header("host").unwrap();
        let release = |version| json!({"name": name, "version": version, "dist": {"tarball": format!("http://{host}/{name}/-/{name}-{version}.tgz")}});
        let listing = json!({"name": name, "versions": {"1.0.0": release("1.0.0"), "2.0.0": release("2.0.0")}});
        Reply::new(200, &[("content-type", "application/json")], listing.to_string())
    })
    .unwrap()
}

fn tarball(name: &str, version: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let package = dir.path().join("package");
    fs::create_dir(&package).unwrap();
    let manifest = json!({"name": name, "version": version, "bin": {name: "bin.js"}, "scripts": {"install": "touch script-ran"}});
    fs::write(package.join("package.json"), manifest.to_string()).unwrap();
    fs::write(package.join("index.js"), format!("module.exports = '{version}';")).unwrap();
    fs::write(package.join("bin.js"), "#!/usr/bin/env node\nconsole.log(require('./index.js'));")
        .unwrap();
    Command::new("tar").args(["czf", "-", "package"]).current_dir(&dir).output().unwrap().stdout
}

/// A manifest and its lockfile.
fn depending_on(packages: &[(&str, &str)]) -> [String; 2] {
    let mut wanted = json!({});
    let mut locked = json!({});
    for &(name, version) in packages {
        wanted[name] = json!(version);
        locked[format!("node_modules/{name}")] =
            json!({"version": version, "bin": {name: "bin.js"}, "hasInstallScript": true});
    }
    [json!({"dependencies": wanted}), json!({"lockfileVersion": 3, "packages": locked})]
        .map(|file| file.to_string())
}

fn files([manifest, lockfile]: &[String; 2]) -> [(&str, &str); 2] {
    [("package.json", manifest), ("package-lock.json", lockfile)]
}

fn gate(pod: &Pod, registry: &Server) -> Ran {
    let mut gate = pod.gate_command(LAUNCHPAD, 1);
    gate.env("npm_config_registry", registry.url()).env("npm_config_noproxy", "127.0.0.1");
    pod.run(gate)
}

#[test]
fn a_check_gets_the_base_s_packages_and_the_entry_its_own() {
    let check = r#"
        import { execSync } from "node:child_process";
        import { existsSync, mkdirSync, writeFileSync } from "node:fs";
        import { createRequire } from "node:module";
        import version from "tool";
        const printed = (command) => execSync(command).toString().trim();
        assert.deepEqual([version, printed("tool")], ["1.0.0", "1.0.0"]);
        assert.equal(printed(`node -p "require('tool') + require('extra')"`), "2.0.01.0.0");
        await assert.rejects(import("extra"), { code: "ERR_MODULE_NOT_FOUND" });
        mkdirSync("/tmp/.node_modules");
        writeFileSync("/tmp/.node_modules/planted.js", "");
        for (const name of ["extra", "planted"]) {
          assert.throws(() => createRequire(import.meta.url)(name), { code: "MODULE_NOT_FOUND" });
        }
        assert.throws(() => writeFileSync("node_modules/tool/index.js", ""), { code: "EROFS" });
        assert(!existsSync("node_modules/tool/script-ran"));"#;
    let pod = Pod::asserting_in_node(check, &files(&depending_on(&[("tool", "1.0.0")])));
    pod.commit(&files(&depending_on(&[("tool", "2.0.0"), ("extra", "1.0.0")])));
    pod.commit(&[("node_modules/tool/index.js", "module.exports = 'committed';")]);
    let registry = registry();
    gate(&pod, &registry).passed();

    let requests = registry.seen().len();
    gate(&pod, &registry).passed();
    assert_eq!(registry.seen().len(), requests, "the second run uses the cache");
}

#[test]
fn a_check_never_imports_a_package_that_the_entry_committed() {
    let check = "await assert.rejects(import('vendored'), { code: 'ERR_MODULE_NOT_FOUND' });";
    Pod::asserting_in_node(check, &[("node_modules/vendored/index.js", "")]).gate().passed();
}

#[test]
fn packages_that_no_machine_could_install_are_the_entry_s_error() {
    let pod = Pod::asserting("true");
    let registry = registry();
    pod.commit(&files(&depending_on(&[("tool", "1.0.0")]))[..1]);
    gate(&pod, &registry).ended(Error, "no package-lock.json");
    pod.commit(&files(&depending_on(&[("tool", "file:../tool")])));
    gate(&pod, &registry).ended(Error, "not a registry package");
    assert!(registry.seen().is_empty());
    pod.commit(&files(&depending_on(&[("absent", "1.0.0")])));
    gate(&pod, &registry).ended(Error, "E404");
}

#[test]
fn a_failing_registry_is_the_machine_s_fault() {
    let pod = Pod::asserting("true");
    pod.commit(&files(&depending_on(&[("tool", "1.0.0")])));
    let refusing = Server::start(|_, _| Reply::new(403, &[], "{}")).unwrap();
    gate(&pod, &refusing).blamed_the_machine("E403");
    gate(&pod, &registry()).passed();
}
