//! Limits on git: slow readers, and pushes of very many refs.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use hotpod_testkit::{Database, Repo, play};
use hotpod_testsite::Site;

#[test]
fn readers_that_stall_at_one_address_keep_nobody_else_waiting() {
    let site = Site::with(Database::Sqlite, &[("HOTPOD_TRUSTED_PROXIES", "127.0.0.1")]);
    let pod = play::pod("");
    // More than the buffers between git and a reader hold.
    let mut noise = vec![0; 12 << 20];
    std::fs::File::open("/dev/urandom").unwrap().read_exact(&mut noise).unwrap();
    std::fs::write(pod.path().join("noise"), noise).unwrap();
    let head = pod.commit(&[]);
    let round = play::launch(&site.creator, &pod, "steps");

    let wants = format!("0032want {head}\n00000009done\n");
    let request = format!(
        "POST /git/steps.git/git-upload-pack HTTP/1.1\r\nHost: site\r\nX-Forwarded-For: 192.0.2.1\r\nContent-Length: {}\r\n\r\n{wants}",
        wants.len()
    );
    let stall = |_| {
        let mut reader = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
        reader.write_all(request.as_bytes()).unwrap();
        reader.set_nonblocking(true).unwrap();
        reader
    };
    let readers = Vec::from_iter((0..70).map(stall));
    let answered = || readers.iter().filter(|reader| reader.peek(&mut [0]).is_ok()).count();
    hotpod_testkit::eventually("their turns", || (answered() >= 8).then_some(()));
    Repo::clone_of(&round.facts.repo);
    assert_eq!(answered(), 8);
}

#[test]
fn a_pod_takes_only_so_many_refs() {
    let site = Site::new(Database::Sqlite);
    let pod = play::pod("");
    play::push(&site.creator, &pod, "steps");
    let url = play::git_url(&site.creator, "steps");
    let head = pod.git(&["rev-parse", "HEAD"]);
    let push_tags = |numbers: std::ops::Range<u32>| {
        let tags = String::from_iter(numbers.map(|number| format!("{head} refs/tags/v{number}\n")));
        std::fs::write(pod.path().join(".git/packed-refs"), tags).unwrap();
        let pushed = pod
            .command(&["push", "--quiet", "--tags", &url])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        (pushed.status.success(), String::from_utf8(pushed.stderr).unwrap())
    };
    assert!(push_tags(0..200).0);
    // Too many by themselves, and too many with those that are there.
    for numbers in [0..6000, 200..5000] {
        let (is_taken, said) = push_tags(numbers);
        assert!(!is_taken && said.contains("at most 5,000 branches and tags"), "{said:.500}");
    }
    assert_eq!(pod.git(&["ls-remote", "--tags", &url]).lines().count(), 200);
}
