package dev.sievert.harness;

import java.lang.annotation.Annotation;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A test framework. Only the class for the one that the project uses is ever loaded. */
interface Framework {
  /** Lists the methods that can run by themselves, in order, or else says that none can. */
  void discover(Class<?> test, Results results) throws Exception;

  /** Runs the methods that {@code discover} gave these selectors, or with none the whole class. */
  void run(Class<?> test, List<String> selectors, Results results) throws Exception;

  static Framework of(Setup setup) {
    switch (setup.framework) {
      case "platform":
        return new PlatformTests(setup);
      case "testng":
        return new TestNgTests(setup);
      default:
        return new Junit4Tests(setup);
    }
  }

  /**
   * Whether the methods of a JUnit class may share an instance or an order, or have a runner that
   * checks more when it runs them all, as Mockito's does.
   */
  static boolean runsAsWhole(Class<?> type) {
    return runsAsWhole(type, new HashSet<>());
  }

  static boolean runsAsWhole(Class<?> type, Set<Class<?>> seen) {
    if (type == null || !seen.add(type)) {
      return false;
    }
    for (Annotation annotation : type.getDeclaredAnnotations()) {
      if (joinsMethods(annotation) || runsAsWhole(annotation.annotationType(), seen)) {
        return true;
      }
    }
    for (Class<?> implemented : type.getInterfaces()) {
      if (runsAsWhole(implemented, seen)) {
        return true;
      }
    }
    return runsAsWhole(type.getSuperclass(), seen);
  }

  static boolean joinsMethods(Annotation annotation) {
    switch (annotation.annotationType().getName()) {
      case "org.junit.FixMethodOrder":
      case "org.junit.runner.OrderWith":
      case "org.junit.jupiter.api.TestMethodOrder":
      case "org.junit.jupiter.api.TestClassOrder":
        return true;
      case "org.junit.jupiter.api.TestInstance":
        return annotation.toString().contains("PER_CLASS");
      case "org.junit.runner.RunWith":
        String runner = annotation.toString();
        return !runner.contains("org.junit.runners.JUnit4") && !runner.contains(".junit4.Spring");
      default:
        return false;
    }
  }
}
