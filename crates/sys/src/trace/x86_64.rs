//! The rows of the table of system calls, up to Linux 6.18.

#![allow(non_upper_case_globals, reason = "the calls keep the names that libc gives them")]

use libc::*;

use super::table::Links::{ByFlags, Follow, Keep};
use super::table::PathAction::*;
use super::table::{CHANGES_VIEW, Condition, HANDOVER, OTHER_VIEW, PathArguments, Rule, SystemCall};

// The libc crate lacks these.
const SYS_create_module: i64 = 174;
const SYS_get_kernel_syms: i64 = 177;
const SYS_query_module: i64 = 178;
const SYS_io_pgetevents: i64 = 333;
const SYS_uretprobe: i64 = 335;
const SYS_uprobe: i64 = 336;
const SYS_cachestat: i64 = 451;
const SYS_map_shadow_stack: i64 = 453;
const SYS_futex_wake: i64 = 454;
const SYS_futex_wait: i64 = 455;
const SYS_futex_requeue: i64 = 456;
const SYS_statmount: i64 = 457;
const SYS_listmount: i64 = 458;
const SYS_lsm_get_self_attr: i64 = 459;
const SYS_lsm_set_self_attr: i64 = 460;
const SYS_lsm_list_modules: i64 = 461;
const SYS_setxattrat: i64 = 463;
const SYS_getxattrat: i64 = 464;
const SYS_listxattrat: i64 = 465;
const SYS_removexattrat: i64 = 466;
const SYS_open_tree_attr: i64 = 467;
const SYS_file_getattr: i64 = 468;
const SYS_file_setattr: i64 = 469;

