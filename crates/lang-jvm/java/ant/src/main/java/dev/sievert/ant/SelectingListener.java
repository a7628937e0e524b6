package dev.sievert.ant;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.tools.ant.BuildEvent;
import org.apache.tools.ant.BuildListener;
import org.apache.tools.ant.Task;

/** The way in for {@code sievert test -- ant}, which leaves the build file alone. */
public final class SelectingListener implements BuildListener {
  private final Map<Task, Selection> running = new ConcurrentHashMap<>();

  @Override
  public void taskStarted(BuildEvent event) {
    running.put(event.getTask(), Selection.prepare(event.getTask(), false));
  }

  @Override
  public void taskFinished(BuildEvent event) {
    Selection selection = running.remove(event.getTask());
    if (selection != null) {
      selection.finish(event.getException() == null);
    }
  }

  @Override
  public void buildStarted(BuildEvent event) {}

  @Override
  public void buildFinished(BuildEvent event) {}

  @Override
  public void targetStarted(BuildEvent event) {}

  @Override
  public void targetFinished(BuildEvent event) {}

  @Override
  public void messageLogged(BuildEvent event) {}
}
