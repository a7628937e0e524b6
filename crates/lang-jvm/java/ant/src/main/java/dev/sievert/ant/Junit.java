package dev.sievert.ant;

import dev.sievert.client.Launch;
import dev.sievert.client.Members;
import dev.sievert.client.Step;
import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Enumeration;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.tools.ant.types.Commandline;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.EnumeratedAttribute;

/** Narrows a configured {@code junit} task, whose classes may come from another class loader. */
final class Junit implements Narrowed {
  private final Object task;
  private final List<Object> tests;
  private final CommandlineJava command;
  private final EnumeratedAttribute forkMode;
  private Commandline.Argument agent;
  private Step step;

  Junit(Object task, Selection selection) throws ReflectiveOperationException {
    this.task = task;
    tests = Collections.list(Members.<Enumeration<Object>>call(task, "getIndividualTests"));
    command = Members.call(task, "getCommandline");
    forkMode = Members.get(task, "forkMode");
    boolean forks = false;
    for (Object test : tests) {
      forks |= Members.<Boolean>call(test, "getFork");
    }
    File folder = forks ? Members.get(task, "dir") : new File("").getAbsoluteFile();
    Launch launch =
        selection.describe(command, command.getClasspath(), Members.get(task, "env"), folder);
    launch.flag("isolated", forks && forkMode.getValue().equals("perTest"));
    for (Object test : tests) {
      if (Members.<Boolean>call(test, "shouldRun", selection.project())) {
        launch.add("test", nameOf(test)).flag("partial", Members.call(test, "getMethods") != null);
        launch.add("skip-reports", Reports.ofJunit(task, test, selection.project()));
      }
    }
    step = selection.analyse(launch);

    if (step.agent() != null) {
      // The agent needs a JVM of its own. Tests that shared Ant's still share one, in the same
      // folder.
      agent = command.createVmArgument();
      for (Object test : tests) {
        Members.call(test, "setFork", true);
      }
      if (!forks) {
        forkMode.setValue("once");
        Members.set(task, "dir", folder);
      }
    }
    if (step.isolates()) {
      forkMode.setValue("perTest");
    }
    apply();
  }

  @Override
  public boolean collectAndPrepareNext() throws ReflectiveOperationException {
    step = step.collect(true, Step.Relaunch.PART);
    if (step == null) {
      return false;
    }
    apply();
    return true;
  }

  @Override
  public void collectFailed() {
    step.collect(false);
  }

  /** The task keeps all its tests if this fails. */
  private void apply() throws ReflectiveOperationException {
    if (agent != null) {
      // An argument cannot be taken back, so without an agent it becomes one that does nothing.
      agent.setValue(step.agent() == null ? "-Dsievert.agent=none" : step.agent());
    }
    List<Object> kept = new ArrayList<>();
    Map<Object, Integer> ranks = new IdentityHashMap<>();
    for (Object test : tests) {
      if (!step.isDry() && !step.skipped().contains(nameOf(test))) {
        kept.add(test);
        ranks.put(test, step.rankOf(nameOf(test)));
      }
    }
    kept.sort(Comparator.comparing(ranks::get));
    List<Object> single = Objects.requireNonNull(Members.get(task, "tests"));
    List<Object> batches = Objects.requireNonNull(Members.get(task, "batchTests"));
    batches.clear();
    single.clear();
    single.addAll(kept);
  }

  private static String nameOf(Object test) throws ReflectiveOperationException {
    return Members.call(test, "getName");
  }
}