#[rustfmt::skip]
const HARMLESS: &[i64] = &[
    // They use a descriptor, and can learn no more than its opening has recorded.
    SYS_read, SYS_write, SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_sendfile, SYS_splice, SYS_tee, SYS_vmsplice, SYS_copy_file_range, SYS_getdents, SYS_getdents64,
    SYS_ftruncate, SYS_fallocate, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_sync_file_range, SYS_syncfs, SYS_sync,
    SYS_readahead, SYS_fadvise64, SYS_cachestat, SYS_fstatfs, SYS_fchdir, SYS_getcwd, SYS_close, SYS_close_range,
    SYS_dup, SYS_dup2, SYS_dup3, SYS_io_setup, SYS_io_destroy, SYS_io_getevents, SYS_io_pgetevents, SYS_io_submit,
    SYS_io_cancel,
    // They make or wait for descriptors that no path names.
    SYS_pipe, SYS_pipe2, SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_create, SYS_epoll_create1,
    SYS_epoll_ctl, SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd, SYS_eventfd2, SYS_signalfd,
    SYS_signalfd4, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime, SYS_inotify_init, SYS_inotify_init1,
    SYS_inotify_rm_watch, SYS_memfd_create, SYS_memfd_secret, SYS_userfaultfd,
    // They use a socket, and name no peer.
    SYS_socket, SYS_socketpair, SYS_listen, SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
    SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_setsockopt, SYS_getsockopt,
    // They use a shared object, whose opening has been judged.
    SYS_shmat, SYS_shmdt, SYS_shmctl, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    SYS_mq_timedsend, SYS_mq_timedreceive, SYS_mq_notify, SYS_mq_getsetattr,
    // Memory.
    SYS_brk, SYS_mprotect, SYS_munmap, SYS_mremap, SYS_msync, SYS_mincore, SYS_madvise, SYS_mlock, SYS_mlock2,
    SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_remap_file_pages, SYS_mbind, SYS_set_mempolicy, SYS_get_mempolicy,
    SYS_set_mempolicy_home_node, SYS_migrate_pages, SYS_move_pages, SYS_membarrier, SYS_pkey_mprotect, SYS_pkey_alloc,
    SYS_pkey_free, SYS_mseal, SYS_map_shadow_stack, SYS_process_madvise, SYS_process_mrelease, SYS_process_vm_readv,
    SYS_process_vm_writev,
    // Threads, processes and signals.
    SYS_fork, SYS_vfork, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_kill, SYS_tkill, SYS_tgkill,
    SYS_pidfd_open, SYS_pidfd_send_signal, SYS_kcmp, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_rt_sigsuspend,
    SYS_sigaltstack, SYS_pause, SYS_restart_syscall, SYS_futex, SYS_futex_waitv, SYS_futex_wake, SYS_futex_wait,
    SYS_futex_requeue, SYS_set_robust_list, SYS_get_robust_list, SYS_set_tid_address, SYS_rseq, SYS_arch_prctl,
    SYS_set_thread_area, SYS_get_thread_area, SYS_modify_ldt, SYS_personality, SYS_uretprobe, SYS_uprobe,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgrp, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid,
    // Scheduling and limits.
    SYS_sched_yield, SYS_sched_setparam, SYS_sched_getparam, SYS_sched_setscheduler, SYS_sched_getscheduler,
    SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_sched_rr_get_interval, SYS_sched_setaffinity,
    SYS_sched_getaffinity, SYS_sched_setattr, SYS_sched_getattr, SYS_getpriority, SYS_setpriority, SYS_ioprio_set,
    SYS_ioprio_get, SYS_getrlimit, SYS_setrlimit, SYS_prlimit64, SYS_getrusage, SYS_times, SYS_perf_event_open,
    // The user, and ways to give up rights. Groups decide nothing while the user owns a file or is the superuser.
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_setgid,
    SYS_setregid, SYS_setresgid, SYS_setfsgid, SYS_setgroups, SYS_capget, SYS_capset, SYS_landlock_create_ruleset,
    SYS_landlock_add_rule, SYS_landlock_restrict_self, SYS_lsm_get_self_attr, SYS_lsm_list_modules,
    // The clock, randomness and the machine, which no record covers.
    SYS_time, SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_nanosleep, SYS_clock_nanosleep, SYS_alarm,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun,
    SYS_timer_delete, SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_getcpu, SYS_sysfs, SYS_ustat, SYS_statmount,
    SYS_listmount,
    // The kernel refuses these.
    SYS__sysctl, SYS_create_module, SYS_get_kernel_syms, SYS_query_module, SYS_nfsservctl, SYS_getpmsg, SYS_putpmsg,
    SYS_afs_syscall, SYS_tuxcall, SYS_security, SYS_vserver, SYS_epoll_ctl_old, SYS_epoll_wait_old,
];

const SHARES_OBJECTS: &str = "uses a queue, a semaphore or memory that other programs can name";

#[rustfmt::skip]
const ALWAYS_RUN: &[(&str, &[i64])] = &[
    (CHANGES_VIEW, &[
        SYS_chroot, SYS_pivot_root, SYS_mount, SYS_umount2, SYS_setns, SYS_open_tree, SYS_open_tree_attr,
        SYS_move_mount, SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr,
    ]),
    ("uses io_uring", &[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register]),
    ("opens files by handle", &[SYS_open_by_handle_at, SYS_lookup_dcookie]),
    ("gets files that other programs have opened", &[SYS_pidfd_getfd, SYS_fanotify_init, SYS_fanotify_mark]),
    ("uses the flags of an inode", &[SYS_file_getattr, SYS_file_setattr]),
    ("loads a library by `uselib`", &[SYS_uselib]),
    (SHARES_OBJECTS, &[SYS_mq_open, SYS_mq_unlink]),
    ("uses the kernel's keys", &[SYS_add_key, SYS_request_key, SYS_keyctl]),
    ("administers the machine", &[
        SYS_syslog, SYS_vhangup, SYS_adjtimex, SYS_clock_adjtime, SYS_settimeofday, SYS_clock_settime, SYS_acct,
        SYS_swapon, SYS_swapoff, SYS_reboot, SYS_sethostname, SYS_setdomainname, SYS_iopl, SYS_ioperm, SYS_init_module,
        SYS_finit_module, SYS_delete_module, SYS_quotactl, SYS_quotactl_fd, SYS_kexec_load, SYS_kexec_file_load,
        SYS_bpf, SYS_lsm_set_self_attr,
    ]),
];

