//! Chooses a project's build system, and lays the user's own commands over its plan.

use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::{Captures, Regex};
use sievert_model::failure::Failure;
use sievert_model::options::Subject;
use sievert_model::test::Invocation;
use sievert_model::wording::some_of;

use super::tool::ToolPlan;
use super::{BUILD_SYSTEMS, BuildPlan, Choices, generators};
use crate::profile::LanguageProfile;
use crate::scope;
use crate::shims::Compilers;
use crate::snapshot::Snapshot;

/// How many folders an error names.
const MOST_NAMED: usize = 10;

/// What a build system is asked about.
pub struct Project<'a> {
    pub root: &'a Path,
    /// The root of the private copy.
    pub tree: &'a Path,
    pub snapshot: &'a Snapshot,
    pub subject: &'a Subject,
    pub packs: &'a [LanguageProfile],
}

impl Project<'_> {
    /// How the private copy is built. Compilers that the commands name by their paths are added to `compilers`.
    pub(crate) fn plan(&self, compilers: &mut Compilers) -> Result<BuildPlan> {
        let detected = match self.detect()? {
            None if !self.has_users_commands() => self.detect_one_folder_down()?,
            detected => detected,
        };
        self.check_build_dir(detected.as_ref())?;
        let mut plan = match detected {
            Some(plan) => plan,
            None => self.plan_without_system()?,
        };
        for word in plan.configure.iter_mut().flat_map(|step| &mut step.argv) {
            *word = self.redirect(&compilers.intercept(word));
        }
        self.apply_users_commands(&mut plan, compilers)?;
        plan.log();
        Ok(plan)
    }

    /// The plan of a project that `tool` builds. Only the user's `--configure` is left for Sievert to run.
    pub(crate) fn plan_for(&self, tool: &ToolPlan, compilers: &mut Compilers) -> BuildPlan {
        let configure = self.subject.configure.iter().map(|command| self.command(command, compilers)).collect();
        let test = Some(self.redirect(&tool.command));
        let plan = BuildPlan { system: tool.name.into(), configure, test, ..BuildPlan::default() };
        plan.log();
        plan
    }

    fn detect(&self) -> Result<Option<BuildPlan>> {
        BUILD_SYSTEMS.iter().find_map(|system| (system.detect)(self).transpose()).transpose()
    }

    /// The plan for the one folder in the root that holds a project. Folders of tests, examples and the like do not count.
    fn detect_one_folder_down(&self) -> Result<Option<BuildPlan>> {
        let build_dir = self.subject.build_dir.as_ref().map(|folder| self.root.join(folder));
        let subject = &Subject { build_dir, ..self.subject.clone() };
        let is_candidate = |path: &&PathBuf| path.components().count() == 1 && !scope::is_side_folder(path);
        let mut plans = Vec::new();
        for folder in self.snapshot.entries.iter().filter(is_candidate) {
            let root = &self.root.join(folder);
            let tree = &self.tree.join(folder);
            let inner = Project { root, tree, snapshot: &self.snapshot.below(folder), subject, packs: self.packs };
            if let Some(plan) = inner.detect()? {
                let options_from = plan.options_from.map(|users_folder| folder.join(users_folder));
                plans.push(BuildPlan { folder: folder.clone(), options_from, ..plan });
            }
        }
        if plans.len() > 1 {
            let names: Vec<String> = plans.iter().map(|plan| plan.folder.join("").display().to_string()).collect();
            let failure = Failure::usage(format!("found a project in each of {}", some_of(&names, MOST_NAMED)));
            return Err(failure.help(format!("choose one, as in: sievert -C {} mutate", names[0])).into());
        }
        Ok(plans.pop())
    }

    fn has_users_commands(&self) -> bool {
        let Subject { configure, build, test, .. } = self.subject;
        configure.is_some() || build.is_some() || !test.is_empty()
    }

    /// How a system such as CMake or Meson builds the project in `folder`, away from its sources.
    pub(crate) fn plan_in(&self, folder: &Path) -> Result<Option<BuildPlan>> {
        let plan = generators().find_map(|generator| (generator.plan_in)(self, folder).transpose()).transpose()?;
        self.check_build_dir(plan.as_ref())?;
        Ok(plan.inspect(BuildPlan::log))
    }

    /// An empty plan, if the user has given commands to fill it.
    fn plan_without_system(&self) -> Result<BuildPlan, Failure> {
        if self.has_users_commands() {
            return Ok(BuildPlan { system: "your commands".into(), ..BuildPlan::default() });
        }
        let message =
            format!("found no CMake, Meson, Autotools, Make, Maven, Gradle or Go project in {}", self.root.display());
        let remedy = "say how to build and test it, as in: sievert mutate --build 'cc *.c -o tests' --test ./tests";
        Err(Failure::usage(message).help(remedy))
    }

    fn apply_users_commands(&self, plan: &mut BuildPlan, compilers: &mut Compilers) -> Result<()> {
        let Subject { configure, build, .. } = self.subject;
        if let Some(command) = configure {
            plan.configure = vec![self.command(command, compilers)];
            // Only once it has run does the copy show what to build: see `build_after_configure`.
            plan.build.clear();
            plan.options_from = None;
            plan.tools.clear();
        }
        if let Some(command) = build {
            plan.build = vec![self.command(command, compilers)];
        }
        let commands: Vec<&str> = configure.iter().chain(build).map(String::as_str).collect();
        if !commands.is_empty() {
            plan.choices = Choices::of(self.root, plan.options_from.as_deref(), &commands)?;
        }
        Ok(())
    }

    /// Refuses a `--build-dir` that the detected system has not used.
    fn check_build_dir(&self, detected: Option<&BuildPlan>) -> Result<(), Failure> {
        let Some(folder) = &self.subject.build_dir else { return Ok(()) };
        if detected.is_some_and(|plan| plan.options_from.is_some()) {
            return Ok(());
        }
        let failure = Failure::usage(format!("{} is no CMake or Meson build folder of this project", folder.display()));
        Err(failure.help("give --build-dir the folder that holds CMakeCache.txt or meson-private"))
    }

    /// Points the user's text at the private copy wherever it names the project.
    pub fn redirect(&self, text: &str) -> String {
        // The root counts only as the start of a path, and as whole names: `/a` is not in `/b/a` or `/ab`.
        const BEFORE: &str = r"^|[^\w./]|-[IL]";
        const AFTER: &str = r#"$|[/\s'";:]"#;
        let root = regex::escape(&self.root.to_string_lossy());
        let pattern = Regex::new(&format!("({BEFORE}){root}({AFTER})")).expect("an escaped pattern");
        let with_copy = |found: &Captures| format!("{}{}{}", &found[1], self.tree.display(), &found[2]);
        pattern.replace_all(text, with_copy).into_owned()
    }

    /// One of the user's commands, made to run in the private copy and through the compilers' shims.
    pub(crate) fn command(&self, text: &str, compilers: &mut Compilers) -> Invocation {
        Invocation::shell(&self.redirect(&compilers.intercept(text)), self.tree)
    }

    /// The user's most recent build folder that holds `marker`, unless `--build-dir` names one. With `--build`, only a
    /// folder that the command names counts.
    pub(super) fn users_build_folder(&self, marker: &str) -> Option<PathBuf> {
        let marked_at = |folder: &PathBuf| self.root.join(folder).join(marker).metadata().ok()?.modified().ok();
        let is_used = |folder: &&PathBuf| match &self.subject.build {
            Some(command) => command.contains(&*folder.to_string_lossy()),
            None => true,
        };
        let mut candidates: Vec<PathBuf> = self.snapshot.build_folders.iter().filter(is_used).cloned().collect();
        // The user may have built in the root itself.
        candidates.push(PathBuf::new());
        let folder = self.subject.build_dir.clone().or_else(|| candidates.into_iter().max_by_key(marked_at))?;
        marked_at(&folder).is_some().then_some(folder)
    }

    /// Where the copy is built: where the user builds, or else in a folder whose name is free.
    pub(super) fn private_build_folder(&self, users_folder: Option<&Path>) -> PathBuf {
        if let Some(folder) = users_folder
            && let Ok(absolute) = self.root.join(folder).canonicalize()
            && let Ok(inside) = absolute.strip_prefix(self.root)
        {
            return self.tree.join(inside);
        }
        self.tree.join(if self.snapshot.has("build") { "sievert-build" } else { "build" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_project<T>(files: &[&str], subject: &Subject, work: impl FnOnce(Project) -> T) -> T {
        let mut snapshot = Snapshot::default();
        snapshot.entries.extend(files.iter().map(PathBuf::from));
        work(Project { root: "/own".as_ref(), tree: "/copy".as_ref(), snapshot: &snapshot, subject, packs: &[] })
    }

    fn system(files: &[&str], build: Option<&str>) -> Option<String> {
        let subject = Subject { build: build.map(String::from), ..Subject::default() };
        with_project(files, &subject, |project| Some(project.plan(&mut Compilers::default()).ok()?.system))
    }

    #[test]
    fn the_first_system_that_fits_the_files_and_the_users_command_is_chosen() {
        let all = ["CMakeLists.txt", "meson.build", "configure", "Makefile"];
        assert_eq!(system(&all, None).unwrap(), "CMake");
        assert_eq!(system(&all[1..], None).unwrap(), "Meson");
        assert_eq!(system(&all[2..], None).unwrap(), "Autotools");
        assert_eq!(system(&all[3..], None).unwrap(), "Make");
        assert_eq!(system(&[], None), None);
        assert_eq!(system(&all, Some("make")).unwrap(), "Autotools");
        assert_eq!(system(&all, Some("./configure && make")).unwrap(), "your commands");
    }

    #[test]
    fn only_paths_that_start_with_the_root_are_redirected() {
        let text = "/own/run -I/own/inc X=/own:/owner /b/own";
        let redirected = with_project(&[], &Subject::default(), |project| project.redirect(text));
        assert_eq!(redirected, "/copy/run -I/copy/inc X=/copy:/owner /b/own");
    }
}
