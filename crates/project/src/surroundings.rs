//! What of the user's environment, and of the paths outside the project, builds and tests get to see.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::glob;
use sievert_model::options::Subject;

use crate::replica::GIT_PLACE_VARIABLES;
use crate::shims::{self, Compilers};
use crate::systems::Project;

/// Variables that differ between terminals and mean nothing to a build or a test. Each name of three or more
/// characters also stands for those that start with it.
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

/// Variables that name one run of a CI service, a cluster job or a login. Builds and tests do not get them, so verdicts
/// can outlast them. A name that ends in `_` stands for those that start with it.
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

/// These lead to the job server of a make that has started Sievert, which is out of the copy's reach.
const OF_OUTER_MAKE: [&str; 3] = ["MAKEFLAGS", "MAKELEVEL", "MFLAGS"];

fn is_incidental(name: &str) -> bool {
    INCIDENTAL.iter().any(|known| name == *known || (known.len() > 2 && name.starts_with(known)))
}

fn is_withheld(name: &str) -> bool {
    WITHHELD.iter().any(|known| name == *known || (known.ends_with('_') && name.starts_with(known)))
}

/// The variables on which a verdict may depend.
pub fn variables(subject: &Subject) -> Result<BTreeSet<(OsString, OsString)>, Failure> {
    let ignored = glob::from_the_start(&subject.ignore_env, "--ignore-env")?;
    let counts = |name: &str| !is_incidental(name) && !is_withheld(name) && !ignored.is_match(name);
    Ok(std::env::vars_os().filter(|(name, _)| counts(&name.to_string_lossy())).collect())
}

/// The absolute paths that the environment and the user's commands name.
pub fn mentioned_paths(subject: &Subject) -> Vec<PathBuf> {
    let values = std::env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned());
    let commands = subject.test.iter().chain(&subject.build).chain(&subject.configure).cloned();
    let mut paths = Vec::new();
    for text in values.chain(commands) {
        for word in text.split([':', ' ', '=', '\'', '"']) {
            let path = Path::new(word.trim_start_matches("-I").trim_start_matches("-L"));
            if path.is_absolute() {
                paths.push(path.to_owned());
            }
        }
    }
    paths
}

/// The changes that unset what no command of the project gets, in the copy or not.
pub fn withheld() -> Vec<(String, Option<String>)> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let unset = names.filter(|name| is_withheld(name)).chain(OF_OUTER_MAKE.map(String::from));
    unset.map(|name| (name, None)).collect()
}

/// Whether the copy has all that `value` names in the project. It has not what is left out, nor the paths that are
/// `writable`: those are meant to be written where they are.
fn names_only_what_is_copied(project: &Project, value: &str, writable: &[PathBuf]) -> bool {
    let root = project.root.to_string_lossy();
    value.split(&*root).skip(1).all(|rest| {
        let end = rest.find([':', ';', ' ', '\'', '"']).unwrap_or(rest.len());
        let path = Path::new(rest[..end].trim_matches('/'));
        let original = project.root.join(path);
        let is_built_again = project.snapshot.build_folders.iter().any(|folder| path.starts_with(folder));
        let is_copied = path.as_os_str().is_empty() || project.snapshot.has(path) || !original.exists();
        (is_copied || is_built_again) && !writable.iter().any(|open| original.starts_with(open))
    })
}

/// The changes to the environment that every command in the copy gets.
pub fn environment(
    project: &Project,
    home: &Path,
    writable: &[PathBuf],
    compilers: &mut Compilers,
) -> Vec<(String, Option<String>)> {
    let mut env: Vec<(String, Option<String>)> = Vec::new();
    let root = project.root.to_string_lossy();
    for (name, value) in std::env::vars_os() {
        let Ok(name) = name.into_string() else { continue };
        let Ok(value) = value.into_string() else { continue };
        let new = match name.as_str() {
            "CC" | "CXX" => compilers.intercept(&value),
            "PATH" => format!("{}:{}", shims::folder(home).display(), project.redirect(&value)),
            "LD_LIBRARY_PATH" => project.redirect(&value),
            // Each command gets its own.
            "PWD" | "TMPDIR" => continue,
            _ if value.contains(&*root) && names_only_what_is_copied(project, &value, writable) => {
                project.redirect(&value)
            }
            _ => continue,
        };
        env.push((name, Some(new)));
    }
    env.extend(withheld());
    // Git must find the copy's repository or none, and never climb out of the store into the user's.
    env.extend(GIT_PLACE_VARIABLES.map(|name| (name.to_owned(), None)));
    env.push(("GIT_CEILING_DIRECTORIES".into(), Some(home.display().to_string())));
    for rule in project.packs.iter().filter_map(|pack| pack.project.as_ref()) {
        for variable in &rule.caches {
            let folder = home.join("caches").join(variable);
            env.push((variable.clone(), Some(folder.display().to_string())));
        }
    }
    // A cache hit would hide a compile.
    env.push(("CCACHE_DISABLE".into(), Some("1".into())));
    env
}

/// Resolves a path of `--writable`. A file that does not exist yet is created, since only what exists can be opened up.
pub fn writable_path(root: &Path, path: &Path) -> Result<PathBuf> {
    let path = root.join(path);
    let wrong = |error| {
        Failure::usage(format!("cannot make {} writable: {error}", path.display()))
            .help("give --writable a file or a folder that exists")
    };
    if !path.exists() {
        fs::File::create(&path).map_err(wrong)?;
    }
    Ok(path.canonicalize().map_err(wrong)?)
}
