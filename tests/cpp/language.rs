//! Which mutants the features of C++ get, and that a schema keeps their meaning.

use std::collections::BTreeSet;

use crate::support::{Mutant, Project, disagreements, find, setting};
use crate::{COMPILERS, verdicts};

/// The replacements of the mutants in `function` whose original is `original`.
fn replacements<'a>(mutants: &'a [Mutant], function: &str, original: &str) -> BTreeSet<&'a str> {
    let at_place = mutants.iter().filter(|mutant| mutant.function == function && mutant.original == original);
    at_place.map(|mutant| mutant.replacement.as_str()).collect()
}

#[test]
fn both_compilers_give_each_feature_its_mutants_and_one_verdict() {
    let project = Project::copy_of("tests/cpp/fixtures/language");
    // Each mutant of a function that the compiler evaluates costs a build, and another test has those.
    let flags = |compiler: &str| {
        format!("--build 'make CXX={compiler} test_geo' --test ./test_geo --exclude-function '*at_compile_time'")
    };
    let [mutants, with_clang] = COMPILERS.map(|compiler| {
        let run = project.sievert(&format!("mutate {}", flags(compiler))).exits(0);
        assert!(!run.stderr.contains("one by one") && !run.stderr.contains("warning"), "{}", run.stderr);
        project.mutants("")
    });
    assert_eq!(verdicts(&mutants), verdicts(&with_clang));

    let expected: [(&str, &str, &[&str]); 14] = [
        ("geo::stretched", "length + Length{2}", &["length - Length{2}", "{}"]),
        ("geo::is_shorter", "a < b", &["a <= b"]),
        // A `Rank` has no `<=`, a list's iterator has no `--`, and a `double` has no `%`.
        ("geo::least", "b < a", &["!(b < a)"]),
        ("geo::distance", "++first", &[]),
        ("geo::halved", "value / 2", &["0", "value * 2", "value + 2", "value - 2"]),
        ("geo::first_above", "*found", &["std::nullopt"]),
        ("geo::spread", "std::min(low, number)", &["std::max(low, number)"]),
        ("geo::negated", "-number", &["+number"]),
        ("geo::label", "'a'", &["'`'", "'b'"]),
        ("geo::parts", "true", &["false"]),
        ("geo::checked", "throw std::range_error(\"negative\");", &[";"]),
        // Without these, control would run off the end, or the original would move its result.
        ("geo::refuse", "throw std::invalid_argument(why);", &[]),
        ("geo::checked", "refuse(\"large\");", &[]),
        ("geo::token", "made", &[]),
    ];
    for (function, original, wanted) in expected {
        assert_eq!(Vec::from_iter(replacements(&mutants, function, original)), wanted, "{original} in {function}");
    }
    for (original, replacement, function, status) in [
        ("seed + 2", "seed - 2", "geo::before_main", "killed"),
        ("width + 1", "width - 1", "geo::Box::Box", "killed"),
        ("alive -= 1;", ";", "geo::Box::~Box", "killed"),
        ("width_ > 0", "width_ != 0", "geo::Box::operator bool", "survived"),
        ("co_yield number * number;", ";", "geo::squares", "killed"),
        ("sum += step", "sum -= step", "geo::at_run_time", "killed"),
        ("whole >> 1", "whole << 1", "geo::parts::Local::half", "killed"),
        ("number * 3", "number + 3", "geo::thrice", "killed"),
        ("other.moves + 1", "other.moves - 1", "geo::Token::Token", "uncovered"),
        ("a < b", "a <= b", "geo::is_shorter", "survived"),
    ] {
        let mutant = find(&mutants, original, replacement);
        assert_eq!((&*mutant.function, &*mutant.status), (function, status), "{mutant:?}");
    }
    let skipped = &project.report()["skipped"]["mutants"];
    assert_eq!(
        ["assertion", "capacity", "logging"].map(|reason| skipped[reason].as_u64()),
        [Some(8), Some(7), Some(9)]
    );

    // The rebuild engine takes five minutes for all of them.
    let sample = format!("{} --percent {}", flags("g++"), setting("SIEVERT_PERCENT", 3));
    project.sievert(&format!("mutate {sample} --engine rebuild --session rebuilt")).exits(0);
    let rebuilt = project.mutants("--session rebuilt");
    let sampled: Vec<Mutant> = mutants.into_iter().filter(|ours| rebuilt.iter().any(|it| it.id == ours.id)).collect();
    assert!(sampled.len() > 3);
    assert_eq!(disagreements(&sampled, &rebuilt), [""; 0]);
}

