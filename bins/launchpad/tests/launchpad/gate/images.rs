//! Runners that are images: from a real registry on loopback, and in a scripted engine.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command, Stdio};

use flate2::write::GzEncoder;
use hotpod_loopback::{Reply, Server};
use hotpod_primitives::Digest;
use hotpod_testkit::{Api, output_of};
use serde_json::{Value, json};

use super::pod::{LAUNCHPAD, Pod, Ran};

const OCI: &str = "application/vnd.oci.image";

struct Registry(
    Child,
    String,
    #[expect(dead_code, reason = "it holds the data")] tempfile::TempDir,
);

impl Registry {
    fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let config = json!({"version": "0.1", "log": {"accesslog": {"disabled": true}}, "http": {"addr": "127.0.0.1:0"}, "storage": {"filesystem": {"rootdirectory": dir.path()}}});
        fs::write(dir.path().join("config"), config.to_string()).unwrap();
        let mut child = Command::new("docker-registry")
            .arg("serve")
            .arg(dir.path().join("config"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = lines
            .find_map(|line| {
                Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned())
            })
            .unwrap();
        std::thread::spawn(|| lines.count());
        Self(child, address, dir)
    }

    fn put(&self, kind: &str, bytes: &[u8]) -> Value {
        let site = format!("http://{}", self.1);
        let media = format!("{OCI}.{kind}");
        let digest = format!("sha256:{}", Digest::of(bytes));
        let path = if kind.starts_with("layer") || kind.starts_with("config") {
            let url = format!("{site}/v2/runner/blobs/uploads/");
            let started = hotpod_outbound::Http::trusting()
                .send(&hotpod_outbound::Request::new(hotpod_outbound::Method::POST, &url))
                .unwrap();
            format!(
                "{}&digest={digest}",
                started.header("location").unwrap().trim_start_matches(&site)
            )
        } else {
            format!("/v2/runner/manifests/{digest}")
        };
        assert_eq!(
            Api::new(&site).with_header("content-type", &media).send("PUT", &path, bytes).status,
            201
        );
        json!({"mediaType": media, "digest": digest, "size": bytes.len()})
    }

    /// Pushes a list that holds one image of these layers, and gives the list's digest.
    fn push(&self, layers: &[Vec<u8>]) -> String {
        let platform = json!({"os": "linux", "architecture": if cfg!(target_arch = "x86_64") { "amd64" } else { "arm64" }});
        let mut config = platform.clone();
        config["config"] = json!({"Env": ["PATH=/bin", "FLAVOUR=pinned"]});
        let layers: Vec<_> =
            layers.iter().map(|layer| self.put("layer.v1.tar+gzip", layer)).collect();
        let config = self.put("config.v1+json", config.to_string().as_bytes());
        let manifest = json!({"schemaVersion": 2, "mediaType": format!("{OCI}.manifest.v1+json"), "config": config, "layers": layers});
        let mut listed = self.put("manifest.v1+json", manifest.to_string().as_bytes());
        listed["platform"] = platform;
        let index = json!({"schemaVersion": 2, "mediaType": format!("{OCI}.index.v1+json"), "manifests": [listed]});
        self.put("index.v1+json", index.to_string().as_bytes())["digest"].as_str().unwrap().into()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// The files that a script makes, as a layer.
fn layer(script: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let tar = output_of(
        Command::new("sh")
            .args(["-ec", &format!("{script}; tar -c $(find . ! -type d)")])
            .current_dir(&dir),
    );
    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&tar).unwrap();
    zipped.finish().unwrap()
}

fn pod(host: &str, digest: &str, run: &str) -> Pod {
    let file = format!(
        "---\ntitle: T\nrunner: {host}/runner:1@{digest}\n---\n# Round 1: R\nprize: 1\ncriteria:\n- C"
    );
    Pod::checked_by(json!({"run": run, "report": "exit-code"}), &[(".launchpad/project.md", &file)])
}

fn gate(pod: &Pod, allowed: &str) -> Ran {
    let mut gate = pod.gate_command(LAUNCHPAD, 1);
    gate.env("LAUNCHPAD_ALLOW_HOSTS", allowed);
    pod.run(gate)
}

#[test]
fn checks_run_in_an_image_of_many_layers_and_a_wrong_one_is_refused() {
    let registry = Registry::start();
    let digest = registry.push(&[
        layer("cp --parents -L /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') .; mkdir etc old; touch etc/gone etc/kept old/a"),
        layer("mkdir etc old; touch etc/.wh.gone old/b old/.wh..wh..opq"),
    ]);
    let run = "set -ex; [ $FLAVOUR = pinned -a -e /etc/kept -a -e /old/b ]; [ ! -e /etc/gone -a ! -e /old/a -a ! -e /usr/bin/env ]
        $LAUNCHPAD_AS_ENTRY sh -c 'echo > own && ! (echo > /out/report) && ! (echo > /old/c)'";
    let pinned = pod(&registry.1, &digest, run);
    gate(&pinned, "").blamed_the_machine("LAUNCHPAD_ALLOW_HOSTS");
    gate(&pinned, &registry.1).passed();
    let absent = format!("sha256:{}", Digest::ZERO);
    gate(&pod(&registry.1, &absent, run), &registry.1)
        .blamed_the_machine("nothing with that digest");

    let site = hotpod_testsite::Site::new(hotpod_testkit::Database::Sqlite);
    let game = site.judging(&format!("runner: {}/runner@{digest}", registry.1), 1);
    let judge = crate::site::User::new(game.judges[0].clone(), "LAUNCHPAD_KEY");
    output_of(judge.command("judge steps/1 --dir d").env("LAUNCHPAD_ALLOW_HOSTS", &registry.1));
    let rerun = crate::site::read_json(judge.cwd.join("d/reruns/A.json"));
    assert!(rerun["result"] == "pass" && rerun["runner"]["image"].to_string().contains(&digest));

    let outside = tempfile::tempdir().unwrap();
    let link = layer(&format!("ln -s {} door", outside.path().display()));
    let shell =
        layer("cp --parents -L /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') .; ln -s /opt way");
    let linked = registry.push(&[shell, link, layer("mkdir door way; touch door/file way/file")]);
    gate(&pod(&registry.1, &linked, "[ -e /opt/file ]"), &registry.1).passed();
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);

