//! Where a share's objects lie. Each is a file, or an address, whose name is its key in hexadecimal.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sievert_model::failure::Failure;
use ureq::http::{StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, RequestBuilder};

use crate::{CONNECTIONS, Key, object, token};

pub enum Place {
    Folder(PathBuf),
    /// The address ends in no slash.
    Http {
        address: String,
        agent: Agent,
    },
}

impl Place {
    pub fn named(location: &str, root: &Path, timeout: Duration) -> Result<Self, Failure> {
        if location.trim().is_empty() {
            return Err(Failure::usage("--share is empty").help("give it a folder or a URL, or leave it out"));
        }
        if !location.contains("://") {
            return Ok(Self::Folder(root.join(location)));
        }
        // The address is stored and shown, so it must hold no secret. This message does not repeat it.
        if location.contains(['@', '?', '#']) {
            let failure = Failure::usage("the URL of --share may hold no user, password or query");
            return Err(failure.help(format!("put a token in the environment variable {}", token::VARIABLE)));
        }
        let is_http = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
        if !location.parse().is_ok_and(is_http) {
            let failure = Failure::usage(format!("`{location}` cannot be a share"));
            return Err(failure.help("give --share a folder, or a URL that starts with http:// or https://"));
        }
        Ok(Self::Http { address: location.trim_end_matches('/').to_owned(), agent: new_agent(timeout) })
    }

    /// `None` if there is no such object.
    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) => match File::open(folder.join(hex::encode(key))) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                file => object::read_within_limit(file?).map(Some),
            },
            Self::Http { address, agent } => {
                let response = with_token(agent.get(format!("{address}/{}", hex::encode(key)))).call()?;
                if response.status() == StatusCode::NOT_FOUND {
                    // A connection is used again only once its answer has been read.
                    object::read_within_limit(response.into_body().into_reader())?;
                    return Ok(None);
                }
                check("GET", response.status())?;
                object::read_within_limit(response.into_body().into_reader()).map(Some)
            }
        }
    }

    /// A reader sees the old object or the new one, and never a part.
    pub fn put(&self, key: &Key, object: &[u8]) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                // Other users' jobs read it too, as far as the umask lets them.
                let mut file =
                    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
                file.write_all(object)?;
                file.persist(folder.join(hex::encode(key)))?;
                Ok(())
            }
            Self::Http { address, agent } => {
                let request = agent.put(format!("{address}/{}", hex::encode(key)));
                check("PUT", with_token(request).content_type("application/octet-stream").send(object)?.status())
            }
        }
    }

    /// Keeps other writers out until the result is dropped, where that can be done.
    pub fn lock(&self) -> Result<Option<File>> {
        let Self::Folder(folder) = self else { return Ok(None) };
        fs::create_dir_all(folder).context("cannot create it")?;
        let file = File::open(folder)?;
        // A network file system may have no locks. Writers then rely on reading back, as they do over HTTP.
        Ok(file.lock().is_ok().then_some(file))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "{}", folder.display()),
            Self::Http { address, .. } => write!(f, "{address}"),
        }
    }
}

/// It trusts the system's certificates, and follows no redirect, so the token goes only where the user said.
#[expect(deprecated, reason = "the other provider adds post-quantum key exchange, and minutes to every build")]
fn new_agent(timeout: Duration) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections_per_host(CONNECTIONS)
        // The share's own limit comes first, and has the better message. This one only ends the abandoned threads.
        .timeout_global(Some(timeout.saturating_mul(2)))
        .user_agent(concat!("sievert/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

fn with_token<Body>(request: RequestBuilder<Body>) -> RequestBuilder<Body> {
    match token::get() {
        Some(token) => request.header("Authorization", format!("Bearer {token}")),
        None => request,
    }
}

fn check(method: &str, status: StatusCode) -> Result<()> {
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        bail!("it answers {method} with {status}; check {}", token::VARIABLE);
    }
    if !status.is_success() {
        bail!("it answers {method} with {status}");
    }
    Ok(())
}
