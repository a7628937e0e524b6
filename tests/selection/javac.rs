//! Compiles the fixtures. One JVM does so for all tests, since starting `javac` costs ten times what it then does.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::tools::{fixtures, quick_tool};

/// Returns a folder with the classes of `sources`. Other tests share it, so it is only to be copied.
pub fn compile(sources: &[PathBuf], class_path: &str, options: &[&str]) -> PathBuf {
    static SERVER: LazyLock<Mutex<Server>> = LazyLock::new(|| Mutex::new(Server::start()));

    let texts: Vec<String> = sources.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let key = blake3::hash(format!("{:?}", (texts, class_path, options)).as_bytes());
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("classes/{key}"));

    let mut server = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    if !server.filled.contains(&classes) {
        let mut arguments = vec!["-g", "-parameters", "-proc:none", "-cp", class_path, "-d", classes.to_str().unwrap()];
        arguments.extend(options);
        arguments.extend(sources.iter().map(|file| file.to_str().unwrap()));
        server.javac(&arguments);
        server.filled.insert(classes.clone());
    }
    classes
}

/// `fixtures/CompilerServer.java`, which ends when the tests do, since that closes its input.
struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// The folders that it has compiled into. Most tests compile the same few sources.
    filled: HashSet<PathBuf>,
}

impl Server {
    fn start() -> Self {
        let mut java = Command::new("java");
        java.args(quick_tool().split(' ')).arg(fixtures().join("CompilerServer.java"));
        let mut process = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        Self { process, answers, filled: HashSet::new() }
    }

    fn javac(&mut self, arguments: &[&str]) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", arguments.join("\t")).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        assert!(answer.starts_with("0\t"), "javac failed with status {}", answer.replace('\t', "\n"));
    }
}
