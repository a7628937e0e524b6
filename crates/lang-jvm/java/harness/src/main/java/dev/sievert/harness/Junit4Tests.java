package dev.sievert.harness;

import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import junit.framework.Test;
import org.junit.experimental.categories.Categories.CategoryFilter;
import org.junit.runner.Description;
import org.junit.runner.Request;
import org.junit.runner.RunWith;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;

/** JUnit 4, which also runs the tests of JUnit 3. */
final class Junit4Tests implements Framework {
  private final Setup setup;

  Junit4Tests(Setup setup) {
    this.setup = setup;
  }

  @Override
  public void discover(Class<?> test, Results results) throws ClassNotFoundException {
    if (!hasTests(test)) {
      return;
    }
    if (Framework.runsAsWhole(test)) {
      results.foundWhole();
      return;
    }
    Runner runner = runner(test);
    if (runner == null) {
      return;
    }
    Set<String> names = new HashSet<>();
    for (Description child : runner.getDescription().getChildren()) {
      boolean isOwnMethod = child.isTest() && test.getName().equals(child.getClassName());
      if (isOwnMethod && child.getMethodName() != null && names.add(child.getMethodName())) {
        results.found(child.getMethodName(), child.getMethodName());
      } else {
        results.foundWhole();
      }
    }
  }

  @Override
  public void run(Class<?> test, List<String> methods, Results results)
      throws ClassNotFoundException, NoTestsRemainException {
    Runner runner = runner(test);
    if (runner == null) {
      return;
    }
    if (!methods.isEmpty()) {
      only(methods).apply(runner);
    }
    RunNotifier notifier = new RunNotifier();
    notifier.addListener(new Listener(results));
    runner.run(notifier);
  }

  /** JUnit fails a class without tests, so the build tools pass over it. */
  private static boolean hasTests(Class<?> test) {
    if (Test.class.isAssignableFrom(test) || test.isAnnotationPresent(RunWith.class)) {
      return true;
    }
    for (Class<?> type = test; type != null; type = type.getSuperclass()) {
      for (Method method : type.getDeclaredMethods()) {
        boolean isSuite = method.getName().equals("suite") && method.getReturnType() == Test.class;
        if (isSuite || method.isAnnotationPresent(org.junit.Test.class)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Returns null if the categories leave no test. */
  private Runner runner(Class<?> test) throws ClassNotFoundException {
    Runner runner = Request.aClass(test).getRunner();
    Set<Class<?>> included = categories("groups", test);
    Set<Class<?>> excluded = categories("excluded-groups", test);
    if (included.isEmpty() && excluded.isEmpty()) {
      return runner;
    }
    try {
      CategoryFilter.categoryFilter(true, included, true, excluded).apply(runner);
      return runner;
    } catch (NoTestsRemainException none) {
      return null;
    }
  }

  private Set<Class<?>> categories(String filter, Class<?> test) throws ClassNotFoundException {
    Set<Class<?>> categories = new HashSet<>();
    for (String name : setup.filter(filter)) {
      categories.add(Class.forName(name, false, test.getClassLoader()));
    }
    return categories;
  }

  private static Filter only(List<String> methods) {
    return new Filter() {
      @Override
      public boolean shouldRun(Description description) {
        return !description.isTest() || methods.contains(description.getMethodName());
      }

      @Override
      public String describe() {
        return methods.toString();
      }
    };
  }

  private static final class Listener extends RunListener {
    private final Results results;

    Listener(Results results) {
      this.results = results;
    }

    @Override
    public void testStarted(Description description) {
      results.started();
    }

    @Override
    public void testFinished(Description description) {
      results.finished();
    }

    @Override
    public void testFailure(Failure failure) {
      results.failed(failure.getDescription().getMethodName(), failure.getException());
    }
  }
}
