package dev.sievert.ant;

import java.util.ArrayList;
import java.util.List;
import org.apache.tools.ant.Task;
import org.apache.tools.ant.TaskContainer;

/**
 * Runs the tasks inside it, {@code junit} and {@code junitlauncher} with only their affected tests.
 */
public final class SelectTask extends Task implements TaskContainer {
  private final List<Task> tasks = new ArrayList<>();
  private boolean skipme;
  private boolean forceall;

  /** Turns selection off: every test runs, and nothing is recorded. */
  public void setSkipme(boolean skipme) {
    this.skipme = skipme;
  }

  /** Runs every test, and records it. */
  public void setForceall(boolean forceall) {
    this.forceall = forceall;
  }

  /** Has no effect: a class that failed always runs. */
  public void setForcefailing(boolean forcefailing) {}

  @Override
  public void addTask(Task task) {
    tasks.add(task);
  }

  @Override
  public void execute() {
    boolean listened =
        getProject().getBuildListeners().stream()
            .anyMatch(
                listener ->
                    listener.getClass().getName().equals(SelectingListener.class.getName()));
    for (Task task : tasks) {
      if (skipme || listened) {
        task.perform();
        continue;
      }
      Selection selection = Selection.prepare(task, forceall);
      boolean passed = false;
      try {
        task.perform();
        passed = true;
      } finally {
        selection.finish(passed);
      }
    }
  }
}
