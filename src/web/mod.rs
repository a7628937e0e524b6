//! The local web UI: the report's page, with a way to run Sievert's own commands.
//!
//! Whoever can send it a request can run any build command, so it listens on loopback only, wants a secret token with
//! each request, and refuses those that another site or host name has led a browser to make.

mod conversation;
mod job;
mod jobs;
mod project;

use std::fs::File;
use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use self::jobs::Jobs;
pub use self::project::ServedProject;
use sievert_model::failure::Failure;
use sievert_report::html;
use sievert_sys::interrupt;

/// Each comes after those that it imports.
const MODULES: [&str; 18] = [
    include_str!("page/server.js"),
    include_str!("page/drafts.js"),
    include_str!("page/status.js"),
    include_str!("page/project.js"),
    include_str!("page/dialog.js"),
    include_str!("page/forms.js"),
    include_str!("page/conversation.js"),
    include_str!("page/actions.js"),
    include_str!("page/settings.js"),
    include_str!("page/sessions.js"),
    include_str!("page/behaviour.js"),
    include_str!("page/cases.js"),
    include_str!("page/mutant-actions.js"),
    include_str!("page/generate.js"),
    include_str!("page/savings.js"),
    include_str!("page/selection.js"),
    include_str!("page/run.js"),
    include_str!("page/ui.js"),
];
const LARGEST_BODY: usize = 64 << 20;
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

pub struct WebServer {
    http: tiny_http::Server,
    port: u16,
    token: String,
    project: ServedProject,
    jobs: Mutex<Jobs>,
}

impl WebServer {
    /// Port 0 takes any free one.
    pub fn bind(port: u16, project: ServedProject) -> Result<Self> {
        let http = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Failure::usage(format!("cannot listen on port {port}: {error}"))
                .help("leave --port out, to take a free one")
        })?;
        let port = http.server_addr().to_ip().context("the server has no port")?.port();
        let mut secret = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut secret)?;
        Ok(Self { http, port, token: hex::encode(secret), project, jobs: Mutex::default() })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// Until Ctrl-C, which also stops the commands that are running.
    pub fn serve(self) -> Result<()> {
        let server = Arc::new(self);
        while !interrupt::requested() {
            if let Some(request) = server.http.recv_timeout(Duration::from_millis(100))? {
                let server = server.clone();
                std::thread::spawn(move || server.respond(request));
            }
            server.jobs().end_unattended_conversations();
        }
        server.jobs().cancel_all();
        Ok(())
    }

    fn jobs(&self) -> MutexGuard<'_, Jobs> {
        self.jobs.lock().expect("no thread panicked")
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let header =
            |name| request.headers().iter().find(|header| header.field.equiv(name)).map(|it| it.value.as_str());
        // Any port will do: through `ssh -L`, the browser's is not the server's.
        let is_local = |host: &&str| ["127.0.0.1", "localhost"].contains(&host.split(':').next().unwrap_or(host));
        let token = request.url().split_once("?token=").map_or("", |(_, token)| token);
        match (header("Host").filter(is_local), header("Origin")) {
            (None, _) => Some("the host must be 127.0.0.1 or localhost"),
            (Some(host), Some(origin)) if origin != format!("http://{host}") => {
                Some("the request is from another site")
            }
            // Hashes are compared in constant time.
            _ if blake3::hash(token.as_bytes()) != blake3::hash(self.token.as_bytes()) => {
                Some("open the address that `sievert ui` printed, with its token")
            }
            _ => None,
        }
    }

    fn respond(&self, mut request: Request) {
        let path = request.url().split('?').next().unwrap_or_default().to_owned();
        let (status, kind, body) = match self.refusal(&request) {
            Some(reason) => (403, "text/plain", reason.to_owned()),
            None if path == "/" => (200, "text/html", html::page(&MODULES, "null")),
            None => match self.answer(&mut request, &path) {
                Ok(Some(answer)) => (200, "application/json", answer),
                Ok(None) => (404, "text/plain", "there is nothing at this address".to_owned()),
                Err(error) => (400, "text/plain", format!("{error:#}")),
            },
        };
        let mut response = Response::from_data(body).with_status_code(status);
        let kind = format!("{kind}; charset=utf-8");
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", &*kind)]) {
            response.add_header(Header::from_bytes(name, value).expect("a fixed header"));
        }
        // A browser that has gone needs no answer.
        let _ = request.respond(response);
    }

    /// The answer as JSON, or `None` if there is no such route.
    fn answer(&self, request: &mut Request, path: &str) -> Result<Option<String>> {
        let mut body = Vec::new();
        request.as_reader().take(LARGEST_BODY as u64 + 1).read_to_end(&mut body)?;
        ensure!(body.len() <= LARGEST_BODY, "the request is over {} MiB", LARGEST_BODY >> 20);
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let answer = match (request.method(), parts.as_slice()) {
            (Method::Get, ["state"]) => return self.project.state().map(Some),
            (Method::Get, ["pulse"]) => {
                Some(json!({ "revision": self.project.revision(), "jobs": self.jobs().undelivered() }))
            }
            (Method::Post, ["follow"]) => {
                self.project.follow_current();
                Some(Value::Null)
            }
            (Method::Get, ["jobs"]) => Some(self.jobs().undelivered()),
            (Method::Post, ["jobs"]) => Some(self.jobs().start(serde_json::from_slice(&body)?, &self.project)?.into()),
            (method, ["jobs", id, rest @ ..]) => self.answer_about_job(method, id, rest, &body)?,
            _ => None,
        };
        Ok(answer.map(|answer| answer.to_string()))
    }

    fn answer_about_job(&self, method: &Method, id: &str, route: &[&str], body: &[u8]) -> Result<Option<Value>> {
        let Ok(id) = id.parse() else { return Ok(None) };
        let Some(job) = self.jobs().ask_for(id) else { return Ok(None) };
        match (method, route) {
            (Method::Get, []) => {
                job.wait(Duration::from_millis(200));
                let state = job.state()?;
                if state.status.is_some() {
                    self.jobs().note_delivered(id);
                }
                return Ok(Some(serde_json::to_value(state)?));
            }
            (Method::Post, ["input"]) => job.type_in(body)?,
            (Method::Post, ["cancel"]) => job.cancel(),
            _ => return Ok(None),
        }
        Ok(Some(Value::Null))
    }
}
