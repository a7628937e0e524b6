package dev.sievert.maven;

import dev.sievert.client.Launch;
import dev.sievert.client.Members;
import dev.sievert.client.Step;
import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutionException;
import org.apache.maven.plugin.BuildPluginManager;
import org.apache.maven.plugin.MavenPluginManager;
import org.apache.maven.plugin.Mojo;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.apache.maven.toolchain.Toolchain;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * One execution of Surefire or Failsafe that is about to start. It is read from a configured spare
 * copy of the mojo, so that every default and expression is Maven's own, and changed through its
 * XML configuration.
 */
final class Surefire {
  /** Parameters that decide which methods of a class run, or how. */
  private static final String[] SETTINGS = {
    "groups",
    "excludedGroups",
    "includeJUnit5Engines",
    "excludeJUnit5Engines",
    "properties",
    "parallel",
    "enableAssertions",
    "childDelegation",
    "useSystemClassLoader",
    "useManifestOnlyJar",
    "useModulePath",
    "objectFactory",
    "excludedEnvironmentVariables",
    "forkedProcessTimeoutInSeconds"
  };

  private static final String SUMMARY_WRITER =
      "org.apache.maven.plugin.failsafe.util.FailsafeSummaryXmlUtils";

  /** In Failsafe's context, it has an execution add to the summary rather than replace it. */
  private static final String SUMMARY_IS_OPEN = "failsafe-in-progress";

  private final MavenSession session;
  private final MavenProject project;
  private final MojoExecution execution;
  private final Xpp3Dom ownConfiguration;
  private final Mojo mojo;

  Surefire(MavenSession session, MavenProject project, MojoExecution execution) throws Exception {
    this.session = session;
    this.project = project;
    this.execution = execution;
    ownConfiguration = execution.getConfiguration();
    mojo = spareMojo(session, execution);
  }

  static Mojo spareMojo(MavenSession session, MojoExecution execution) throws Exception {
    component(session, BuildPluginManager.class)
        .getPluginRealm(session, execution.getMojoDescriptor().getPluginDescriptor());
    MavenPluginManager plugins = component(session, MavenPluginManager.class);
    Mojo mojo = plugins.getConfiguredMojo(Mojo.class, session, execution);
    plugins.releaseMojo(mojo, execution);
    return mojo;
  }

  static boolean runsTests(MojoExecution execution) {
    return is(execution, "surefire", "test") || is(execution, "failsafe", "integration-test");
  }

  static boolean is(MojoExecution execution, String plugin, String goal) {
    return execution.getArtifactId().equals("maven-" + plugin + "-plugin")
        && execution.getGoal().equals(goal);
  }

  /** Returns null if there is no test to run anyway. */
  Launch describe() throws Exception {
    if (Members.<Boolean>call(mojo, "isSkipExecution")) {
      return null;
    }
    List<String> candidates = scannedClasses();
    if (candidates.isEmpty() && !usesSuiteFiles()) {
      return null;
    }
    Launch launch =
        new Launch(project.getBasedir(), execution.getGoal() + "@" + execution.getExecutionId());
    if (!usesSuiteFiles()) {
      launch.add("exhaustive").add("scanned").each("test", candidates);
    }
    if ("0".equals(get("forkCount"))
        || "never".equals(get("forkMode"))
        || "none".equals(get("forkMode"))) {
      launch.add("unsupported", "with forkCount=0 there is no JVM to watch; set it to 1 or more");
    }
    launch
        .add("filter", this.<String>get("test"))
        .flag("partial", String.valueOf(this.<Object>get("test")).contains("#"))
        .flag("isolated", isIsolated())
        .flag("stops-early", !"0".equals(String.valueOf(this.<Object>get("skipAfterFailureCount"))))
        .flag("ordered", get("runOrder") != null && !"filesystem".equals(get("runOrder")))
        .add("reports", Members.<File>call(mojo, "getReportsDirectory"))
        .add("java", java())
        .add("dir", workingDirectory())
        .each("path", classPath())
        .add("tool-dir", Members.<File>call(mojo, "getSurefireTempDir"))
        .add(
            "tool-dir",
            new File(session.getLocalRepository().getBasedir(), "org/apache/maven/surefire"))
        .add("arg-line", argLine())
        .entries("variable", System.getenv())
        .entries("variable", get("environmentVariables"))
        .add("setting", "version", execution.getVersion())
        .add("setting", "providers", execution.getPlugin().getDependencies());
    describeProperties(launch);
    describeSettings(launch);
    return launch;
  }

