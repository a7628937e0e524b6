package dev.sievert.maven;

import dev.sievert.client.Binary;
import dev.sievert.client.Launch;
import dev.sievert.client.Step;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.ExecutionListener;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutionException;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.slf4j.LoggerFactory;

/**
 * Listens to the build: analyses before each Surefire or Failsafe execution, and after it collects
 * and makes any further launch.
 */
final class Selector extends ForwardingListener {
  private static final String INSTALLED = "dev.sievert.selector";

  private final boolean everyProject;
  private final CoverageGates gates = new CoverageGates();
  private final Map<MavenProject, Narrowed> running = new ConcurrentHashMap<>();

  /** The projects whose tests were analysed and not run, so that there is nothing to judge. */
  private final Set<MavenProject> dry = ConcurrentHashMap.newKeySet();

  private static final class Narrowed {
    final Surefire surefire;
    final Step step;

    Narrowed(Surefire surefire, Step step) {
      this.surefire = surefire;
      this.step = step;
    }
  }

  private Selector(ExecutionListener next, boolean everyProject) {
    super(next);
    this.everyProject = everyProject;
  }

  /** Joins the build, unless a selector already has. */
  static void install(MavenSession session, boolean everyProject) {
    MavenExecutionRequest request = session.getRequest();
    synchronized (request) {
      if (request.getData().put(INSTALLED, true) == null) {
        request.setExecutionListener(new Selector(request.getExecutionListener(), everyProject));
      }
    }
  }

  @Override
  public void mojoStarted(ExecutionEvent event) {
    super.mojoStarted(event);
    MavenProject project = event.getProject();
    MojoExecution execution = event.getMojoExecution();
    if (Surefire.runsTests(execution) && (everyProject || Choices.isMade(project))) {
      select(event.getSession(), project, execution);
    } else if (Surefire.is(execution, "failsafe", "verify") && dry.contains(project)) {
      Surefire.configure(execution, "skipTests", "true");
    } else if (CoverageGates.isGate(execution) && !dry.isEmpty()) {
      Surefire.configure(execution, "skip", "true");
    }
  }

  /** Maven takes an exception from here for a failure of the mojo, if it is of that type. */
  @Override
  public void mojoSucceeded(ExecutionEvent event) {
    LifecycleExecutionException failure = finish(event, true);
    if (failure != null) {
      Selector.<RuntimeException>throwUndeclared(failure);
    }
    super.mojoSucceeded(event);
  }

  @Override
  public void mojoFailed(ExecutionEvent event) {
    finish(event, false);
    super.mojoFailed(event);
  }

  private void select(MavenSession session, MavenProject project, MojoExecution execution) {
    Choices choices = new Choices(session, project);
    Binary binary = choices.binary(LoggerFactory.getLogger(Selector.class)::info);
    Xpp3Dom ownConfiguration = execution.getConfiguration();
    Step step;
    try {
      Surefire surefire = new Surefire(session, project, execution);
      Launch launch = surefire.describe();
      if (launch == null) {
        return;
      }
      launch.flag("off", choices.isOff()).add("coverage-gate", gates.find(session));
      step = Step.analyse(binary, choices.addTo(launch));
      surefire.apply(step);
      boolean skips = !step.isDry() && !step.skipped().isEmpty();
      if (skips && Surefire.is(execution, "failsafe", "integration-test")) {
        surefire.summariseSkipped(step.skipped().size());
      }
      running.put(project, new Narrowed(surefire, step));
    } catch (Exception | LinkageError e) {
      execution.setConfiguration(ownConfiguration);
      String plugin = execution.getArtifactId() + " " + execution.getVersion();
      Launch unknown =
          new Launch(project.getBasedir(), execution.getGoal() + "@" + execution.getExecutionId());
      step = Step.analyse(binary, unknown.add("unsupported", "cannot follow " + plugin + ": " + e));
      if (step.isDry()) {
        Surefire.configure(execution, "skipTests", "true");
      }
    }
    if (step.isDry()) {
      dry.add(project);
    }
  }

  /** Collects, and launches tests for as long as the binary asks. Returns their first failure. */
  private LifecycleExecutionException finish(ExecutionEvent event, boolean passed) {
    Narrowed narrowed = running.remove(event.getProject());
    if (narrowed == null) {
      return null;
    }
    Surefire surefire = narrowed.surefire;
    LifecycleExecutionException firstFailure = null;
    Step step = narrowed.step.collect(passed, surefire.relaunch());
    while (step != null) {
      LifecycleExecutionException failure = null;
      try {
        surefire.apply(step);
        surefire.launchAgain();
      } catch (LifecycleExecutionException e) {
        failure = e;
      } catch (ReflectiveOperationException e) {
        failure = new LifecycleExecutionException(event.getMojoExecution(), event.getProject(), e);
      }
      if (firstFailure == null) {
        firstFailure = failure;
      }
      step = step.collect(failure == null, surefire.relaunch());
    }
    surefire.restore();
    return firstFailure;
  }

  @SuppressWarnings("unchecked")
  private static <T extends Exception> void throwUndeclared(Exception exception) throws T {
    throw (T) exception;
  }
}
