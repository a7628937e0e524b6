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
import java.util.ListIterator;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.Resource;
import org.apache.tools.ant.types.resources.Resources;

/**
 * Narrows a configured {@code junitlauncher} task. Each {@code test} or {@code testclasses} in it
 * is a launch.
 */
final class JunitLauncher implements Narrowed {
  /** The task's own list. */
  private final List<Object> definitions;

  /** The launches that are to run next, or have just run. */
  private final List<Part> parts = new ArrayList<>();

  /** One definition as the build has it. Only copies of it run. */
  private static final class Part {
    Object definition;
    List<String> names;
    boolean isForked;
    Step step;
  }

  JunitLauncher(Object task, Selection selection) throws ReflectiveOperationException {
    definitions = Members.get(task, "tests");
    for (Object definition : definitions) {
      if (Members.<Boolean>call(definition, "shouldRun", selection.project())) {
        parts.add(analyse(task, definition, selection));
      }
    }
    apply();
  }

  @Override
  public boolean collectAndPrepareNext() throws ReflectiveOperationException {
    for (Part part : parts) {
      part.step = part.step.collect(true, Step.Relaunch.PART);
    }
    parts.removeIf(part -> part.step == null);
    if (parts.isEmpty()) {
      return false;
    }
    apply();
    return true;
  }

  @Override
  public void collectFailed() {
    for (Part part : parts) {
      part.step.collect(false);
    }
  }

  /** The task keeps its definitions if this fails. */
  private void apply() throws ReflectiveOperationException {
    List<Object> kept = new ArrayList<>();
    for (Part part : parts) {
      kept.addAll(narrow(part));
    }
    if (!kept.isEmpty()) {
      definitions.clear();
      definitions.addAll(kept);
      return;
    }
    // With no definition left the task would still need the JUnit Platform, so they stay as copies
    // that never run.
    for (ListIterator<Object> each = definitions.listIterator(); each.hasNext(); ) {
      Object idle = copyOf(each.next(), Collections.emptyList());
      Members.set(idle, "unlessProperty", "ant.version");
      each.set(idle);
    }
  }

  private static Part analyse(Object task, Object definition, Selection selection)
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
        .add("skip-reports", Reports.ofLauncher(task, definition, selection.project()))
        .flag("scanned", !single)
        .flag("partial", Members.get(definition, "testMethods") != null);
    for (String setting :
        new String[] {"includeTags", "excludeTags", "includeEngines", "excludeEngines"}) {
      launch.add(
          "setting",
          setting,
          Members.<Object>get(setting.endsWith("Tags") ? task : definition, setting));
    }
    Part part = new Part();
    part.definition = definition;
    part.names = names;
    part.isForked = forked;
    part.step = selection.analyse(launch);
    return part;
  }

  private static List<Object> narrow(Part part) throws ReflectiveOperationException {
    Step step = part.step;
    List<String> names = new ArrayList<>(part.names);
    names.removeIf(name -> step.isDry() || step.skipped().contains(name));
    List<Object> copies = new ArrayList<>();
    if (step.isolates()) {
      for (String name : names) {
        copies.add(copyOf(part.definition, Collections.singletonList(name)));
      }
    } else if (!names.isEmpty()) {
      copies.add(copyOf(part.definition, names));
    }
    for (Object copy : copies) {
      if (step.agent() != null) {
        CommandlineJava command =
            Members.get(Members.get(copy, "forkDefinition"), "commandLineJava");
        command.createVmArgument().setValue(step.agent());
      } else if (!part.isForked) {
        Members.set(copy, "forkDefinition", null);
      }
    }
    return copies;
  }

  /** A copy of a {@code test}, or of {@code testclasses} with these classes. */
  private static Object copyOf(Object definition, List<String> names)
      throws ReflectiveOperationException {
    Object copy = definition.getClass().getConstructor().newInstance();
    copyFields(definition, copy, definition.getClass().getSuperclass());
    Resources classes = Members.get(copy, "resources");
    if (classes == null) {
      copyFields(definition, copy, definition.getClass());
    } else {
      for (String name : names) {
        classes.add(new Resource(name.replace('.', '/') + ".class", true, 0));
      }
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
