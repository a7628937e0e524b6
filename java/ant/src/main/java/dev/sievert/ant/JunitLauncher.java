package dev.sievert.ant;

import dev.sievert.client.Launch;
import dev.sievert.client.Members;
import dev.sievert.client.Step;
import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.Resource;
import org.apache.tools.ant.types.resources.Resources;

/**
 * Narrows a configured {@code junitlauncher} task. Each {@code test} or {@code testclasses} in it
 * is a launch.
 */
final class JunitLauncher {
  private JunitLauncher() {}

  static void narrow(Object task, Selection selection) throws ReflectiveOperationException {
    List<Object> definitions = Members.get(task, "tests");
    List<Object> kept = new ArrayList<>();
    for (Object definition : definitions) {
      if (Members.<Boolean>call(definition, "shouldRun", selection.project())) {
        kept.addAll(narrow(task, definition, selection));
      }
    }
    if (!kept.isEmpty() || definitions.isEmpty()) {
      definitions.clear();
      definitions.addAll(kept);
      return;
    }
    // With no definition left the task would still need the JUnit Platform, so one stays that never
    // runs.
    for (Object definition : definitions) {
      Members.set(definition, "unlessProperty", "ant.version");
    }
  }

  private static List<Object> narrow(Object task, Object definition, Selection selection)
      throws ReflectiveOperationException {
    boolean single = Members.get(definition, "testClass") != null;
    List<String> names =
        new ArrayList<>(
            single
                ? Collections.singletonList(Members.<String>get(definition, "testClass"))
                : Members.<List<String>>call(definition, "getTestClassNames"));
    boolean forked = Members.get(definition, "forkDefinition") != null;
    Object fork =
        forked ? Members.get(definition, "forkDefinition") : Members.call(definition, "createFork");
    if (!forked) {
      Members.set(fork, "dir", new File("").getAbsolutePath());
    }
    CommandlineJava command = Members.get(fork, "commandLineJava");
    String dir = Members.get(fork, "dir");
    File folder = dir == null ? null : new File(dir).getAbsoluteFile();
    Launch launch =
        selection.describe(
            command, Members.get(task, "classPath"), Members.get(fork, "env"), folder);
    launch
        .each("test", names)
        .flag("scanned", !single)
        .flag("partial", Members.get(definition, "testMethods") != null);
    for (String setting :
        new String[] {"includeTags", "excludeTags", "includeEngines", "excludeEngines"}) {
      launch.add(
          "setting",
          setting,
          Members.<Object>get(setting.endsWith("Tags") ? task : definition, setting));
    }
    Step step = selection.analyse(launch);

    if (step.agent() != null) {
      command.createVmArgument().setValue(step.agent());
    } else if (!forked) {
      Members.set(definition, "forkDefinition", null);
    }
    names.removeIf(name -> step.isDry() || step.skipped().contains(name));
    List<Object> kept = new ArrayList<>();
    if (single && !names.isEmpty()) {
      kept.add(definition);
    } else if (step.isolates()) {
      for (String name : names) {
        kept.add(copyFor(definition, Collections.singletonList(name)));
      }
    } else if (!names.isEmpty()) {
      kept.add(copyFor(definition, names));
    }
    return kept;
  }

  private static Object copyFor(Object definition, List<String> names)
      throws ReflectiveOperationException {
    Object copy = definition.getClass().getConstructor().newInstance();
    copyFields(definition, copy, definition.getClass().getSuperclass());
    Resources classes = Members.get(copy, "resources");
    for (String name : names) {
      classes.add(new Resource(name.replace('.', '/') + ".class", true, 0));
    }
    Object fork = Members.get(definition, "forkDefinition");
    if (fork != null) {
      // Ant adds to the command line as it forks, so no two definitions may share one.
      Members.set(copy, "forkDefinition", null);
      Object forkCopy = Members.call(copy, "createFork");
      copyFields(fork, forkCopy, fork.getClass());
      Members.set(
          forkCopy, "commandLineJava", Members.call(Members.get(fork, "commandLineJava"), "clone"));
    }
    return copy;
  }

  private static void copyFields(Object from, Object to, Class<?> declaring)
      throws ReflectiveOperationException {
    for (Field field : declaring.getDeclaredFields()) {
      if (!Modifier.isStatic(field.getModifiers())) {
        Members.set(to, field.getName(), Members.get(from, field.getName()));
      }
    }
  }
}
