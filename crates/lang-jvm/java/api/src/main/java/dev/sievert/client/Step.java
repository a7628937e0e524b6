package dev.sievert.client;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * One launch of tests, from the analysis to the collection. After any fault, it has every test run.
 */
public final class Step {
  private final Binary binary;
  private final Set<String> skipped = new LinkedHashSet<>();
  private final Set<String> orders = new LinkedHashSet<>();
  private final Map<String, Integer> ranks = new HashMap<>();
  private String folder;
  private String agent;

  private Step(Binary binary) {
    this.binary = binary;
  }

  /** What a further launch must hold. */
  public enum Relaunch {
    /** Only the tests that have yet to meet. */
    PART,
    /** The tests that have run too, since its reports replace theirs. */
    WHOLE
  }

  /** Asks which tests of {@code launch} can be skipped. */
  public static Step analyse(Binary binary, Launch launch) {
    try {
      return of(binary, binary.call(launch.toString(), "analyse"));
    } catch (IOException e) {
      Binary.warn("running every test: " + e.getMessage());
      return new Step(binary);
    }
  }

  private static Step of(Binary binary, List<String[]> answer) {
    Step step = new Step(binary);
    for (String[] line : answer) {
      if (line[0].equals("skip")) {
        step.skipped.add(line[1]);
      } else if (line[0].equals("next")) {
        int rank = step.ranks.size();
        for (String className : line[1].split(" ")) {
          step.ranks.put(className, rank);
        }
      } else if (line[0].equals("step")) {
        step.folder = line[1];
      } else if (line[0].equals("agent")) {
        step.agent = line[1];
      } else if (line[0].equals("order")) {
        step.orders.add(line[1]);
      }
    }
    return step;
  }

  /** The binary names of the classes to leave out. If there are any, some of them hold tests. */
  public Set<String> skipped() {
    return skipped;
  }

  /**
   * Classes of a lower rank should run first, and those of one rank in the order that they have.
   */
  public int rankOf(String className) {
    return ranks.containsKey(className) ? ranks.get(className) : ranks.size();
  }

  /** The JVM option that starts the agent, or null. */
  public String agent() {
    return agent;
  }

  /** Whether each class must have a JVM of its own. */
  public boolean isolates() {
    return orders.contains("isolate");
  }

  /** Whether the classes must share one JVM, unless the build gives each its own. */
  public boolean needsOneJvm() {
    return orders.contains("one-jvm");
  }

  /** Whether no test may run, because the user only asked what is affected. */
  public boolean isDry() {
    return orders.contains("dry");
  }

  /**
   * Turns the traces of the launch into records. Returns the launch that must follow before the
   * build goes on, or null.
   */
  public Step collect(boolean passed, Relaunch relaunch) {
    if (folder == null) {
      return null;
    }
    String extent = relaunch.name().toLowerCase(Locale.ROOT);
    try {
      List<String[]> answer =
          binary.call("", "collect", folder, ending(passed), "--relaunch", extent);
      return answer.isEmpty() ? null : of(binary, answer);
    } catch (IOException e) {
      Binary.warn("nothing was recorded: " + e.getMessage());
      boolean ranAll = skipped.isEmpty() && !orders.contains("skip-methods");
      if (ranAll || isDry() || !passed) {
        return null;
      }
      Binary.warn("running every test, since those that ran may disturb the others");
      return new Step(binary);
    }
  }

  /** Turns the traces of a launch that cannot be repeated into records. */
  public void collect(boolean passed) {
    collectWith("collect", folder, ending(passed));
  }

  /** Turns the intervals in the trace of this very JVM into records. */
  public void collect(File trace) {
    collectWith("collect", folder, ending(true), "--trace", trace.getPath());
  }

  private void collectWith(String... arguments) {
    if (folder == null) {
      return;
    }
    try {
      binary.call("", arguments);
    } catch (IOException e) {
      Binary.warn("nothing was recorded: " + e.getMessage());
    }
  }

  private static String ending(boolean passed) {
    return passed ? "passed" : "failed";
  }
}
