//! Gives a worker its own mounts, process ids and network, in which nothing of the machine can be written.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::Signal;
use nix::unistd::{ForkResult, fork};
use rustix::mount::{MountFlags, MountPropagationFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::thread::CapabilitySet;

use crate::{family, files};

/// Folders that programs expect to write. Each worker gets empty ones.
pub const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// The links in `/dev`, each with its target.
const DEVICE_LINKS: [(&str, &str); 5] =
    [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2"), ("ptmx", "pts/ptmx")];

/// What a test that runs as root keeps.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// The machine's.
    Shared,
    /// Only a loopback interface of its own.
    Private,
}

/// Returns in a new process, the first of its namespace: when it ends, the kernel ends all that it started.
/// The caller must have only one thread.
pub fn enter(network: Network) -> Result<()> {
    let mut kinds = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    if network == Network::Private {
        kinds |= CloneFlags::CLONE_NEWNET;
    }
    if unshare(kinds).is_err() {
        unshare_without_privileges(kinds)?;
    }
    continue_in_child()?;
    if network == Network::Private {
        start_loopback().context("cannot start the loopback interface")?;
    }
    Ok(())
}

/// In a user namespace of its own, any user may make the other kinds. The user and the group keep their ids there.
fn unshare_without_privileges(kinds: CloneFlags) -> Result<()> {
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    unshare(kinds | CloneFlags::CLONE_NEWUSER).map_err(io::Error::from).context("cannot create namespaces")?;
    let write = |file, text: &str| fs::write(file, text).context("cannot map the user into its namespace");
    write("/proc/self/setgroups", "deny")?;
    write("/proc/self/uid_map", &format!("{user} {user} 1"))?;
    write("/proc/self/gid_map", &format!("{group} {group} 1"))
}

/// Only children are in a new namespace of process ids. The parent stays behind, to pass the exit status on.
fn continue_in_child() -> io::Result<()> {
    // SAFETY: a worker enters its sandbox before it starts any thread, so the child finds no lock held.
    match unsafe { fork() }? {
        ForkResult::Child => Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?),
        ForkResult::Parent { child } => match family::wait_for(child) {
            Ok(status) if libc::WIFEXITED(status) => std::process::exit(libc::WEXITSTATUS(status)),
            _ => std::process::exit(1),
        },
    }
}

fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    // SAFETY: the structure holds only integers and a raw pointer, for which zero is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as i16;
    // SAFETY: this request reads one `ifreq`.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;
    Ok(())
}

/// Makes every mount read-only, then opens up `writable`. Paths in `visible` stay readable even if they lie in a
/// temporary folder. Returns the entries that this put into the temporary folders.
pub fn confine(writable: &[PathBuf], visible: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let root = Path::new("/");
    // Otherwise the mounts below would show outside the namespace too.
    rustix::mount::mount_change(root, MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)
        .map_err(io::Error::from)
        .context("cannot make the mounts private")?;

    let mut entries: Vec<PathBuf> = visible.iter().chain(writable).filter_map(|path| temporary_entry(path)).collect();
    entries.retain(|entry| entry.exists());
    entries.sort();
    entries.dedup();

    // The new mounts will hide these, so take hold of them first.
    let devices = Held::all(DEVICES.iter().filter(|device| Path::new(device).exists()))?;
    let readable = Held::all(&entries)?;
    let writable = Held::all(writable)?;

    mount("proc", Path::new("/proc"), MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, "")?;
    change_mount(root, MountChange::ReadOnlyWithAllBelow)?;
    mount_devices(&devices)?;
    for folder in TEMPORARY.iter().map(Path::new) {
        if folder.is_dir() && !folder.is_symlink() {
            mount_memory(folder)?;
        }
    }
    for held in &readable {
        held.mount_again()?;
    }
    for held in &writable {
        held.mount_again()?;
        change_mount(&held.path, MountChange::Writable)?;
    }
    drop_capabilities();
    Ok(entries)
}

