//! Finds out whether settings are enough to run mutants by, and proposes what they lack.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use sievert_model::session::Session;
use sievert_mutate::campaign::Campaign;
use sievert_mutate::original::linked_in_copy;
use sievert_project::survey;

#[derive(Default, Serialize)]
pub struct Proposal {
    /// What is missing, in a sentence or two.
    question: String,
    build: Option<String>,
    program: Option<String>,
}

/// `None` if there is a build, and either tests or a program to run cases on. It may build the project to find out.
pub fn of(campaign: &Campaign) -> Result<Option<Proposal>> {
    let subject = &campaign.options.subject;
    if !subject.test.is_empty() {
        return Ok(None);
    }
    if subject.build.is_none() && subject.configure.is_none() {
        let survey = survey::of(campaign.root, campaign.store.dir(), &crate::cli::languages::built_in().profiles())?;
        if survey.system.is_none() {
            return propose_build(campaign, survey.guess).map(Some);
        }
    }
    if subject.program.is_some() {
        return Ok(None);
    }
    propose_program(campaign)
}

/// `guess` is a build of all the project's sources, and its program.
fn propose_build(campaign: &Campaign, guess: Option<[String; 2]>) -> Result<Proposal> {
    let subject = &campaign.options.subject;
    let are_c_files = !subject.sources.is_empty() && subject.sources.iter().all(|source| source.ends_with(".c"));
    let [build, program] = match guess {
        Some(guess) => guess,
        None if are_c_files => {
            let sources = shlex::try_join(subject.sources.iter().map(String::as_str))?;
            [format!("cc {sources} -o prog"), "./prog".to_owned()]
        }
        None => {
            let question = "Sievert finds no build system here, and no single C program. \
                            Name the C files of one program as the sources, or give a build command.";
            return Ok(Proposal { question: question.to_owned(), ..Proposal::default() });
        }
    };
    let mut proposal = Proposal {
        question: "Sievert finds no build system here, so it proposes a build command and a program.".to_owned(),
        build: Some(build),
        program: Some(program),
    };
    if let Some(named) = &subject.program {
        let command = proposal.build.as_deref().and_then(|build| build.strip_suffix("prog"));
        if let Some(command) = command {
            proposal.build = Some(format!("{command}{}", shlex::try_quote(named)?));
            proposal.program = Some(named.clone());
        }
    }
    Ok(proposal)
}

fn propose_program(campaign: &Campaign) -> Result<Option<Proposal>> {
    let original = campaign.original(&mut Session::default())?;
    if !original.plain.tests.is_empty() {
        return Ok(None);
    }
    let programs: BTreeSet<&Path> = linked_in_copy(&original.workspace, &original.plain).collect();
    let programs: Vec<String> = programs.into_iter().map(|path| format!("./{}", path.display())).collect();
    let mut proposal = Proposal::default();
    match programs.as_slice() {
        [] => proposal.question = "The build has no tests. Give a program to run cases on, or a test command.".into(),
        [program] => {
            proposal.question = "The build has no tests, so Sievert proposes to run cases on its program.".into();
            proposal.program = Some(program.clone());
        }
        several => {
            let some = several[..several.len().min(10)].join(", ");
            proposal.question =
                format!("The build has no tests. Give a test command, or one of its programs, such as {some}.");
        }
    }
    Ok(Some(proposal))
}
