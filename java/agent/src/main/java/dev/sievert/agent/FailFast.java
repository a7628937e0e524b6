package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;

/**
 * Leaves out the classes whose turn comes after a failure. The framework goes on and reports as
 * usual. Where its fields cannot be reached, the class runs.
 */
final class FailFast {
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

  /** Whether a runner of JUnit 4 could be emptied. */
  static boolean leaveOutRunner(Object runner) {
    for (Class<?> type = runner.getClass(); type != null; type = type.getSuperclass()) {
      if (type.getName().equals("org.junit.runners.ParentRunner")) {
        return set(type, "filteredChildren", runner, new ArrayList<Object>());
      }
    }
    return false;
  }

  /** Whether the JUnit Platform's task for a class could be made to skip it. */
  static boolean leaveOutTask(Object task) {
    try {
      Object skip =
          Class.forName(SKIP_RESULT, true, task.getClass().getClassLoader())
              .getMethod("skip", String.class)
              .invoke(null, "an earlier class failed, and Sievert was told to fail fast");
      return set(task.getClass(), "skipResult", task, skip);
    } catch (ReflectiveOperationException inaccessible) {
      return false;
    }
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
