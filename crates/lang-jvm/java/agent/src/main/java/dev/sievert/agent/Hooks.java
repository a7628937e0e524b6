package dev.sievert.agent;

import static dev.sievert.agent.Hook.OWNER;
import static dev.sievert.agent.Hook.RESULT;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The table of hooks, with {@link FileHooks}. Frameworks come in many versions, so a row that names
 * a method which one of them lacks does nothing there; its tests then show as strays.
 */
final class Hooks {
  private static final String RUN_4 = "run(Lorg/junit/runner/notification/RunNotifier;)V";
  private static final String RUN_3 = "run(Ljunit/framework/TestResult;)V";
  private static final String SUITE = "suite()Ljunit/framework/Test";

  /** Hooks for any class at all, since projects and libraries bring runners of their own. */
  static final List<Hook> RUNNERS =
      new Rows(false)
          .entry(RUN_4 + " " + RUN_3, Event.RUN, "0", "1")
          .exit(RUN_4 + " " + RUN_3, Event.RAN, "0")
          .entry(SUITE, Event.BUILD_RUNNER, OWNER)
          .exit(SUITE, Event.RUNNER_BUILT, RESULT)
          .hooks;

  /** By the names that {@link Class#getName} gives. */
  private final Map<String, Rows> byClass = new HashMap<>();

  Hooks(boolean collect) {
    junit();
    testNg();
    // A hooked class of a framework is cached under one key, so it has the same hooks in every run.
    methods();
    if (collect) {
      FileHooks.addTo(this);
      classes();
      surroundings();
      in("org/springframework/test/context/cache/DefaultCacheAwareContextLoaderDelegate")
          .exit("loadContext(", Event.USE_SPRING_CONTEXT, RESULT);
    }
  }

  /** The hooks of a class, or null. */
  List<Hook> of(String className) {
    Rows rows = byClass.get(className);
    return rows == null ? null : rows.hooks;
  }

  Set<String> classNames() {
    return byClass.keySet();
  }

  private void classes() {
    inJdk("java/lang/Class")
        .entry("forName(Ljava/lang/String;", Event.LOOK_UP, "0")
        .entry("forName(Ljava/lang/Module;@9", Event.LOOK_UP, "1")
        .entry(
            "privateGetDeclared privateGetPublic annotationData( getGenericInfo(",
            Event.REFLECT,
            "0")
        .entry(
            "getDeclaredClasses( getDeclaringClass( getEnclosingClass( getRecordComponents(@16",
            Event.REFLECT,
            "0")
        .entry(
            "getPermittedSubclasses(@17 getAnnotatedSuperclass( getAnnotatedInterfaces(",
            Event.REFLECT,
            "0")
        .entry(
            "getEnumConstantsShared( enumConstantDirectory( getNestMembers(@11",
            Event.REFLECT,
            "0");
    inJdk("java/lang/invoke/MethodHandles$Lookup")
        .entry("findStatic( findVirtual( findConstructor( findSpecial(", Event.REFLECT, "1")
        .entry("findGetter( findVarHandle(@9", Event.REFLECT, "1");
    inJdk("java/lang/reflect/Field")
        .entry("getFieldAccessor( getOverrideFieldAccessor(@18", Event.ACCESS_FIELD, "0");
    inJdk("java/lang/ClassLoader")
        .entry("loadClass(Ljava/lang/String;)", Event.LOOK_UP, "1")
        .entry("getResource( getResources(", Event.RESOURCE, "1");
    inJdk("jdk/internal/loader/BuiltinClassLoader")
        .entry(
            "findResource(Ljava/lang/String;Ljava/lang/String;) findResourceAsStream(",
            Event.RESOURCE,
            "2");
    inJdk("java/util/ResourceBundle").entry("getBundle(", Event.BUNDLE, "0");
    inJdk("java/lang/StackTraceElement").entry("getLineNumber(", Event.READ_LINE_NUMBER, "0");
    if (Rows.JAVA >= 14) {
      // Filling in the stack trace again computes the message first, from the old one.
      inJdk("java/lang/NullPointerException")
          .entry("getMessage(", Event.READ_NULL_MESSAGE, "0")
          .entry("fillInStackTrace(@15", Event.READ_NULL_MESSAGE, "0", ".extendedMessageState");
    }
  }

