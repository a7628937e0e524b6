//! Finds and loads libclang.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clang_sys::SharedLibrary;
use sievert_model::failure::Failure;

use super::clang;

/// The first release that tells which operator an expression uses.
const OLDEST: u32 = 17;

const REMEDY: &str = "install it with `sudo apt-get install libclang-19-dev`, or name its folder in LIBCLANG_PATH";

/// The loaded libclang.
pub struct Library {
    shared: Arc<SharedLibrary>,
    pub version: u32,
    /// The folder that holds `include/stddef.h` and the compiler's other own headers.
    pub resource_dir: Option<PathBuf>,
}

impl Library {
    /// Loads the newest libclang once, and makes it usable on the calling thread.
    pub fn get() -> Result<&'static Library, Failure> {
        static LOADED: OnceLock<Result<Library, Failure>> = OnceLock::new();
        let library = LOADED.get_or_init(Self::load).as_ref().map_err(Failure::clone)?;
        clang_sys::set_library(Some(library.shared.clone()));
        Ok(library)
    }

    pub fn path(&self) -> &Path {
        self.shared.path()
    }

    fn load() -> Result<Self, Failure> {
        let shared = clang_sys::load_manually().map(Arc::new).map_err(|error| {
            Failure::usage(format!("cannot load libclang {OLDEST} or later, which reads C for Sievert"))
                .detail(error)
                .help(REMEDY)
        })?;
        clang_sys::set_library(Some(shared.clone()));
        let version = major_version(&clang::version_banner()).unwrap_or(0);
        if version < OLDEST {
            let failure = Failure::usage(format!("libclang {version} is too old: Sievert needs {OLDEST} or later"));
            return Err(failure.detail(format!("found {}", shared.path().display())).help(REMEDY));
        }
        tracing::info!("reading C with libclang {version}, from {}", shared.path().display());
        let resource_dir = find_resource_dir(shared.path(), version);
        Ok(Self { shared, version, resource_dir })
    }
}

fn major_version(banner: &str) -> Option<u32> {
    let (_, version) = banner.split_once("version ")?;
    version.split('.').next()?.parse().ok()
}

/// Looks beside the library, and then where distributions put it.
fn find_resource_dir(library: &Path, version: u32) -> Option<PathBuf> {
    let candidates = [
        library.with_file_name(format!("clang/{version}")),
        format!("/usr/lib/llvm-{version}/lib/clang/{version}").into(),
        format!("/usr/lib/clang/{version}").into(),
    ];
    candidates.into_iter().find(|dir| dir.join("include/stddef.h").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_a_vendor_s_banner() {
        assert_eq!(major_version("Debian clang version 19.1.7 (3)"), Some(19));
        assert_eq!(major_version("clang"), None);
    }
}
