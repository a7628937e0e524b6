package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Vector;

/**
 * Leaves out the classes whose turn comes after a failure. The framework goes on and reports as
 * usual. Where its fields cannot be reached, the class runs.
 */
final class FailFast {
  private static final String SUITE = "junit.framework.TestSuite";
  private static final String SKIP_RESULT =
      "org.junit.platform.engine.support.hierarchical.Node$SkipResult";

  /** A file that tells every JVM of the launch about a failure; null unless tests are to stop. */
  static File signal;

  private FailFast() {}

  static void noteFailure() {
    try {
      if (signal != null) {
        signal.createNewFile();
      }
    } catch (IOException unwritable) {
      // The other classes run.
    }
  }

  static boolean isDue() {
    return signal != null && Scopes.reporter() == null && signal.exists();
  }

  /** Whether a runner of JUnit 4, or a suite of JUnit 3, could be emptied. */
  static boolean leaveOutRunner(Object runner) throws ReflectiveOperationException {
    for (Class<?> type = runner.getClass(); type != null; type = type.getSuperclass()) {
      switch (type.getName()) {
        case "org.junit.runners.ParentRunner":
          return set(type, "filteredChildren", runner, new ArrayList<Object>());
        case "org.junit.internal.runners.JUnit38ClassRunner":
          return set(type, "test", runner, emptySuite(type.getClassLoader()));
        case SUITE:
          return set(type, "fTests", runner, new Vector<Object>());
        default:
      }
    }
    return false;
  }

  private static Object emptySuite(ClassLoader loader) throws ReflectiveOperationException {
    return Class.forName(SUITE, true, loader).getConstructor().newInstance();
  }

  /** Whether the JUnit Platform's task for a class could be made to skip it. */
  static boolean leaveOutTask(Object task) {
    try {
      Object skip = skipResult(task, "an earlier class failed, and Sievert was told to fail fast");
      return set(task.getClass(), "skipResult", task, skip);
    } catch (ReflectiveOperationException inaccessible) {
      return false;
    }
  }

  /** What has a task of the JUnit Platform skip its node. */
  static Object skipResult(Object task, String reason) throws ReflectiveOperationException {
    return Class.forName(SKIP_RESULT, true, task.getClass().getClassLoader())
        .getMethod("skip", String.class)
        .invoke(null, reason);
  }

  private static boolean set(Class<?> type, String name, Object target, Object value) {
    try {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      field.set(target, value);
    } catch (ReflectiveOperationException | RuntimeException inaccessible) {
      return false;
    }
    Trace.write("left");
    return true;
  }
}
