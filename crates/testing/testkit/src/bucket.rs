//! A real S3 bucket: SeaweedFS on loopback, for as long as the value lives.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::{Api, eventually, skipped};

const WATCH: &str =
    r#"dir=$1; shift; "$@" >"$dir/log" 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$dir""#;

pub struct Bucket {
    endpoint: String,
    _watcher: Child,
}

impl Bucket {
    /// `None`, and it says so, where SeaweedFS is not installed.
    pub fn start() -> Option<Self> {
        let Ok(weed) = which::which("weed") else {
            skipped("SeaweedFS's `weed` is not on PATH, so nothing ran against S3");
            return None;
        };
        let dir = tempfile::tempdir().unwrap().keep();
        let credentials = [json!({ "accessKey": "hotpod", "secretKey": "not-a-secret" })];
        let identities =
            [json!({ "name": "hotpod", "credentials": credentials, "actions": ["Admin"] })];
        std::fs::write(dir.join("s3.json"), json!({ "identities": identities }).to_string())
            .unwrap();
        let ports = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = ports.map(|free| free.local_addr().unwrap().port());
        let mut command = Command::new("sh");
        command.current_dir(&dir).args(["-c", WATCH, "sh"]).args([&dir, &weed]);
        command.args(
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false".split(' '),
        );
        command.args(
            "-s3 -s3.config=s3.json -s3.port.iceberg=0 -master.volumeSizeLimitMB=64 -volume.max=30"
                .split(' '),
        );
        for (part, pair) in ["s3", "filer", "master", "volume"].iter().zip(ports.chunks(2)) {
            command.args([
                format!("-{part}.port={}", pair[0]),
                format!("-{part}.port.grpc={}", pair[1]),
            ]);
        }
        let _watcher = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let [s3, filer] =
            [ports[0], ports[2]].map(|port| Api::new(&format!("http://127.0.0.1:{port}")));
        let made = || filer.try_send("GET", "/", b"").and(s3.try_send("GET", "/", b"")).ok();
        eventually("SeaweedFS to start", made);
        assert_eq!(filer.send("POST", "/buckets/hotpod/", b"").status, 201);
        // It takes writes only once it has chosen a master and made its volumes.
        eventually("SeaweedFS to store", || {
            filer
                .try_send("PUT", "/buckets/hotpod/ready", &[0; 4096])
                .ok()
                .filter(|reply| reply.status == 201)
        });
        Some(Self { endpoint: s3.url, _watcher })
    }

    pub fn variables(&self) -> [(&str, &str); 4] {
        [
            ("HOTPOD_S3__ENDPOINT", &self.endpoint),
            ("HOTPOD_S3__BUCKET", "hotpod"),
            ("HOTPOD_S3__ACCESS_KEY", "hotpod"),
            ("HOTPOD_S3__SECRET_KEY", "not-a-secret"),
        ]
    }
}
