//! Reads the share on behalf of the processes that a build starts, since those do not get the token.
//!
//! It listens on a socket in the run's own folder, and it never writes.

use std::fs::File;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, ensure};

use crate::{Key, Share};

pub const SOCKET: &str = "share.socket";

/// It serves until the process ends.
pub struct Relay(Arc<Share>);

impl Relay {
    pub fn start(share: Share, folder: &Path) -> Result<Self> {
        let listener = UnixListener::bind(short_path(&File::open(folder)?)).context("cannot make a socket")?;
        let share = Arc::new(share);
        let served = Arc::clone(&share);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // The asker notices that it got no answer, and warns.
                if let Err(error) = answer(&served, stream) {
                    tracing::info!("a request to the share's relay failed: {error:#}");
                }
            }
        });
        Ok(Self(share))
    }

    /// What has gone wrong with the share, for all that asked.
    pub fn trouble(&self) -> Option<String> {
        self.0.trouble()
    }
}

/// A socket's path may have only about 100 bytes, so it goes through the open folder.
fn short_path(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into()
}

fn answer(share: &Share, mut stream: UnixStream) -> Result<()> {
    let mut request = Vec::new();
    stream.read_to_end(&mut request)?;
    let objects = share.get_objects(request.as_chunks().0);
    Ok(stream.write_all(&postcard::to_stdvec(&objects)?)?)
}

pub(crate) fn ask(folder: &Path, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
    let mut stream = UnixStream::connect(short_path(&File::open(folder)?)).context("cannot reach `sievert test`")?;
    stream.write_all(keys.as_flattened())?;
    stream.shutdown(Shutdown::Write)?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer)?;
    let objects: Vec<Option<Vec<u8>>> = postcard::from_bytes(&answer)?;
    ensure!(objects.len() == keys.len(), "`sievert test` gave half an answer");
    Ok(objects)
}
