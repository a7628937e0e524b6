package dev.sievert.agent;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * Follows JUnit 3 and 4. Both build an object for a class (a suite, a runner) and later run it with
 * a reporter (a result, a notifier). What is built inside another, as a suite's members are, is
 * part of the outer class.
 */
final class JunitRunners {
  private static final ThreadLocal<Deque<String>> building = new ThreadLocal<>();
  private static final Map<Object, String> built = new WeakHashMap<>();
  private static final Map<Object, Run> runs = new IdentityHashMap<>();

  private static final class Run {
    final String test;
    final Object reporter;
    // A runner may call the method that it overrides.
    int depth = 1;

    Run(String test, Object reporter) {
      this.test = test;
      this.reporter = reporter;
    }
  }

  private JunitRunners() {}

  @DontInline
  static void handle(Event event, Object first, Object second) throws ReflectiveOperationException {
    switch (event) {
      case BUILD_RUNNER:
        build(nameOf(first));
        break;
      case RUNNER_BUILT:
        finishBuilding(first);
        break;
      case RUN:
        run(first, second);
        break;
      case RAN:
        ran(first);
        break;
      case TEST_STARTED:
        if (!Scopes.isAnyRunning()) {
          Scopes.stray();
        }
        break;
      case TEST_FAILED:
        fail(
            first,
            second == null
                ? null
                : Reflection.call(Reflection.call(second, "getDescription"), "getClassName"));
        break;
      case ARRANGE_CLASSES:
        Order.arrangeClasses((List<?>) first);
        break;
      case METHOD_STARTED:
        startMethod(first, second);
        break;
      case METHOD_FINISHED:
        TestMethods.end(first);
        break;
      case WORK:
        Scopes.work(nameOf(first));
        break;
      default:
        Scopes.rest(nameOf(first));
    }
  }

  /**
   * Only JUnit's plain runner is followed. Another may hand its methods the same parameters, or
   * judge them together, as Mockito's does.
   */
  private static void startMethod(Object method, Object runner)
      throws ReflectiveOperationException {
    String kind = runner.getClass().getName();
    boolean isPlain =
        kind.equals("org.junit.runners.BlockJUnit4ClassRunner")
            || kind.equals("org.junit.runners.JUnit4");
    if (!isPlain || !TestMethods.mayBegin()) {
      return;
    }
    String test = (String) Reflection.call(Reflection.call(runner, "getTestClass"), "getName");
    if (test.equals(Scopes.test())) {
      TestMethods.begin(method, test, test + "#" + Reflection.call(method, "getName"));
    }
  }

  private static String nameOf(Object type) {
    return type instanceof Class ? ((Class<?>) type).getName() : (String) type;
  }

  private static void build(String test) {
    if (building.get() == null) {
      building.set(new ArrayDeque<String>());
    }
    building.get().push(test);
    if (building.get().size() == 1 && Scopes.reporter() == null) {
      Scopes.work(test);
    }
  }

  private static synchronized void finishBuilding(Object runner) {
    String test = building.get() == null ? null : building.get().poll();
    if (test != null && building.get().isEmpty() && Scopes.reporter() == null) {
      Scopes.rest(test);
      built.put(runner, test);
    }
  }

  private static synchronized void run(Object runner, Object reporter)
      throws ReflectiveOperationException {
    if (runs.containsKey(runner)) {
      runs.get(runner).depth++;
    } else if (Scopes.reporter() == null && built.containsKey(runner)) {
      if (FailFast.isDue() && FailFast.leaveOutRunner(runner)) {
        built.remove(runner);
        return;
      }
      runs.put(runner, new Run(built.get(runner), reporter));
      Scopes.begin(built.get(runner), reporter);
    }
  }

  private static synchronized void ran(Object runner) {
    Run run = runs.get(runner);
    if (run != null && --run.depth == 0) {
      runs.remove(runner);
      Scopes.end(run.test);
    }
  }

  /** Blames the class that the failure names, or else every class that reports where it did. */
  private static synchronized void fail(Object reporter, Object className) {
    if (!Scopes.isAnyRunning()) {
      Scopes.failAll();
    }
    List<String> suspects = new ArrayList<>();
    for (Run run : runs.values()) {
      if (run.reporter == reporter) {
        suspects.add(run.test);
      }
    }
    boolean named = suspects.contains(className);
    for (String test : suspects) {
      if (!named || test.equals(className)) {
        Scopes.fail(test);
      }
    }
  }
}
