//! The keys that say whether a stored verdict still holds for the project as it is now.
//!
//! A key is the hash of the JSON form of all that it covers. Stores hold these keys, so a change of one byte in that form
//! makes every user's verdicts stale. The tests here pin it. Write a new fact only where it differs from its default, and
//! raise `RULES` to make verdicts stale on purpose.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sievert_model::test::Test;

use crate::systems::BuildPlan;

/// All that builds and tests depend on, other than the project's files.
#[derive(Serialize)]
pub struct SetupFacts<'a> {
    pub version: &'a str,
    /// See `sievert_model::session::RULES`.
    pub rules: u32,
    pub plan: &'a BuildPlan,
    /// The root of the private copy.
    pub tree: &'a Path,
    /// The tests that are plain commands, as `command_test` makes them.
    pub named_tests: &'a [Test],
    pub has_program: bool,
    /// When each compiler was last modified, in seconds and nanoseconds.
    pub compiler_times: Vec<Option<(i64, i64)>>,
    pub variables: BTreeSet<(OsString, OsString)>,
    pub writable: &'a [PathBuf],
    pub shares_network: bool,
}

impl SetupFacts<'_> {
    pub fn key(&self) -> serde_json::Result<String> {
        hash(self)
    }

    /// The key that the same set-up has in a checkout at any path.
    pub fn portable_key(&self) -> serde_json::Result<String> {
        portable_hash(self, self.tree)
    }
}

/// The key of a setup together with the checksums of the project's files.
pub fn with_files(setup_key: &str, checksums: &BTreeMap<String, u64>) -> serde_json::Result<String> {
    hash(&(setup_key, checksums))
}

/// The key of a build that has asked git about the project.
pub fn with_git_state(key: &str, git_state: &str) -> serde_json::Result<String> {
    hash(&(key, git_state))
}

/// A hash of `facts` in which the path of the private `copy` does not count.
pub fn portable_hash(facts: &impl Serialize, copy: &Path) -> serde_json::Result<String> {
    let quoted = serde_json::to_string(copy)?;
    hash(&serde_json::to_string(facts)?.replace(&quoted[1..quoted.len() - 1], "\0"))
}

fn hash(facts: &impl Serialize) -> serde_json::Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(facts)?).to_string())
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use sievert_model::test::Invocation;

    use super::*;
    use crate::systems::{NeededProgram, command_test};

    #[test]
    fn the_form_of_a_setup_stays_as_stores_have_it() {
        let plan = BuildPlan {
            system: "Make".into(),
            build: vec![Invocation::new(["make"], "/c")],
            tools: vec![NeededProgram { name: "make", packages: "make" }],
            ..BuildPlan::default()
        };
        let facts = SetupFacts {
            version: "0.1.0",
            rules: 1,
            plan: &plan,
            tree: "/c".as_ref(),
            named_tests: &[command_test("./t", Invocation::new(["./t"], "/c"))],
            has_program: false,
            compiler_times: vec![Some((3, 4)), None],
            variables: [("V".into(), OsString::from_vec(vec![255]))].into(),
            writable: &["/w".into()],
            shares_network: true,
        };
        let expected = concat!(
            r#"{"version":"0.1.0","rules":1,"plan":{"system":"Make","folder":"","options_from":null,"configure":[],"#,
            r#""reconfigure":null,"build":[{"argv":["make"],"folder":"/c","env":[],"stdin":[],"terminal":false}],"#,
            r#""choices":{"folders":[],"preset":null,"configuration":null,"note":null},"test":null,"#,
            r#""tools":[{"name":"make","packages":"make"}]},"tree":"/c","named_tests":[{"name":"./t","setup":[],"#,
            r#""step":{"invocation":{"argv":["./t"],"folder":"/c","env":[],"stdin":[],"terminal":false},"#,
            r#""oracle":{"Suite":{"convention":"ExitStatus","timeout":null}},"requires":[]},"cleanup":[],"#,
            r#""registration":null}],"has_program":false,"compiler_times":[[3,4],null],"#,
            r#""variables":[[{"Unix":[86]},{"Unix":[255]}]],"writable":["/w"],"shares_network":true}"#,
        );
        assert_eq!(serde_json::to_string(&facts).unwrap(), expected);
    }
}