  private void surroundings() {
    // Until Java 9, Properties inherited most of these.
    inJdk(Rows.JAVA == 8 ? "java/util/Hashtable" : "java/util/Properties")
        .entry("get( getOrDefault( containsKey(", Event.GET_PROPERTY, "0", "1")
        .entry("put( putIfAbsent( remove( replace( compute merge(", Event.SET_PROPERTY, "0", "1")
        .entry(
            "keys( keySet( entrySet( values( elements( forEach( clone( toString(",
            Event.LIST_PROPERTIES,
            "0");
    inJdk("java/util/Properties")
        .entry("getProperty(Ljava/lang/String;)", Event.GET_PROPERTY, "0", "1");
    inJdk("java/lang/System")
        .entry("setProperties(", Event.REPLACE_PROPERTIES, "0")
        .entry("getenv()", Event.GET_ENVIRONMENT, OWNER);
    inJdk("java/lang/ProcessEnvironment$StringEnvironment")
        .entry("get( containsKey(", Event.GET_VARIABLE, "1")
        .entry("entrySet( keySet( values( size( containsValue(", Event.LIST_VARIABLES, "0");
    inJdk("java/util/Locale").entry("setDefault(", Event.SET_DEFAULT, OWNER);
    inJdk("java/util/TimeZone").entry("setDefault(", Event.SET_DEFAULT, OWNER);
    inJdk("java/lang/ProcessImpl").entry("start(", Event.START_PROCESS, "0", "2");
    inJdk("java/lang/Runtime").entry("load0( loadLibrary0(", Event.LOAD_LIBRARY, "1", "2");
    inJdk("jdk/internal/foreign/abi/AbstractLinker")
        .entry("downcallHandle(", Event.UNTRACEABLE, "=calls native code");
    inJdk("sun/instrument/InstrumentationImpl")
        .entry(
            "addTransformer(Ljava/lang/instrument/ClassFileTransformer;Z)",
            Event.ADD_TRANSFORMER,
            "2");
    inJdk("java/lang/ApplicationShutdownHooks").entry("runHooks(", Event.SHUT_DOWN, OWNER);
    inJdk("java/net/ServerSocket").exit("bind(", Event.LISTEN, "0");
    inJdk("sun/nio/ch/ServerSocketChannelImpl").exit("bind(", Event.LISTEN, "0");
    inJdk("java/net/Socket").entry("connect(", Event.CONNECT, "1");
    inJdk("sun/nio/ch/SocketChannelImpl").entry("connect( blockingConnect(?", Event.CONNECT, "1");
    inJdk("sun/nio/ch/UnixAsynchronousSocketChannelImpl").entry("implConnect(", Event.CONNECT, "1");
  }

