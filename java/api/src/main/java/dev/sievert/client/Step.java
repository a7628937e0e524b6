package dev.sievert.client;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashSet;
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

  /** Asks which tests of {@code launch} can be skipped. */
  public static Step analyse(Binary binary, Launch launch) {
    Step step = new Step(binary);
    try {
      for (String[] line : binary.call(launch.toString(), "analyse")) {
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
    } catch (IOException e) {
      Binary.warn("running every test: " + e.getMessage());
    }
    return step;
  }

  /** The binary names of the classes to leave out. */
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

  /** Whether no test may run, because the user only asked what is affected. */
  public boolean isDry() {
    return orders.contains("dry");
  }

  /** Turns the traces of the launch into records. */
  public void collect(boolean passed) {
    collect(passed ? "passed" : "failed");
  }

  /** Turns the intervals in the trace of this very JVM into records. */
  public void collect(File trace) {
    collect("passed", "--trace", trace.getPath());
  }

  private void collect(String... rest) {
    if (folder == null) {
      return;
    }
    String[] arguments = new String[rest.length + 2];
    arguments[0] = "collect";
    arguments[1] = folder;
    System.arraycopy(rest, 0, arguments, 2, rest.length);
    try {
      binary.call("", arguments);
    } catch (IOException e) {
      Binary.warn("nothing was recorded: " + e.getMessage());
    }
  }
}
