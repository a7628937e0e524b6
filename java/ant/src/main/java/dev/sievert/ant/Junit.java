package dev.sievert.ant;

import dev.sievert.client.Launch;
import dev.sievert.client.Members;
import dev.sievert.client.Step;
import java.io.File;
import java.util.Collections;
import java.util.Comparator;
import java.util.Enumeration;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.tools.ant.types.CommandlineJava;
import org.apache.tools.ant.types.EnumeratedAttribute;

/** Narrows a configured {@code junit} task, whose classes may come from another class loader. */
final class Junit {
  private Junit() {}

  static void narrow(Object task, Selection selection) throws ReflectiveOperationException {
    List<Object> tests =
        Collections.list(Members.<Enumeration<Object>>call(task, "getIndividualTests"));
    CommandlineJava command = Members.call(task, "getCommandline");
    EnumeratedAttribute forkMode = Members.get(task, "forkMode");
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
      }
    }
    Step step = selection.analyse(launch);

    List<Object> kept = Members.get(task, "tests");
    kept.clear();
    Members.<List<?>>get(task, "batchTests").clear();
    Map<Object, Integer> ranks = new IdentityHashMap<>();
    for (Object test : tests) {
      if (!step.isDry() && !step.skipped().contains(nameOf(test))) {
        kept.add(test);
        ranks.put(test, step.rankOf(nameOf(test)));
      }
    }
    kept.sort(Comparator.comparing(ranks::get));
    if (step.agent() != null) {
      // The agent needs a JVM of its own. Tests that shared Ant's still share one, in the same
      // folder.
      command.createVmArgument().setValue(step.agent());
      for (Object test : kept) {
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
  }

  private static String nameOf(Object test) throws ReflectiveOperationException {
    return Members.call(test, "getName");
  }
}
