package dev.sievert.maven;

import dev.sievert.client.Launch;
import dev.sievert.client.Step;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.ResolutionScope;

/** Lists the test classes that would be skipped, judging by the classes as last compiled. */
@Mojo(
    name = "predict",
    defaultPhase = LifecyclePhase.INITIALIZE,
    requiresDependencyResolution = ResolutionScope.TEST,
    threadSafe = true)
public final class PredictMojo extends SievertMojo {
  @Override
  @SuppressWarnings("deprecation") // Maven 3.6 has no other way to a component that needs no index.
  public void execute() throws MojoExecutionException {
    boolean selecting = Choices.isMade(project);
    Choices choices = choose();
    try {
      LifecycleExecutor lifecycle = session.getContainer().lookup(LifecycleExecutor.class);
      for (MojoExecution execution :
          lifecycle.calculateExecutionPlan(session, "test").getMojoExecutions()) {
        Launch launch =
            Surefire.runsTests(execution)
                ? new Surefire(session, project, execution).describe()
                : null;
        if (launch != null && !choices.isOff()) {
          Step step =
              Step.analyse(choices.binary(getLog()::info), choices.addTo(launch).add("predict"));
          for (String test : step.skipped()) {
            getLog().info("NonAffected:: " + test.replace('.', '/') + ".java");
          }
        }
      }
    } catch (Exception e) {
      throw new MojoExecutionException("cannot read Surefire's configuration", e);
    } finally {
      if (!selecting) {
        Choices.make(project, null);
      }
    }
  }
}
