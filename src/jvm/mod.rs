//! All that knows class files and JVM build tools.