const FIRST: PathArguments = PathArguments(None, 0);
const SECOND: PathArguments = PathArguments(None, 1);
const AT: PathArguments = PathArguments(Some(0), 1);
const SECOND_AT: PathArguments = PathArguments(Some(2), 3);

const RECORDED: &[(i64, SystemCall)] = &[
    (SYS_open, SystemCall::Open { place: FIRST, flags: 1 }),
    (SYS_openat, SystemCall::Open { place: AT, flags: 2 }),
    (SYS_openat2, SystemCall::OpenHow),
    (SYS_creat, SystemCall::Create),
    (SYS_stat, SystemCall::Path(Stat, FIRST, Follow)),
    (SYS_lstat, SystemCall::Path(Stat, FIRST, Keep)),
    (SYS_newfstatat, SystemCall::Path(Stat, AT, ByFlags(3))),
    (SYS_statx, SystemCall::Path(Stat, AT, ByFlags(2))),
    (SYS_fstat, SystemCall::Measure),
    (SYS_access, SystemCall::Path(Look, FIRST, Follow)),
    (SYS_faccessat, SystemCall::Path(Look, AT, Follow)),
    (SYS_faccessat2, SystemCall::Path(Look, AT, ByFlags(3))),
    (SYS_readlink, SystemCall::Path(Look, FIRST, Keep)),
    (SYS_readlinkat, SystemCall::Path(Look, AT, Keep)),
    (SYS_chdir, SystemCall::Path(Look, FIRST, Follow)),
    (SYS_statfs, SystemCall::Path(Look, FIRST, Follow)),
    // Following a link records the link too, so that serves whatever the flags of these two say.
    (SYS_inotify_add_watch, SystemCall::Path(Look, SECOND, Follow)),
    (SYS_name_to_handle_at, SystemCall::Path(Look, AT, Follow)),
    (SYS_getxattr, SystemCall::Path(ReadAttributes, FIRST, Follow)),
    (SYS_lgetxattr, SystemCall::Path(ReadAttributes, FIRST, Keep)),
    (SYS_fgetxattr, SystemCall::Descriptor(ReadAttributes)),
    (SYS_getxattrat, SystemCall::Path(ReadAttributes, AT, ByFlags(2))),
    (SYS_listxattr, SystemCall::Path(ReadAttributes, FIRST, Follow)),
    (SYS_llistxattr, SystemCall::Path(ReadAttributes, FIRST, Keep)),
    (SYS_flistxattr, SystemCall::Descriptor(ReadAttributes)),
    (SYS_listxattrat, SystemCall::Path(ReadAttributes, AT, ByFlags(2))),
    (SYS_setxattr, SystemCall::Path(WriteAttributes, FIRST, Follow)),
    (SYS_lsetxattr, SystemCall::Path(WriteAttributes, FIRST, Keep)),
    (SYS_fsetxattr, SystemCall::Descriptor(WriteAttributes)),
    (SYS_setxattrat, SystemCall::Path(WriteAttributes, AT, ByFlags(2))),
    (SYS_removexattr, SystemCall::Path(WriteAttributes, FIRST, Follow)),
    (SYS_lremovexattr, SystemCall::Path(WriteAttributes, FIRST, Keep)),
    (SYS_fremovexattr, SystemCall::Descriptor(WriteAttributes)),
    (SYS_removexattrat, SystemCall::Path(WriteAttributes, AT, ByFlags(2))),
    (SYS_chmod, SystemCall::Path(Adjust, FIRST, Follow)),
    (SYS_fchmod, SystemCall::Descriptor(Adjust)),
    (SYS_fchmodat, SystemCall::Path(Adjust, AT, Follow)),
    (SYS_fchmodat2, SystemCall::Path(Adjust, AT, ByFlags(3))),
    (SYS_chown, SystemCall::Path(Adjust, FIRST, Follow)),
    (SYS_lchown, SystemCall::Path(Adjust, FIRST, Keep)),
    (SYS_fchown, SystemCall::Descriptor(Adjust)),
    (SYS_fchownat, SystemCall::Path(Adjust, AT, ByFlags(4))),
    (SYS_utime, SystemCall::Path(Adjust, FIRST, Follow)),
    (SYS_utimes, SystemCall::Path(Adjust, FIRST, Follow)),
    (SYS_futimesat, SystemCall::Path(Adjust, AT, Follow)),
    (SYS_utimensat, SystemCall::Path(Adjust, AT, ByFlags(3))),
    (SYS_truncate, SystemCall::Path(Resize, FIRST, Follow)),
    (SYS_execve, SystemCall::Path(Exec, FIRST, Follow)),
    (SYS_execveat, SystemCall::Path(Exec, AT, ByFlags(4))),
    (SYS_mkdir, SystemCall::Path(Make, FIRST, Keep)),
    (SYS_mkdirat, SystemCall::Path(Make, AT, Keep)),
    (SYS_mknod, SystemCall::Path(Make, FIRST, Keep)),
    (SYS_mknodat, SystemCall::Path(Make, AT, Keep)),
    (SYS_symlink, SystemCall::Path(Make, SECOND, Keep)),
    (SYS_symlinkat, SystemCall::Path(Make, PathArguments(Some(1), 2), Keep)),
    (SYS_unlink, SystemCall::Path(Remove, FIRST, Keep)),
    (SYS_rmdir, SystemCall::Path(RemoveFolder, FIRST, Keep)),
    (SYS_unlinkat, SystemCall::UnlinkAt),
    (SYS_rename, SystemCall::Rename { from: FIRST, to: SECOND, flags: None }),
    (SYS_renameat, SystemCall::Rename { from: AT, to: SECOND_AT, flags: None }),
    (SYS_renameat2, SystemCall::Rename { from: AT, to: SECOND_AT, flags: Some(4) }),
    (SYS_link, SystemCall::Link { from: FIRST, to: SECOND, flags: None }),
    (SYS_linkat, SystemCall::Link { from: AT, to: SECOND_AT, flags: Some(4) }),
    (SYS_bind, SystemCall::Bind),
    (SYS_connect, SystemCall::Send { address: 1 }),
    (SYS_sendmmsg, SystemCall::SendMessages),
    (SYS_ptrace, SystemCall::Ptrace),
    (SYS_clone3, SystemCall::CloneByStructure),
    (SYS_umask, SystemCall::Umask),
    (SYS_setuid, SystemCall::SetUser(1)),
    (SYS_setfsuid, SystemCall::SetUser(1)),
    (SYS_setreuid, SystemCall::SetUser(2)),
    (SYS_setresuid, SystemCall::SetUser(3)),
];

