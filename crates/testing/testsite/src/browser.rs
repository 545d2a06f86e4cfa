//! A browser's requests, without the browser.

use hotpod_testkit::{Api, Reply};

use crate::Site;

pub fn text(reply: &Reply) -> String {
    String::from_utf8_lossy(&reply.response.body).into()
}

/// The same caller, with the cookies that `reply` sets.
pub fn with_cookie(api: &Api, reply: &Reply) -> Api {
    let set = reply.response.all_headers("set-cookie");
    let pairs = Vec::from_iter(set.map(|line| line.split(';').next().unwrap()));
    assert!(!pairs.is_empty(), "no cookie was set");
    api.with_header("cookie", &pairs.join("; "))
}

/// Posts a form's encoded fields, with the session's token.
pub fn submit(browser: &Api, path: &str, fields: &str) -> Reply {
    let page = text(&browser.get("/me"));
    let token = page.split("name=\"csrf\" value=\"").nth(1).map_or("", |rest| &rest[..64]);
    browser.send("POST", path, format!("csrf={token}&{fields}").as_bytes())
}

/// The page that a form's redirect leads to.
pub fn follow(browser: &Api, sent: &Reply) -> String {
    let location = sent.response.header("location").unwrap();
    text(&with_cookie(browser, sent).get(location.split('#').next().unwrap()))
}

impl Site {
    /// A new session's cookie.
    pub fn session(&self, login: &str) -> String {
        let link = self.runtime.block_on(self.app.own_link(login.parse().unwrap())).unwrap();
        self.runtime.block_on(self.app.use_link(link.rsplit('/').next().unwrap(), None)).unwrap()
    }

    pub fn signed_in(&self, login: &str) -> Api {
        self.api.with_header("cookie", &format!("hotpod_session={}", self.session(login)))
    }

    /// A new account that is an operator.
    pub fn operator(&self) -> Api {
        let person = self.person("operator");
        let act = hotpod_wire::operator::OperatorAct::Operator {
            login: "operator".parse().unwrap(),
            on: true,
        };
        self.runtime.block_on(self.app.operate(None, act.into())).unwrap();
        person
    }
}
