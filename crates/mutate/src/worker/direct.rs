//! The requests by which a language's own engine works in the sandbox. It judges the answers itself.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use sievert_model::test::Invocation;
use sievert_project::builder::Built;
use sievert_sys::resident::{Reply, Resident};
use sievert_sys::run::{Limits, ProcessRunner};
use sievert_sys::{family, files};

#[derive(Serialize, Deserialize)]
pub enum DirectRequest {
    /// Returns to the pristine tree, and writes these files. They stay through each `Clean`.
    Write { files: Vec<(PathBuf, Vec<u8>)> },
    /// The same, with copies of files that the worker can read. Each pair is a file and the path of its copy.
    Copy { files: Vec<(PathBuf, PathBuf)> },
    /// Undoes what runs have written. Answered by whether that has ended the resident.
    Clean,
    /// Answered by a `Built`.
    Run { invocation: Invocation, limits: Limits },
    /// Answered by the name and the text of each file in `folder` whose name has this `ending`.
    Read { folder: PathBuf, ending: String },
    /// Starts a resident in the place of any earlier one.
    Start { invocation: Invocation },
    /// Answered by the resident's `Reply`.
    Ask { request: String, limits: Limits },
}

#[derive(Default)]
pub(super) struct DirectService {
    resident: Option<Resident>,
}

impl DirectService {
    pub fn answer(&mut self, runner: &mut ProcessRunner, request: DirectRequest) -> Result<Value> {
        match request {
            DirectRequest::Write { files } => self.write(runner, files.into_iter().map(Ok))?,
            DirectRequest::Copy { files } => {
                self.write(runner, files.into_iter().map(|(from, to)| Ok((to, fs::read(from)?))))?;
            }
            DirectRequest::Clean => {
                let has_new_view = runner.sandbox.reset()?;
                if has_new_view {
                    self.end_resident();
                }
                return Ok(Value::Bool(has_new_view));
            }
            DirectRequest::Run { invocation, limits } => {
                self.end_resident();
                return Ok(to_value(Built::run(runner, &invocation, &limits, false)?)?);
            }
            DirectRequest::Read { folder, ending } => return Ok(to_value(read_all(&folder, &ending)?)?),
            DirectRequest::Start { invocation } => {
                self.end_resident();
                runner.sandbox.reset()?;
                let program = invocation.argv[0].clone();
                self.resident =
                    Some(Resident::start(runner, invocation).with_context(|| format!("cannot run {program}"))?);
            }
            DirectRequest::Ask { request, limits } => {
                let reply = self.resident.as_mut().context("no resident runs")?.ask(&request, &limits)?;
                if matches!(reply, Reply::Gone(_)) {
                    self.resident = None;
                }
                return Ok(to_value(reply)?);
            }
        }
        Ok(Value::Null)
    }

    fn write(
        &mut self,
        runner: &mut ProcessRunner,
        contents: impl Iterator<Item = Result<(PathBuf, Vec<u8>)>>,
    ) -> Result<()> {
        self.end_resident();
        runner.sandbox.reset()?;
        runner.sandbox.discard()?;
        for content in contents {
            let (path, bytes) = content?;
            files::put(&path, &bytes)?;
            files::touch(&path)?;
        }
        runner.sandbox.keep()
    }

    fn end_resident(&mut self) {
        self.resident = None;
        family::end_all();
    }
}

/// A folder that is missing holds nothing.
fn read_all(folder: &Path, ending: &str) -> Result<Vec<(String, String)>> {
    let mut texts = Vec::new();
    if !folder.is_dir() {
        return Ok(texts);
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(ending) {
            texts.push((name, String::from_utf8_lossy(&fs::read(entry.path())?).into_owned()));
        }
    }
    texts.sort();
    Ok(texts)
}
