//! The manifest of a jar, which can add further places to the class path.

use std::path::PathBuf;

use anyhow::Result;

use super::ClassPathPlace;

pub const MANIFEST: &str = "META-INF/MANIFEST.MF";

impl ClassPathPlace {
    /// An attribute in the main section of the manifest.
    pub fn manifest_attribute(&self, name: &str) -> Result<Option<String>> {
        let variants = self.read_variants(MANIFEST)?;
        let Some(manifest) = variants.first() else { return Ok(None) };
        Ok(main_attribute(&String::from_utf8_lossy(manifest), name))
    }

    /// The paths in a jar's `Class-Path`, which holds URLs that may be relative to the jar's folder.
    pub(super) fn linked_paths(&self) -> Result<Vec<PathBuf>> {
        if !self.is_jar() {
            return Ok(Vec::new());
        }
        let Some(urls) = self.manifest_attribute("Class-Path")? else { return Ok(Vec::new()) };
        let folder = self.path.parent().unwrap_or(&self.path);
        let path_of = |url: &str| folder.join(url.trim_start_matches("file:").replace("%20", " "));
        Ok(urls.split_whitespace().map(path_of).collect())
    }
}

fn main_attribute(manifest: &str, name: &str) -> Option<String> {
    // A line that starts with a space continues the one before.
    let unfolded = manifest.replace('\r', "").replace("\n ", "");
    let main_section = unfolded.lines().take_while(|line| !line.is_empty());
    let mut attributes = main_section.filter_map(|line| line.split_once(": "));
    let (_, value) = attributes.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_folded_lines_of_the_main_section_only() {
        let manifest = "class-path: a.jar b\r\n .jar\r\n\r\nName: other\r\n";
        assert_eq!(main_attribute(manifest, "Class-Path").as_deref(), Some("a.jar b.jar"));
        assert_eq!(main_attribute(manifest, "Name"), None);
    }
}
