//! What holds for every form: it acts once, asks before what is final, and keeps what was typed.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::SystemTime;

use hotpod_primitives::Span;
use hotpod_testkit::market::{Admin, TOKENS};
use hotpod_testkit::{Api, Database, Person, Reply, eventually, npm, on_both_databases, play};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{follow, submit, text, with_cookie};
use serde_json::json;

on_both_databases!(
    copies_of_a_form_act_once_on_any_server,
    an_invitation_sent_twice_signs_in_twice,
    a_refused_form_comes_back_as_typed
);

/// The value of a page's first hidden field of this name.
fn hidden(page: &str, name: &str) -> String {
    let (_, rest) = page.split_once(&format!("name=\"{name}\" value=\"")).unwrap();
    rest.split('"').next().unwrap().into()
}

fn tokens(site: &Site) -> usize {
    site.creator.get("/api/person/tokens").data().as_array().unwrap().len()
}

fn token_in(page: &str) -> String {
    page[page.find("lpu_").unwrap()..][..52].into()
}

fn copies_of_a_form_act_once_on_any_server(database: Database) {
    let site = Site::new(database);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let other_url = format!("http://{}", listener.local_addr().unwrap());
    site.runtime.spawn(hotpod_web::server(site.second_app(), listener, 1).unwrap());
    let browser = site.signed_in("creator");
    let mut elsewhere = browser.clone();
    elsewhere.url = other_url;

    let form = || format!("once={}&act=add-token", hidden(&text(&browser.get("/me")), "once"));
    let sent = form();
    let shown = std::thread::scope(|scope| {
        let copies = [&browser, &elsewhere, &browser, &elsewhere]
            .map(|server| scope.spawn(|| follow(server, &submit(server, "/me", &sent))));
        copies.map(|copy| copy.join().unwrap())
    });
    let token = token_in(&shown[0]);
    assert!(shown.iter().all(|page| token_in(page) == token));
    assert_eq!(shown.iter().filter(|page| page.contains("nothing was done twice")).count(), 3);
    assert_eq!(tokens(&site), 2);

    // Another session gets nothing of that answer, and a fresh page's form acts.
    let another = site.signed_in("creator");
    assert_ne!(token_in(&follow(&another, &submit(&another, "/me", &sent))), token);
    assert_ne!(token_in(&follow(&browser, &submit(&browser, "/me", &form()))), token);
    assert_eq!(tokens(&site), 4);

    let stored = site.runtime.block_on(site.app.store.scan(|tx| {
        let mut rows = vec![];
        for table in tx.tables()? {
            tx.each_row(&table, |row| {
                rows.push(format!("{} {row}", table.name));
                Ok::<_, hotpod_app::Failure>(())
            })?;
        }
        Ok::<_, hotpod_app::Failure>(rows)
    }));
    let stored = stored.unwrap();
    assert!(stored.iter().all(|row| !row.contains(&token[4..])));
    let answers = stored.iter().filter_map(|row| row.strip_prefix("sent_forms "));
    let answers = answers.map(|row| serde_json::from_str::<(String, String, i64)>(row).unwrap().1);
    let answers = Vec::from_iter(
        answers
            .map(|text| base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text).unwrap()),
    );
    assert_eq!(answers.len(), 3);
    assert!(answers.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains("lpu_")));
}

#[test]
fn a_form_whose_sender_hangs_up_still_has_its_answer() {
    let site = Site::new(Database::Sqlite);
    let cookie = format!("hotpod_session={}", site.session("creator"));
    let browser = site.api.with_header("cookie", &cookie);
    let page = text(&browser.get("/me"));
    let body =
        format!("csrf={}&once={}&act=add-token", hidden(&page, "csrf"), hidden(&page, "once"));
    let mut stream = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /me HTTP/1.1\r\nhost: site\r\ncookie: {cookie}\r\ncontent-type: application/x-www-form-urlencoded\r\ncontent-length: {}",
        body.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    drop(stream);
    let token = token_in(&follow(&browser, &browser.send("POST", "/me", body.as_bytes())));
    assert_eq!(site.api.with_key(&token).get("/api/person/me").data()["login"], "creator");
    assert_eq!(tokens(&site), 2);
}

