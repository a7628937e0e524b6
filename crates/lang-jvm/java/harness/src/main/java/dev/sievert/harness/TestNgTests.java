package dev.sievert.harness;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.testng.ITestNGListener;
import org.testng.ITestResult;
import org.testng.TestListenerAdapter;
import org.testng.TestNG;
import org.testng.annotations.Factory;
import org.testng.annotations.Test;
import org.testng.xml.XmlClass;
import org.testng.xml.XmlInclude;
import org.testng.xml.XmlSuite;
import org.testng.xml.XmlTest;

/** TestNG 6 or 7. */
final class TestNgTests implements Framework {
  private final Setup setup;

  TestNgTests(Setup setup) {
    this.setup = setup;
  }

  @Override
  public void discover(Class<?> test, Results results) {
    Set<String> names = new TreeSet<>();
    // TestNG runs an included method whatever its groups.
    boolean isJoined =
        !setup.filter("groups").isEmpty() || !setup.filter("excluded-groups").isEmpty();
    for (Class<?> type = test; type != null; type = type.getSuperclass()) {
      if (type.isAnnotationPresent(Test.class)) {
        results.foundWhole();
      }
      // All methods run on one instance.
      for (Field field : type.getDeclaredFields()) {
        isJoined |= !Modifier.isStatic(field.getModifiers());
      }
      for (Method method : type.getDeclaredMethods()) {
        Test marked = method.getAnnotation(Test.class);
        if (method.isAnnotationPresent(Factory.class)) {
          results.foundWhole();
        } else if (marked != null && marked.enabled()) {
          names.add(method.getName());
          isJoined |= marked.dependsOnMethods().length + marked.dependsOnGroups().length > 0;
          isJoined |= marked.priority() != 0;
        }
      }
    }
    for (String name : names) {
      results.found(name, name);
    }
    if (isJoined && !names.isEmpty()) {
      results.foundWhole();
    }
  }

  @Override
  public void run(Class<?> test, List<String> methods, Results results) {
    XmlClass type = new XmlClass(test);
    for (String method : methods) {
      type.getIncludedMethods().add(new XmlInclude(method));
    }
    XmlSuite suite = new XmlSuite();
    XmlTest part = new XmlTest(suite);
    part.setXmlClasses(new ArrayList<>(Collections.singleton(type)));
    setup.filter("groups").forEach(part::addIncludedGroup);
    setup.filter("excluded-groups").forEach(part::addExcludedGroup);

    TestNG testNg = new TestNG(false);
    testNg.setVerbose(0);
    testNg.setXmlSuites(new ArrayList<>(Collections.singleton(suite)));
    ITestNGListener listener = new Listener(results);
    testNg.addListener(listener);
    testNg.run();
  }

  private static final class Listener extends TestListenerAdapter {
    private final Results results;

    Listener(Results results) {
      this.results = results;
    }

    @Override
    public void onTestStart(ITestResult result) {
      results.started();
    }

    @Override
    public void onTestSuccess(ITestResult result) {
      results.finished();
    }

    @Override
    public void onTestSkipped(ITestResult result) {
      results.finished();
    }

    @Override
    public void onTestFailedButWithinSuccessPercentage(ITestResult result) {
      results.finished();
    }

    @Override
    public void onTestFailure(ITestResult result) {
      results.finished();
      results.failed(result.getMethod().getMethodName(), result.getThrowable());
    }

    @Override
    public void onConfigurationFailure(ITestResult result) {
      results.failed(null, result.getThrowable());
    }
  }
}
