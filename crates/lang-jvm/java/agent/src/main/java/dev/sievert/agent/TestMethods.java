package dev.sievert.agent;

import java.util.HashSet;
import java.util.Set;

/**
 * The stretches of time that belong to one test method, from the making of its instance to its last
 * clean-up. A method is named as {@code class#name}, by the class that it is run for.
 */
final class TestMethods {
  /** Whether methods are told apart at all. */
  static boolean areFollowed;

  /** The test class and the method, with a tab between them, of each method to leave out. */
  static final Set<String> skipped = new HashSet<>();

  private static final ThreadLocal<Open> open = new ThreadLocal<>();

  private static final class Open {
    /** The framework's own object for the method. */
    final Object handle;

    final String test;
    final String method;
    final String defaults = Defaults.ifEverChanged();

    /** It is to be left out, and the framework has yet to ask. */
    boolean awaitsQuestion;

    Open(Object handle, String test, String method) {
      this.handle = handle;
      this.test = test;
      this.method = method;
      awaitsQuestion = isToBeSkipped(test, method);
    }
  }

  private TestMethods() {}

  /** A test may run tests itself, which are then part of its method. */
  static boolean mayBegin() {
    return areFollowed && open.get() == null;
  }

  static boolean isToBeSkipped(String test, String method) {
    return skipped.contains(test + "\t" + method);
  }

  static void begin(Object handle, String test, String method) {
    open.set(new Open(handle, test, method));
    Trace.boundary("method", test, method);
  }

  static void end(Object handle) {
    Open ending = open.get();
    if (ending == null || ending.handle != handle) {
      return;
    }
    // Any later method may read them.
    if (Defaults.differFrom(ending.defaults)) {
      Trace.write("inseparable", ending.test);
    }
    Trace.boundary("method-end", ending.test, ending.method);
    open.set(null);
  }

  /** Answers a framework that asks whether to leave out the method that it has just taken up. */
  static boolean takeSkip() {
    Open current = open.get();
    if (current == null || !current.awaitsQuestion) {
      return false;
    }
    current.awaitsQuestion = false;
    noteSkipped(current.test, current.method);
    return true;
  }

  static void noteSkipped(String test, String method) {
    Trace.write("method-skip", test, method);
  }
}
