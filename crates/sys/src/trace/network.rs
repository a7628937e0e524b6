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
        // Both internet families start with the port. IPv6 has four more bytes between that and the host.
        let with_port = |host: IpAddr| {
            let port = u16::from_be_bytes(*rest.first_chunk()?);
            Some(Self::Internet(SocketAddr::new(host, port)))
        };
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [0, name @ ..]) => Some(Self::Abstract(String::from_utf8_lossy(name).into_owned())),
            (libc::AF_UNIX, [_, ..]) => {
                let path = rest.split(|byte| *byte == 0).next()?;
                Some(Self::Path(OsStr::from_bytes(path).into()))
            }
            (libc::AF_INET, _) => with_port(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
            (libc::AF_INET6, _) => with_port(Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical()),
            (libc::AF_UNSPEC | libc::AF_UNIX | libc::AF_NETLINK | libc::AF_ALG, _) => None,
            (family, _) => Some(Self::Other(family)),
        }
    }
}

/// The sockets that the processes have bound.
#[derive(Default)]
pub struct Servers {
    /// Of abstract sockets.
    pub names: HashSet<String>,
    /// Of internet sockets. The port is often chosen by the kernel after the call has been reported, so it is looked up
    /// by inode when it is needed.
    inodes: HashSet<String>,
    /// Those that have been looked up.
    ports: HashSet<u16>,
}

impl Servers {
    pub fn bind(&mut self, tracee: Tracee, descriptor: i32) -> io::Result<()> {
        // It reads `socket:[INODE]`.
        let target = tracee.target(descriptor)?;
        self.inodes.insert(target.to_string_lossy().chars().filter(char::is_ascii_digit).collect());
        Ok(())
    }

    /// Whether the processes serve `address` themselves. A port that is not found counts as a stranger's.
    pub fn is_own(&mut self, tracee: Tracee, address: SocketAddr) -> bool {
        if !address.ip().is_loopback() && !address.ip().is_unspecified() {
            return false;
        }
        // No server has port 0: `getaddrinfo` connects there to learn a route.
        if address.port() == 0 || self.ports.contains(&address.port()) {
            return true;
        }
        if self.inodes.is_empty() {
            return false;
        }
        for table in ["net/tcp", "net/tcp6", "net/udp", "net/udp6"] {
            let rows = fs::read_to_string(tracee.file(table)).unwrap_or_default();
            for (inode, port) in rows.lines().filter_map(inode_and_port) {
                if self.inodes.contains(inode) {
                    self.ports.insert(port);
                }
            }
            if self.ports.contains(&address.port()) {
                return true;
            }
        }
        false
    }
}

/// Reads a row of `/proc/net/tcp` or its like.
fn inode_and_port(row: &str) -> Option<(&str, u16)> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    let (_host, port) = fields.get(1)?.rsplit_once(':')?;
    Some((fields.get(9)?, u16::from_str_radix(port, 16).ok()?))
}
