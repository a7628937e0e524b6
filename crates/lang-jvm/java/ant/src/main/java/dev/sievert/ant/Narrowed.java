package dev.sievert.ant;

/** A test task whose tests Sievert chooses. */
interface Narrowed {
  /**
   * Collects the launch that has just ended. Returns whether another must follow, and if so has
   * configured the task for it.
   */
  boolean collectAndPrepareNext() throws ReflectiveOperationException;

  /** Collects a launch that has stopped the build. */
  void collectFailed();
}