fn an_invitation_sent_twice_signs_in_twice(database: Database) {
    let site = Site::new(database);
    let link = site.runtime.block_on(site.app.founding_link()).unwrap().unwrap();
    let link = link.replace(&site.api.url, "");
    let [own, strangers] = [(); 2].map(|()| hidden(&text(&site.api.get(&link)), "once"));
    let join = |browser: &Api, once: &str, name: &str| {
        browser.send("POST", &link, format!("once={once}&login={name}").as_bytes())
    };
    let taken = text(&join(&site.api, &own, "creator"));
    assert!(taken.contains("value=\"creator\"") && taken.contains("aria-invalid"));
    let first = join(&site.api, &own, "founder");
    let signed_in = with_cookie(&site.api, &first);
    let cookie = |reply: &Reply| reply.response.header("set-cookie").map(String::from);
    for browser in [&site.api, &signed_in] {
        assert_eq!(cookie(&join(browser, &own, "founder")), cookie(&first));
    }
    assert_eq!(signed_in.get("/operator").status, 200);
    assert!(text(&signed_in.get(&link)).contains("You are signed in as founder"));
    assert_eq!(join(&site.api, &strangers, "founder").status, 404);
    site.jump_to(site.now() + Span::days(1));
    assert_eq!(join(&site.api, &own, "founder").status, 404);
}

fn a_refused_form_comes_back_as_typed(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let browser = site.signed_in("creator");
    let outcome = |path: &str, fields: &str| follow(&browser, &submit(&browser, path, fields));

    // Far more than a cookie holds.
    let reason = "why".repeat(3000);
    let page = outcome("/p/steps/m/1", &format!("act=cancel&reason={reason}"));
    assert!(page.contains(&format!("value=\"{reason}\"")) && page.contains("<details open>"));
    assert!(page.contains("id=\"fault\">“Reason” must be at most"), "{page}");
    assert!(!text(&browser.get("/p/steps/m/1")).contains(&reason));

    let page = outcome("/p/steps/m/1", "act=shorten&when=1h");
    assert!(page.contains("This round is open for entries: you can"), "{page}");

    submit(&browser, "/p/steps/m/1", "act=cancel&reason=enough");
    assert_eq!(round.public()["status"], "closed");
    // The form has gone, and then the session. The words are still shown.
    let late = "act=cancel&reason=Second+thoughts";
    assert!(outcome("/p/steps/m/1", late).contains("<code>Second thoughts</code>"));
    let signed_out = submit(&site.api, "/p/steps/m/1", late);
    assert!(signed_out.status == 401 && text(&signed_out).contains("<code>Second thoughts</code>"));
    assert!(text(&browser.get("/verify?round=steps/9")).contains("id=\"fault\">There is no round"));
    let next = "/p/steps/m/2";
    assert!(outcome(next, "act=open&when=0s").contains("Give a later time"));
    let blank = outcome(next, "act=open&when=+");
    let example = blank.split_once("id=\"fault\">").unwrap().1.split_once(".</strong>").unwrap().0;
    let example = example.rsplit_once("such as ").unwrap().1;
    for (typed, at) in [
        (example, "2027-03-02T12:00:00.000Z"),
        ("In 2 hours", "2027-03-01T11:00:00.250Z"),
        ("2027-03-05 17:30 GMT+8", "2027-03-05T09:30:00.000Z"),
        ("2027-03-06T17:30:15-05:30", "2027-03-06T23:00:15.000Z"),
    ] {
        let fields = serde_urlencoded::to_string([("act", "open"), ("when", typed)]).unwrap();
        let page = outcome(next, &fields);
        assert!(page.contains("The opening is announced") && page.contains(at), "{typed}");
    }
}

#[test]
fn what_is_final_asks_first() {
    let site = Site::new(Database::Sqlite);
    let agent = site.agent_of(&site.creator, "helper");
    let browser = site.signed_in("creator");
    let fields = "act=revoke&agent=helper&ask.question.=Revoke%0ARevoke+helper%3F+It+is+final.";
    let referred = browser.with_header("referer", &format!("{}/me?tab=1", site.api.url));
    let asked = text(&submit(&referred, "/me", fields));
    assert!(asked.contains("<h1>Revoke helper?</h1><p>It is final.</p>"));
    assert_eq!(hidden(&asked, "ask.from"), "/me?tab=1");
    for (from, to) in [("/me?tab=1", "/me?tab=1"), ("//example.org", "/"), ("/%5Cexample.org", "/")]
    {
        let no = submit(
            &browser,
            "/me",
            &format!("act=revoke&agent=helper&ask.answer=no&ask.from={from}"),
        );
        assert_eq!(no.response.header("location"), Some(to));
    }
    assert_eq!(agent.get("/api/me").status, 200);
    submit(&browser, "/me", "act=revoke&agent=helper&ask.answer=yes");
    assert_eq!(agent.get("/api/me").status, 401);
}

