package dev.sievert.agent;

import java.io.File;

/** What the Java API asks of the agent. It calls by reflection, because the agent may be absent. */
public final class Api {
  static volatile Transformer transformer;
  private static volatile Runnable collector;

  private Api() {}

  /**
   * Has {@code action} run once the trace is complete, and returns the trace, or null if there is
   * none.
   */
  public static File collectWith(Runnable action) {
    collector = action;
    return transformer == null ? null : Trace.file();
  }

  /** Opens the interval {@code name}. */
  public static void begin(String name) {
    Trace.boundary("api-begin", name);
  }

  /** Closes the interval {@code name}. */
  public static void end(String name, boolean failed) {
    if (failed) {
      Trace.write("api-fail", name);
    }
    if (transformer != null) {
      transformer.checkNewClasses();
    }
    Trace.boundary("api-end", name);
    Trace.flush();
  }

  /** Keeps what this thread does out of the trace, or lets it in again. */
  public static void mute(boolean muted) {
    Dispatch.mute(muted);
  }

  static void shutDown(boolean temporary) {
    Dispatch.mute(true);
    transformer.checkClasses();
    Trace.close();
    if (collector != null) {
      collector.run();
    }
    if (temporary) {
      Trace.file().delete();
    }
  }
}
