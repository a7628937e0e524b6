//! `--slurm`, against a real Slurm of one node.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{Project, Run, SIEVERT, wait_until};
use crate::{GAP, verdicts};

/// Its daemons and jobs have namespaces of their own, and all end with it.
struct Cluster {
    holder: Child,
    folder: TempDir,
}

fn is_root() -> bool {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

impl Cluster {
    fn start() -> Self {
        let (folder, script) =
            (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations/slurm.sh"));
        let mut command = Command::new("unshare");
        command.args((!is_root()).then_some("--map-root-user"));
        command.args(["--net", "--pid", "--fork", "--mount-proc", "sh", script]).current_dir(&folder);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        let logs = || Run::of(Command::new("sh").args(["-c", "tail *.log"]).current_dir(&folder)).stdout;
        assert!(said.is_some(), "Slurm has not started:\n{}", logs());
        Self { holder, folder }
    }

    fn command(&self, project: &Project, line: &str) -> Command {
        let (mut command, folder) = (Command::new("nsenter"), self.folder.path().display());
        command
            .args(["--target", &self.holder.id().to_string(), "--net"])
            .env("SLURM_CONF", format!("{folder}/slurm.conf"));
        command.args((!is_root()).then_some(["--user", "--preserve-credentials"]).into_iter().flatten());
        command.args(shlex::split(line).unwrap()).current_dir(&project.root).stdin(Stdio::null());
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.holder.stdin = None;
        let _ = self.holder.wait();
    }
}

#[test]
fn a_job_array_survives_a_killed_task_equals_one_run_and_ends_with_ctrl_c() {
    // Outside the project's own store the test waits while the gate is there, which holds each task midway.
    let check = "while [ -e \"$1\" ] && pwd | grep -qvF .sievert; do sleep 0.1; done\n[ \"$(./prog 5 3)\" = 4 ]\n";
    let project = Project::with(&[("prog.c", GAP), ("check.sh", check), ("../gate", "")]);
    let gate = project.outside.path().join("gate");
    let flags = format!("--build 'cc prog.c -o prog' --test 'sh check.sh {}'", gate.display());
    let cluster = Cluster::start();
    let run = |line: &str| Run::of(&mut cluster.command(&project, line));
    let submit = |more: &str| {
        let mut command = cluster.command(&project, &format!("{SIEVERT} mutate {flags} --slurm 3 {more}"));
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let is_midway = || project.shell("grep -qs Building .sievert/slurm/*/1.log").status == 0;
        wait_until("started a task", || is_midway() && !run("squeue -h -t R").stdout.is_empty());
        child
    };

    let mut child = submit("");
    // SAFETY: `kill` takes no pointers, and the child has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().code(), Some(130));
    wait_until("cancelled the array", || run("squeue -h").exits(0).stdout.is_empty());
    run("rm -r .sievert/slurm").exits(0);

    let child = submit("--sbatch=--comment=passed-on");
    let first = run("squeue -h -r -t R -o %i,%k").prints("_1,passed-on").stdout;
    let task = first.lines().find_map(|line| line.strip_suffix("_1,passed-on")).unwrap();
    run(&format!("scancel --full --signal=KILL {task}_1")).exits(0);
    std::fs::remove_file(&gate).unwrap();
    let ended = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success() && said.contains("part 1 was lost"), "{said}");
    let single = Project::with(&[("prog.c", GAP), ("check.sh", check)]).mutate(&flags);
    assert_eq!(verdicts(project.mutants("")), verdicts(single));

    // Nothing is left to submit, so even a flag that Slurm rejects does no harm until there is.
    let again = format!("{SIEVERT} mutate {flags} --slurm 3 --sbatch=--partition=absent");
    run(&again).exits(0);
    run(&format!("{again} --operators OAAN,VDTR")).exits(2).says("invalid partition");
    run(&format!("{SIEVERT} mutate --build 'cc prog.c' --test false --slurm 1"))
        .exits(3)
        .says("fails before any mutation");
}
