//! Records that travel through a folder or through nginx, and shares that let their users down.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::pipelines::{EACH, checkout, scripts};
use crate::project::{BOTH, Project, words};

const TOKEN: &str = "token-5e1f0c9b";

/// Debian's nginx on loopback, with WebDAV behind a bearer token.
struct Nginx {
    folder: TempDir,
    port: u16,
    process: Child,
}

impl Nginx {
    fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let port = listener().local_addr().unwrap().port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path parts;"));
        let configuration = format!(
            r#"daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {}
                server {{
                    listen 127.0.0.1:{port}; root objects;
                    dav_methods PUT; create_full_put_path on; client_max_body_size 256m;
                    if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
                }}
            }}"#,
            temporary.concat()
        );
        fs::write(folder.path().join("nginx.conf"), configuration).unwrap();
        // It gives this folder to the user of its workers, which it does not start.
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let mut nginx = Command::new("/usr/sbin/nginx");
        nginx.args(["-c", "nginx.conf", "-e", "errors.log", "-p"]).arg(folder.path());
        let mut process = nginx.spawn().expect("nginx is missing; run scripts/setup.sh");
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let errors = || fs::read_to_string(folder.path().join("errors.log"));
            assert!(process.try_wait().unwrap().is_none(), "nginx has ended: {:?}", errors());
            thread::sleep(Duration::from_millis(20));
        }
        Self { folder, port, process }
    }

    fn flags(&self) -> String {
        format!("--share http://127.0.0.1:{}/team/project --share-write", self.port)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

/// A server that answers every request with these bytes, and hangs up.
fn answering(answer: &'static str) -> u16 {
    let listener = listener();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            if stream.read(&mut [0; 65536]).is_ok() {
                stream.write_all(answer.as_bytes()).ok();
            }
        }
    });
    port
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

#[test]
fn a_build_tool_s_records_travel_through_nginx_and_the_token_stays_behind() {
    let nginx = Nginx::start();
    let mut project = Project::compiled("junit4", "junit4", &[]);
    let peek = r#"System.out.println("token: " + System.getenv("SIEVERT_SHARE_TOKEN") + "."); "#;
    project.edit("src/test/java/app/LeftTest.java", "System.out", &format!("{peek}System.out"));
    project.compile();
    project.variables = vec![("SIEVERT_SHARE_TOKEN", TOKEN.into())];
    let command = words(&format!("ant '-Djars={}' test", project.jars));
    let job = |project: &Project| project.wrap(&format!("-vv test {}", nginx.flags()), &command).lacks(TOKEN);

    job(&project).passed().ran(BOTH).says("token: null.").lacks("warning: ");
    job(&checkout(&project)).passed().ran(&[]).lacks("warning: ");
    let branch = checkout(&project);
    branch.break_left();
    branch.compile();
    job(&branch).failed().ran(&["LeftTest"]);
    job(&checkout(&branch)).failed().ran(&["LeftTest"]);
    job(&checkout(&project)).passed().ran(&[]);

    let objects = files_under(&nginx.folder.path().join("objects"));
    assert!(objects.len() > BOTH.len());
    for file in objects.into_iter().chain(files_under(&project.path(""))) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(TOKEN), "{}", file.display());
    }
}

#[test]
fn jobs_write_to_nginx_side_by_side_and_need_the_token() {
    let nginx = Nginx::start();
    let (mut project, _) = scripts(12);
    project.write("tests/TokenTest.sh", "[ -z \"${SIEVERT_SHARE_TOKEN+set}\" ]\n");
    project.variables = vec![("SIEVERT_SHARE_TOKEN", TOKEN.into())];
    let flags = nginx.flags();
    thread::scope(|scope| {
        for part in 1..=4 {
            let (job, line) = (checkout(&project), format!("test --env '*' --shard {part}/4 {flags} {EACH}"));
            scope.spawn(move || job.sievert(&line).passed().lacks("warning: "));
        }
    });
    let line = format!("test --env '*' {flags} {EACH}");
    let first = checkout(&project);
    first.sievert(&line).passed().says("ran 0 tests, skipped 13");

    // The token is in no checksum, so a store outlasts it.
    let mut later = checkout(&project);
    later.copy(&first.path(".sievert"), ".sievert");
    later.variables = vec![("SIEVERT_SHARE_TOKEN", "expired".into())];
    later.sievert(&line).passed().says("401").says("SIEVERT_SHARE_TOKEN").says("ran 0 tests").lacks("expired");
}

#[test]
fn only_share_write_adds_to_a_folder() {
    let share = TempDir::new().unwrap();
    let (project, _) = scripts(3);
    let line = |flag: &str| format!("test --share '{}' {flag} {EACH}", share.path().display());
    project.sievert(&line("")).passed().says("ran 3 tests");
    assert_eq!(files_under(share.path()), [] as [PathBuf; 0]);
    checkout(&project).sievert(&line("--share-write")).passed().says("ran 3 tests");
    project.write("data/N1Test", "bad\n");
    checkout(&project).sievert(&line("")).failed().says("ran 1 test (1 failed), skipped 2");
}

#[test]
fn a_server_that_is_down_slow_or_confused_costs_only_time() {
    let closed = listener().local_addr().unwrap().port();
    let silent = listener();
    let cases = [
        (closed, "going on without the share"),
        (silent.local_addr().unwrap().port(), "it took over 1 s"),
        (answering("HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\ncut short"), "going on without the share"),
        (answering("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n<html>Please sign in</html>"), "something damaged"),
        (answering("HTTP/1.1 503 Busy\r\nConnection: close\r\n\r\n"), "503"),
    ];
    let (project, _) = scripts(3);
    project.write("data/N1Test", "bad\n");
    for (port, warning) in cases {
        let line = format!("test --share http://127.0.0.1:{port} --share-write --share-timeout 1 {EACH}");
        checkout(&project).sievert(&line).failed().says("warning: ").says(warning).says("ran 3 tests (1 failed)");
    }
}

#[test]
fn damaged_objects_are_not_believed_and_are_replaced() {
    let share = TempDir::new().unwrap();
    let (project, _) = scripts(3);
    let line = format!("test --share '{}' --share-write {EACH}", share.path().display());
    checkout(&project).sievert(&line).passed();
    let damages: [fn(&mut Vec<Vec<u8>>); 4] = [
        |objects| objects.iter_mut().for_each(|bytes| bytes.truncate(bytes.len() / 2)),
        |objects| objects.iter_mut().for_each(|bytes| bytes[50] ^= 1),
        |objects| objects.iter_mut().for_each(Vec::clear),
        // Each is whole, but lies under the name of another.
        |objects| objects.rotate_left(1),
    ];
    for damage in damages {
        let files = files_under(share.path());
        let mut objects = files.iter().map(|file| fs::read(file).unwrap()).collect();
        damage(&mut objects);
        files.iter().zip(objects).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
        checkout(&project).sievert(&line).passed().says("something damaged").says("ran 3 tests");
        checkout(&project).sievert(&line).passed().lacks("warning: ").says("ran 0 tests");
    }
}

#[test]
fn an_address_with_a_secret_is_refused_and_not_repeated() {
    let (project, _) = scripts(1);
    let refusal = project.sievert(&format!("test --share http://me:secret@127.0.0.1:1/ {EACH}"));
    refusal.exited(2).says("SIEVERT_SHARE_TOKEN").lacks("secret");
    project.sievert(&format!("test --share-write {EACH}")).exited(2).says("needs a share");
}
