package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Whose code a class is. Its package suggests an answer, and the place that it came from decides: a
 * project may use any package, as Gradle's own plugins use org.gradle.
 */
final class Origins {
  enum Role {
    AGENT,
    TOOL,
    JDK,
    /** These libraries read their configuration once. The binary has the same lists of them. */
    LOGGING,
    MOCKING,
    FRAMEWORK,
    /** With the libraries that get probes. */
    PROJECT;

    /** Whether its jar counts as a whole, so that it needs no probes. */
    boolean isInfrastructure() {
      return this != JDK && this != PROJECT;
    }
  }

  private static final String[] JDK = {
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "dev.sievert.agent."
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
  private static final String[] LOGGING = {
    "org.slf4j.",
    "ch.qos.logback.",
    "org.apache.logging.",
    "org.apache.log4j.",
    "org.apache.commons.logging."
  };
  private static final String[] MOCKING = {"org.mockito.", "net.bytebuddy."};

  /** Sievert's API, and what the JDK generates in the project's loaders. */
  private static final String[] UNTRACED = {
    "dev.sievert.client.",
    "org.ekstazi.Ekstazi",
    "jdk.internal.reflect.",
    "sun.reflect.",
    "jdk.proxy",
    "com.sun.proxy."
  };

  /** The real paths of jars on the launch's class path; see src/jvm/origins.rs. */
  static final Set<String> projectJars = ConcurrentHashMap.newKeySet();

  static final Set<String> libraryJars = ConcurrentHashMap.newKeySet();

  /** The classes that are not what their packages suggest. */
  private static final Map<String, Role> exceptions = new ConcurrentHashMap<>();

  private static final int MOST_SUGGESTIONS = 1 << 14;
  private static final Map<String, Role> suggestions = new ConcurrentHashMap<>();
  private static final Map<String, String> realPaths = new ConcurrentHashMap<>();

  private Origins() {}

  /**
   * Decides on a class that none of the JDK's loaders has defined, from the jar or folder {@code
   * location}, which is empty if it has none.
   */
  static Role settle(String className, String location) {
    Role suggested = suggestedBy(className);
    Role role = suggested;
    if (suggested == Role.JDK || suggested != Role.PROJECT && isProjects(location)) {
      role = Role.PROJECT;
    } else if ((suggested == Role.AGENT || suggested == Role.TOOL)
        && libraryJars.contains(real(location))) {
      role = Role.FRAMEWORK;
    }
    // A stack trace gives only names, so of two classes of one name the more visible counts.
    if (role != suggested && exceptions.get(className) != Role.PROJECT) {
      exceptions.put(className, role);
    }
    return role;
  }

  @DontInline
  static Role of(String className) {
    Role role = exceptions.get(className);
    return role != null ? role : suggestedBy(className);
  }

  static boolean isUntraced(String className, String location) {
    return Caller.startsWithAny(className, UNTRACED) && !isProjects(location);
  }

  /**
   * Whether it is internal to the JDK or the agent, on whose versions every test depends anyway.
   */
  static boolean isInternal(String className) {
    return looksInternal(className) && !exceptions.containsKey(className);
  }

  static boolean looksInternal(String className) {
    return Caller.startsWithAny(className, INTERNALS);
  }

  private static boolean isProjects(String location) {
    if (location.isEmpty()) {
      return false;
    }
    return !location.endsWith(".jar") || projectJars.contains(real(location));
  }

  private static String real(String location) {
    String real = realPaths.get(location);
    if (real == null) {
      try {
        real = new File(location).getCanonicalPath();
      } catch (IOException unresolvable) {
        Trace.fault = unresolvable;
        real = location;
      }
      realPaths.put(location, real);
    }
    return real;
  }

  /** Each walk of a stack asks this for every frame. */
  private static Role suggestedBy(String className) {
    Role role = suggestions.get(className);
    if (role == null) {
      role = roleOfPackage(className);
      // Tests may look up any number of names.
      if (suggestions.size() < MOST_SUGGESTIONS) {
        suggestions.put(className, role);
      }
    }
    return role;
  }

  @DontInline
  private static Role roleOfPackage(String className) {
    if (Caller.startsWithAny(className, JDK)) {
      return Role.JDK;
    } else if (Caller.startsWithAny(className, AGENTS)) {
      return Role.AGENT;
    } else if (Caller.startsWithAny(className, TOOLS)) {
      return Role.TOOL;
    } else if (Caller.startsWithAny(className, FRAMEWORKS)) {
      return Role.FRAMEWORK;
    } else if (Caller.startsWithAny(className, LOGGING)) {
      return Role.LOGGING;
    }
    return Caller.startsWithAny(className, MOCKING) ? Role.MOCKING : Role.PROJECT;
  }
}