/// The entry of a temporary folder that `path` lies in, such as `/tmp/a` for `/tmp/a/b`.
fn temporary_entry(path: &Path) -> Option<PathBuf> {
    TEMPORARY.iter().find_map(|folder| {
        let name = path.strip_prefix(folder).ok()?.components().next()?;
        Some(Path::new(folder).join(name))
    })
}

/// This binds only what the worker starts: capabilities are worked out anew by exec.
fn drop_capabilities() {
    for bit in 0..u64::BITS {
        let capability = CapabilitySet::from_bits_retain(1 << bit);
        if !KEPT_CAPABILITIES.contains(capability) {
            // It fails for the numbers that this kernel does not use.
            let _ = rustix::thread::remove_capability_from_bounding_set(capability);
        }
    }
}

/// A file or folder that can still be reached after a mount has hidden its path.
struct Held {
    file: File,
    path: PathBuf,
}

impl Held {
    fn all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Self>> {
        let mut held = Vec::new();
        for path in paths {
            let path = path.as_ref().to_owned();
            let file = files::hold(&path).with_context(|| format!("cannot open {}", path.display()))?;
            held.push(Self { file, path });
        }
        Ok(held)
    }

    /// Makes it appear at its old path.
    fn mount_again(&self) -> Result<()> {
        if !self.path.exists() {
            if self.file.metadata()?.is_dir() {
                fs::create_dir_all(&self.path)?;
            } else {
                File::create(&self.path)?;
            }
        }
        rustix::mount::mount_bind_recursive(files::path_of(&self.file), &self.path)
            .map_err(io::Error::from)
            .with_context(|| format!("cannot mount {}", self.path.display()))
    }
}

/// Replaces `/dev` by a folder with only `devices`, and with terminals of its own.
fn mount_devices(devices: &[Held]) -> Result<()> {
    let folder = Path::new("/dev");
    mount("tmpfs", folder, MountFlags::NOSUID, "mode=755")?;
    for device in devices {
        device.mount_again()?;
    }
    for (name, target) in DEVICE_LINKS {
        symlink(target, folder.join(name))?;
    }
    fs::create_dir("/dev/shm")?;
    fs::create_dir("/dev/pts")?;
    mount("devpts", Path::new("/dev/pts"), MountFlags::NOSUID, "newinstance,ptmxmode=666")?;
    change_mount(folder, MountChange::ReadOnly)
}

/// An empty folder in memory, of bounded size.
pub fn mount_memory(folder: &Path) -> Result<()> {
    mount("tmpfs", folder, MountFlags::NOSUID | MountFlags::NODEV, "size=25%,mode=1777")
}

/// Mounts a new file system of a `kind` that needs no device.
pub fn mount(kind: &str, target: &Path, flags: MountFlags, options: &str) -> Result<()> {
    let options = CString::new(options)?;
    rustix::mount::mount(kind, target, kind, flags, options.as_c_str())
        .map_err(io::Error::from)
        .with_context(|| format!("cannot mount {kind} on {}", target.display()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MountChange {
    ReadOnly,
    ReadOnlyWithAllBelow,
    Writable,
}

fn change_mount(target: &Path, change: MountChange) -> Result<()> {
    let mut attributes = libc::mount_attr { attr_set: 0, attr_clr: 0, propagation: 0, userns_fd: 0 };
    if change == MountChange::Writable {
        attributes.attr_clr = libc::MOUNT_ATTR_RDONLY;
    } else {
        attributes.attr_set = libc::MOUNT_ATTR_RDONLY;
    }
    let flags = if change == MountChange::ReadOnlyWithAllBelow { libc::AT_RECURSIVE } else { 0 };
    let path = CString::new(target.as_os_str().as_bytes())?;
    let size = size_of_val(&attributes);
    // SAFETY: the call only reads the path, which ends with a NUL, and `size` bytes of the attributes.
    let result =
        unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &attributes, size) };
    Errno::result(result)
        .map_err(io::Error::from)
        .with_context(|| format!("cannot change the mount at {}", target.display()))?;
    Ok(())
}
