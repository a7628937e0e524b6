package dev.sievert.harness;

import sievert_runtime.Probes;

/**
 * Counts the steps of the test's own thread, and ends a run that takes too many or calls {@code
 * System.exit}. From then on every step throws, so no {@code catch} in the project holds the run.
 *
 * <p>Other threads are not stopped: whether they end matters only if the test waits for them.
 */
final class Steps {
  /** Steps are handed out in portions, and the thread that takes a portion's last pays for it. */
  private static final int PORTION = 1024;

  /** So many throws come only from a library's loop that catches them all. */
  private static final int MOST_THROWS = 20_000;

  private static final class Stopped extends Error {
    private static final long serialVersionUID = 1;

    Stopped() {
      super("Sievert has stopped the test", null, false, false);
    }
  }

  private final Thread testThread = Thread.currentThread();
  private final Runnable giveUp;
  private long limit = Long.MAX_VALUE;
  private long taken;

  /** Static initialisers run in whichever test comes first, so their steps are counted apart. */
  private long limitOfInitialisers = Long.MAX_VALUE;

  private long takenInInitialisers;
  private volatile boolean isInitialising;

  private int throwsSoFar;
  private boolean isRefusing;

  /** Why the run was stopped, if it was. */
  private volatile String stop;

  /** It calls {@code giveUp} if a run cannot be stopped. */
  Steps(Runnable giveUp) {
    this.giveUp = giveUp;
  }

  void begin(long newLimit, long newLimitOfInitialisers) {
    limit = newLimit;
    limitOfInitialisers = newLimitOfInitialisers;
    taken = 0;
    takenInInitialisers = 0;
    isInitialising = false;
    throwsSoFar = 0;
    isRefusing = false;
    stop = null;
    Probes.fuel = PORTION;
  }

  /** Ends the counting, and returns why the run was stopped, or null. */
  String end() {
    String reason = stop;
    limit = Long.MAX_VALUE;
    limitOfInitialisers = Long.MAX_VALUE;
    isRefusing = false;
    stop = null;
    return reason;
  }

  long taken() {
    return taken + PORTION - Math.max(Probes.fuel, 0);
  }

  long takenInInitialisers() {
    return takenInInitialisers;
  }

  void setInitialising(boolean isOn) {
    isInitialising = isOn;
  }

  /** While this is on, each step throws, and that says nothing of the mutant. */
  void refuse(boolean isOn) {
    isRefusing = isOn;
    if (isOn) {
      Probes.fuel = 0;
    }
  }

  void refuel() {
    if (Thread.currentThread() != testThread) {
      Probes.fuel = PORTION;
      return;
    }
    if (stop == null && !isRefusing) {
      if (isInitialising) {
        takenInInitialisers += PORTION;
      } else {
        taken += PORTION;
      }
      if (taken <= limit && takenInInitialisers <= limitOfInitialisers) {
        Probes.fuel = PORTION;
        return;
      }
      stop = "steps";
    }
    throw stopped();
  }

  @SuppressWarnings("removal") // Tests trap an exit with a security manager wherever there is one.
  void exit(int status) {
    SecurityManager manager = System.getSecurityManager();
    if (manager != null) {
      manager.checkExit(status);
    }
    stop = "exit";
    if (Thread.currentThread() != testThread) {
      giveUp.run();
    }
    throw stopped();
  }

  private Error stopped() {
    Probes.fuel = 0;
    throwsSoFar++;
    if (stop != null && throwsSoFar > MOST_THROWS) {
      giveUp.run();
    }
    return new Stopped();
  }
}
