//! What the calls that name an address mean.

use std::io;

use super::PathStamp;
use super::calls::{CallingThread, Named, Observer};
use super::history::{Sight, Use};
use super::network::Address;
use super::resolve::LastLink;
use super::tracee::Tracee;

/// The size of `sockaddr_storage`.
const LONGEST_ADDRESS: u64 = 128;
/// The size of `mmsghdr`, and how many of them one call sends at most.
const MESSAGE_SIZE: u64 = 64;
const MOST_MESSAGES: u64 = 1024;

impl Observer {
    /// Notes an address that the processes serve themselves.
    pub(super) fn bind(&mut self, CallingThread { tracee, arguments, .. }: CallingThread) -> io::Result<()> {
        match address(tracee, arguments[1], arguments[2])? {
            Some(Address::Path(path)) => {
                let found = self.find(tracee, &Named::from_working_folder(path), LastLink::Keep)?;
                self.replace(&found, Sight::Seeing);
            }
            Some(Address::Abstract(name)) => {
                self.servers.names.insert(name);
            }
            Some(Address::Internet(_)) => self.servers.bind(tracee, arguments[0] as i32)?,
            Some(Address::Other(family)) => {
                self.ledger.gaps.insert(format!("uses a socket of family {family}"));
            }
            None => {}
        }
        Ok(())
    }

    /// Each message starts with its address and the length of that. Returns that the call may wait for long.
    pub(super) fn send_messages(&mut self, tracee: Tracee, first: u64, count: u64) -> io::Result<bool> {
        for position in 0..count.min(MOST_MESSAGES) {
            let message = first.wrapping_add(position * MESSAGE_SIZE);
            self.send(tracee, tracee.word(message)?, tracee.word(message.wrapping_add(8))?)?;
        }
        Ok(true)
    }

    /// Notes a gap if the address at `pointer` is that of a server outside the processes.
    pub(super) fn send(&mut self, tracee: Tracee, pointer: u64, length: u64) -> io::Result<()> {
        let stranger = match address(tracee, pointer, length)? {
            Some(Address::Path(path)) => {
                let found = self.find(tracee, &Named::from_working_folder(path), LastLink::Follow)?;
                self.ledger.used(&found, Use::Look);
                let is_socket = found.stamp.is_some_and(PathStamp::is_socket);
                (is_socket && !self.ledger.is_own(&found.path)).then(|| found.path.display().to_string())
            }
            Some(Address::Abstract(name)) => (!self.servers.names.contains(&name)).then(|| format!("@{name}")),
            Some(Address::Internet(address)) => (!self.servers.is_own(tracee, address)).then(|| address.to_string()),
            Some(Address::Other(family)) => Some(format!("an address of family {family}")),
            None => None,
        };
        if let Some(server) = stranger {
            self.ledger.gaps.insert(format!("makes a network connection to {server}"));
        }
        Ok(())
    }
}

fn address(tracee: Tracee, pointer: u64, length: u64) -> io::Result<Option<Address>> {
    if pointer == 0 {
        return Ok(None);
    }
    // A length has 32 bits.
    let mut bytes = vec![0; (length & 0xffff_ffff).min(LONGEST_ADDRESS) as usize];
    tracee.read(pointer, &mut bytes)?;
    Ok(Address::parse(&bytes))
}