const fn is_among(argument: usize, values: &'static [std::ops::RangeInclusive<u32>]) -> Condition {
    Condition { argument, mask: u32::MAX, values }
}

const fn lacks(argument: usize, flags: u32) -> Condition {
    Condition { argument, mask: flags, values: &[0..=0] }
}

const ANONYMOUS: u32 = MAP_ANONYMOUS as u32;
const MAPS_NO_CODE: &[Condition] =
    &[lacks(2, PROT_EXEC as u32), Condition { argument: 3, mask: ANONYMOUS, values: &[ANONYMOUS..=ANONYMOUS] }];

/// The second byte of a request names its driver.
const HARMLESS_IOCTLS: &[Condition] = &[
    // Terminals and descriptors as such, sockets, and descriptors of processes.
    Condition { argument: 1, mask: 0xff00, values: &[0x5400..=0x54ff, 0x8900..=0x89ff, 0xff00..=0xffff] },
    // Performance counters and `userfaultfd`.
    Condition { argument: 1, mask: 0xff00, values: &[0x2400..=0x24ff, 0xaa00..=0xaaff] },
    // FICLONE and FICLONERANGE, which copy; FS_IOC_FIEMAP, which finds holes; and RNDGETENTCNT.
    is_among(1, &[0x4004_9409..=0x4004_9409, 0x4020_940d..=0x4020_940d]),
    is_among(1, &[0xc020_660b..=0xc020_660b, 0x8004_5200..=0x8004_5200]),
];

