package dev.sievert.agent;

import dev.sievert.agent.Origins.Role;

/** On whose behalf the JDK is doing something, judged by the stack. */
enum Caller {
  /** The project's code is on the stack. */
  TEST("test"),
  /** Only a test framework is. */
  FRAMEWORK("framework"),
  /** A class loader is searching its path. */
  LOADER("loader"),
  /** The JDK reads its configuration, once for all tests. */
  SETUP("setup"),
  /** These libraries read theirs once for all the tests that use them. */
  LOGGING("logging"),
  MOCKING("mocking"),
  /** The build tool's runner or another agent is at its own business. */
  TOOL("tool");

  private static final String[] LOADERS = {
    "jdk.internal.loader.",
    "jdk.internal.module.",
    "sun.misc.URLClassPath",
    "sun.misc.Launcher",
    "java.net.URLClassLoader",
    "java.lang.ClassLoader",
    "sun.net.www.protocol.jar."
  };

  final String label;

  Caller(String label) {
    this.label = label;
  }

  @DontInline
  static Caller find() {
    Role nearest = null;
    boolean loading = false;
    boolean settingUp = false;
    boolean scanning = false;
    boolean project = false;
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      Role role = Origins.of(name);
      if (role != Role.JDK) {
        nearest = nearest == null ? role : nearest;
        scanning |= name.startsWith("org.junit.platform.") && name.endsWith("ClasspathScanner");
        if (role == Role.PROJECT) {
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
    if (nearest == Role.AGENT) {
      return TOOL;
    }
    // The binary lists the tests itself, so a scan for them matters only when a suite asks for it.
    if (!project && (nearest == Role.TOOL || scanning && !Scopes.isAnyOpen())) {
      return TOOL;
    }
    if (loading) {
      return LOADER;
    }
    if (settingUp) {
      return SETUP;
    }
    if (nearest == Role.LOGGING || nearest == Role.MOCKING) {
      return nearest == Role.LOGGING ? LOGGING : MOCKING;
    }
    return project ? TEST : FRAMEWORK;
  }

  /**
   * Whether any code of the project is on the stack. Discovery asks so often that a walk each time
   * would cost more than the tests.
   */
  @DontInline
  static boolean isProjectRunning() {
    if (Trace.idleThread == Thread.currentThread()) {
      return false;
    }
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      if (Origins.of(frame.getClassName()) == Role.PROJECT) {
        return true;
      }
    }
    Trace.noteIdle();
    return false;
  }

  @DontInline
  static boolean startsWithAny(String name, String[] prefixes) {
    for (String prefix : prefixes) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }
}
