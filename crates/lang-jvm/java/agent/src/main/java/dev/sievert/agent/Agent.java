package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.Set;

/**
 * The entry point. The agent decides nothing: it writes a trace, from which the binary makes
 * records.
 *
 * <p>No code of the agent uses a lambda, whose first use costs a JVM tens of milliseconds.
 */
public final class Agent {
  private Agent() {}

  /** Starts tracing into the folder {@code options}, or into a temporary file for the Java API. */
  public static void premain(String options, Instrumentation instrumentation) {
    try {
      start(options == null ? null : new File(options), instrumentation);
    } catch (Throwable fault) {
      System.err.println(
          "warning: Sievert's agent could not start, so nothing is recorded: " + fault);
      Trace.fault(fault);
    }
  }

  private static void start(File step, Instrumentation instrumentation) throws Exception {
    if (Agent.class.getClassLoader() != null) {
      throw new IOException("its file must keep the name sievert-agent.jar");
    }
    if (Trace.file() != null) {
      return;
    }
    long started = System.nanoTime();
    boolean inStep = step != null && new File(step, "agent").isFile();
    boolean collect = true;
    File cache = null;
    Set<String> skipped = new HashSet<>();
    if (inStep) {
      for (String line : Files.readAllLines(new File(step, "agent").toPath())) {
        String[] field = line.split("\t", 2);
        if (field[0].equals("cache")) {
          cache = new File(field[1]);
        } else if (field[0].equals("binary")) {
          Children.binary = new File(field[1]);
        } else if (field[0].equals("project-jar")) {
          Origins.projectJars.add(field[1]);
        } else if (field[0].equals("library-jar")) {
          Origins.libraryJars.add(field[1]);
        } else if (field[0].equals("skip")) {
          skipped.add(field[1]);
        } else if (field[0].equals("methods")) {
          TestMethods.areFollowed = true;
        } else if (field[0].equals("skip-method")) {
          TestMethods.skipped.add(field[1]);
        } else if (field[0].equals("next")) {
          Order.add(field[1].split("\t"));
        } else if (field[0].equals("fail-fast")) {
          FailFast.signal = new File(step, "failed");
        } else if (field[0].equals("outcomes-only")) {
          collect = false;
        }
      }
    }
    Trace.open(inStep ? step : new File(System.getProperty("java.io.tmpdir")));
    TestNg.skipped = skipped;
    Dispatch.prepare();
    final Transformer transformer =
        new Transformer(instrumentation, new ClassCache(cache), collect);
    Api.transformer = transformer;
    transformer.install();
    // This covers the classes that have been instrumented so far.
    Trace.ownNanos.set(System.nanoTime() - started);
    final boolean temporary = !inStep;
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread("sievert-agent") {
              @Override
              public void run() {
                Api.shutDown(temporary);
              }
            });
  }
}
