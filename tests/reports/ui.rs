//! `sievert ui`, in a browser and against requests that it must refuse.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use crate::browser::Browser;
use crate::support::{Project, find};

const TEXT: &str = r#"#include <stdio.h>
#include <stdlib.h>
int larger(int a, int b) { return a > b ? a : b; }
int main(int argc, char **argv) {
    int n;
    while (printf("number? "), fflush(stdout), scanf("%d", &n) == 1)
        printf("larger is %d\n", larger(n, atoi(argv[1])));
}
"#;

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
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: `kill` takes no pointers, and the child has not been waited for.
        unsafe { libc::kill(self.child.id() as i32, libc::SIGINT) };
        let _ = self.child.wait();
    }
}

#[test]
fn a_whole_test_session_can_be_worked_in_the_browser() {
    let project = Project::with(&[("prog.c", TEXT), ("more cases.txt", "8\n'9'\n")]);
    project.write("sievert.toml", "[test]\neach = ['prog.c']\ncommand = ['grep', '-q', 'larger', '{}']\n");
    let server = Server::start(&project);
    let mut page = Browser::open(&server.address);
    page.sees("No mutants yet").shot("ui-empty").visit("Sessions");
    page.enter("Name", "lab").enter("Build command", "cc missing.c").enter("Program", "./prog").click("Create");
    page.sees("Creating the test session failed").sees("does not build").shot("ui-error").click("Close");
    page.enter("Build command", "cc prog.c -o prog").click("Create").sees("Created the test session lab");

    page.visit("Cases").enter("Arguments", "5").enter("Standard input", "7\n").click("Add").sees("Added case 1");
    page.enter("Arguments", "4").click("Talk to the program").sees("number? ").enter("Type a line", "4").press("Enter");
    page.sees("larger is 4").shot("ui-record").click("End the input").click("Keep").sees("Added case 2");
    page.enter("Path from", "more cases.txt")
        .click("Import")
        .sees("Imported 2 cases (3-4)")
        .shot("ui-cases")
        .click("Close");
    page.click("View").sees("larger is 7").click("Close").click("Disable").sees("Disabled 1 case").click("Close");
    page.click("Enable")
        .sees("Enabled 1 case")
        .click("Close")
        .click_in("tr:last-child button", "Delete")
        .sees("Deleted 1 case");
    let cases = project.sievert("case list --json").json_lines();
    assert_eq!(cases.iter().map(|case| case["stdin"].as_str().unwrap()).collect::<Vec<_>>(), ["7\n", "4\n", ""]);

    page.visit("Generate").click("Clear").enter("Percentage of ORRN", "100").click("Count").sees("10 mutants");
    page.shot("ui-generate").click("Generate").sees("Generated 10 new mutants");
    page.enter("Function", "larger").click("Make active").sees("5 of 10 mutants active");
    page.visit("Overview").click("Run mutants").sees("Mutation score 60.0%").shot("ui-overview");
    page.visit("Sessions").click("Save").sees("Saved lab").shot("ui-sessions").click("Close");

    page.visit("Survivors").enter("Search", "!=").click_in("summary", "").click("Try an input");
    page.enter("Arguments", "5").enter("Standard input", "2").click("Run both").sees("This input kills it (output)");
    page.sees("larger is 5").sees("larger is 2").shot("ui-try").click("Keep as a case").sees("Added case 5");
    page.click("Run mutants").sees("Mutation score 80.0%").click("Close").enter("Search", ">=").click_in("summary", "");
    page.click("Mark as equivalent")
        .enter("Reason", "--either will do")
        .click_in(".primary", "Mark")
        .sees("Marked 1 mutant");
    page.visit("Overview").sees("100.0%");
    assert_eq!(find(&project.mutants(""), "a > b", "a >= b").status, "equivalent");

    page.visit("Sessions").click("Restore").sees("Restored lab").visit("Overview").sees("60.0%");
    page.visit("Selection").click("Analyse").sees("1 of 1 test would run").shot("ui-selection");

    // This build never ends, so only Cancel can end it.
    project.sievert("session new slow --build 'cc prog.c && ! test -e hang || sleep 9999' --test true").exits(0);
    project.sievert("session use lab").exits(0);
    project.write("hang", "");
    page.visit("Sessions").click("Switch").sees("is slow").click("Run mutants").sees("Building").shot("ui-progress");
    page.reload().click("Cancel").sees("Cancelled");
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
