//! What a function may leave behind for a later case in the same process, as far as its machine code shows.
//!
//! Memory outlasts a case only if a variable leads to it, and the process changes only through a library's function. So
//! this lists the imports that are known to be harmless, and any other counts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Functions of the C library that keep nothing, apart from those with one of [`HARMLESS_STARTS`].
const HARMLESS: &str = "\
    abort exit malloc calloc realloc reallocarray free aligned_alloc posix_memalign bcmp bzero explicit_bzero \
    memcpy memmove memset memcmp memchr memrchr memmem mempcpy \
    strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strcpy strncpy stpcpy strcat strncat strchr strrchr \
    strstr strspn strcspn strpbrk strdup strndup strerror strtok_r strsep strtol strtoul strtoll strtoull strtod strtof \
    strtold atoi atol atof qsort bsearch abs labs llabs tolower toupper isalnum isalpha iscntrl isdigit isgraph islower \
    isprint ispunct isspace isupper isxdigit wcslen wcscmp localeconv \
    printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf asprintf vasprintf sscanf puts fputs putchar \
    putc fputc fwrite fflush perror stdout stderr fopen fopen64 fclose fread fgets fgetc getc fseek ftell rewind feof \
    ferror fileno isatty stat fstat lstat access getcwd getenv getpid time clock clock_gettime gettimeofday gmtime_r \
    sleep usleep nanosleep setjmp _setjmp longjmp sigemptyset sigaddset pthread_self pthread_equal \
    sqrt cbrt pow exp exp2 log log2 log10 sin cos sincos tan asin acos atan atan2 hypot floor ceil round trunc fabs fmod \
    fmin fmax frexp ldexp modf nextafter sqrtf powf expf logf sinf cosf floorf ceilf roundf fabsf \
    _GLOBAL_OFFSET_TABLE_ __dso_handle __errno_location __assert_fail __stack_chk_fail __tls_get_addr __sigsetjmp \
    __dynamic_cast __gxx_personality_v0 __libc_single_threaded";
const HARMLESS_STARTS: &str = "__ctype_ __isoc99_ssc __isoc23_str __isoc23_ssc __cxa_ _Unwind_ pthread_mutex \
    _Zn _Zd _ZT _ZSt _ZNSt _ZNKSt _ZNSa _ZNSo _ZNKSo _ZNSi _ZNSd _ZNSs _ZNKSs _ZN9__gnu_cxx";
/// What C++'s library has under those names that changes the whole process.
const PARTS_OF_UNSAFE_NAMES: [&str; 6] =
    ["6locale6global", "set_terminate", "set_new_handler", "6thread", "10filesystem", "sync_with_stdio"];
/// These keep something that only they use, and so are no worse than a variable.
const LIKE_VARIABLES: &str = "rand srand random srandom drand48 srand48 strtok gmtime localtime stdin getchar scanf \
    _ZSt3cin _ZSt4cout _ZSt4cerr _ZSt4clog";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    /// The variables that it refers to.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
    /// What it takes from other images, if that is not known to be harmless.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub imports: BTreeSet<String>,
    /// It shares its section with other functions, as in a library that was built elsewhere. So its own are not known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_prebuilt: bool,
}

impl Effects {
    pub fn on_variable(name: &str) -> Self {
        Self { variables: [name.to_owned()].into(), ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.variables.extend(other.variables.iter().cloned());
        self.imports.extend(other.imports.iter().cloned());
        self.is_prebuilt |= other.is_prebuilt;
    }
}

/// The section of a variable is named after it.
pub fn of_writable_section(name: &str) -> Effects {
    // Only the loader writes to these.
    if name.starts_with(".data.rel.ro") || name.contains(".DW.ref.") {
        return Effects::default();
    }
    let starts = [".data.rel.local.", ".data.rel.", ".data.", ".bss.", ".tdata.", ".tbss."];
    Effects::on_variable(starts.iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name))
}

pub fn of_import(name: &str) -> Effects {
    // The checked form of a function is named as in `__memcpy_chk`.
    let plain = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_chk")).unwrap_or(name);
    let is_among = |list: &str| list.split(' ').any(|listed| listed == plain);
    let has_harmless_start = HARMLESS_STARTS.split(' ').any(|start| plain.starts_with(start));
    if is_among(LIKE_VARIABLES) {
        return Effects::on_variable(name);
    }
    if is_among(HARMLESS) || (has_harmless_start && !PARTS_OF_UNSAFE_NAMES.iter().any(|part| name.contains(part))) {
        return Effects::default();
    }
    Effects { imports: [name.to_owned()].into(), ..Effects::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_counts_unless_it_is_known_to_be_harmless() {
        for name in ["strlen", "__memcpy_chk", "_Znwm", "_ZNSt8ios_baseC2Ev"] {
            assert_eq!(of_import(name), Effects::default(), "{name}");
        }
        for name in ["setenv", "chdir", "fesetround", "memfd_create", "_ZNSt6locale6globalERKS_", "curl_global_init"] {
            assert!(of_import(name).imports.contains(name), "{name}");
        }
        assert_eq!(of_import("rand"), Effects::on_variable("rand"));
    }
}
