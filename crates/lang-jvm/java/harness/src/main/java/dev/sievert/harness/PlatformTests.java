package dev.sievert.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.Filter;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The JUnit Platform, of JUnit 5 or 6. It uses only what every version since 1.0 has. */
final class PlatformTests implements Framework {
  private static final String LIFECYCLE = "junit.jupiter.testinstance.lifecycle.default";

  private final Setup setup;
  private final Launcher launcher = LauncherFactory.create();
  private final List<Filter<?>> filters = new ArrayList<>();

  PlatformTests(Setup setup) {
    this.setup = setup;
    if (!setup.filter("groups").isEmpty()) {
      filters.add(TagFilter.includeTags(setup.filter("groups")));
    }
    if (!setup.filter("excluded-groups").isEmpty()) {
      filters.add(TagFilter.excludeTags(setup.filter("excluded-groups")));
    }
    if (!setup.filter("engines").isEmpty()) {
      filters.add(EngineFilter.includeEngines(setup.filter("engines")));
    }
    if (!setup.filter("excluded-engines").isEmpty()) {
      filters.add(EngineFilter.excludeEngines(setup.filter("excluded-engines")));
    }
  }

  @Override
  public void discover(Class<?> test, Results results) throws ClassNotFoundException {
    LauncherDiscoveryRequest request = request(test, new ArrayList<>());
    String lifecycle = request.getConfigurationParameters().get(LIFECYCLE).orElse("");
    TestPlan plan = launcher.discover(request);
    for (TestIdentifier engine : plan.getRoots()) {
      String id = engine.getUniqueId();
      boolean isKnown = id.equals("[engine:junit-jupiter]") || id.equals("[engine:junit-vintage]");
      for (TestIdentifier node : plan.getChildren(engine)) {
        if (!isKnown || lifecycle.trim().equalsIgnoreCase("per_class")) {
          results.foundWhole();
        }
        collect(plan, node, test.getClassLoader(), results);
      }
    }
  }

  private static void collect(
      TestPlan plan, TestIdentifier node, ClassLoader loader, Results results)
      throws ClassNotFoundException {
    TestSource source = node.getSource().orElse(null);
    if (source instanceof MethodSource) {
      results.found(((MethodSource) source).getMethodName(), node.getUniqueId());
      return;
    }
    if (!(source instanceof ClassSource)
        || node.isTest()
        || Framework.runsAsWhole(
            Class.forName(((ClassSource) source).getClassName(), false, loader))) {
      results.foundWhole();
    }
    for (TestIdentifier child : plan.getChildren(node)) {
      collect(plan, child, loader, results);
    }
  }

  @Override
  public void run(Class<?> test, List<String> selectors, Results results) {
    launcher.execute(request(test, selectors), new Listener(results));
  }

  private LauncherDiscoveryRequest request(Class<?> test, List<String> uniqueIds) {
    List<DiscoverySelector> selectors = new ArrayList<>();
    for (String id : uniqueIds) {
      selectors.add(DiscoverySelectors.selectUniqueId(id));
    }
    if (selectors.isEmpty()) {
      selectors.add(DiscoverySelectors.selectClass(test));
    }
    return LauncherDiscoveryRequestBuilder.request()
        .selectors(selectors)
        .filters(filters.toArray(new Filter<?>[0]))
        .configurationParameters(setup.parameters)
        .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
        .configurationParameter("junit.vintage.execution.parallel.enabled", "false")
        .build();
  }

  private static final class Listener implements TestExecutionListener {
    private final Results results;

    Listener(Results results) {
      this.results = results;
    }

    @Override
    public void executionStarted(TestIdentifier node) {
      if (node.isTest()) {
        results.started();
      }
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
      if (node.isTest()) {
        results.finished();
      }
      if (result.getStatus() == TestExecutionResult.Status.FAILED) {
        Optional<TestSource> source = node.getSource().filter(MethodSource.class::isInstance);
        String method = source.map(found -> ((MethodSource) found).getMethodName()).orElse(null);
        results.failed(method, result.getThrowable().orElse(null));
      }
    }
  }
}
