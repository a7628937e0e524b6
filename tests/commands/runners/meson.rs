//! Test setups, machine files and the variables that Meson adds.

use super::{Site, VARIANT, killers, meson_paths};
use crate::NONE;
use crate::support::Project;

#[test]
fn the_default_setup_is_followed_and_is_part_of_each_record() {
    let build = "project('p')\nsh = find_program('sh')
        add_test_setup('usual', exe_wrapper: ['env', 'WRAPPED=1'], env: ['SET=1'], timeout_multiplier: 90, is_default: true)
        path = environment()\npath.prepend('PATH', '/nowhere')
        test('setup', sh, args: ['-c', 'test $WRAPPED$SET = 11 -a -n \"$MALLOC_PERTURB_\" && ls'], env: path)
        test('twin', sh, args: [files('a.sh')])
        test('twin', sh, args: [files('b.sh')], should_fail: true)
        test('a [b]*', sh, args: [files('c.sh')], timeout: 0)\n";
    for path in meson_paths() {
        let files = [("meson.build", build), ("a.sh", "true"), ("b.sh", "kill -ABRT $$"), ("c.sh", "true")];
        let site = Site { project: Project::with(&files), path };
        let project = &site.project;
        assert_eq!(site.sievert("-j1 test").exits(0).ran(), ["setup", "twin", "twin #2", "a [b]*"]);
        project.replace("meson.build", " && ls", " && cat /dev/null");
        project.write("b.sh", "true");
        project.write("c.sh", "sleep 600");
        let run = site.sievert("test --timeout 1").exits(1);
        let run = run.prints("it should have failed").prints("stopped for running too long");
        assert_eq!(run.with_result(&["PASS"]), ["setup"]);
        project.write("c.sh", "true");
        project.replace("meson.build", "SET=1", "SET=2");
        assert_eq!(site.sievert("-j1 test --fail-fast").exits(1).prints("left 3 for next time").ran(), ["twin #2"]);
    }
}

#[test]
fn a_program_that_meson_cannot_start_fails_the_run_even_if_it_should_fail() {
    let build = "project('p')\ntest('t', find_program('t.sh'), should_fail: true)\n";
    let project = Project::with(&[("meson.build", build), ("t.sh", "#!/bin/sh\nexit 1")]);
    project.shell("chmod +x t.sh").exits(0);
    project.sievert("test").exits(0);
    assert_eq!(project.affected(""), NONE);
    project.write("t.sh", "#!/no/such/shell\nexit 1");
    project.sievert("test").exits(1).prints("cannot run");
    project.write("t.sh", "exit 1");
    project.sievert("test").exits(1).says("Meson has not judged every test");
}

const MAIN: &str = r#"#include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int variant(int);
    int main(int n, char **v) {
        if (!strcmp(v[1], "rust")) return printf("test it ... %s\n", variant(n) ? "FAILED" : "ok") < 0;
        if (!strcmp(v[1], "sanitizers")) return variant(n) && strstr(getenv("UBSAN_OPTIONS") ?: "", "halt_on_error=1");
        if (!strcmp(v[1], "aborts")) variant(n), abort();
        return variant(n) || !getenv("EMULATED") || LEVEL != 1;
    }"#;

#[test]
fn machine_files_and_mesons_variables_hold_in_both_commands() {
    let build = "project('p', 'c')\nt = executable('t', 'main.c', 'variant.c')
        test('machine', t, args: 'machine')\ntest('sanitizers', t, args: 'sanitizers')
        test('aborts', t, args: 'aborts', should_fail: true)\ntest('rust', t, args: 'rust', protocol: 'rust')\n";
    let cross =
        "[binaries]\nc = '/usr/bin/gcc'\nexe_wrapper = ['env', 'EMULATED=1']\n[properties]\nneeds_exe_wrapper = true
[host_machine]\nsystem = 'linux'\ncpu_family = 'x86_64'\ncpu = 'x86_64'\nendian = 'little'
[built-in options]\nc_args = ['-DLEVEL=1']\n";
    let files = [("meson.build", build), ("main.c", MAIN), ("variant.c", VARIANT), ("cross.ini", cross)];
    let [_, path] = meson_paths();
    let site = Site { project: Project::with(&files), path };
    site.shell("meson setup out --cross-file cross.ini").exits(0);
    site.sievert("test").exits(0);
    let run = site.sievert("mutate variant.c --operators OAAN,STRP --research").exits(0);
    run.says("`rust`: it uses the protocol `rust`");
    assert_eq!(killers(&site.project), ["machine", "rust", "sanitizers"]);
    assert!(site.project.mutants("").iter().all(|mutant| !mutant.killed_by.contains(&"aborts".into())));
    site.project.replace("cross.ini", "LEVEL=1", "LEVEL=2");
    assert_eq!(site.sievert("test").exits(1).with_result(&["FAIL"]), ["machine"]);
}

#[test]
fn a_native_file_and_the_variables_of_the_users_setup_are_kept() {
    let build = "project('p', 'c')\ntest('t', find_program('echo'), args: get_option('c_args'))\n";
    let project = Project::with(&[("meson.build", build), ("ci.ini", "[built-in options]\nc_args = ['-DFILE']\n")]);
    project.shell("meson setup a --native-file ci.ini && CFLAGS=\"-DVARIABLE -DTEXT='a b'\" meson setup b").exits(0);
    project.sievert("test --build-dir a").exits(0).prints("\n-DFILE\n");
    project.sievert("test --build-dir b").exits(0).prints("\n-DVARIABLE -DTEXT=a b\n");
    project.shell("rm ci.ini").exits(0);
    project.sievert("test --build-dir a").exits(2).says("ci.ini");
}
