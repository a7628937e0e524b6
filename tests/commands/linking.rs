//! Edits that change what a program does only through the linker. Each leaves the code of `main` as it was.

use crate::support::Project;

/// A program that passes until `@` in its files turns from the first text into the second.
struct Program {
    name: &'static str,
    main: &'static str,
    other: &'static str,
    /// In the file `more`.
    more: &'static str,
    /// Makes `t` from `main.c` and `other.c`.
    build: &'static str,
    texts: [&'static str; 2],
    /// Whether it still counts by function.
    has_outline: bool,
}

const USUAL: Program = Program {
    name: "",
    main: "extern int value; int main(void) { return value != 1; }",
    other: "",
    more: "",
    build: "cc main.c other.c -o t",
    texts: ["1", "2"],
    has_outline: true,
};

const CALLS: &str = "int value(void); int main(void) { return value() != 1; }";

const PROGRAMS: &[Program] = &[
    Program {
        name: "constructor",
        other: "int value; __attribute__((constructor(200))) void a(void) { value = 2; }
                __attribute__((constructor(@))) void b(void) { value = 1; }",
        texts: ["300", "150"],
        ..USUAL
    },
    Program {
        name: "destructor",
        main: "int main(void) { return 0; }",
        other: "void _exit(int); int value; __attribute__((destructor(200))) void a(void) { _exit(value != 1); }
                __attribute__((destructor(@))) void b(void) { value = 1; }",
        texts: ["300", "150"],
        ..USUAL
    },
    Program {
        name: "wrapped-data",
        other: "int value = 1, __wrap_value = @;",
        build: "cc -Wl,--wrap=value main.c other.c -o t",
        ..USUAL
    },
    Program {
        name: "real-data",
        main: "extern int __real_value; int main(void) { return __real_value != 1; }",
        other: "int value = @;",
        more: "--wrap value",
        build: "cc -Wl,$(printf '\\100')more main.c other.c -o t",
        ..USUAL
    },
    Program {
        name: "defsym",
        other: "int one = @;",
        build: "cc -Wl,--defsym=value=one main.c other.c -o t",
        has_outline: false,
        ..USUAL
    },
    Program {
        name: "script",
        other: "int one = @;",
        more: "value = one;",
        build: "cp more libv.so && cc main.c other.c -L. -lv -o t",
        has_outline: false,
        ..USUAL
    },
    Program {
        name: "version-script",
        main: "void *dlsym(void *, const char *); int main(void) { return !dlsym(0, \"one\"); }",
        other: "int one = 1;",
        more: "{ @: one; };",
        build: "cp more v.so.map && cc -rdynamic -Wl,--version-script=v.so.map main.c other.c -o t",
        texts: ["global", "local"],
        ..USUAL
    },
    Program {
        name: "section-bounds",
        main: "extern int __start_table[], __stop_table[]; int main(void) { return __stop_table - __start_table != 1; }",
        other: "__attribute__((section(\"table\"))) int a@;",
        texts: ["= 1", "= 1, b = 1"],
        ..USUAL
    },
    Program {
        name: "end",
        main: "extern char _end[], __bss_start[]; int main(void) { return _end - __bss_start > 1000; }",
        other: "char unused[@];",
        texts: ["1", "5000"],
        ..USUAL
    },
    Program {
        name: "weak",
        main: "__attribute__((weak)) int value = 1; int main(void) { return value != 1; }",
        other: "@ int value = 2;",
        texts: ["__attribute__((weak))", ""],
        ..USUAL
    },
    Program {
        name: "common",
        main: "int value; int main(void) { return value; }",
        other: "int value@;",
        build: "cc -fcommon main.c other.c -o t",
        texts: ["", "= 1"],
        ..USUAL
    },
    Program {
        name: "alias",
        main: CALLS,
        other: "int f1(void) { return 1; } int f2(void) { return 2; } int value(void) __attribute__((alias(\"f@\")));",
        ..USUAL
    },
    Program {
        name: "indirect",
        main: CALLS,
        other: "int f1(void) { return 1; } int f2(void) { return 2; } void *choose(void) { return f@; }
                int value(void) __attribute__((ifunc(\"choose\")));",
        ..USUAL
    },
    Program {
        name: "per-thread",
        main: "extern __thread int value; int main(void) { return value != 1; }",
        other: "__thread int value = @;",
        ..USUAL
    },
    Program {
        name: "middle",
        main: "int inner(void); int main(void) { return inner() != 1; }",
        other: "int f(void) { return @; } __asm__(\".globl inner; .text; inner: push %rbp; jmp f + 1\");",
        ..USUAL
    },
    Program {
        name: "stack",
        main: "int main(void) { unsigned char code[] = { 0xc3 }; ((void (*)(void))code)(); return 0; }",
        other: "int unused;",
        build: "cc -c -Wa,--@ other.c && cc main.c other.o -o t 2> /dev/null",
        texts: ["execstack", "noexecstack"],
        ..USUAL
    },
    Program {
        name: "namesakes",
        other: "int value = @;",
        more: "int value = 1;",
        build: "mkdir -p d && cc -c -xc more -o d/other.o && cc -c other.c && rm -f l.a && ar qc l.a other.o d/other.o \
                && cc main.c l.a -o t",
        has_outline: false,
        ..USUAL
    },
];

#[test]
fn all_that_the_linker_does_counts() {
    let project = Project::with(&[("build.sh", "for p in p/*; do (cd $p && sh build.sh) || exit; done")]);
    let write = |version: usize| {
        for Program { name, main, other, more, build, texts, .. } in PROGRAMS {
            for (file, text) in [("main.c", main), ("other.c", other), ("more", more), ("build.sh", build)] {
                project.write(&format!("p/{name}/{file}"), text.replace('@', texts[version]) + "\n");
            }
        }
    };
    let test = "test --build 'sh build.sh' --each 'p/*/t' -- env {}";
    write(0);
    project.sievert(test).exits(0);
    for Program { name, has_outline, .. } in PROGRAMS {
        let dependencies = project.sievert(&format!("deps p/{name}/t")).exits(0).stdout;
        assert_eq!(dependencies.contains("main in p/"), *has_outline, "{name}:\n{dependencies}");
    }
    write(1);
    let mut failed = project.sievert(test).exits(1).with_result(&["FAIL"]);
    let mut all: Vec<_> = PROGRAMS.iter().map(|program| format!("p/{}/t", program.name)).collect();
    failed.sort();
    all.sort();
    assert_eq!(failed, all);
}