    // In front of it, a registry that wants a token, and that lies about one digest.
    let real = registry.1.parse().unwrap();
    let front = Server::start(move |seen, _| match seen.header("authorization") {
        _ if seen.line.starts_with("GET /token?service=s&scope=repository") => {
            Reply::new(200, &[], r#"{"token": "t"}"#)
        }
        Some("Bearer t") if seen.line.ends_with(&Digest::ZERO.to_string()) => {
            Reply::new(200, &[], "{}")
        }
        Some("Bearer t") => seen.relay(real).unwrap(),
        _ => Reply::new(
            401,
            &[(
                "WWW-Authenticate",
                &format!(
                    r#"Bearer realm="http://{}/token",service="s""#,
                    seen.header("host").unwrap()
                ),
            )],
            "",
        ),
    });
    let front = front.unwrap();
    let host = front.address.to_string();
    gate(&pod(&host, &digest, run), &host).passed();
    gate(&pod(&host, &absent, run), &host).blamed_the_machine("does not have the digest");

    // And one that fails now and then: twice at first, and once in the middle of a layer.
    let fresh =
        registry.push(&[layer("cp --parents -L /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') .")]);
    let unsteady = Server::start(move |seen, before| match (before, seen.relay(real).unwrap()) {
        (0, _) => Reply::new(503, &[], ""),
        (2, _) => Reply::new(429, &[], ""),
        (5, Reply::Raw(whole)) => Reply::Raw(whole[..whole.len() / 2].into()),
        (_, whole) => whole,
    });
    let unsteady = unsteady.unwrap();
    let host = unsteady.address.to_string();
    gate(&pod(&host, &fresh, "true"), &host).passed();
    assert_eq!(unsteady.seen().len(), 7);
    drop(registry);
    gate(&pinned, "").passed();
}

#[test]
fn with_no_sandbox_an_image_goes_to_an_engine() {
    let pod = pod("127.0.0.1:1", &format!("sha256:{}", Digest::ZERO), "true");
    let programs = pod.outside.path().join("programs");
    fs::create_dir(&programs).unwrap();
    symlink(which::which("git").unwrap(), programs.join("git")).unwrap();
    let script = r#"#!/bin/sh
        echo "$*" >> "$0.log"
        case $1 in
        image) [ -e "$0.pulled" ] && echo '{"Env": null, "Volumes": {"/data": {}}}';;
        pull) : > "$0.pulled";;
        run) printf 'started\n[{"Exited":0},0]\n';;
        esac"#;
    fs::write(pod.outside.path().join("script"), script).unwrap();
    output_of(
        Command::new("cp").arg(pod.outside.path().join("script")).arg(programs.join("docker")),
    );
    fs::set_permissions(programs.join("docker"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut gate = pod.gate_command(LAUNCHPAD, 1);
    gate.env("PATH", &programs).env("LAUNCHPAD_ALLOW_HOSTS", "127.0.0.1:1");
    pod.run(gate).passed();
    let log = fs::read_to_string(programs.join("docker.log")).unwrap();
    for part in [
        "pull --quiet 127.0.0.1:1/runner@sha256:",
        "--network=none",
        "--read-only",
        "--cap-drop=ALL",
        "--tmpfs=/data:ro",
        ":/work/.launchpad:ro",
        "rm --force",
    ] {
        assert!(log.contains(part), "{part} in {log}");
    }
}
