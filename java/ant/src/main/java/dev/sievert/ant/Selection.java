package dev.sievert.ant;

import dev.sievert.client.Binary;
import dev.sievert.client.Launch;
import dev.sievert.client.Step;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.tools.ant.Project;
import org.apache.tools.ant.Task;
import org.apache.tools.ant.UnknownElement;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.Environment;
import org.apache.tools.ant.types.Path;

/** Selection around one run of a {@code junit} or {@code junitlauncher} task. */
final class Selection {
  private static final String LAUNCH_COUNTS = "dev.sievert.launches";

  private final Task task;
  private final boolean all;
  private final List<Step> steps = new ArrayList<>();

  private Selection(Task task, boolean all) {
    this.task = task;
    this.all = all;
  }

  /** Configures the task and narrows it, if it runs tests. */
  static Selection prepare(Task task, boolean all) {
    Selection selection = new Selection(task, all);
    if (task instanceof UnknownElement
        && Arrays.asList("junit", "junitlauncher").contains(task.getTaskType())) {
      task.maybeConfigure();
      Object real = ((UnknownElement) task).getRealThing();
      try {
        if (task.getTaskType().equals("junit")) {
          Junit.narrow(real, selection);
        } else {
          JunitLauncher.narrow(real, selection);
        }
      } catch (ReflectiveOperationException | ClassCastException e) {
        selection.steps.clear();
        Binary.warn("running every test: cannot follow this version of Ant: " + e);
      }
    }
    return selection;
  }

  Project project() {
    return task.getProject();
  }

  /** What the two tasks have in common. */
  Launch describe(CommandlineJava command, Path classPath, Environment environment, File folder) {
    Launch launch = new Launch(project().getBaseDir(), nextName()).add("listed").flag("all", all);
    launch.add("java", command.getVmCommand().getExecutable()).add("dir", folder);
    launch.each("option", Arrays.asList(command.getVmCommand().getArguments()));
    launch.each("option", listOf(command.getSystemProperties().getVariables()));
    if (command.getAssertions() != null) {
      List<String> assertions = new ArrayList<>();
      command.getAssertions().applyAssertions(assertions);
      launch.each("option", assertions);
    }
    if (command.getModulepath() != null) {
      launch.add("option", "--module-path=" + command.getModulepath());
    }
    launch
        .add("path", classPath)
        .add("path", System.getenv("CLASSPATH"))
        .entries("variable", System.getenv());
    for (String variable : listOf(environment.getVariables())) {
      launch.add("variable", (Object[]) variable.split("=", 2));
    }
    return launch;
  }

  Step analyse(Launch launch) {
    Step step = Step.analyse(new Binary(project().getBaseDir(), null, task::log), launch);
    steps.add(step);
    return step;
  }

  void collect(boolean passed) {
    for (Step step : steps) {
      step.collect(passed);
    }
  }

  /** The target's name, numbered from its second launch on. */
  private String nextName() {
    if (!project().hasReference(LAUNCH_COUNTS)) {
      project().addReference(LAUNCH_COUNTS, new HashMap<String, Integer>());
    }
    Map<String, Integer> counts = project().getReference(LAUNCH_COUNTS);
    String target = task.getOwningTarget() == null ? "" : task.getOwningTarget().getName();
    int count = counts.merge(target, 1, Integer::sum);
    return count == 1 ? target : target + "#" + count;
  }

  private static List<String> listOf(String[] values) {
    return values == null ? new ArrayList<>() : Arrays.asList(values);
  }
}
