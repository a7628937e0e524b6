package dev.sievert.client;

import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.RuntimeMXBean;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/** Selection for stretches of this JVM's own work that a program names itself. */
public final class Intervals {
  private final Set<String> unaffected = Collections.synchronizedSet(new HashSet<>());
  private Class<?> agent;
  private Step step;
  private File trace;

  /** Analyses once, and arranges for the collection when the JVM exits. */
  public Intervals() {
    try {
      agent = Class.forName("dev.sievert.agent.Api", true, null);
    } catch (ClassNotFoundException absent) {
      Binary.warn(
          "running everything: start this JVM with `sievert test -- java ...` or"
              + " -javaagent:sievert-agent.jar");
      return;
    }
    callAgent("mute", new Class<?>[] {boolean.class}, true);
    try {
      step =
          Step.analyse(
              new Binary(new File("").getAbsoluteFile(), null, System.err::println),
              describeThisJvm());
      Runnable collect = this::collect;
      trace = (File) callAgent("collectWith", new Class<?>[] {Runnable.class}, collect);
      if (trace == null) {
        Binary.warn("running everything: the agent is not working");
      } else {
        unaffected.addAll(step.skipped());
      }
    } finally {
      callAgent("mute", new Class<?>[] {boolean.class}, false);
    }
  }

  /** Whether the interval must run. */
  public boolean isAffected(String name) {
    return !unaffected.contains(name);
  }

  /** Opens an interval. */
  public void begin(String name) {
    callAgent("begin", new Class<?>[] {String.class}, name);
  }

  /** Closes an interval. */
  public void end(String name, boolean failed) {
    callAgent("end", new Class<?>[] {String.class, boolean.class}, name, failed);
    if (failed) {
      unaffected.remove(name);
    }
  }

  private void collect() {
    if (trace != null) {
      step.collect(trace);
    }
  }

  private static Launch describeThisJvm() {
    RuntimeMXBean jvm = ManagementFactory.getRuntimeMXBean();
    return new Launch(new File(""), "api")
        .add("api", jvm.getStartTime())
        .add("java", System.getProperty("java.home"))
        .add("path", jvm.getClassPath())
        .each("option", jvm.getInputArguments())
        .entries("variable", System.getenv());
  }

  private Object callAgent(String method, Class<?>[] parameters, Object... arguments) {
    try {
      return agent == null ? null : agent.getMethod(method, parameters).invoke(null, arguments);
    } catch (ReflectiveOperationException e) {
      Binary.warn("running everything: the agent does not match this API: " + e);
      agent = null;
      unaffected.clear();
      return null;
    }
  }
}