#[test]
fn a_failed_delivery_of_the_market_is_sent_again() {
    let receiver =
        hotpod_loopback::Server::start(|_, _| hotpod_loopback::Reply::new(500, &[], "")).unwrap();
    let allowed = [("HOTPOD_WEBHOOKS__ALLOW", &*receiver.address.to_string())];
    let site = Site::with(Database::Sqlite, &[TOKENS.as_slice(), &allowed].concat());
    let admin = Admin::new(&site.api);
    site.creator.post("/api/person/webhook", json!({ "url": receiver.url() })).data();
    let cell = admin.provider(&site.creator, 10);
    admin.buyer(&site.person("buyer"), 100).order(&cell, json!({ "quantity": 1 }));
    let latest = || site.creator.get("/api/person/notifications").data()["deliveries"][0].take();
    let failed = eventually("the delivery to fail", || {
        site.jump_to(site.now() + Span::minutes(2));
        site.pass();
        Some(latest()).filter(|delivery| delivery["status"] == "failed")
    });
    assert!(failed["type"].as_str().unwrap().starts_with("market."), "{failed}");
    let browser = site.signed_in("creator");
    assert!(text(&browser.get("/me/notifications")).contains("Send again"));
    submit(&browser, "/me/notifications", &format!("act=resend&delivery={}", failed["id"]));
    assert_eq!(latest()["status"], "pending");
}

/// The test kit's `forms.ts` clicks twice and goes Back, on a slow line, with and without the script.
#[test]
fn an_impatient_person_loses_nothing() {
    let script = npm::browser().join("forms.js");
    let receiver =
        hotpod_loopback::Server::start(|_, _| hotpod_loopback::Reply::new(200, &[], "")).unwrap();
    let allowed = [("HOTPOD_WEBHOOKS__ALLOW", &*receiver.address.to_string())];
    let variables = [TOKENS.as_slice(), &allowed].concat();
    let site = Site::starting_at(Database::Sqlite, &variables, SystemTime::now().into());
    let admin = Admin::new(&site.api);
    admin.provider(&site.person("cell"), 10);
    let buyers = ["scripted", "plain"].map(|login| (login, site.person(login)));
    let links = buyers.each_ref().map(|(login, person)| {
        admin.buyer(person, 1000);
        site.runtime.block_on(site.app.own_link(login.parse().unwrap())).unwrap()
    });
    let invitation = site.runtime.block_on(site.app.founding_link()).unwrap().unwrap();
    let provider = site.session("cell");
    let given = [&site.api.url, &receiver.url(), &invitation, &provider, &links[0], &links[1]];
    Person::start(&script, &given.map(String::as_str)).finish();
    for (login, person) in buyers {
        assert_eq!(person.get("/api/person/tokens").data().as_array().unwrap().len(), 2, "{login}");
        let orders = site.signed_in(login).get("/api/market/orders").ok()["orders"].take();
        assert_eq!(orders.as_array().unwrap().len(), 1, "{login}");
    }
    let cell = site.api.get("/api/market/providers/cell").ok();
    assert_eq!(cell["provider"]["listings"].as_array().unwrap().len(), 4);
}

/// The test kit's `every-form.ts` gets each field wrong in turn.
#[test]
fn each_mistake_is_shown_at_its_field_in_plain_words() {
    let script = npm::browser().join("every-form.js");
    let site = Site::starting_at(Database::Sqlite, &TOKENS, SystemTime::now().into());
    let admin = Admin::new(&site.api);
    let operator = site.operator();
    play::launch(&operator, &play::pod(""), "steps");
    site.agent_of(&operator, "a-rather-long-name-for-an-agent");
    submit(&site.signed_in("operator"), "/launch", "slug=clock");
    let own = admin.provider(&operator, 10);
    let cell = admin.provider(&site.person("cell"), 10);
    let sold = admin.buyer(&site.person("buyer"), 100).order(&own, json!({ "quantity": 2 }));
    let bought = admin.buyer(&operator, 100).order(&cell, json!({ "quantity": 2 }));
    let orders = [sold.accepted(), bought.accepted().delivered(1)];
    submit(&site.signed_in("buyer"), "/market/billing", "act=ask&units=2000");

    let paths = "/me/waiting /me /me/notifications /login/device /launch /launch/clock /p/steps/m/1 \
        /p/steps/m/2 /p/steps/m/2/edit /p/steps/access /operator?open=buyer /operator/pods /operator/audit \
        /rules /house /market/providers/cell /market/tasks /market/billing /market/keys /market/provider \
        /market/provider/listings /pair /market/admin /market/admin/providers /market/admin/accounts \
        /market/admin/credits";
    let mut given = vec![site.api.url.clone(), site.session("operator")];
    given.extend(paths.split(' ').map(String::from));
    given.extend(orders.map(|order| format!("/market/orders/{}", order.id)));
    Person::start(&script, &Vec::from_iter(given.iter().map(String::as_str))).finish();
}
