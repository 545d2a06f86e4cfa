//! A round's evidence as one download, and the page that verifies a file or an address.

use hotpod_evidence::File;
use hotpod_testkit::Database;
use hotpod_testsite::Site;
use hotpod_testsite::browser::text;

use crate::review::{shows, words};

const DOWNLOAD: &str = "/p/steps/m/1/evidence.tar";

fn settled() -> (Site, Vec<u8>) {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("pick: judge", 1);
    assert_eq!(site.api.get(DOWNLOAD).status, 409);
    shows(&site.api, "/p/steps/m/1/verify", &["not settled yet"]);
    game.rank();
    let export = site.api.get(DOWNLOAD).response.body;
    (site, export)
}

/// The words of the page that answers this file.
fn upload(site: &Site, file: &[u8]) -> String {
    let head = "--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.tar\"\r\n\r\n";
    let body = [head.as_bytes(), file, b"\r\n--cut--\r\n"].concat();
    let sender = site.api.with_header("content-type", "multipart/form-data; boundary=cut");
    words(&text(&sender.send("POST", "/verify", &body)))
}

fn without(export: &[u8], left_out: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for member in tar::Archive::new(export).entries().unwrap().map(Result::unwrap) {
        if *member.path_bytes() != *left_out.as_bytes() {
            tar.append(&member.header().clone(), member).unwrap();
        }
    }
    tar.into_inner().unwrap()
}

#[test]
fn a_download_holds_and_no_changed_or_partial_one_does() {
    let (site, export) = settled();
    let answers = |file: &[u8], says: &str| {
        let answer = upload(&site, file);
        assert!(answer.contains(says), "{says} for {} bytes: {answer}", file.len());
    };
    answers(&export, "The evidence holds. a/a won steps/1.");
    answers(&export, "The code agrees with the record for 3 revealed commits");
    for at in (0..export.len()).step_by(export.len() / 30).chain([20, 600, export.len() - 1]) {
        let mut changed = export.clone();
        changed[at] ^= 0x41;
        answers(&changed, "The evidence does not hold");
        answers(&export[..at], "The evidence is incomplete");
    }
    for name in File::ALL.iter().map(|file| file.as_str()).chain(["entries.bundle"]) {
        answers(&without(&export, name), &format!("incomplete: {name} is missing"));
    }
    answers(&site.api.get("/p/steps/m/1/settlement.json").response.body, "incomplete");
    answers(b"A shopping list", "not a tar file");
    assert_eq!(site.api.send("POST", "/verify", &export).status, 400);

    let elsewhere = Site::new(Database::Sqlite);
    assert!(upload(&elsewhere, &export).contains("which is not the site's key"));
}

#[test]
fn a_round_is_verified_by_any_of_its_addresses() {
    let (site, _) = settled();
    let ask = |typed: &str| {
        let typed: String = url::form_urlencoded::byte_serialize(typed.as_bytes()).collect();
        site.api.get(&format!("/verify?round={typed}"))
    };
    let page = format!("{}/p/steps/m/1", site.api.url);
    let bare = page.trim_start_matches("http://");
    let longer = ["/", "#entry-1", "/verify?a=b", ".json"].map(|end| format!("{page}{end}"));
    for typed in [" Steps/1 ", "/p/steps/m/1", &page, bare]
        .into_iter()
        .chain(longer.iter().map(String::as_str))
    {
        assert_eq!(ask(typed).response.header("location"), Some("/p/steps/m/1/verify"), "{typed}");
    }
    assert!(text(&ask("https://elsewhere.example/p/steps/m/1")).contains("on another site"));
    assert!(text(&ask("steps")).contains("its pod and number"));
    let checks = ["The evidence holds", "ledger holds the 3 links", "The code agrees"];
    shows(&site.api, "/p/steps/m/1/verify", &checks);
}
