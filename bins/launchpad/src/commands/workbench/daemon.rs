//! Calls the running workbench with the machine token.

use std::time::Duration;

use hotpod_outbound::{Http, Method, Request, Url};
use hotpod_workbench_app::Home;
use serde_json::Value;

use crate::failure::{Failure, Outcome, sentence};

pub struct Daemon {
    pub home: Home,
    pub project: Option<String>,
}

/// One call. A path's first part is `""` for the root, and otherwise is within the project.
pub struct Asking<'a> {
    pub method: Method,
    pub path: &'a [&'a str],
    /// The body, or for a GET the query, which leaves nulls out.
    pub fields: Value,
    pub if_match: Option<String>,
}

fn refusal(status: u16, answer: &Value) -> Failure {
    let text = |name| answer.get(name).and_then(Value::as_str);
    let problems = answer.get("problems").and_then(Value::as_array).map(|problems| {
        problems
            .iter()
            .filter_map(Value::as_str)
            .fold("The ticket was refused:".to_owned(), |all, one| all + "\n- " + one)
    });
    let message = problems.or(text("detail").or(text("error")).map(sentence));
    let failure = match (status, message) {
        (401, _) => Failure::refused("unauthorized", "The workbench has another token.")
            .hint("Restart it, and it reads the new one."),
        (404, message) => {
            Failure::refused("not_found", message.unwrap_or("There is no such ticket.".into()))
        }
        (400, message) => Failure::usage(message.unwrap_or_default()),
        (500.., message) => Failure::temporary("workbench", message.unwrap_or_default()),
        (_, message) => Failure::refused("refused", message.unwrap_or_default()),
    };
    Failure { status: Some(status), ..failure }
}

impl Daemon {
    /// The one named, the one that holds this folder, or the only one.
    pub fn project(&self) -> Outcome<Option<String>> {
        let projects = self.home.config()?.projects;
        let here = std::env::current_dir()?;
        let holding = projects
            .iter()
            .filter(|project| here.starts_with(&project.path))
            .max_by_key(|project| project.path.len());
        let found = holding.or(projects.first().filter(|_| projects.len() == 1));
        Ok(self.project.clone().or(found.map(|project| project.name.clone())))
    }

    fn url(&self, path: &[&str]) -> Outcome<Url> {
        let stopped = || {
            Failure::temporary("not_running", "The workbench is not running.")
                .hint("Start it with `launchpad workbench start`.")
        };
        let mut url = Url::parse(&self.home.url()?.ok_or_else(stopped)?).map_err(|_| stopped())?;
        let unchosen = || {
            Failure::usage("No project is chosen.")
                .hint("Give --project NAME, or add one with `launchpad workbench project add`.")
        };
        let prefix = match path.first() {
            Some(&"") => vec![],
            _ => vec!["projects".into(), self.project()?.ok_or_else(unchosen)?],
        };
        url.path_segments_mut()
            .map_err(|()| stopped())?
            .extend(prefix)
            .extend(path.iter().filter(|part| !part.is_empty()));
        Ok(url)
    }

    pub fn get(&self, path: &[&str], fields: Value) -> Outcome<Value> {
        self.ask(Asking { method: Method::GET, path, fields, if_match: None })
    }

    pub fn post(&self, path: &[&str], fields: Value) -> Outcome<Value> {
        self.ask(Asking { method: Method::POST, path, fields, if_match: None })
    }

    pub fn ask(&self, Asking { method, path, fields, if_match }: Asking) -> Outcome<Value> {
        let mut url = self.url(path)?;
        let mut body = String::new();
        if method == Method::GET {
            for (name, value) in
                fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
            {
                url.query_pairs_mut()
                    .append_pair(name, &value.as_str().map_or(value.to_string(), String::from));
            }
        } else {
            body = fields.to_string();
        }
        let mut request = Request::new(method, url.as_str());
        request.headers = vec![
            ("authorization", format!("Bearer {}", self.home.token()?)),
            ("content-type", "application/json".into()),
        ];
        request.headers.extend(if_match.map(|revision| ("if-match", revision)));
        request.body = body.as_bytes();
        request.timeout = Duration::from_secs(120);
        request.limit_bytes = Some(1 << 30);
        let response = Http::trusting()
            .send(&request)
            .map_err(|error| Failure::temporary("unreachable", sentence(error)))?;
        let answer = serde_json::from_slice(&response.body).unwrap_or_default();
        if response.status < 300 { Ok(answer) } else { Err(refusal(response.status, &answer)) }
    }
}
