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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.tools.ant.BuildException;
import org.apache.tools.ant.Project;
import org.apache.tools.ant.Task;
import org.apache.tools.ant.UnknownElement;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.Environment;
import org.apache.tools.ant.types.Path;

/** Selection around one run of a {@code junit} or {@code junitlauncher} task. */
final class Selection {
  private static final String LAUNCH_COUNTS = "dev.sievert.launches";
  private static final Pattern COVERAGE_OPTION =
      Pattern.compile("(?:-javaagent:|-D)[^=]*(jacoco|cobertura|clover|emma\\b|kover)");

  private final Task task;
  private final boolean all;
  private Task real;

  /** Null unless the task runs tests, in a way that Sievert can follow. */
  private Narrowed narrowed;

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
      selection.real = ((UnknownElement) task).getTask();
      try {
        if (task.getTaskType().equals("junit")) {
          selection.narrowed = new Junit(selection.real, selection);
        } else {
          selection.narrowed = new JunitLauncher(selection.real, selection);
        }
      } catch (ReflectiveOperationException | ClassCastException | NullPointerException e) {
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
    return launch.add("coverage-gate", coverageOption(command));
  }

  /** Ant does not say what it will do next, so any coverage that is measured may be judged. */
  private static String coverageOption(CommandlineJava command) {
    List<String> options = new ArrayList<>(Arrays.asList(command.getVmCommand().getArguments()));
    options.addAll(listOf(command.getSystemProperties().getVariables()));
    for (String option : options) {
      Matcher tool = COVERAGE_OPTION.matcher(option);
      if (tool.lookingAt()) {
        return "the tests run with " + tool.group(1);
      }
    }
    return null;
  }

  Step analyse(Launch launch) {
    return Step.analyse(new Binary(project().getBaseDir(), null, task::log), launch);
  }

  /** Collects, and runs the task again for as long as the binary asks. That may fail the build. */
  void finish(boolean passed) {
    if (narrowed == null) {
      return;
    }
    if (!passed) {
      narrowed.collectFailed();
      return;
    }
    try {
      while (narrowed.collectAndPrepareNext()) {
        launchAgain();
      }
    } catch (ReflectiveOperationException e) {
      throw new BuildException("Sievert cannot launch the tests that must still run", e);
    }
  }

  private void launchAgain() {
    try {
      real.execute();
    } catch (BuildException failure) {
      narrowed.collectFailed();
      failure.setLocation(task.getLocation());
      throw failure;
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
