package dev.sievert.agent;

/** On whose behalf the JDK is doing something, judged by the stack. */
enum Caller {
  /** The project's code is on the stack. */
  TEST("test"),
  /** Only a test framework is. */
  FRAMEWORK("framework"),
  /** A class loader is searching its path. */
  LOADER("loader"),
  /** The JDK or a library reads its configuration, once for all tests. */
  SETUP("setup"),
  /** The build tool's runner or another agent is at its own business. */
  TOOL("tool");

  private static final String[] JDK = {
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "dev.sievert.agent."
  };
  private static final String[] LOADERS = {
    "jdk.internal.loader.",
    "jdk.internal.module.",
    "sun.misc.URLClassPath",
    "sun.misc.Launcher",
    "java.net.URLClassLoader",
    "java.lang.ClassLoader",
    "sun.net.www.protocol.jar."
  };
  private static final String[] INTERNALS = {"jdk.internal.", "sun.", "dev.sievert.agent."};
  private static final String[] AGENTS = {"org.jacoco.agent.", "net.bytebuddy.agent."};
  private static final String[] TOOLS = {
    "org.apache.maven.surefire.",
    "org.apache.maven.plugin.surefire.",
    "org.gradle.",
    "worker.org.gradle.",
    "net.rubygrapefruit.",
    "org.apache.tools.ant.",
    "org.junit.platform.console."
  };
  private static final String[] FRAMEWORKS = {
    "org.junit.", "junit.", "org.opentest4j.", "org.testng.", "com.beust.jcommander."
  };
  private static final String[] SET_UP_ONCE = {
    "org.slf4j.",
    "ch.qos.logback.",
    "org.apache.logging.",
    "org.apache.log4j.",
    "org.apache.commons.logging.",
    "org.mockito.",
    "net.bytebuddy."
  };

  final String label;

  Caller(String label) {
    this.label = label;
  }

  /**
   * Whether the class belongs to a library that all tests depend on as a whole, and that gets no
   * probes.
   */
  static boolean isInfrastructure(String className) {
    return startsWithAny(className, FRAMEWORKS)
        || startsWithAny(className, TOOLS)
        || startsWithAny(className, AGENTS)
        || startsWithAny(className, SET_UP_ONCE);
  }

  /**
   * Whether the class is internal to the JDK or to the agent, whose versions every test depends on
   * anyway.
   */
  static boolean isInternal(String className) {
    return startsWithAny(className, INTERNALS);
  }

  /** Whether the class belongs to a build tool's runner. */
  static boolean isRunner(String className) {
    return startsWithAny(className, TOOLS);
  }

  @DontInline
  static Caller find() {
    String nearest = null;
    boolean loading = false;
    boolean settingUp = false;
    boolean scanning = false;
    boolean project = false;
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      if (!startsWithAny(name, JDK)) {
        nearest = nearest == null ? name : nearest;
        scanning |= name.startsWith("org.junit.platform.") && name.endsWith("ClasspathScanner");
        if (!isInfrastructure(name)) {
          project = true;
          break;
        }
      } else if (nearest == null) {
        loading |= startsWithAny(name, LOADERS);
        settingUp |=
            frame.getMethodName().equals("<clinit>")
                || name.startsWith("java.util.logging.LogManager");
      }
    }
    if (nearest == null) {
      return loading ? LOADER : TEST;
    }
    if (startsWithAny(nearest, AGENTS)) {
      return TOOL;
    }
    // The binary lists the tests itself, so a scan for them matters only when a suite asks for it.
    if (!project && (startsWithAny(nearest, TOOLS) || scanning && !Scopes.isAnyOpen())) {
      return TOOL;
    }
    if (loading) {
      return LOADER;
    }
    if (settingUp || startsWithAny(nearest, SET_UP_ONCE)) {
      return SETUP;
    }
    return project ? TEST : FRAMEWORK;
  }

  /**
   * Whether any code of the project is on the stack. Discovery asks so often that a walk each time
   * would cost more than the tests.
   */
  static boolean isProjectRunning() {
    if (Trace.idleThread == Thread.currentThread()) {
      return false;
    }
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      if (!startsWithAny(frame.getClassName(), JDK) && !isInfrastructure(frame.getClassName())) {
        return true;
      }
    }
    Trace.noteIdle();
    return false;
  }

  static boolean startsWithAny(String name, String[] prefixes) {
    for (String prefix : prefixes) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }
}
