//! The local web UI: the report's page, with a way to run Sievert's own commands.
//!
//! Whoever can send it a request can run any build command, so it listens on loopback only, wants a secret token with
//! each request, and refuses those that another site or host name has led a browser to make.

mod job;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use self::job::Job;
use crate::model::failure::Failure;
use crate::process::interrupt;
use crate::report::html;

const MODULES: [&str; 6] = [
    include_str!("page/commands.js"),
    include_str!("page/sessions.js"),
    include_str!("page/cases.js"),
    include_str!("page/generate.js"),
    include_str!("page/selection.js"),
    include_str!("page/ui.js"),
];
const LARGEST_BODY: usize = 64 << 20;
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

pub struct Server {
    http: tiny_http::Server,
    port: u16,
    token: String,
    /// The global flags that every command gets, and the test session that it is about unless the page names one.
    flags: Vec<OsString>,
    session: Option<String>,
    jobs: Mutex<BTreeMap<u64, Arc<Job>>>,
    next: AtomicU64,
}

impl Server {
    /// Port 0 takes any free one.
    pub fn bind(port: u16, flags: Vec<OsString>, session: Option<String>) -> Result<Self> {
        let http = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Failure::usage(format!("cannot listen on port {port}: {error}"))
                .help("leave --port out, to take a free one")
        })?;
        let (port, mut secret) = (http.server_addr().to_ip().context("the server has no port")?.port(), [0; 16]);
        File::open("/dev/urandom")?.read_exact(&mut secret)?;
        Ok(Self { http, port, token: hex::encode(secret), flags, session, jobs: Mutex::default(), next: 0.into() })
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
        }
        server.jobs().values().for_each(|job| job.cancel());
        server.jobs().values().for_each(|job| job.wait(Duration::from_secs(10)));
        Ok(())
    }

    fn jobs(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Job>>> {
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
                Ok(Some(answer)) => (200, "application/json", answer.to_string()),
                Ok(None) => (404, "text/plain", "there is nothing at this address".to_owned()),
                Err(error) => (400, "text/plain", format!("{error:#}")),
            },
        };
        let (mut response, kind) =
            (Response::from_data(body).with_status_code(status), format!("{kind}; charset=utf-8"));
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", &*kind)]) {
            response.add_header(Header::from_bytes(name, value).expect("a fixed header"));
        }
        // A browser that has gone needs no answer.
        let _ = request.respond(response);
    }

    fn answer(&self, request: &mut Request, path: &str) -> Result<Option<Value>> {
        let mut body = Vec::new();
        request.as_reader().take(LARGEST_BODY as u64 + 1).read_to_end(&mut body)?;
        anyhow::ensure!(body.len() <= LARGEST_BODY, "the request is over {} MiB", LARGEST_BODY >> 20);
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let id: Option<u64> = parts.get(1).and_then(|id| id.parse().ok());
        let job = id.and_then(|id| self.jobs().get(&id).cloned());
        Ok(Some(match (request.method(), parts.as_slice(), job) {
            (Method::Get, ["jobs"], _) => {
                self.jobs().iter().map(|(id, job)| json!({ "id": id, "title": job.title })).collect()
            }
            (Method::Post, ["jobs"], _) => {
                let mut order: job::Order = serde_json::from_slice(&body)?;
                order.session = order.session.or(self.session.clone());
                let (id, job) = (self.next.fetch_add(1, Ordering::Relaxed), Job::start(order, &self.flags)?);
                self.jobs().insert(id, job);
                id.into()
            }
            (Method::Get, ["jobs", _], Some(job)) => {
                job.wait(Duration::from_millis(200));
                let state = job.state()?;
                self.jobs().retain(|other, _| Some(*other) != id || state.status.is_none());
                serde_json::to_value(state)?
            }
            (Method::Post, ["jobs", _, "input"], Some(job)) => job.type_in(&body).map(|()| Value::Null)?,
            (Method::Post, ["jobs", _, "cancel"], Some(job)) => json!(job.cancel()),
            _ => return Ok(None),
        }))
    }
}
