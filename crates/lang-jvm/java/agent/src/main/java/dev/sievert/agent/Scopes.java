package dev.sievert.agent;

import java.util.concurrent.atomic.AtomicInteger;

/** The stretches of time that belong to a test class: its run, and work done for it before. */
final class Scopes {
  private static final AtomicInteger working = new AtomicInteger();
  private static final AtomicInteger running = new AtomicInteger();
  private static final ThreadLocal<Object> reporter = new ThreadLocal<>();
  private static final ThreadLocal<String> current = new ThreadLocal<>();

  private Scopes() {}

  static boolean isAnyOpen() {
    return working.get() > 0 || isAnyRunning();
  }

  static boolean isAnyRunning() {
    return running.get() > 0;
  }

  /**
   * What reports the results of the class that this thread is running, or null. A test may run
   * tests itself.
   */
  static Object reporter() {
    return reporter.get();
  }

  /** The class that this thread is running, or null. */
  static String test() {
    return current.get();
  }

  static void begin(String test, Object reportedBy) {
    running.incrementAndGet();
    reporter.set(reportedBy);
    current.set(test);
    Trace.boundary("begin", test);
    Defaults.check();
    Trace.flush();
  }

  static void end(String test) {
    Defaults.check();
    Api.transformer.checkNewClasses();
    Trace.boundary("end", test);
    Trace.flush();
    reporter.remove();
    current.remove();
    running.decrementAndGet();
  }

  static void work(String test) {
    working.incrementAndGet();
    Trace.boundary("work", test);
  }

  static void rest(String test) {
    Trace.boundary("rest", test);
    working.decrementAndGet();
  }

  static void fail(String test) {
    Trace.write("fail", test);
    FailFast.noteFailure();
    Trace.flush();
  }

  /** Something failed that belongs to no one class. */
  static void failAll() {
    fail("*");
  }

  /** A test ran outside every class that the agent knows of. */
  static void stray() {
    Trace.write("stray");
  }
}
