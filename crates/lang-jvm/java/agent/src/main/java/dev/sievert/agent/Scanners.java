package dev.sievert.agent;

/** The libraries that search class files, and how little of each file they are known to take. */
final class Scanners {
  /** These ask for a class file's attributes only to learn that it is no folder. */
  private static final String[] LISTERS = {
    "org.springframework.core.io.support.PathMatchingResourcePatternResolver",
    "org.junit.platform.commons.support.scanning.",
    "org.junit.platform.commons.util.ClasspathScanner",
    "org.junit.platform.commons.util.DefaultClasspathScanner",
    "io.cucumber.core.resource."
  };

  /**
   * Spring reads a class's declarations, and passes over its code and debug information. Hibernate
   * only asks whether the file is there, to tell a class from a package.
   */
  private static final String[] READERS = {
    "org.springframework.core.type.classreading.",
    "org.hibernate.boot.model.process.internal.ScanningCoordinator"
  };

  /** These find the file for them. */
  private static final String[] OPENERS = {
    "org.springframework.core.io.", "org.hibernate.boot.registry.classloading.internal."
  };

  private Scanners() {}

  static boolean isClassFile(String name) {
    return name.endsWith(".class");
  }

  /** Whether the present call on a class file is a lister's. */
  static boolean isListing() {
    return Caller.startsWithAny(nearestCaller(new String[0]), LISTERS);
  }

  /** Whether the class file that is being opened goes to a reader of declarations. */
  static boolean isReading() {
    return Caller.startsWithAny(nearestCaller(OPENERS), READERS);
  }

  @DontInline
  private static String nearestCaller(String[] passedOver) {
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      if (Origins.of(name) != Origins.Role.JDK && !Caller.startsWithAny(name, passedOver)) {
        return name;
      }
    }
    return "";
  }
}
