//! The routes of `sievert ui`, and the requests that it must refuse. `browser.rs` tests the page itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, wait_until};

struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn start(project: &Project) -> Self {
        let mut child = project.command("ui").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, address }
    }

    /// `route` is a method and a path. In HTTP/1.0 an answer comes in one piece.
    fn ask(&self, route: &str, body: &str) -> Value {
        let (host, query) = self.address.strip_prefix("http://").unwrap().split_once('/').unwrap();
        let mut stream = TcpStream::connect(host).unwrap();
        write!(stream, "{route}{query} HTTP/1.0\r\nHost: {host}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (_, json) = answer.split_once("\r\n\r\n").unwrap();
        serde_json::from_str(json).unwrap_or_else(|_| panic!("{answer}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: `kill` takes no pointers, and the child has not been waited for.
        unsafe { libc::kill(self.child.id() as i32, libc::SIGINT) };
        let _ = self.child.wait();
    }
}

#[test]
fn a_job_can_be_read_twice_and_reading_is_no_change() {
    let project = Project::with(&[("prog.c", "int main(void) { return 0; }\n")]);
    project.sievert("session new lab --build 'cc prog.c -o prog' --program ./prog").exits(0);
    let server = Server::start(&project);
    let revision = server.ask("GET /pulse", "")["revision"].clone();
    assert_eq!(server.ask("GET /state", "")["session"], "lab");
    assert_eq!(server.ask("GET /pulse", "")["revision"], revision);

    // A recording waits for its answer, so it is still running when it is ordered again.
    let order = json!({ "title": "Recording", "args": ["case", "record", "--no-args"], "terminal": true }).to_string();
    let id = server.ask("POST /jobs", &order);
    assert_eq!(server.ask("POST /jobs", &order), id);
    assert_eq!(server.ask("GET /jobs", "")[0]["title"], "Recording");
    let job = format!("GET /jobs/{id}");
    wait_until("asked", || server.ask(&job, "")["phase"] == "deciding");
    server.ask(&format!("POST /jobs/{id}/input"), "y\n");
    wait_until("ended", || server.ask(&job, "")["status"] == 0);
    assert!(server.ask(&job, "")["stdout"].as_str().unwrap().contains("Added case 1"));
    assert_eq!(server.ask("GET /jobs", ""), json!([]));
    assert_ne!(server.ask("GET /pulse", "")["revision"], revision);

    // Nobody follows this one, as when its tab has been closed.
    server.ask("POST /jobs", &order);
    wait_until("given up", || server.ask("GET /jobs", "") == json!([]));
    wait_until("unlocked", || project.sievert("case disable 1").status == 0);
}

#[test]
fn a_request_needs_the_token_a_local_host_and_no_foreign_origin() {
    let project = Project::with(&[]);
    let server = Server::start(&project);
    let (host, query) = server.address.strip_prefix("http://").unwrap().split_once('/').unwrap();
    assert!(host.starts_with("127.0.0.1:"));
    let status = |query: &str, headers: &str, body: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
        let length = body.len();
        write!(
            stream,
            "POST /jobs{query} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )
        .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer[9..12].to_owned()
    };
    let (local, order) = (format!("Host: {host}"), r#"{"args": ["operators"]}"#);
    assert_eq!(status(query, &format!("{local}\r\nOrigin: http://{host}"), order), "200");
    assert_eq!(status("", &local, order), "403");
    assert_eq!(status(&query[..query.len() - 1], &local, order), "403");
    assert_eq!(status(query, "Host: 127.0.0.1.example.com", order), "403");
    assert_eq!(status(query, &format!("{local}\r\nOrigin: http://127.0.0.1:1"), order), "403");
    assert_eq!(status(query, &local, r#"{"args": ["__worker"]}"#), "400");
    assert_eq!(status(query, &local, "{"), "400");
}
