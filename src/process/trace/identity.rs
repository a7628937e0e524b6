//! Whose rights this process has, and so the tests that it starts.

use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub struct Identity {
    pub user: u32,
    pub group: u32,
}

impl Identity {
    pub fn own() -> Self {
        static OWN: LazyLock<Identity> = LazyLock::new(|| {
            // SAFETY: these calls take no arguments, and cannot fail.
            unsafe { Identity { user: libc::geteuid(), group: libc::getegid() } }
        });
        *OWN
    }
}
