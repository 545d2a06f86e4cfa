//! A throwaway certificate authority, and a timestamp authority on loopback. Both are OpenSSL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hotpod_loopback::{Reply, Server};
use tempfile::TempDir;

use crate::output_of;

pub const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
pub const RSA: &str = "rsa:2048";

const TSA: &str = "[tsa]\ndefault_tsa = own\n[own]\nserial = serial\nsigner_cert = signer.pem\n\
    signer_key = signer.key\ncerts = between.pem\nsigner_digest = sha256\ndigests = sha256\n\
    default_policy = 1.2.3.4\naccuracy = secs:1\nclock_precision_digits = 3\ness_cert_id_alg = sha256\n";

/// A folder with `root`, `between` and `signer`, each as `.pem` and `.key`, and each issuing the next.
pub struct Certificates(TempDir);

impl Certificates {
    /// `extensions` are the signer's, in OpenSSL's words.
    pub fn new(key: &str, extensions: &[&str]) -> Self {
        let made = Self(tempfile::tempdir().unwrap());
        std::fs::write(made.path("empty.cnf"), "[req]\ndistinguished_name = name\n[name]\n")
            .unwrap();
        let issue = |name: &str, key: &str, issuer: &str, extensions: &[&str]| {
            let extensions: String = extensions.iter().map(|it| format!(" -addext {it}")).collect();
            made.openssl(&format!(
                "req -config empty.cnf -x509 -days 36500 -nodes -subj /CN={name} -newkey {key} \
                 -keyout {name}.key -out {name}.pem {issuer}{extensions}"
            ))
        };
        let issues = ["basicConstraints=critical,CA:TRUE"];
        issue("root", P256, "", &issues);
        issue("between", P256, "-CA root.pem -CAkey root.key", &issues);
        issue("signer", key, "-CA between.pem -CAkey between.key", extensions);
        made
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn openssl(&self, arguments: &str) -> Vec<u8> {
        output_of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(&self.0))
    }
}

pub struct Authority {
    pub certificates: Arc<Certificates>,
    pub server: Server,
    /// While set, it answers 503.
    pub down: Arc<AtomicBool>,
}

impl Authority {
    pub fn start(key: &str) -> Self {
        let certificates =
            Arc::new(Certificates::new(key, &["extendedKeyUsage=critical,timeStamping"]));
        std::fs::write(certificates.path("tsa.cnf"), TSA).unwrap();
        let down = Arc::new(AtomicBool::new(false));
        let own = Mutex::new(certificates.clone());
        let is_down = down.clone();
        let server = Server::start(move |seen, _| {
            if is_down.load(Ordering::SeqCst) {
                return Reply::new(503, &[], "");
            }
            assert_eq!(seen.header("content-type"), Some("application/timestamp-query"));
            let answer = Self::answer(&own.lock().unwrap(), &seen.body);
            Reply::new(200, &[("Content-Type", "application/timestamp-reply")], answer)
        });
        Self { certificates, server: server.unwrap(), down }
    }

    pub fn answer(certificates: &Certificates, request: &[u8]) -> Vec<u8> {
        std::fs::write(certificates.path("request"), request).unwrap();
        certificates.openssl("ts -reply -config tsa.cnf -queryfile request")
    }

    /// Whether a receipt's shell lines succeed, with `trusted` as `authority.pem`.
    pub fn steps_pass(lines: &[String], trusted: &Path) -> bool {
        let dir = tempfile::tempdir().unwrap();
        std::fs::copy(trusted, dir.path().join("authority.pem")).unwrap();
        let run = Command::new("sh").args(["-ec", &lines.join("\n")]).current_dir(&dir).output();
        run.unwrap().status.success()
    }
}
