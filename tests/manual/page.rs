//! Reads the links, anchors and inline code of a Markdown file.

use std::fmt;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The root of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).canonicalize().unwrap()
}

pub struct MarkdownPage {
    pub file: PathBuf,
    /// Links and images, except those to other sites.
    pub links: Vec<PageLink>,
    /// The anchor of each heading.
    pub anchors: Vec<String>,
    pub code_spans: Vec<String>,
}

pub struct PageLink {
    /// The destination, as the page spells it.
    pub written: String,
    pub file: PathBuf,
    pub anchor: Option<String>,
}

impl MarkdownPage {
    pub fn read(file: &Path) -> Self {
        let text = std::fs::read_to_string(file).unwrap();
        let mut page = Self { file: file.into(), links: Vec::new(), anchors: Vec::new(), code_spans: Vec::new() };
        // All text since the latest heading began. At the end of a heading, that is its title.
        let mut title = String::new();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => page.add_link(&dest_url),
                Event::Start(Tag::Heading { .. }) => title.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&title)),
                Event::Text(words) => title += &words,
                Event::Code(code) => {
                    title += &code;
                    page.code_spans.push(code.into_string());
                }
                _ => {}
            }
        }
        page
    }

    fn add_link(&mut self, written: &str) {
        if written.contains("://") {
            return;
        }
        let (path, anchor) = match written.split_once('#') {
            Some((path, anchor)) => (path, Some(anchor.to_owned())),
            None => (written, None),
        };
        let file = if path.is_empty() { self.file.clone() } else { self.file.parent().unwrap().join(path) };
        let file = file.canonicalize().unwrap_or(file);
        self.links.push(PageLink { written: written.into(), file, anchor });
    }
}

impl fmt::Display for MarkdownPage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.strip_prefix(root()).unwrap().display().fmt(formatter)
    }
}

/// The anchor that both mdBook and GitHub give to a heading.
fn anchor_of(title: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || matches!(character, '-' | '_');
    title.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}

#[test]
fn anchors_drop_punctuation_and_keep_hyphens() {
    assert_eq!(anchor_of("Changed, but not judged"), "changed-but-not-judged");
    assert_eq!(anchor_of("The JVM's .ekstazirc and set-up"), "the-jvms-ekstazirc-and-set-up");
}
