//! Gives a worker its own mounts, process ids and network, in which nothing of the machine can be written.

use std::ffi::CString;
use std::fs::{self, File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::sys::{blank, c_path, owned, sys};

/// Folders that programs expect to write. Each worker gets empty ones.
pub const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// What a test that runs as root keeps: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE.
const KEPT_CAPABILITIES: [u64; 8] = [0, 1, 3, 4, 5, 6, 7, 10];

/// Returns in a new process, the first of its namespace: when it ends, the kernel ends all that it started.
/// The caller must have only one thread.
pub fn enter(share_network: bool) -> Result<()> {
    let flags = libc::CLONE_NEWNS
        | libc::CLONE_NEWPID
        | libc::CLONE_NEWIPC
        | if share_network { 0 } else { libc::CLONE_NEWNET };
    if sys!(libc::unshare(flags)).is_err() {
        let (user, group) = (sys!(libc::geteuid() as i64)?, sys!(libc::getegid() as i64)?);
        sys!(libc::unshare(flags | libc::CLONE_NEWUSER)).context("cannot create namespaces")?;
        let write = |name, text: String| {
            fs::write(format!("/proc/self/{name}"), text).context("cannot map the user into its namespace")
        };
        write("setgroups", "deny".into())?;
        write("uid_map", format!("{user} {user} 1"))?;
        write("gid_map", format!("{group} {group} 1"))?;
    }
    let child = sys!(libc::fork())?;
    if child > 0 {
        let mut status = 0;
        while sys!(libc::waitpid(child, &mut status, 0)).is_err() {}
        std::process::exit(if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 1 });
    }
    sys!(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
    if !share_network {
        start_loopback().context("cannot start the loopback interface")?;
    }
    Ok(())
}

fn start_loopback() -> std::io::Result<()> {
    let socket = owned(sys!(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?);
    let mut request: libc::ifreq = blank();
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as i16;
    sys!(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
}

/// Makes every mount read-only, then opens up `writable`. Paths in `visible` stay readable even if they lie in a
/// temporary folder. Returns the entries that this put into the temporary folders.
pub fn confine(writable: &[PathBuf], visible: &[PathBuf]) -> Result<Vec<PathBuf>> {
    mount("none", Path::new("/"), "", libc::MS_REC | libc::MS_PRIVATE, "")?;
    let top_entry = |path: &PathBuf| {
        TEMPORARY
            .iter()
            .find_map(|folder| Some(Path::new(folder).join(path.strip_prefix(folder).ok()?.components().next()?)))
    };
    let mut entries: Vec<PathBuf> =
        visible.iter().chain(writable).filter_map(top_entry).filter(|path| path.exists()).collect();
    entries.sort();
    entries.dedup();
    // The new mounts will hide these, so take hold of them first.
    let devices = DEVICES.iter().map(Path::new).filter(|device| device.exists());
    let held = |path: &Path| {
        let file = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(path);
        file.map(|file| (file, path.to_owned())).with_context(|| format!("cannot open {}", path.display()))
    };
    let devices: Vec<_> = devices.map(held).collect::<Result<_>>()?;
    let readable: Vec<_> = entries.iter().map(|path| held(path)).collect::<Result<_>>()?;
    let writable: Vec<_> = writable.iter().map(|path| held(path)).collect::<Result<_>>()?;

    mount("proc", Path::new("/proc"), "proc", libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC, "")?;
    set_attributes(Path::new("/"), libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE)?;
    private_devices(&devices)?;
    for folder in TEMPORARY.iter().map(Path::new).filter(|folder| folder.is_dir() && !folder.is_symlink()) {
        mount_memory(folder)?;
    }
    readable.iter().try_for_each(bind)?;
    for held in &writable {
        bind(held)?;
        set_attributes(&held.1, 0, libc::MOUNT_ATTR_RDONLY, 0)?;
    }
    // This binds only what the worker starts: capabilities are worked out anew by exec.
    for capability in (0..64).filter(|capability| !KEPT_CAPABILITIES.contains(capability)) {
        let _ = sys!(libc::prctl(libc::PR_CAPBSET_DROP, capability));
    }
    Ok(entries)
}

fn private_devices(devices: &[(File, PathBuf)]) -> Result<()> {
    mount("tmpfs", Path::new("/dev"), "tmpfs", libc::MS_NOSUID, "mode=755")?;
    devices.iter().try_for_each(bind)?;
    let links =
        [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2"), ("ptmx", "pts/ptmx")];
    links.iter().try_for_each(|(name, target)| symlink(target, Path::new("/dev").join(name)))?;
    ["/dev/shm", "/dev/pts"].iter().try_for_each(fs::create_dir)?;
    mount("devpts", Path::new("/dev/pts"), "devpts", libc::MS_NOSUID, "newinstance,ptmxmode=666")?;
    set_attributes(Path::new("/dev"), libc::MOUNT_ATTR_RDONLY, 0, 0)
}

/// An empty folder in memory, of bounded size.
pub fn mount_memory(folder: &Path) -> Result<()> {
    mount("tmpfs", folder, "tmpfs", libc::MS_NOSUID | libc::MS_NODEV, "size=25%,mode=1777")
}

fn bind((held, path): &(File, PathBuf)) -> Result<()> {
    if !path.exists() {
        if held.metadata()?.is_dir() { fs::create_dir_all(path) } else { File::create(path).map(drop) }?;
    }
    mount(&format!("/proc/self/fd/{}", held.as_raw_fd()), path, "", libc::MS_BIND | libc::MS_REC, "")
}

pub fn mount(source: &str, target: &Path, kind: &str, flags: libc::c_ulong, options: &str) -> Result<()> {
    let (source, path, c_kind, options) =
        (CString::new(source)?, c_path(target)?, CString::new(kind)?, CString::new(options)?);
    let result = sys!(libc::mount(source.as_ptr(), path.as_ptr(), c_kind.as_ptr(), flags, options.as_ptr().cast()));
    result.map(drop).with_context(|| format!("cannot mount {kind} on {}", target.display()))
}

fn set_attributes(target: &Path, set: u64, clear: u64, flags: libc::c_int) -> Result<()> {
    let (path, attributes) = (c_path(target)?, [set, clear, 0, 0]);
    let result = sys!(libc::syscall(
        libc::SYS_mount_setattr,
        libc::AT_FDCWD,
        path.as_ptr(),
        flags,
        &attributes,
        size_of_val(&attributes)
    ));
    result.map(drop).with_context(|| format!("cannot change the mount at {}", target.display()))
}