  private void junit() {
    String runners =
        "org/junit/runners/ParentRunner org/junit/internal/runners/JUnit38ClassRunner"
            + " org/junit/internal/runners/JUnit4ClassRunner"
            + " org/junit/internal/runners/ErrorReportingRunner"
            + " org/junit/internal/builders/IgnoredClassRunner org/mockito/junit/MockitoJUnitRunner"
            + " org/mockito/runners/MockitoJUnitRunner org/junit/platform/runner/JUnitPlatform"
            + " junit/framework/TestSuite junit/framework/JUnit4TestAdapter"
            + " junit/extensions/TestSetup";
    for (String runner : runners.split(" ")) {
      in(runner).hooks.addAll(RUNNERS);
    }
    in("junit/framework/TestSuite")
        .entry("<init>(Ljava/lang/Class;)", Event.BUILD_RUNNER, "1")
        .exit("<init>(Ljava/lang/Class;)", Event.RUNNER_BUILT, "0");
    in("junit/framework/TestResult")
        .entry("startTest(", Event.TEST_STARTED, "0")
        .entry("addError( addFailure(", Event.TEST_FAILED, "0");
    in("org/junit/runners/model/RunnerBuilder")
        .entry("safeRunnerForClass(", Event.BUILD_RUNNER, "1")
        .exit("safeRunnerForClass(", Event.RUNNER_BUILT, RESULT);
    in("org/junit/runner/notification/RunNotifier")
        .entry("fireTestStarted(", Event.TEST_STARTED, "0")
        .entry("fireTestFailure(", Event.TEST_FAILED, "0", "1");
    in("org/junit/platform/launcher/core/ExecutionListenerAdapter")
        .exit("<init>(Lorg/junit/platform/launcher/TestPlan;", Event.PLAN, "1")
        .entry("executionStarted(", Event.NODE_STARTED, "1", "0")
        .entry("executionSkipped(", Event.NODE_SKIPPED, "1", "0")
        .entry("executionFinished(", Event.NODE_FINISHED, "1", "2");
    in("org/junit/platform/engine/support/hierarchical/NodeTestTask")
        .entry("execute()", Event.NODE_WORK, ".testDescriptor", "0")
        .exit("execute()", Event.NODE_REST, ".testDescriptor")
        .exit("checkWhetherSkipped()V", Event.NODE_CHECKED, ".testDescriptor", "0")
        .entry("requiredSkipResult(", Event.NODE_CHECKED, ".testDescriptor", "0");
    for (String engine :
        new String[] {
          "org/junit/platform/engine/support/hierarchical/HierarchicalTestEngine",
          "org/junit/vintage/engine/VintageTestEngine"
        }) {
      in(engine).entry("execute(", Event.ARRANGE_NODES, "1");
    }
    for (String folder : new String[] {"util", "api/util"}) {
      in("org/apache/maven/surefire/" + folder + "/DefaultRunOrderCalculator")
          .entry("orderTestClasses(Ljava/util/List;", Event.ARRANGE_CLASSES, "1");
    }
    in("org/junit/platform/suite/engine/SuiteTestDescriptor")
        .around("discover()", Event.WORK, Event.REST, ".suiteClass");
  }

  private void testNg() {
    in("org/testng/TestNG").around("run()V", Event.TESTNG_STARTED, Event.TESTNG_FINISHED, "0");
    in("org/testng/TestRunner")
        .entry("initMethods()", Event.TESTNG_FIND_CLASSES, ".m_testClassesFromXml", "0")
        .entry("run()V", Event.TESTNG_TEST_RAN, "0");
    in("org/testng/internal/ClassImpl")
        .around("getDefaultInstance(", Event.WORK, Event.REST, ".m_class");
    for (String folder : new String[] {"org/testng/internal/", "org/testng/internal/invokers/"}) {
      in(folder + "TestMethodWorker")
          .around("run()V", Event.TESTNG_WORK, Event.TESTNG_REST, ".m_methodInstances");
    }
  }

  /** Those of JUnit Jupiter come with the nodes of the JUnit Platform. */
  private void methods() {
    String ofMethod = "(Lorg/junit/runners/model/FrameworkMethod;";
    in("org/junit/runners/BlockJUnit4ClassRunner")
        .entry("runChild" + ofMethod, Event.METHOD_STARTED, "1", "0")
        .exit("runChild" + ofMethod, Event.METHOD_FINISHED, "1")
        .exit("isIgnored" + ofMethod + ")Z", Event.ANSWER_TRUE);
    for (String folder : new String[] {"org/testng/internal/", "org/testng/internal/invokers/"}) {
      in(folder + "TestMethodWorker")
          .around("invokeTestMethods(", Event.TESTNG_METHOD_STARTED, Event.METHOD_FINISHED, "1");
    }
    in("org/testng/internal/MethodHelper")
        .exit(
            "isEnabled(Ljava/lang/reflect/Method;Lorg/testng/internal/annotations/IAnnotationFinder;)Z",
            Event.ANSWER_FALSE);
  }

  /** The rows of a class of the JDK, by its internal name. */
  Rows inJdk(String className) {
    return rowsOf(className, true);
  }

  private Rows in(String className) {
    return rowsOf(className, false);
  }

  private Rows rowsOf(String internalName, boolean ofJdk) {
    String className = internalName.replace('/', '.');
    if (!byClass.containsKey(className)) {
      byClass.put(className, new Rows(ofJdk));
    }
    return byClass.get(className);
  }
}