  private void describeProperties(Launch launch) throws Exception {
    launch.entries("property", get("systemProperties"));
    File file = get("systemPropertiesFile");
    if (file != null && file.isFile()) {
      Properties fromFile = new Properties();
      try (InputStream in = new FileInputStream(file)) {
        fromFile.load(in);
      }
      launch.entries("property", fromFile);
    }
    launch.entries("property", get("systemPropertyVariables"));
    if (!Boolean.FALSE.equals(get("promoteUserPropertiesToSystemProperties"))) {
      Map<Object, Object> user = new TreeMap<>(session.getUserProperties());
      user.keySet().removeAll(Arrays.asList("test", "it.test", "maven.ext.class.path"));
      launch.entries("property", user);
    }
  }

  private void describeSettings(Launch launch) throws Exception {
    for (String name : SETTINGS) {
      Object value = get(name);
      launch.add(
          "setting", name, value instanceof Object[] ? Arrays.toString((Object[]) value) : value);
    }
    for (String name : new String[] {"includes", "excludes"}) {
      List<String> patterns = new ArrayList<>();
      if (get(name) != null) {
        patterns.addAll(get(name));
      }
      if (get(name + "File") != null) {
        patterns.addAll(Files.readAllLines(this.<File>get(name + "File").toPath()));
      }
      patterns.removeIf(pattern -> pattern == null || pattern.indexOf('#') < 1);
      launch.add("setting", name, patterns);
    }
    if (usesSuiteFiles()) {
      launch.add("setting", "suiteXmlFiles", Arrays.toString(this.<File[]>get("suiteXmlFiles")));
    }
  }

  /** Configures the execution for {@code step}, in place of any earlier one. */
  void apply(Step step) throws ReflectiveOperationException {
    restore();
    if (step.isDry()) {
      configure(execution, "skipTests", "true");
      return;
    }
    if (step.isolates()) {
      configure(execution, "reuseForks", "false");
    }
    if (step.needsOneJvm()) {
      configure(execution, "forkCount", "1");
    }
    if (step.agent() != null) {
      configure(execution, "argLine", (writtenArgLine() + " \"" + step.agent() + '"').trim());
    }
    if (!step.skipped().isEmpty()) {
      configure(execution, "failIfNoTests", "false");
      if (!usesSuiteFiles()) {
        exclude(step.skipped());
      }
    }
  }

  /** The text as it is written, so that Maven evaluates it once. */
  private String writtenArgLine() throws ReflectiveOperationException {
    return get("argLine") == null
        ? ""
        : execution.getConfiguration().getChild("argLine").getValue();
  }

  /**
   * Has Surefire fork its JVM, in which {@link ForkWitness} keeps the launch in {@code folder}.
   * Returns what else there is to know of it, or null if there is no test to run.
   */
  Launch witnessFork(File folder) throws Exception {
    Launch launch = describe();
    if (launch == null) {
      return null;
    }
    String own = Members.<File>call(mojo, "getSurefireTempDir").getPath();
    Files.write(new File(folder, "source").toPath(), Collections.singleton(own));
    URL jar = ForkWitness.class.getProtectionDomain().getCodeSource().getLocation();
    String agent = "-javaagent:" + new File(jar.toURI()) + "=" + folder;
    configure(execution, "argLine", '"' + agent + "\" " + writtenArgLine());
    configure(execution, "forkCount", "1");
    configure(execution, "reuseForks", "true");
    if (get("forkMode") != null) {
      configure(execution, "forkMode", "once");
    }
    String trouble = null;
    try {
      launchAgain();
    } catch (LifecycleExecutionException ended) {
      // Surefire takes the witness's end for a crash.
      trouble = ended.getMessage();
    }
    return new Launch(project.getBasedir(), execution.getGoal() + "@" + execution.getExecutionId())
        .add("fork", folder)
        .add("trouble", new File(folder, "cmdline").exists() ? null : trouble)
        .flag("isolated", isIsolated())
        .add("dir", workingDirectory())
        .each("test", usesSuiteFiles() ? scannedClasses() : null);
  }

  /** Has it run all classes but those {@code leftOut}. Returns the folder of its reports. */
  File prepareToJudge(List<String> leftOut) throws ReflectiveOperationException {
    configure(execution, "testFailureIgnore", "false");
    configure(execution, "disableXmlReport", "false");
    if (!leftOut.isEmpty()) {
      configure(execution, "failIfNoTests", "false");
      exclude(leftOut);
    }
    return Members.call(mojo, "getReportsDirectory");
  }

  private List<String> scannedClasses() throws ReflectiveOperationException {
    List<String> classes = new ArrayList<>();
    for (String place : new String[] {"scanDirectories", "scanDependencies"}) {
      Object found = Members.call(mojo, place);
      if (found != null) {
        classes.addAll(Members.call(found, "getClasses"));
      }
    }
    return classes;
  }

  private boolean isIsolated() throws ReflectiveOperationException {
    return Boolean.FALSE.equals(get("reuseForks")) || "always".equals(get("forkMode"));
  }

  private File workingDirectory() throws ReflectiveOperationException {
    return get("workingDirectory") == null ? project.getBasedir() : get("workingDirectory");
  }

