package dev.sievert.agent;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Follows TestNG, which interleaves the methods of its classes: none is finished before the whole
 * run is.
 */
final class TestNg {
  private static final List<Object> contexts = new ArrayList<>();
  private static int depth;

  /** Classes to drop from suite files, which no build tool filters. */
  static Set<String> skipped;

  private TestNg() {}

  static synchronized void handle(Event event, Object subject) throws ReflectiveOperationException {
    if (event == Event.TESTNG_STARTED) {
      depth++;
    } else if (event == Event.TESTNG_FINISHED) {
      if (--depth == 0 && Scopes.reporter() == null) {
        report();
      }
    } else if (depth == 1 && Scopes.reporter() == null) {
      follow(event, subject);
    }
  }

  private static void follow(Event event, Object subject) throws ReflectiveOperationException {
    if (event == Event.TESTNG_TEST_RAN) {
      contexts.add(subject);
    } else if (event == Event.TESTNG_FIND_CLASSES) {
      for (Iterator<?> classes = ((List<?>) subject).iterator(); classes.hasNext(); ) {
        if (skipped.contains(Reflection.call(classes.next(), "getName"))) {
          classes.remove();
        }
      }
    } else {
      Set<String> tests = new TreeSet<>();
      for (Object instance : (List<?>) subject) {
        tests.add(classOf(Reflection.call(instance, "getMethod")));
      }
      for (String test : tests) {
        if (event == Event.TESTNG_WORK) {
          Scopes.work(test);
          Defaults.check();
        } else {
          Defaults.check();
          Scopes.rest(test);
        }
      }
    }
  }

  private static void report() throws ReflectiveOperationException {
    Set<String> ran = new TreeSet<>();
    Set<String> failed = new TreeSet<>();
    Set<String> passedOver = new TreeSet<>();
    for (Object context : contexts) {
      for (Object method :
          (Object[]) Reflection.get(context, "getAllTestMethods", "[Lorg.testng.ITestNGMethod;")) {
        ran.add(classOf(method));
      }
      addClasses(context, "getFailedTests", failed);
      addClasses(context, "getFailedConfigurations", failed);
      addClasses(context, "getSkippedTests", passedOver);
    }
    contexts.clear();
    // A failure makes TestNG pass over what depends on it.
    if (!failed.isEmpty()) {
      failed.addAll(passedOver);
    }
    for (String test : failed) {
      Scopes.fail(ran.contains(test) ? test : "*");
    }
    for (String test : ran) {
      Scopes.begin(test, contexts);
      Scopes.end(test);
    }
  }

  private static void addClasses(Object context, String results, Set<String> classes)
      throws ReflectiveOperationException {
    for (Object result :
        (Collection<?>)
            Reflection.call(
                Reflection.get(context, results, "org.testng.IResultMap"), "getAllResults")) {
      classes.add(classOf(result));
    }
  }

  private static String classOf(Object methodOrResult) throws ReflectiveOperationException {
    return ((Class<?>)
            Reflection.call(Reflection.call(methodOrResult, "getTestClass"), "getRealClass"))
        .getName();
  }
}
