//! Paging, sorting and filtering, bad parameters, and every read against its own description.

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{await_file, each, has};

#[test]
fn lists_page_sort_filter_and_fit_their_schemas() {
    let mut bench = Workbench::unstarted();
    let implementer = format!(
        "told Idle && exit; git mv README MOVED; printf '\\0' > binary; {BUILDS}; ! told Hangs || sleep 600"
    );
    bench.configure(
        &implementer,
        "pass",
        &format!(
            "implementer_profiles.other = {}\n[serve]\nconfig_edit = true",
            json!(["true", "-m", "small"])
        ),
    );
    bench.restart();
    for title in ["Merges", "Idle 50%_", "Parks", "Profile", "Hangs"] {
        bench.file(
            &(ticket(title, BUILT, "none")
                + if title == "Profile" { "Implementer: other" } else { "" }),
        );
        if title == "Merges" {
            bench.reaches(1, "awaiting_merge_approval");
            bench.act("merge", json!({ "run": 1 }));
            bench.reaches(2, "done");
        }
    }
    await_file(&bench, "WB-5", "WB-5");
    has(
        &bench.get("/runs/2/files")["files"],
        json!([{ "path": "MOVED", "status": "R", "added": 0 }, { "path": "WB-1", "added": 1 }, { "path": "binary", "added": 0 }]),
    );

    let ids = |path: &str| each(&bench.get(path)["rows"], "id");
    let far = "9000000000000000";
    for (query, wanted) in [
        ("", "6 5 4 3 2 1"),
        (&format!("&until={far}"), "5 3 2 1"),
        ("&order=asc&offset=1&limit=2", "2 3"),
        ("&sort=ended", "6 4 5 3 2 1"),
        ("&sort=state&order=asc", "6 4 2 5 3 1"),
        ("&sort=rounds", "4 1 6 5 3 2"),
        ("&q=IDLE", "3"),
        ("&q=%25_", "3"),
        ("&q=wb-1&state=merged,+continued", "2 1"),
        ("&failure=no_commits&implementer=true+small", "5"),
    ] {
        assert_eq!(ids(&format!("/history?since=0{query}")), wanted, "{query}");
    }
    assert_eq!(ids(&format!("/history?since={far}&sort=duration")), "4 6");
    has(
        &bench.get("/history?since=0&state=failed&implementer=sh&limit=99999"),
        json!({
            "total": 1, "continued": 1, "limit": 5000, "truncated": false, "until": null, "implementers": ["sh", "true small"],
            "counts": { "state": { "active": 2, "merged": 1, "failed": 1, "abandoned": 0 }, "failure": { "no_commits": 1, "infra": 0 }, "implementer": { "sh": 1, "true small": 1 } },
        }),
    );
    has(&bench.get("/history?since=0&limit=5"), json!({ "truncated": true, "total": 6 }));
    has(
        &bench.get("/shipped?outcome=all&limit=2"),
        json!({ "rows": [{ "id": 5 }, { "id": 3 }], "next_before": 3 }),
    );
    has(
        &bench.get("/shipped?outcome=all&limit=999&before=3"),
        json!({ "rows": [{ "id": 2 }], "next_before": null, "limit": 200 }),
    );
    assert_eq!(ids("/shipped?before=99"), "");
    has(
        &bench.get("/runs?limit=1"),
        json!({ "limit": 1, "rows": [{ "run": 1, "outcome": "abandoned", "merge_sha": null }] }),
    );
    assert_eq!(
        each(&bench.get("/ledger?since=0&ticket=WB-1&limit=2")["entries"], "kind"),
        "merge intervention"
    );
    assert_eq!(each(&bench.get("/ledger?since=0&ticket=WB-1&kind=round")["entries"], "run"), "1");

    for (path, named) in [
        ("/runs?limit=0", "limit"),
        ("/holds?limit=x", "limit"),
        ("/shipped?before=x", "before"),
        ("/shipped?outcome=failed", "failed"),
        ("/history", "since"),
        ("/history?since=5&until=5", "until must be after since"),
        ("/history?since=0&offset=-1", "offset"),
        ("/history?since=0&sort=size", "size"),
        ("/history?since=0&state=active,gone", "gone"),
        ("/ledger?since=0&kind=park", "kind"),
        ("/findings?since=1.5", "since"),
        ("/report?since=7w", "Nh, Nd or all"),
        ("/runs/x/files", "integer"),
    ] {
        bench.api.get(path).refused(400, named);
    }
    has(&bench.get("/runs/002")["run"], json!({ "id": 2 }));
    for (typed, echoed) in [
        ("99", json!(99)),
        ("-1", json!("-1")),
        ("99999999999999999999", json!("99999999999999999999")),
    ] {
        assert_eq!(
            bench.api.get(&format!("/runs/{typed}/ledger")).refused(404, "run").json["run"],
            echoed
        );
    }
    for edge in ["-99999999999999999999", "99999999999999999999"] {
        ["history", "ledger", "findings"].iter().for_each(|list| {
            drop(bench.get(&format!("/{list}?since={edge}&offset=99999999999999999999")))
        });
    }
    bench.get("/report?since=4294967295d");

    let document = bench.root.get("/openapi.json").document();
    let mut exchanges = vec![];
    let turn = bench.get("/runs/4/turns")["turns"][0]["id"].to_string();
    for (route, _) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, methods)| methods.get("get").is_some())
        .filter(|(route, _)| !route.contains("/stories/") && !route.contains("{scout}"))
    {
        for run in if route.contains("{turn}") { 4..=4 } else { 2..=6 } {
            let path = route
                .replace("{project}", "demo")
                .replace("{run}", &run.to_string())
                .replace("{turn}", &turn)
                .replace("{number}", "3")
                .replace("{key}", &format!("WB-{}", run - 1));
            let query = if route.ends_with("report") { "" } else { "?since=0&q=WB" };
            let answer = bench.root.get(&(path + query)).document();
            exchanges.push((route.clone(), answer));
        }
    }
    crate::conforms(&bench, exchanges);

    bench.repo.git(&[
        "worktree",
        "remove",
        "--force",
        bench.path("home/projects/demo/worktrees/WB-3").to_str().unwrap(),
    ]);
    has(&bench.get("/runs/4/files")["files"], json!([{ "path": "WB-3" }]));
    bench.repo.git(&["branch", "--delete", "--force", "task/wb-3-parks"]);
    bench.api.get("/runs/4/files").refused(409, "task/wb-3-parks");
}
