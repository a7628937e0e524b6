package dev.sievert.maven;

import dev.sievert.client.Launch;
import dev.sievert.client.MutationOrders;
import java.io.File;
import java.util.Arrays;
import java.util.List;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.ExecutionListener;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * Listens to a build of {@code sievert mutate}. It either describes the compiles and the test
 * launches, and runs no test, or lets the tests judge a mutant.
 */
final class MutationHook extends ForwardingListener {
  /** These only check or report. What they say of a mutant is no verdict of the tests. */
  private static final List<String> CHECKERS =
      Arrays.asList(
          "animal-sniffer-maven-plugin",
          "apache-rat-plugin",
          "fmt-maven-plugin",
          "forbiddenapis",
          "formatter-maven-plugin",
          "impsort-maven-plugin",
          "japicmp-maven-plugin",
          "maven-artifact-plugin",
          "maven-checkstyle-plugin",
          "maven-enforcer-plugin",
          "maven-javadoc-plugin",
          "maven-pmd-plugin",
          "modernizer-maven-plugin",
          "pitest-maven",
          "revapi-maven-plugin",
          "sievert-maven-plugin",
          "ekstazi-maven-plugin",
          "spotbugs-maven-plugin",
          "spotless-maven-plugin",
          "spring-javaformat-maven-plugin");

  private final MutationOrders orders;

  private MutationHook(ExecutionListener next, MutationOrders orders) {
    super(next);
    this.orders = orders;
  }

  static void install(MavenSession session, File folder) {
    for (MavenProject project : session.getProjects()) {
      for (Plugin plugin : project.getBuildPlugins()) {
        if (CHECKERS.contains(plugin.getArtifactId())) {
          plugin.getExecutions().clear();
        }
      }
    }
    ExecutionListener next = session.getRequest().getExecutionListener();
    session.getRequest().setExecutionListener(new MutationHook(next, new MutationOrders(folder)));
  }

  @Override
  public void mojoStarted(ExecutionEvent event) {
    super.mojoStarted(event);
    MavenProject project = event.getProject();
    MojoExecution execution = event.getMojoExecution();
    try {
      if (Compile.compiles(execution)) {
        Compile.relax(execution);
        if (orders.areToDescribe()) {
          Compile.describe(event.getSession(), project, execution, orders);
        }
      } else if (Surefire.runsTests(execution)) {
        beforeTests(new Surefire(event.getSession(), project, execution), project, execution);
      } else if (Surefire.is(execution, "failsafe", "verify") && orders.areToDescribe()) {
        Surefire.configure(execution, "skipTests", "true");
      } else if (execution.getArtifactId().equals("jacoco-maven-plugin")) {
        // It then still sets the property that the tests' options may name.
        Surefire.configure(execution, "skip", "true");
      }
    } catch (Exception | LinkageError e) {
      String plugin = execution.getArtifactId() + " " + execution.getVersion();
      orders.write("trouble", new Launch(project.getBasedir(), plugin).add("cause", e));
    }
  }

  @Override
  public void mojoFailed(ExecutionEvent event) {
    MojoExecution execution = event.getMojoExecution();
    if (!Surefire.runsTests(execution) && !Surefire.is(execution, "failsafe", "verify")) {
      MutationOrders.say("build-failed", execution.getArtifactId());
    }
    super.mojoFailed(event);
  }

  private void beforeTests(Surefire surefire, MavenProject project, MojoExecution execution)
      throws Exception {
    if (!orders.areToDescribe()) {
      MutationOrders.say("reports", surefire.prepareToJudge(orders.leftOut()));
      return;
    }
    Xpp3Dom ownConfiguration = execution.getConfiguration();
    try {
      File folder = orders.newFolder();
      Launch launch = surefire.witnessFork(folder);
      if (launch != null) {
        orders.write("launch", launch);
      }
    } finally {
      execution.setConfiguration(ownConfiguration);
      Surefire.configure(execution, "skipTests", "true");
    }
  }
}
