//! What is known of Spring, and of the libraries that it is made of.
//!
//! They keep what they have learnt of classes in static fields, which nearly every test of a Spring project fills. Were
//! those shared state like any other, each test would inherit from all before it. Their tests are linked instead by the
//! application contexts that they share, and by what the project's own code does to those fields.

/// The class that hands each test its application context. The agent has a hook there.
pub const CONTEXT_LOADER: &str = "org.springframework.test.context.cache.DefaultCacheAwareContextLoaderDelegate";
pub const LOADING_METHOD: &str = "loadContext(";

/// Left to themselves, these keep in static fields only constants, caches, and what they clear after each request. No
/// database is among them, nor a provider of caches, since those hold the tests' data.
const CACHE_KEEPERS: &[&str] = &[
    "com.fasterxml.",
    "com.jayway.jsonpath.",
    // Its thread wakes up during any test.
    "com.mysql.cj.jdbc.AbandonedConnectionCleanupThread",
    "com.zaxxer.hikari.",
    "io.micrometer.",
    "jakarta.",
    "org.antlr.",
    "org.apache.catalina.",
    "org.apache.coyote.",
    "org.apache.el.",
    "org.apache.juli.",
    "org.apache.naming.",
    "org.apache.tomcat.",
    "org.aspectj.",
    "org.attoparser.",
    "org.hibernate.",
    "org.jboss.logging.",
    "org.springframework.",
    "org.thymeleaf.",
    "org.unbescape.",
    "org.webjars.",
    "org.yaml.snakeyaml.",
    "tools.jackson.",
];

/// Each start of an application sets these system properties for itself, whatever an earlier one left.
pub const PROPERTIES_OF_START_UP: &[&str] = &[
    "APPLICATION_NAME",
    "CONSOLE_LOG_CHARSET",
    "FILE_LOG_CHARSET",
    "LOGGED_APPLICATION_NAME",
    "PID",
    "catalina.base",
    "catalina.home",
    "catalina.useNaming",
    "com.zaxxer.hikari.pool_number",
    "java.awt.headless",
    "org.jboss.logging.provider",
    "spring.beaninfo.ignore",
];

pub fn is_in_cache_keeper(class: &str) -> bool {
    CACHE_KEEPERS.iter().any(|package| class.starts_with(package))
}

/// Whether the class's static methods fill caches at most, even for the project's own code.
pub fn has_only_helpers(class: &str) -> bool {
    let package = class.rsplit_once('.').map_or("", |(package, _)| package);
    let is_of_helpers =
        ["org.springframework.util", "org.springframework.beans", "org.springframework.core.annotation"];
    is_of_helpers.contains(&package) && class.ends_with("Utils")
}
