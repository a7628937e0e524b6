package dev.sievert.harness;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One copy of the project's classes, with its static state. */
final class Generation {
  /** By static field: its fingerprint when it was last looked at. */
  final Map<Integer, Long> fingerprints = new HashMap<>();

  final ClassLoader loader;
  private final Setup setup;
  private Framework framework;

  private interface Work {
    void on(Class<?> test, Results results) throws Exception;
  }

  Generation(Setup setup, ClassLoader loader) {
    this.setup = setup;
    this.loader = loader;
  }

  Results discover(String test) {
    return carryOut(test, new Results(null), (type, results) -> framework.discover(type, results));
  }

  /** With no selectors, it runs the whole class. */
  Results run(String test, List<String> selectors, Steps steps) {
    return carryOut(
        test, new Results(steps), (type, results) -> framework.run(type, selectors, results));
  }

  void close() throws IOException {
    if (loader instanceof ProjectLoader) {
      ((ProjectLoader) loader).close();
    }
  }

  /** A test that fails may not get to put back what it has replaced, so that is done here. */
  private Results carryOut(String test, Results results, Work work) {
    InputStream in = System.in;
    PrintStream out = System.out;
    PrintStream err = System.err;
    Thread.currentThread().setContextClassLoader(loader);
    try {
      if (framework == null) {
        framework = Framework.of(setup);
      }
      work.on(Class.forName(test, false, loader), results);
    } catch (Throwable failure) {
      results.failed(null, failure);
    }
    Thread.interrupted();
    System.setIn(in);
    System.setOut(out);
    System.setErr(err);
    return results;
  }
}
