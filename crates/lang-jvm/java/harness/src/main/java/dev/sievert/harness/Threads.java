package dev.sievert.harness;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import sievert_runtime.Json;

/** Finds the threads that a run has started, and left in the project's code. */
final class Threads {
  /** A thread that has done its work gets this long to end. */
  private static final long GRACE_MILLIS = 50;

  private static final long UNKNOWN = -1;

  private final Setup setup;
  private List<Thread> before;
  private long idBefore;
  private long workBefore;

  Threads(Setup setup) {
    this.setup = setup;
  }

  void begin() {
    before = others();
    workBefore = workOf(before);
    idBefore = nextId();
  }

  void describe(Json report) {
    List<Thread> after = others();
    boolean hasMadeThread = nextId() != idBefore + 1;
    report.put(
        "has_threads", hasMadeThread || workBefore == UNKNOWN || workOf(before) != workBefore);
    after.removeAll(before);
    report.put("has_leak", after.stream().anyMatch(this::staysInProject));
  }

  /** Ids are handed out in turn, so a gap shows that a thread was made. */
  @SuppressWarnings("deprecation") // Java 8 has no other way to a thread's id.
  private static long nextId() {
    return new Thread("never started").getId();
  }

  /** Their CPU time. A pool that an earlier test has left idle plays no part in this run. */
  @SuppressWarnings("deprecation") // As above.
  private static long workOf(List<Thread> threads) {
    long sum = 0;
    for (Thread thread : threads) {
      long time;
      try {
        time = ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId());
      } catch (LinkageError | RuntimeException unavailable) {
        return UNKNOWN;
      }
      if (time < 0) {
        return UNKNOWN;
      }
      sum += time;
    }
    return sum;
  }

  private static List<Thread> others() {
    Thread[] threads = new Thread[2 * Thread.activeCount()];
    int count = Thread.enumerate(threads);
    List<Thread> others = new ArrayList<>(Arrays.asList(threads).subList(0, count));
    others.remove(Thread.currentThread());
    return others;
  }

  private boolean staysInProject(Thread thread) {
    if (thread.getState() != Thread.State.RUNNABLE && !isInProject(thread)) {
      return false;
    }
    try {
      thread.join(GRACE_MILLIS);
    } catch (InterruptedException interrupted) {
      // Only a thread of the tests' would do that.
      return true;
    }
    return isInProject(thread);
  }

  private boolean isInProject(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> setup.classes.containsKey(frame.getClassName()));
  }
}
