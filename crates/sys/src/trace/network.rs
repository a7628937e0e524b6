//! Tells the sockets that the processes serve themselves from those of a server outside.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::tracee::Tracee;

pub enum Address {
    Path(PathBuf),
    Abstract(String),
    Internet(SocketAddr),
    /// Of this family, which may lead anywhere.
    Other(i32),
}

impl Address {
    /// Reads a `sockaddr`. `None` if it leads only to the kernel, or nowhere.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |host: IpAddr| Some(Self::Internet((host, u16::from_be_bytes(*rest.first_chunk()?)).into()));
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [0, name @ ..]) => Some(Self::Abstract(String::from_utf8_lossy(name).into_owned())),
            (libc::AF_UNIX, [_, ..]) => Some(Self::Path(OsStr::from_bytes(rest.split(|it| *it == 0).next()?).into())),
            (libc::AF_INET, _) => internet(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
            (libc::AF_INET6, _) => internet(Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical()),
            (libc::AF_UNSPEC | libc::AF_UNIX | libc::AF_NETLINK | libc::AF_ALG, _) => None,
            (family, _) => Some(Self::Other(family)),
        }
    }
}

#[derive(Default)]
pub struct Servers {
    pub names: HashSet<String>,
    /// The port of a socket is often chosen by the kernel, after the call has been reported.
    inodes: HashSet<String>,
    ports: HashSet<u16>,
}

impl Servers {
    pub fn bind(&mut self, tracee: Tracee, descriptor: i32) -> io::Result<()> {
        let target = tracee.target(descriptor)?;
        self.inodes.insert(target.to_string_lossy().chars().filter(char::is_ascii_digit).collect());
        Ok(())
    }

    pub fn is_own(&mut self, tracee: Tracee, address: SocketAddr) -> bool {
        if !address.ip().is_loopback() && !address.ip().is_unspecified() {
            return false;
        }
        // No server has port 0: `getaddrinfo` connects there to learn a route.
        let is_known = |ports: &HashSet<u16>| address.port() == 0 || ports.contains(&address.port());
        for table in ["net/tcp", "net/tcp6", "net/udp", "net/udp6"] {
            if !is_known(&self.ports) && !self.inodes.is_empty() {
                let own_port = |row: &str| {
                    let fields: Vec<&str> = row.split_whitespace().collect();
                    let port = u16::from_str_radix(fields.get(1)?.rsplit(':').next()?, 16).ok()?;
                    self.inodes.contains(*fields.get(9)?).then_some(port)
                };
                // A port that is not found counts as a stranger's.
                let rows = fs::read_to_string(tracee.file(table)).unwrap_or_default();
                self.ports.extend(rows.lines().filter_map(own_port));
            }
        }
        is_known(&self.ports)
    }
}