  /** Gives the execution the configuration that the build has for it. */
  void restore() {
    execution.setConfiguration(ownConfiguration);
  }

  /** Runs the execution once more, as it is now configured. */
  void launchAgain() throws LifecycleExecutionException {
    try {
      component(session, BuildPluginManager.class).executeMojo(session, execution);
    } catch (Exception e) {
      throw new LifecycleExecutionException(execution, project, e);
    }
  }

  /** TestNG has one report for all its classes, where JUnit has one for each. */
  Step.Relaunch relaunch() {
    boolean hasTestNg = project.getArtifactMap().containsKey("org.testng:testng");
    return hasTestNg ? Step.Relaunch.WHOLE : Step.Relaunch.PART;
  }

  /**
   * Enters the skipped classes in Failsafe's summary, which the tests that run then add to. Without
   * them, {@code verify} might find no test, or go by the summary of an earlier build.
   */
  void summariseSkipped(int count) throws ReflectiveOperationException {
    ClassLoader failsafe = mojo.getClass().getClassLoader();
    Map<String, Object> context = Members.call(mojo, "getPluginContext");
    for (Method write : failsafe.loadClass(SUMMARY_WRITER).getMethods()) {
      if (write.getName().equals("writeSummary")) {
        Object result =
            write
                .getParameterTypes()[0]
                .getConstructor(int.class, int.class, int.class, int.class)
                .newInstance(count, 0, 0, count);
        File file = Members.call(mojo, "getSummaryFile");
        write.invoke(null, result, file, context.containsKey(SUMMARY_IS_OPEN));
        context.put(SUMMARY_IS_OPEN, SUMMARY_IS_OPEN);
        return;
      }
    }
    throw new NoSuchMethodException(SUMMARY_WRITER + ".writeSummary");
  }

  private void exclude(Iterable<String> classes) throws ReflectiveOperationException {
    List<String> patterns = new ArrayList<>();
    if (get("excludes") != null) {
      patterns.addAll(get("excludes"));
    }
    if (patterns.isEmpty() && get("excludesFile") == null) {
      patterns.add("**/*$*");
    }
    // A plain pattern would also match a class of the same name in a deeper package.
    StringJoiner names = new StringJoiner("|", "%regex[(", ")[.]class]");
    for (String name : classes) {
      names.add(Pattern.quote(name.replace('.', '/')).replace("$", "\\E\\x24\\Q"));
    }
    patterns.add(names.toString());
    Xpp3Dom excludes = configure(execution, "excludes", null);
    for (String pattern : patterns) {
      Xpp3Dom exclude = new Xpp3Dom("exclude");
      exclude.setValue(pattern);
      excludes.addChild(exclude);
    }
  }

  /** Replaces one parameter, for this execution only. */
  static Xpp3Dom configure(MojoExecution execution, String name, String value) {
    Xpp3Dom configuration = new Xpp3Dom("configuration");
    for (Xpp3Dom child : execution.getConfiguration().getChildren()) {
      if (!child.getName().equals(name)) {
        configuration.addChild(new Xpp3Dom(child));
      }
    }
    Xpp3Dom parameter = new Xpp3Dom(name);
    parameter.setValue(value);
    configuration.addChild(parameter);
    execution.setConfiguration(configuration);
    return parameter;
  }

  private boolean usesSuiteFiles() throws ReflectiveOperationException {
    File[] files = get("suiteXmlFiles");
    return files != null && files.length > 0 && get("test") == null;
  }

  private List<String> classPath() throws ReflectiveOperationException {
    Object path = Members.call(mojo, "generateTestClasspath");
    boolean wrapped = path.getClass().getSimpleName().equals("TestClassPath");
    return Members.call(wrapped ? Members.call(path, "toClasspath") : path, "getClassPath");
  }

  private String java() throws ReflectiveOperationException {
    String jvm = get("jvm");
    if (jvm != null && !jvm.isEmpty()) {
      return jvm;
    }
    Toolchain toolchain = Members.call(mojo, "getToolchain");
    return toolchain == null ? System.getProperty("java.home") : toolchain.findTool("java");
  }

  /** With Surefire's late {@code @{name}} replacement done. */
  private String argLine() throws ReflectiveOperationException {
    String line = get("argLine");
    Properties properties = project.getModel().getProperties();
    for (String name : properties.stringPropertyNames()) {
      line = line == null ? null : line.replace("@{" + name + "}", properties.getProperty(name));
    }
    return line;
  }

  private <T> T get(String parameter) throws ReflectiveOperationException {
    return Members.get(mojo, parameter);
  }

  @SuppressWarnings("deprecation") // An extension and a mojo share no other way to a component.
  private static <T> T component(MavenSession session, Class<T> role) throws Exception {
    return session.getContainer().lookup(role);
  }
}
