package dev.sievert.agent;

import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Follows TestNG, which interleaves the methods of its classes: none is finished before the whole
 * run is.
 */
final class TestNg {
  private static final List<Object> contexts = new ArrayList<>();
  private static final Set<String> started = new TreeSet<>();
  private static final Set<String> leftOut = new TreeSet<>();

  /** By a worker's list of methods, what that held before it was thinned. */
  private static final Map<Object, List<Object>> thinned = new IdentityHashMap<>();

  private static int depth;

  /** Classes to drop from suite files, which no build tool filters. */
  static Set<String> skipped;

  private TestNg() {}

  @DontInline
  static synchronized void handle(Event event, Object subject, Object runner)
      throws ReflectiveOperationException {
    if (event == Event.TESTNG_STARTED) {
      depth++;
    } else if (event == Event.TESTNG_FINISHED) {
      if (--depth == 0 && Scopes.reporter() == null) {
        report();
      }
    } else if (depth == 1 && Scopes.reporter() == null) {
      follow(event, subject, runner);
    }
  }

  private static void follow(Event event, Object subject, Object runner)
      throws ReflectiveOperationException {
    if (event == Event.TESTNG_TEST_RAN) {
      contexts.add(subject);
    } else if (event == Event.TESTNG_METHOD_STARTED) {
      if (TestMethods.mayBegin()) {
        TestMethods.begin(subject, classOf(subject), nameOf(subject));
      }
    } else if (event == Event.TESTNG_FIND_CLASSES) {
      leaveOutSkipped((List<?>) subject, runner);
    } else {
      @SuppressWarnings("unchecked")
      List<Object> methods = (List<Object>) subject;
      if (event == Event.TESTNG_WORK) {
        startWorker(methods);
      } else {
        endWorker(methods);
      }
    }
  }

  /**
   * Thins the classes of one {@code test} element. If that has groups depend on each other, TestNG
   * would miss the members of a group, so its classes run all together or not at all.
   */
  private static void leaveOutSkipped(List<?> classes, Object runner)
      throws ReflectiveOperationException {
    Set<String> names = new TreeSet<>();
    for (Object xmlClass : classes) {
      names.add((String) Reflection.call(xmlClass, "getName"));
    }
    Object element = Reflection.get(runner, "getTest", "org.testng.xml.XmlTest");
    Object dependencies = Reflection.get(element, "getXmlDependencyGroups", "java.util.Map");
    if (!((Map<?, ?>) dependencies).isEmpty()) {
      // A class that leaves a group can break the others, although they never touch it.
      for (String name : names) {
        Trace.touch("reflect", name, Caller.TEST);
      }
      if (!skipped.containsAll(names)) {
        return;
      }
    }
    for (Iterator<?> each = classes.iterator(); each.hasNext(); ) {
      if (skipped.contains(Reflection.call(each.next(), "getName"))) {
        each.remove();
      }
    }
  }

  private static void startWorker(List<Object> methods) throws ReflectiveOperationException {
    if (FailFast.isDue() && methods instanceof ArrayList) {
      thinned.put(methods, new ArrayList<>(methods));
      for (Iterator<Object> each = methods.iterator(); each.hasNext(); ) {
        String test = classOf(Reflection.call(each.next(), "getMethod"));
        if (!started.contains(test)) {
          each.remove();
          leftOut.add(test);
          Trace.write("left");
        }
      }
    }
    for (String test : classesOf(methods)) {
      started.add(test);
      Scopes.work(test);
      Defaults.check();
    }
  }

  private static void endWorker(List<Object> methods) throws ReflectiveOperationException {
    for (String test : classesOf(methods)) {
      Defaults.check();
      Scopes.rest(test);
    }
    // TestNG's thread pool reads the list again, to learn what it need not wait for.
    if (thinned.containsKey(methods)) {
      methods.clear();
      methods.addAll(thinned.remove(methods));
    }
    if (FailFast.signal != null && !failedClasses().isEmpty()) {
      FailFast.noteFailure();
    }
  }

  private static Set<String> classesOf(List<Object> methods) throws ReflectiveOperationException {
    Set<String> tests = new TreeSet<>();
    for (Object instance : methods) {
      tests.add(classOf(Reflection.call(instance, "getMethod")));
    }
    return tests;
  }

  private static Set<String> failedClasses() throws ReflectiveOperationException {
    Set<String> failed = new TreeSet<>();
    for (Object context : contexts) {
      addClasses(context, "getFailedTests", failed);
      addClasses(context, "getFailedConfigurations", failed);
    }
    return failed;
  }

  private static void report() throws ReflectiveOperationException {
    Set<String> ran = new TreeSet<>();
    Set<String> failed = failedClasses();
    Set<String> passedOver = new TreeSet<>();
    for (Object context : contexts) {
      for (Object result : resultsOf(context, "getFailedTests")) {
        Trace.write("method-fail", classOf(result), nameOf(Reflection.call(result, "getMethod")));
      }
      for (Object method :
          (Object[]) Reflection.get(context, "getAllTestMethods", "[Lorg.testng.ITestNGMethod;")) {
        ran.add(classOf(method));
      }
      addClasses(context, "getSkippedTests", passedOver);
    }
    contexts.clear();
    // TestNG passes over what depends on a method that failed or did not run.
    if (!failed.isEmpty() || !leftOut.isEmpty()) {
      failed.addAll(passedOver);
    }
    leftOut.removeAll(failed);
    ran.removeAll(leftOut);
    leftOut.clear();
    started.clear();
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
    for (Object result : resultsOf(context, results)) {
      classes.add(classOf(result));
    }
  }

  private static Collection<?> resultsOf(Object context, String results)
      throws ReflectiveOperationException {
    return (Collection<?>)
        Reflection.call(Reflection.get(context, results, "org.testng.IResultMap"), "getAllResults");
  }

  private static String nameOf(Object method) throws ReflectiveOperationException {
    return classOf(method) + "#" + Reflection.call(method, "getMethodName");
  }

  private static String classOf(Object methodOrResult) throws ReflectiveOperationException {
    return ((Class<?>)
            Reflection.call(Reflection.call(methodOrResult, "getTestClass"), "getRealClass"))
        .getName();
  }
}
