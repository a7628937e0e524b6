//! A javac that stays alive in a sandbox, so that its later compiles find it warm.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use sievert_model::test::Invocation;
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::direct::DirectRequest;
use sievert_project::workspace::Workspace;
use sievert_sys::resident::Reply;
use sievert_sys::run::Limits;

use super::build::{JavaCompile, command};
use super::project::JavaProject;
use crate::jars::Jars;
use crate::lines::line;

/// Processors and plugins reach into these packages of javac.
const INTERNAL_PACKAGES: [&str; 11] =
    ["api", "code", "comp", "file", "jvm", "main", "model", "parser", "processing", "tree", "util"];

pub struct Javac {
    worker: TestWorker,
    jars: Jars,
    /// That of the JVM which runs now.
    jdk: Option<PathBuf>,
    /// For what annotation processors make, which nobody needs.
    litter: PathBuf,
    environment: Vec<(String, Option<String>)>,
}

#[derive(Deserialize)]
pub struct CompileError {
    pub message: String,
    pub file: Option<PathBuf>,
    /// In bytes.
    pub offset: Option<u32>,
}

#[derive(Deserialize)]
struct Answer {
    errors: Vec<CompileError>,
}

impl Javac {
    /// The one in `place`, which is started if need be.
    pub fn started<'a>(
        place: &'a mut Option<Self>,
        workspace: &Workspace,
        project: &JavaProject,
    ) -> Result<&'a mut Self> {
        match place {
            Some(running) => Ok(running),
            None => Ok(place.insert(Self::start(workspace, &project.jars, &project.cache)?)),
        }
    }

    /// It sees the unmutated build, and can write only the folder `cache`.
    fn start(workspace: &Workspace, jars: &Jars, cache: &Path) -> Result<Self> {
        // Its number is one that no crew has.
        let mut config = workspace.worker_config("plain", workspace.jobs);
        config.writable.push(cache.to_owned());
        config.shielded.clear();
        let worker = TestWorker::start(&config)?;
        let environment = command::environment(workspace);
        Ok(Self { worker, jars: jars.clone(), jdk: None, litter: cache.join("litter"), environment })
    }

    /// For each pair, writes the typed tree of the source into the other file. With any error, it writes none.
    pub fn write_trees(&mut self, compile: &JavaCompile, files: &[(PathBuf, PathBuf)]) -> Result<Vec<CompileError>> {
        let source =
            |(source, tree): &(PathBuf, PathBuf)| line(["source", &source.to_string_lossy(), &tree.to_string_lossy()]);
        self.run(compile, &self.litter.clone(), files.iter().map(source).collect())
    }

    /// Compiles sources into the folder `output`, with `texts` in the place of their own. Each is a pair of paths: that
    /// of the source, and that of the file which has its text.
    pub fn compile(
        &mut self,
        compile: &JavaCompile,
        texts: &[(PathBuf, PathBuf)],
        output: &Path,
    ) -> Result<Vec<CompileError>> {
        let source =
            |(source, text): &(PathBuf, PathBuf)| line(["schema", &source.to_string_lossy(), &text.to_string_lossy()]);
        self.run(compile, output, texts.iter().map(source).collect())
    }

    /// What processors have generated is among the build's classes already. So they run only if they change the trees
    /// themselves, as Lombok does.
    fn run(&mut self, compile: &JavaCompile, output: &Path, sources: String) -> Result<Vec<CompileError>> {
        let mentions_lombok = |text: &str| text.contains("lombok");
        let needs_processors = compile.options.iter().any(|option| mentions_lombok(option))
            || compile.class_path.iter().any(|path| mentions_lombok(&path.to_string_lossy()));
        let mut options = compile.options.clone();
        if !needs_processors {
            options.retain(|option| !option.starts_with("-proc:"));
            options.push("-proc:none".into());
        }
        let mut class_path = vec![compile.output.clone(), self.jars.jar("runtime")];
        class_path.extend(compile.class_path.iter().cloned());
        let class_path = env::join_paths(class_path)?;
        std::fs::create_dir_all(&self.litter)?;
        let paths = [
            ("-classpath", Path::new(&class_path)),
            ("-d", output),
            ("-s", &self.litter),
            ("-sourcepath", Path::new("")),
        ];
        options.extend(paths.iter().flat_map(|(option, path)| [option.to_string(), path.display().to_string()]));
        // The parser would join the two sides of `"a" + "b"`, and lose where they stand.
        options.extend(
            ["-nowarn", "-Xlint:none", "-implicit:none", "-XDallowStringFolding=false", "-Xmaxerrs", "10000"]
                .map(String::from),
        );

        let mut request: String = options.iter().map(|option| line(["option", option])).collect();
        request.extend(compile.encoding.iter().map(|encoding| line(["encoding", encoding])));
        self.use_jdk(&compile.jdk, &compile.module)?;
        match self.worker.direct(DirectRequest::Ask { request: request + &sources + "\n", limits: Limits::NONE })? {
            Reply::Answer { line, .. } => Ok(serde_json::from_str::<Answer>(&line)?.errors),
            Reply::Gone(finished) => {
                self.jdk = None;
                bail!("javac has stopped ({}): {}", finished.end, String::from_utf8_lossy(&finished.output[0]))
            }
        }
    }

    fn use_jdk(&mut self, jdk: &Path, folder: &Path) -> Result<()> {
        if self.jdk.as_deref() == Some(jdk) {
            return Ok(());
        }
        let mut argv = vec![jdk.join("bin/java").display().to_string()];
        argv.extend(
            ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xss16m", "-Xmn128m"]
                .map(String::from),
        );
        if jdk.join("lib/modules").is_file() {
            argv.extend(
                INTERNAL_PACKAGES
                    .map(|name| format!("--add-opens=jdk.compiler/com.sun.tools.javac.{name}=ALL-UNNAMED")),
            );
        }
        // Java 8 has its compiler in a jar.
        let class_path =
            env::join_paths([self.jars.jar("javac"), self.jars.jar("runtime"), jdk.join("lib/tools.jar")])?;
        argv.extend(["-cp".into(), class_path.display().to_string(), "dev.sievert.javac.FrontEnd".into()]);
        let invocation = Invocation { env: self.environment.clone(), ..Invocation::new(argv, folder) };
        self.worker.direct::<()>(DirectRequest::Start { invocation })?;
        self.jdk = Some(jdk.to_owned());
        Ok(())
    }
}