/// From F_DUPFD to F_GETOWNER_UIDS, the locks of open files, and from F_SETLEASE to F_SET_FILE_RW_HINT.
const HARMLESS_FCNTLS: &[Condition] = &[is_among(1, &[0..=17, 36..=38, 1024..=1038])];

/// All that set or get a property of the process, but for PR_SET_MM, which can swap its program. The last three are
/// PR_GET_AUXV, PR_SET_VMA and PR_SET_PTRACER.
const HARMLESS_PRCTLS: &[Condition] = &[
    is_among(0, &[0..=34, 36..=78]),
    is_among(0, &[0x4155_5856..=0x4155_5856, 0x5356_4d41..=0x5356_4d41, 0x5961_6d61..=0x5961_6d61]),
];

const KEEPS_VIEW: &[Condition] = &[lacks(0, OTHER_VIEW)];
/// The key is IPC_PRIVATE.
const IS_PRIVATE: &[Condition] = &[is_among(0, &[0..=0])];
const NO_LISTENER: &[Condition] = &[lacks(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as u32)];

const CONDITIONAL: &[(i64, &[Condition], SystemCall)] = &[
    (SYS_mmap, MAPS_NO_CODE, SystemCall::Map),
    // SEEK_SET and SEEK_CUR.
    (SYS_lseek, &[is_among(2, &[0..=1])], SystemCall::Measure),
    (SYS_sendto, &[is_among(5, &[0..=0])], SystemCall::Send { address: 4 }),
    (SYS_sendmsg, &[is_among(2, &[HANDOVER as u32..=HANDOVER as u32])], SystemCall::SendMessage),
    (SYS_ioctl, HARMLESS_IOCTLS, SystemCall::UnknownRequest("ioctl", 1)),
    (SYS_fcntl, HARMLESS_FCNTLS, SystemCall::UnknownRequest("fcntl", 1)),
    (SYS_prctl, HARMLESS_PRCTLS, SystemCall::UnknownRequest("prctl", 0)),
    (SYS_clone, KEEPS_VIEW, SystemCall::Escape(CHANGES_VIEW)),
    (SYS_unshare, KEEPS_VIEW, SystemCall::Escape(CHANGES_VIEW)),
    (SYS_shmget, IS_PRIVATE, SystemCall::Escape(SHARES_OBJECTS)),
    (SYS_semget, IS_PRIVATE, SystemCall::Escape(SHARES_OBJECTS)),
    (SYS_msgget, IS_PRIVATE, SystemCall::Escape(SHARES_OBJECTS)),
    (SYS_seccomp, NO_LISTENER, SystemCall::Escape("supervises system calls itself")),
];

pub fn rows() -> Vec<(i64, Rule)> {
    let mut rows = Vec::new();
    rows.extend(HARMLESS.iter().map(|&number| (number, Rule::Harmless)));
    rows.extend(RECORDED.iter().map(|&(number, call)| (number, Rule::Reported(call))));
    rows.extend(CONDITIONAL.iter().map(|&(number, unless, call)| (number, Rule::ReportedUnless(unless, call))));
    for &(reason, numbers) in ALWAYS_RUN {
        rows.extend(numbers.iter().map(|&number| (number, Rule::Reported(SystemCall::Escape(reason)))));
    }
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_call_has_one_row() {
        let mut numbers: Vec<i64> = super::rows().iter().map(|(number, _)| *number).collect();
        numbers.sort();
        // The kernel uses none of the numbers between these two ranges.
        assert_eq!(numbers, (0..=336).chain(424..=469).collect::<Vec<_>>());
    }
}
