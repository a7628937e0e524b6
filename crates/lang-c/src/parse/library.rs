//! Finds and loads libclang.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clang_sys::SharedLibrary;

use super::cursor::owned_string;
use sievert_model::failure::Failure;

/// The first release that tells which operator an expression uses.
const OLDEST: u32 = 17;

pub struct Library {
    shared: Arc<SharedLibrary>,
    pub version: u32,
    /// Holds `include/stddef.h` and the compiler's other own headers.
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

    pub fn path(&self) -> &std::path::Path {
        self.shared.path()
    }

    fn load() -> Result<Self, Failure> {
        let remedy = "install it with `sudo apt-get install libclang-19-dev`, or name its folder in LIBCLANG_PATH";
        let shared = clang_sys::load_manually().map(Arc::new).map_err(|error| {
            Failure::usage(format!("cannot load libclang {OLDEST} or later, which reads C for Sievert"))
                .detail(error)
                .help(remedy)
        })?;
        clang_sys::set_library(Some(shared.clone()));
        // SAFETY: every libclang has this function, and it takes no arguments.
        let banner = owned_string(unsafe { clang_sys::clang_getClangVersion() });
        let version =
            banner.split_once("version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok()).unwrap_or(0);
        if version < OLDEST {
            let failure = Failure::usage(format!("libclang {version} is too old: Sievert needs {OLDEST} or later"));
            return Err(failure.detail(format!("found {}", shared.path().display())).help(remedy));
        }
        let beside = shared.path().with_file_name(format!("clang/{version}"));
        let packaged = [format!("/usr/lib/llvm-{version}/lib/clang/{version}"), format!("/usr/lib/clang/{version}")];
        let resource_dir = std::iter::once(beside)
            .chain(packaged.map(PathBuf::from))
            .find(|dir| dir.join("include/stddef.h").exists());
        Ok(Self { shared, version, resource_dir })
    }
}
