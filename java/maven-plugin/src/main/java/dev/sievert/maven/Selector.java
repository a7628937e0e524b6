package dev.sievert.maven;

import dev.sievert.client.Binary;
import dev.sievert.client.Launch;
import dev.sievert.client.Step;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.ExecutionListener;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.slf4j.LoggerFactory;

/**
 * Listens to the build: analyses before each Surefire or Failsafe execution, and collects after it.
 */
final class Selector implements InvocationHandler {
  private static final String INSTALLED = "dev.sievert.selector";

  private final ExecutionListener next;
  private final boolean everyProject;
  private final Map<MavenProject, Step> running = new ConcurrentHashMap<>();
  private final Map<MavenProject, Step> unverified = new ConcurrentHashMap<>();

  private Selector(ExecutionListener next, boolean everyProject) {
    this.next = next;
    this.everyProject = everyProject;
  }

  /** Joins the build, unless a selector already has. */
  static void install(MavenSession session, boolean everyProject) {
    MavenExecutionRequest request = session.getRequest();
    synchronized (request) {
      if (request.getData().put(INSTALLED, true) == null) {
        Selector selector = new Selector(request.getExecutionListener(), everyProject);
        Class<?>[] listener = {ExecutionListener.class};
        request.setExecutionListener(
            (ExecutionListener)
                Proxy.newProxyInstance(Selector.class.getClassLoader(), listener, selector));
      }
    }
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    Object result;
    try {
      result = next == null ? null : method.invoke(next, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
    if (method.getName().startsWith("mojo")) {
      follow((ExecutionEvent) arguments[0]);
    }
    return result;
  }

  private void follow(ExecutionEvent event) {
    MavenProject project = event.getProject();
    MojoExecution execution = event.getMojoExecution();
    if (event.getType() != ExecutionEvent.Type.MojoStarted) {
      Step step = running.remove(project);
      if (step != null) {
        step.collect(event.getType() == ExecutionEvent.Type.MojoSucceeded);
      }
    } else if (Surefire.runsTests(execution) && (everyProject || Choices.isMade(project))) {
      select(event.getSession(), project, execution);
    } else if (Surefire.is(execution, "failsafe", "verify") && unverified.containsKey(project)) {
      boolean dry = unverified.get(project).isDry();
      Surefire.configure(execution, dry ? "skipTests" : "failIfNoTests", Boolean.toString(dry));
    }
  }

  private void select(MavenSession session, MavenProject project, MojoExecution execution) {
    Choices choices = new Choices(session, project);
    Binary binary = choices.binary(LoggerFactory.getLogger(Selector.class)::info);
    try {
      Surefire surefire = new Surefire(session, project, execution);
      Launch launch = surefire.describe();
      if (launch == null) {
        return;
      }
      Step step = Step.analyse(binary, choices.addTo(launch).flag("off", choices.isOff()));
      surefire.apply(step);
      running.put(project, step);
      if (Surefire.is(execution, "failsafe", "integration-test")
          && (step.isDry() || !step.skipped().isEmpty())) {
        unverified.put(project, step);
      }
    } catch (Exception | LinkageError e) {
      String plugin = execution.getArtifactId() + " " + execution.getVersion();
      Launch unknown =
          new Launch(project.getBasedir(), execution.getGoal() + "@" + execution.getExecutionId());
      if (Step.analyse(binary, unknown.add("unsupported", "cannot follow " + plugin + ": " + e))
          .isDry()) {
        Surefire.configure(execution, "skipTests", "true");
      }
    }
  }
}
