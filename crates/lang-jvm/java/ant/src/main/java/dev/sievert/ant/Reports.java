package dev.sievert.ant;

import dev.sievert.client.Members;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import org.apache.tools.ant.Project;

/** Where Ant's tasks write JUnit XML. Each method returns null if they write none. */
final class Reports {
  private Reports() {}

  /** For one test of a {@code junit} task. */
  static File ofJunit(Object task, Object test, Project project)
      throws ReflectiveOperationException {
    List<Object> formatters = new ArrayList<>(Members.<List<Object>>get(task, "formatters"));
    formatters.addAll(Members.<List<Object>>get(test, "formatters"));
    for (Object formatter : formatters) {
      if (is(Members.get(formatter, "classname"), ".XMLJUnitResultFormatter")
          && Members.<Boolean>get(formatter, "useFile")) {
        return folder(Members.call(test, "getTodir"), project);
      }
    }
    return null;
  }

  /** For one definition of a {@code junitlauncher} task. Its own listeners replace the task's. */
  static File ofLauncher(Object task, Object definition, Project project)
      throws ReflectiveOperationException {
    List<Object> own = Members.get(definition, "listeners");
    for (Object listener : own.isEmpty() ? Members.<List<Object>>get(task, "listeners") : own) {
      if (is(Members.get(listener, "className"), ".LegacyXmlResultFormatter")) {
        Object named = Members.get(listener, "outputDir");
        return folder(named == null ? Members.get(definition, "outputDir") : named, project);
      }
    }
    return null;
  }

  private static boolean is(String className, String ending) {
    return className != null && className.endsWith(ending);
  }

  private static File folder(Object named, Project project) {
    return project.resolveFile(named == null ? "." : named.toString());
  }
}
