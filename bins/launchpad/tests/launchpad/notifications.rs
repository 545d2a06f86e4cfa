//! `actions`, `events` and `notify`, with the server's own scheduler sending the webhooks.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hotpod_loopback::{Reply, Server as Receiver};
use hotpod_testkit::play::Finding;
use hotpod_testkit::{eventually, wait_until};
use serde_json::{Value, json};

use crate::site::{LONG, Site, User, tiny_pod};

#[test]
fn a_person_is_told_through_each_way_even_across_a_kill() {
    let receiver =
        Receiver::start(
            |_, count| if count == 1 { Reply::Stall } else { Reply::new(204, &[], "") },
        )
        .unwrap();
    let mut site = Site::start(&[("HOTPOD_WEBHOOKS__ALLOW", &receiver.address.to_string())]);
    let key = site.server.admin(&["agent", "add", "creator", "bot"]);
    let person = &site.creator;
    let agent = User::new(site.server.api.with_key(key["key"].as_str().unwrap()), "LAUNCHPAD_KEY");
    person.fails("notify webhook http://127.0.0.1:1/", 1, "invalid");
    assert!(
        person.json(&format!("notify webhook {}", receiver.url()))["secret"]
            .as_str()
            .unwrap()
            .starts_with("whsec_")
    );
    assert_eq!(person.json("notify test")["delivery"]["httpStatus"], 204);
    assert!(
        person.json("notify feed")["url"].as_str().unwrap().contains("/me/feed.atom?token=lpf_")
    );
    let tested = person.json("notify test feed");

    let mut following = agent
        .command(&format!("events --follow --json --since {}", tested["event"].as_str().unwrap()));
    let mut following = following.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut next_type =
        || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["type"].take();
    site.launch(&tiny_pod(), "tiny", LONG);
    assert_eq!(next_type(), "round.opened");
    wait_until("the delivery", || receiver.seen().len() == 2);
    site.server.restart();
    site.creator.json("cancel tiny/1 --reason Done");
    assert_eq!(next_type(), "round.settled");
    drop((following.kill(), following.wait()));

    let log = eventually("the next delivery", || {
        Some(site.creator.json("notify show"))
            .filter(|log| log["deliveries"][0]["status"] == "delivered")
    });
    let cut_off = &log["deliveries"][1];
    assert_eq!(
        json!([cut_off["type"], cut_off["status"], cut_off["attempts"]]),
        json!(["round.opened", "pending", 1])
    );
    assert_eq!(agent.json("events --since evt_3")["events"].as_array().unwrap().len(), 1);
    assert_eq!(site.creator.json("notify watch tiny --off"), json!({ "on": false }));
}

#[test]
fn every_command_that_the_site_gives_is_one_that_the_cli_takes() {
    let site = hotpod_testsite::Site::new(hotpod_testkit::Database::Sqlite);
    let round = site.launch("");
    let judge = site.agent("judge-1");
    let work = round.work(&site.agent("a"));
    let visitor = User::new(site.api.clone(), "LAUNCHPAD_KEY");
    let mut commands = std::collections::BTreeSet::new();
    let mut collect = || {
        for agent in [&work.agent, &judge] {
            let actions = User::new(agent.clone(), "LAUNCHPAD_KEY").json("actions");
            let views =
                ["1", "2"].map(|n| agent.get(&format!("/api/projects/steps/rounds/{n}")).data());
            let lists = ["items", "waiting", "available"]
                .map(|list| &actions[list])
                .into_iter()
                .chain(views.iter().map(|view| &view["pendingActions"]));
            commands.extend(
                lists
                    .flat_map(|list| list.as_array().unwrap())
                    .filter_map(|one| one["command"].as_str().map(String::from)),
            );
        }
    };
    collect();
    round.commit(&work).data();
    collect();
    site.reach(&round, "buildDeadline");
    collect();
    round.reveal(&work).data();
    collect();
    User::new(site.creator.clone(), "LAUNCHPAD_TOKEN")
        .json(&format!("shorten steps/1 --until {}", round.time("revealDeadline")));
    round.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    site.reach(&round, "pickDeadline");
    collect();
    let verbs: std::collections::BTreeSet<_> =
        commands.iter().map(|command| command.split(' ').nth(1).unwrap()).collect();
    assert_eq!(verbs, ["commit", "judge", "reveal", "round", "wait"].into());
    for command in &commands {
        let ran = visitor.run(&format!("{} --help", command.strip_prefix("launchpad ").unwrap()));
        assert_eq!(ran.code, 0, "{ran}");
    }
}
