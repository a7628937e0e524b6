package dev.sievert.maven;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.plugin.PluginParameterExpressionEvaluator;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.component.configurator.expression.ExpressionEvaluationException;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * Finds a step of the build that may judge coverage. It can be in any module, since a gate may read
 * the data of others.
 */
final class CoverageGates {
  /** In the names of plugins that deal with coverage. */
  private static final Pattern TOOLS =
      Pattern.compile("jacoco|cobertura|clover|kover|coverage|coveralls|sonar");

  /** Their goals that only measure or describe. Any other may judge. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "prepare-agent.*|report.*|.*[Rr]eport|instrument.*|restore.*|setup|merge|dump|clean|help");

  private boolean hasSearched;
  private String found;

  /** The name of a gate, or null if the build has none. */
  synchronized String find(MavenSession session) {
    if (!hasSearched) {
      found = search(session);
      hasSearched = true;
    }
    return found;
  }

  static boolean isGate(MojoExecution execution) {
    return TOOLS.matcher(execution.getArtifactId()).find()
        && !HARMLESS.matcher(execution.getGoal()).matches();
  }

  private static String search(MavenSession session) {
    String[] goals = goals(session);
    boolean namesTool = TOOLS.matcher(String.join(" ", goals)).find();
    for (MavenProject project : session.getProjects()) {
      boolean hasTool =
          project.getBuildPlugins().stream()
              .anyMatch(plugin -> TOOLS.matcher(plugin.getArtifactId()).find());
      if (!namesTool && !hasTool) {
        continue;
      }
      MavenSession own = session.clone();
      own.setCurrentProject(project);
      try {
        for (MojoExecution execution : plan(own, goals)) {
          if (isGate(execution) && canFail(own, execution)) {
            String goal = execution.getArtifactId() + ":" + execution.getGoal();
            return goal + " in " + project.getArtifactId();
          }
        }
      } catch (Exception e) {
        return "the steps of " + project.getArtifactId() + " cannot be listed: " + e.getMessage();
      }
    }
    return null;
  }

  private static String[] goals(MavenSession session) {
    List<String> goals = new ArrayList<>(session.getGoals());
    String defaults = session.getTopLevelProject().getDefaultGoal();
    if (goals.isEmpty() && defaults != null) {
      return defaults.trim().split("\\s+");
    }
    return goals.toArray(new String[0]);
  }

  @SuppressWarnings("deprecation") // An extension and a mojo share no other way to a component.
  private static List<MojoExecution> plan(MavenSession session, String[] goals) throws Exception {
    LifecycleExecutor lifecycle = session.getContainer().lookup(LifecycleExecutor.class);
    return lifecycle.calculateExecutionPlan(session, goals).getMojoExecutions();
  }

  private static boolean canFail(MavenSession session, MojoExecution gate)
      throws ExpressionEvaluationException {
    return !"true".equals(parameter(session, gate, "skip"))
        && !"false".equals(parameter(session, gate, "haltOnFailure"));
  }

  /** Null unless the build sets it. */
  private static String parameter(MavenSession session, MojoExecution execution, String name)
      throws ExpressionEvaluationException {
    Xpp3Dom parameter = execution.getConfiguration().getChild(name);
    if (parameter == null) {
      return null;
    }
    Object value =
        new PluginParameterExpressionEvaluator(session, execution).evaluate(parameter.getValue());
    return value == null ? null : value.toString();
  }
}
