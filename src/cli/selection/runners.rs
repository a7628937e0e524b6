//! The one place where the runners of test selection are chosen, and given what the languages know.

use std::path::Path;

use anyhow::Result;
use sievert_lang_c::selection::images::ElfImages;
use sievert_lang_jvm::selection::ekstazi;
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_lang_jvm::tools;
use sievert_project::incremental;
use sievert_select::commands::CommandWorld;
use sievert_select::images::Images;
use sievert_select::options::{NamedTest, SelectionSetup, TestOptions};

use crate::cli::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunnerKind {
    /// Each test is a process, which is traced.
    Commands,
    /// A build tool or a launcher runs test classes in JVMs.
    Jvm,
}

/// Joins `.ekstazirc`, `sievert.toml` and the flags. The first can set the store and some options for every runner.
pub fn setup(context: &Context, flags: TestOptions) -> Result<JvmSetup> {
    context.settings.check_test_group::<NamedTest>("named")?;
    let options = context.settings.test::<TestOptions>()?.with_flags(flags);
    // A mistake in a glob or in the share's name is an error now, and no reason to run every test later.
    options.patterns()?;
    let common = SelectionSetup::new(context.root.clone(), context.store_dir.clone(), options);
    common.share()?;
    let mut setup = JvmSetup::new(common);
    ekstazi::configure(&mut setup)?;
    setup.common.store_dir = setup.common.store_dir.components().collect();
    Ok(setup)
}

/// The runner that the settings ask for, or else the one that suits the project.
pub fn choose(setup: &SelectionSetup) -> RunnerKind {
    let options = &setup.options;
    let (kind, reason) = if options.gives_tests() {
        (RunnerKind::Commands, "the settings give them")
    } else if !options.command.is_empty() {
        (RunnerKind::Jvm, "a command is given to wrap")
    } else if options.build.is_some() || options.build_dir.is_some() {
        (RunnerKind::Commands, "the settings give a build")
    } else if incremental::is_recognised(&setup.root) && tools::default_command(&setup.root).is_none() {
        (RunnerKind::Commands, "the project has a CMake or Meson build")
    } else {
        (RunnerKind::Jvm, "nothing says otherwise")
    };
    match kind {
        RunnerKind::Commands => tracing::info!("the tests are taken to be commands, since {reason}"),
        RunnerKind::Jvm => tracing::info!("the tests are taken to be a JVM's, since {reason}"),
    }
    kind
}

/// What reads the compiled programs of tests that are commands.
pub fn images(root: &Path) -> Box<dyn Images> {
    Box::new(ElfImages::new(root))
}

/// The project as the tests that are commands find it now.
pub fn command_world(setup: &JvmSetup) -> Result<CommandWorld> {
    CommandWorld::new(&setup.common, setup.rules_checksum()?, images(&setup.common.root))
}