const CONSTANTS: &str = "constexpr int in_a_bound(int n) { return n + 1; }
constexpr int in_a_check(int n) { return n + 2; }
constexpr int on_both_sides(int n) { return n + 3; }
constexpr int only_called(int n) { return n > 0 ? n + 4 : 0; }
constexpr int hidden(int n) { return n + 5; }
struct alignas(hidden(1) > 0 ? 8 : 1) Holder {};
";
const TEST_CONSTANTS: &str = "#include \"lib.hpp\"
static_assert(in_a_check(1) > 0, \"\");
char room[in_a_bound(2)];
constexpr int expected = on_both_sides(1);
int main(int one, char **) { return sizeof room != 3 || on_both_sides(one) != expected || only_called(one) != 5 || alignof(Holder) != 8; }
";

#[test]
fn a_mutant_that_the_compiler_evaluates_is_built_alone() {
    for compiler in COMPILERS {
        let project = Project::with(&[("lib.hpp", CONSTANTS), ("test_lib.cpp", TEST_CONSTANTS)]);
        let run = project
            .sievert(&format!("mutate --operators OAAN --build '{compiler} -std=c++11 test_lib.cpp -o t' --test ./t"));
        // Only the compiler's errors show that `hidden` is evaluated.
        run.exits(0).says("running 16 mutants one by one");
        let mutants = project.mutants("");
        let status = |original: &str| find(&mutants, original, &original.replace('+', "-")).status.clone();
        let statuses = ["n + 1", "n + 2", "n + 3", "n + 4", "n + 5"].map(status);
        assert_eq!(statuses, ["killed", "anomalous", "survived", "killed", "killed"], "{compiler}");
    }
}

#[test]
fn what_the_compiler_writes_or_converts_is_no_host() {
    let library = "struct Text { int size; Text operator+(const Text &other) const { return {size + other.size}; } };
struct Base { Base(int, Text text) : size(text.size) {} int size; };
struct Derived : Base { Derived(Text text); Derived(const Derived &); };
Derived::Derived(Text text) : Base(1, text + text) {}
Derived::Derived(const Derived &) = default;
enum Status { Fine, Broken };
#define TRY(call) { Status status = call; if (status != Fine) return status; }
template <typename T> Status step(T &count) { return ++count > 1 ? Broken : Fine; }
template <typename T> Status steps(T &count) { TRY(step(count)) return Fine; }
struct Entry { const char *name; unsigned count; double share; };
unsigned counted() { Entry all[] = {{0, 0, 1}, {.count = 2, .share = 2 * 3}}; char flat[2][1] = {1, 0}; return all[0].count + flat[0][0]; }
int kind(char) { return 1; }
int kind(int) { return 2; }
int kind_of_line_end() { return kind('\\n'); }
";
    let test = "#include \"lib.hpp\"
int main() { int count = 0; Derived one({2}), two(one); return two.size != 4 || steps(count) != Fine || count != 1 || kind_of_line_end() != 1 || counted() != 1; }";
    let project = Project::with(&[("lib.hpp", library), ("test_lib.cpp", test)]);
    // Only clang refuses to narrow what is not constant.
    let flags = "--build 'clang++-19 -std=c++20 test_lib.cpp -o t' --test ./t";
    let run = project.sievert(&format!("mutate {flags}")).exits(0);
    assert!(!run.stderr.contains("one by one"), "{}", run.stderr);
    let mutants = project.mutate_checked(flags);
    assert!(mutants.iter().all(|mutant| mutant.status != "anomalous"));
    assert_eq!(find(&mutants, "TRY(step(count))", "{}").status, "killed");
    assert_eq!(find(&mutants, "'\\n'", "static_cast<char>('\\n' + 1)").status, "survived");
}

/// Runs all the mutants under both compilers, of which none may be built alone, and checks them with the rebuild engine.
fn mutants_in_one_schema(project: &Project, build: &str, flags: &str) -> Vec<Mutant> {
    let [with_clang, with_gcc] = ["clang++-19", "g++"].map(|compiler| {
        let flags = format!("--build '{}' --test ./t {flags}", build.replace("CXX", compiler));
        let run = project.sievert(&format!("mutate {flags}")).exits(0);
        assert!(!run.stderr.contains("one by one") && !run.stderr.contains("warning"), "{}", run.stderr);
        if compiler == "g++" { project.mutate_checked(&flags) } else { project.mutants("") }
    });
    assert_eq!(verdicts(&with_gcc), verdicts(&with_clang));
    with_gcc
}

#[test]
fn a_converted_value_has_the_same_mutants_whether_or_not_its_copy_is_elided() {
    let library =
        "struct Count { Count(int n) : n(n) {} Count() : n() {} Count(const Count &other) : n(other.n) {} int n; };
inline Count next(int n) { return n + 1; }
inline int last(int n) { Count count = n - 1; return count.n; }
";
    let test = "#include \"lib.hpp\"\nint main() { return next(3).n != 4 || last(3) != 2; }";
    let project = Project::with(&[("lib.hpp", library), ("test_lib.cpp", test)]);
    let [old, new] = [11, 17].map(|year| {
        mutants_in_one_schema(&project, &format!("CXX -std=c++{year} test_lib.cpp -o t"), "--operators SRVR,OAAN")
    });
    assert_eq!(verdicts(&old), verdicts(&new));
    assert_eq!(find(&old, "n + 1", "{}").status, "killed");
}

#[test]
fn a_function_may_be_constexpr_under_only_one_of_its_standards() {
    let library = "#if __cplusplus >= 201402L
#define MAY_BE_CONSTEXPR constexpr
#else
#define MAY_BE_CONSTEXPR inline
#endif
MAY_BE_CONSTEXPR int doubled(int n) { int sum = n; sum += n; return sum; }
";
    // This one reads the same under both, and must stay one `return` for the older.
    let same = "constexpr int half(int n) { return n / 2; }\n";
    let includes = "#include \"lib.hpp\"\n#include \"same.hpp\"\n";
    let project = Project::with(&[
        ("lib.hpp", library),
        ("same.hpp", same),
        ("test_a.cpp", &format!("{includes}int a(int n) {{ return doubled(n) + half(n); }}")),
        (
            "test_b.cpp",
            &format!("{includes}int a(int);\nint main(int n, char **) {{ return a(6) != 14 + doubled(n) / 2; }}"),
        ),
    ]);
    let build = "CXX -std=c++17 -c test_a.cpp && CXX -std=c++11 test_b.cpp test_a.o -o t";
    let mutants = mutants_in_one_schema(&project, build, "--operators OAAA,OAAN");
    assert_eq!(find(&mutants, "sum += n", "sum -= n").status, "killed");
    assert_eq!(find(&mutants, "n / 2", "n * 2").status, "killed");
}

const DEFAULTS: &str = "namespace net {
struct Options { bool is_safe = true; unsigned tries{3}; char room[2]; int *none = 0; };
template <typename T> struct Slot { T value = 0; int uses = 1; };
struct Early { int level = 7; };
template <typename T> struct Around : Early { T inner[1]; };
struct Inner { int depth = 8; };
inline int scaled(int n, int by = 9) { return n * by; }
}
";
/// `early` is read before its turn to be set, which works only while the compiler computes it.
const TEST_DEFAULTS: &str = "#include \"lib.hpp\"
using namespace net;
extern Around<Inner> early;
int seen = early.level + early.inner[0].depth;
Around<Inner> early{};
static_assert(noexcept(Options()), \"\");
int main() { Options options; Slot<int *> slot; return !options.is_safe || slot.uses != 1 || seen != 15 || scaled(1) != 9; }
";

#[test]
fn the_default_value_of_a_member_is_mutated_unless_the_compiler_needs_it() {
    let project = Project::with(&[("lib.hpp", DEFAULTS), ("test_lib.cpp", TEST_DEFAULTS)]);
    for year in [11, 20] {
        let mutants =
            mutants_in_one_schema(&project, &format!("CXX -std=c++{year} test_lib.cpp -o t"), "--operators CTWD");
        let found = mutants.iter().map(|it| (&*it.function, &*it.replacement, &*it.status));
        let expected = [
            ("net::Options::is_safe", "false", "killed"),
            ("net::Options::tries", "2", "survived"),
            ("net::Options::tries", "4", "survived"),
            ("net::Slot::uses", "0", "killed"),
            ("net::Slot::uses", "2", "killed"),
        ];
        assert_eq!(BTreeSet::from_iter(found), expected.into());
        // Those of `value`, `level`, `depth` and `by`.
        assert_eq!(project.report()["skipped"]["mutants"]["constant expression"], 8);
    }
}

#[test]
fn no_global_object_is_set_later_than_it_would_be() {
    let library = "struct Plain { int level = 0; };
struct Defaulted { Defaulted() = default; int level = 0; };
struct Base { int level = 0; };
struct Named { int level = 0; };
struct Naming { int level = Named().level; };
struct Held { int level = 0; };
struct Late { int level = 0; };
";
    // This header has no word that would make its every reader worth parsing.
    let first = "#include \"lib.hpp\"\nint late() { return Late().level; }";
    let second = "#include \"lib.hpp\"
#include <tuple>
template <class B> struct Over : B {};
extern Plain a; extern Defaulted b; extern Over<Base> c; extern Naming d; extern std::tuple<int, Held> e;
int seen = a.level + b.level + c.level + d.level + std::get<1>(e).level;
Plain a; Defaulted b; Over<Base> c; Naming d; std::tuple<int, Held> e;
int late();
int main() { return seen + late(); }";
    let project = Project::with(&[("lib.hpp", library), ("test_a.cpp", first), ("test_b.cpp", second)]);
    let mutants = mutants_in_one_schema(&project, "CXX -std=c++14 test_a.cpp test_b.cpp -o t", "--operators CTWD");
    assert_eq!(Vec::from_iter(mutants.iter().map(|it| (&*it.function, &*it.status))), [("Late::level", "killed"); 2]);
}
