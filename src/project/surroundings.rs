//! What of the user's environment, and of the paths outside the project, builds and tests get to see.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shims::{self, Compilers};
use super::systems::Project;
use crate::model::failure::Failure;
use crate::model::options::Subject;

/// Variables that differ between terminals and mean nothing to a build or a test.
const INCIDENTAL: [&str; 26] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "TERM",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "NO_COLOR",
    "CLICOLOR",
    "SSH_",
    "TMUX",
    "STY",
    "WINDOW",
    "XDG_SESSION",
    "DBUS_",
    "GPG_TTY",
    "VSCODE_",
    "KITTY_",
    "KONSOLE_",
    "GNOME_TERMINAL_",
    "WT_",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "PYTEST_CURRENT_TEST",
];

/// Variables that name one run of a CI service, a cluster job or a login. Builds and tests do not get them, so verdicts can outlast them.
const WITHHELD: [&str; 18] = [
    "SLURM_",
    "SLURMD_",
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "CI_",
    "GITLAB_",
    "CIRCLE_",
    "BUILDKITE_",
    "JENKINS_",
    "BUILD_NUMBER",
    "BUILD_ID",
    "BUILD_TAG",
    "BUILD_URL",
    "HOSTNAME",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
];

fn is_withheld(name: &str) -> bool {
    WITHHELD.iter().any(|known| name == *known || known.ends_with('_') && name.starts_with(known))
}

/// The variables on which a verdict may depend.
pub fn variables() -> BTreeSet<(OsString, OsString)> {
    let is_incidental =
        |name: &str| INCIDENTAL.iter().any(|known| name == *known || known.len() > 2 && name.starts_with(known));
    let counts = |name: &str| !is_incidental(name) && !is_withheld(name);
    std::env::vars_os().filter(|(name, _)| counts(&name.to_string_lossy())).collect()
}

/// The absolute paths that the environment and the user's commands name.
pub fn mentioned_paths(subject: &Subject) -> Vec<PathBuf> {
    let values = std::env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned());
    let commands = subject.test.iter().chain(&subject.build).chain(&subject.configure).cloned();
    let text = values.chain(commands).collect::<Vec<_>>().join(" ");
    let words =
        text.split([':', ' ', '=', '\'', '"']).map(|word| word.trim_start_matches("-I").trim_start_matches("-L"));
    words.map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// The changes to the environment that every command in the copy gets.
pub fn environment(project: &Project, home: &Path, compilers: &mut Compilers) -> Result<Vec<(String, Option<String>)>> {
    let mut env: Vec<(String, Option<String>)> = Vec::new();
    for (name, value) in
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    {
        let new = match name.as_str() {
            "CC" | "CXX" => Some(compilers.intercept(&value)),
            "PATH" => Some(format!("{}:{}", shims::folder(home).display(), project.redirect(&value))),
            "LD_LIBRARY_PATH" => Some(project.redirect(&value)),
            _ if is_withheld(&name) => None,
            _ => continue,
        };
        env.push((name, new));
    }
    let rules = project.packs.iter().filter_map(|pack| pack.project.as_ref());
    let caches = rules.flat_map(|rule| &rule.caches);
    env.extend(caches.map(|name| (name.clone(), Some(home.join("caches").join(name).display().to_string()))));
    // A cache hit would hide a compile, and an outer make's job server is out of reach.
    env.push(("CCACHE_DISABLE".into(), Some("1".into())));
    env.extend(["MAKEFLAGS", "MAKELEVEL", "MFLAGS"].map(|name| (name.to_owned(), None)));
    Ok(env)
}

/// A file that does not exist yet is created, since only what exists can be opened up.
pub fn writable_path(root: &Path, path: &Path) -> Result<PathBuf> {
    let path = root.join(path);
    let created = if path.exists() { Ok(()) } else { fs::File::create(&path).map(drop) };
    let wrong = |error| {
        Failure::usage(format!("cannot make {} writable: {error}", path.display()))
            .help("give --writable a file or a folder that exists")
    };
    Ok(created.and_then(|()| path.canonicalize()).map_err(wrong)?)
}
