package org.ekstazi;

import dev.sievert.client.Intervals;

/**
 * Test selection for programs that run their own tests, under the names that code written for
 * Ekstazi uses.
 *
 * <p>Records are saved when the JVM exits, and answers hold for the state of the project at the
 * first call. Intervals may nest and overlap. Without the agent or the binary, everything counts as
 * affected.
 */
public final class Ekstazi {
  /** Keeps a free-form name apart from a class of the same name. */
  private static final String INTERVAL = "interval:";

  private static Ekstazi instance;

  private final Intervals intervals = new Intervals();

  private Ekstazi() {}

  /** The one instance. */
  public static synchronized Ekstazi inst() {
    if (instance == null) {
      instance = new Ekstazi();
    }
    return instance;
  }

  /**
   * Whether the interval has no record, did not finish last time, or depends on something that
   * changed.
   */
  public boolean checkIfAffected(String name) {
    return intervals.isAffected(INTERVAL + name);
  }

  /** Starts noting what the interval touches. */
  public void startCollectingDependencies(String name) {
    intervals.begin(INTERVAL + name);
  }

  /** Marks the interval as finished. Leave this call out if it failed, and it stays affected. */
  public void finishCollectingDependencies(String name) {
    intervals.end(INTERVAL + name, false);
  }

  /**
   * Whether the test class has no record, failed last time, or depends on something that changed.
   */
  public boolean isClassAffected(String className) {
    return intervals.isAffected(className);
  }

  /** Starts noting what the test class touches. */
  public void beginClassCoverage(String className) {
    intervals.begin(className);
  }

  /** The same as {@link #beginClassCoverage(String)}; the flag has no effect. */
  public void beginClassCoverage(String className, boolean checkGranularity) {
    intervals.begin(className);
  }

  /** Marks the test class as finished. One that failed stays affected until it passes. */
  public void endClassCoverage(String className, boolean isFailOrError) {
    intervals.end(className, isFailOrError);
  }
}
