package dev.sievert.harness;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import sievert_runtime.Json;

/** What a framework has found or run. */
final class Results {
  private static final int LONGEST_TRACE = 4000;

  /** Null while tests are only discovered. */
  private final Steps steps;

  private final List<Json> methods = new ArrayList<>();
  private boolean isWhole;
  private int tests;
  private long nanosInTests;
  private long latestStart;
  private Throwable failure;
  private String failedMethod;

  Results(Steps steps) {
    this.steps = steps;
  }

  void found(String method, String selector) {
    methods.add(new Json().put("name", method).put("selector", selector));
  }

  /** The class has tests, which cannot run by themselves. */
  void foundWhole() {
    isWhole = true;
  }

  /** A framework cannot be stopped, so after a failure each test is failed at its first step. */
  synchronized void started() {
    tests++;
    latestStart = System.nanoTime();
    steps.refuse(failure != null);
  }

  synchronized void finished() {
    nanosInTests += System.nanoTime() - latestStart;
    steps.refuse(false);
  }

  /** The {@code method} is null if the fault is the class's. */
  synchronized void failed(String method, Throwable cause) {
    if (failure == null) {
      failure = cause == null ? new AssertionError() : cause;
      failedMethod = method;
    }
  }

  synchronized void describe(Json report, boolean withTrace) {
    report.put("methods", methods).put("is_whole", isWhole);
    report.put("tests", tests).put("micros_in_tests", nanosInTests / 1000);
    if (failure != null) {
      Json about = new Json().put("method", failedMethod).put("type", failure.getClass().getName());
      report.put("failure", about.put("trace", withTrace ? trace() : null));
    }
  }

  private String trace() {
    StringWriter text = new StringWriter();
    failure.printStackTrace(new PrintWriter(text));
    return text.toString().substring(0, Math.min(text.getBuffer().length(), LONGEST_TRACE));
  }
}
