package dev.sievert.agent;

import static dev.sievert.agent.Hook.OWNER;
import static dev.sievert.agent.Hook.RESULT;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The table of hooks. A row that names a method which one version lacks does nothing there. */
final class Hooks {
  private static final String RUN_4 = "run(Lorg/junit/runner/notification/RunNotifier;)V";
  private static final String RUN_3 = "run(Ljunit/framework/TestResult;)V";
  private static final String SUITE = "suite()Ljunit/framework/Test";

  /** Hooks for any class at all, since projects and libraries bring runners of their own. */
  static final List<Hook> RUNNERS =
      Arrays.asList(
          new Hook(RUN_4, false, Event.RUN, "0", "1"),
          new Hook(RUN_4, true, Event.RAN, "0"),
          new Hook(RUN_3, false, Event.RUN, "0", "1"),
          new Hook(RUN_3, true, Event.RAN, "0"),
          new Hook(SUITE, false, Event.BUILD_RUNNER, OWNER),
          new Hook(SUITE, true, Event.RUNNER_BUILT, RESULT));

  private final Map<String, List<Hook>> byClass = new HashMap<>();
  private List<Hook> current;

  Hooks(boolean collect) {
    junit();
    testNg();
    if (collect) {
      files();
      classes();
      surroundings();
    }
  }

  /** The hooks of a class, by internal name, or null. */
  List<Hook> of(String className) {
    return byClass.get(className);
  }

  private void files() {
    in("java/io/FileInputStream").entry("<init>(Ljava/io/File;)", Event.READ, "1");
    in("java/io/FileOutputStream")
        .entry("<init>(Ljava/io/File;Z)", Event.OPEN_FOR_OUTPUT, "1", "2");
    in("java/io/RandomAccessFile")
        .entry("<init>(Ljava/io/File;Ljava/lang/String;", Event.OPEN_WITH_MODE, "1", "2");
    in("java/io/File")
        .entry(
            "exists( isFile( isDirectory( canRead( canWrite( canExecute( length( lastModified(",
            Event.STAT,
            "0")
        .entry("list( listFiles(", Event.LIST, "0")
        .entry("createNewFile( mkdir(", Event.MAKE, "0")
        .entry("delete(", Event.WRITE, "0")
        .entry("renameTo(", Event.MOVE, "0", "1")
        .exit("createTempFile(", Event.MADE, RESULT);
    in("sun/nio/fs/UnixFileSystemProvider")
        .entry(
            "newByteChannel( newFileChannel( newAsynchronousFileChannel(",
            Event.OPEN_WITH_OPTIONS,
            "1",
            "2")
        .entry(
            "checkAccess( exists( isDirectory( isRegularFile( isReadable( isWritable(",
            Event.STAT,
            "1")
        .entry(
            "isExecutable( readAttributes getFileAttributeView( readSymbolicLink(", Event.STAT, "1")
        .entry("newDirectoryStream(", Event.LIST, "1")
        .entry("createDirectory( createSymbolicLink(", Event.MAKE, "1")
        .entry("createLink(", Event.COPY, "2", "1")
        .entry("implDelete(", Event.WRITE, "1")
        .entry("copy(", Event.COPY, "1", "2")
        .entry("move(", Event.MOVE, "1", "2");
    in("sun/nio/fs/UnixPath").entry("toRealPath(", Event.STAT, "0");
    in("java/util/zip/ZipFile")
        .entry("<init>(Ljava/io/File;ILjava/nio/charset/Charset;)", Event.READ, "1")
        .entry("entries( stream( jarEntries( jarStream( entryNameStream(", Event.READ_ARCHIVE, "0");
    in("sun/net/www/protocol/jar/JarURLConnection")
        .entry("connect(", Event.READ_ARCHIVE_ENTRY, "0");
  }

  private void classes() {
    in("java/lang/Class")
        .entry("forName(Ljava/lang/String;", Event.LOOK_UP, "0")
        .entry("forName(Ljava/lang/Module;", Event.LOOK_UP, "1")
        .entry(
            "privateGetDeclared privateGetPublic annotationData( getGenericInfo(",
            Event.REFLECT,
            "0")
        .entry(
            "getDeclaredClasses( getDeclaringClass( getEnclosingClass( getRecordComponents(",
            Event.REFLECT,
            "0")
        .entry(
            "getPermittedSubclasses( getAnnotatedSuperclass( getAnnotatedInterfaces(",
            Event.REFLECT,
            "0")
        .entry(
            "getEnumConstantsShared( enumConstantDirectory( getNestMembers(", Event.REFLECT, "0");
    in("java/lang/invoke/MethodHandles$Lookup")
        .entry("findStatic( findVirtual( findConstructor( findSpecial(", Event.REFLECT, "1")
        .entry("findGetter( findVarHandle(", Event.REFLECT, "1");
    in("java/lang/reflect/Field")
        .entry("getFieldAccessor( getOverrideFieldAccessor(", Event.ACCESS_FIELD, "0");
    in("java/lang/ClassLoader")
        .entry("loadClass(Ljava/lang/String;)", Event.LOOK_UP, "1")
        .entry("getResource( getResources(", Event.RESOURCE, "1");
    in("jdk/internal/loader/BuiltinClassLoader")
        .entry(
            "findResource(Ljava/lang/String;Ljava/lang/String;) findResourceAsStream(",
            Event.RESOURCE,
            "2");
    in("java/util/ResourceBundle").entry("getBundle(", Event.BUNDLE, "0");
    in("java/lang/StackTraceElement").entry("getLineNumber(", Event.READ_LINE_NUMBER, "0");
  }

  private void surroundings() {
    // Until Java 9, Properties inherited most of these.
    boolean java8 = System.getProperty("java.specification.version").startsWith("1.");
    in(java8 ? "java/util/Hashtable" : "java/util/Properties")
        .entry("get( getOrDefault( containsKey(", Event.GET_PROPERTY, "0", "1")
        .entry("put( putIfAbsent( remove( replace( compute merge(", Event.SET_PROPERTY, "0", "1")
        .entry(
            "keys( keySet( entrySet( values( elements( forEach( clone( toString(",
            Event.LIST_PROPERTIES,
            "0");
    in("java/util/Properties")
        .entry("getProperty(Ljava/lang/String;)", Event.GET_PROPERTY, "0", "1");
    in("java/lang/System")
        .entry("setProperties(", Event.REPLACE_PROPERTIES, "0")
        .entry("getenv()", Event.GET_ENVIRONMENT, OWNER);
    in("java/lang/ProcessEnvironment$StringEnvironment")
        .entry("get( containsKey(", Event.GET_VARIABLE, "1")
        .entry("entrySet( keySet( values( size( containsValue(", Event.LIST_VARIABLES, "0");
    in("java/util/Locale").entry("setDefault(", Event.SET_DEFAULT, OWNER);
    in("java/util/TimeZone").entry("setDefault(", Event.SET_DEFAULT, OWNER);
    in("java/lang/ProcessImpl").entry("start(", Event.START_PROCESS, "0", "2");
    in("java/lang/Runtime").entry("load0( loadLibrary0(", Event.LOAD_LIBRARY, "1", "2");
    in("jdk/internal/foreign/abi/AbstractLinker").entry("downcallHandle(", Event.LINK_NATIVE, "0");
    in("java/lang/ApplicationShutdownHooks").entry("runHooks(", Event.SHUT_DOWN, OWNER);
    in("java/net/ServerSocket").exit("bind(", Event.LISTEN, "0");
    in("sun/nio/ch/ServerSocketChannelImpl").exit("bind(", Event.LISTEN, "0");
    in("java/net/Socket").entry("connect(", Event.CONNECT, "1");
    in("sun/nio/ch/SocketChannelImpl").entry("connect( blockingConnect(", Event.CONNECT, "1");
    in("sun/nio/ch/UnixAsynchronousSocketChannelImpl").entry("implConnect(", Event.CONNECT, "1");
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
      in(runner).current.addAll(RUNNERS);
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
        .around("execute()", Event.NODE_WORK, Event.NODE_REST, ".testDescriptor");
    exit("checkWhetherSkipped()V", Event.NODE_CHECKED, ".testDescriptor", "0");
    entry("requiredSkipResult(", Event.NODE_CHECKED, ".testDescriptor", "0");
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

  private Hooks in(String className) {
    if (!byClass.containsKey(className)) {
      byClass.put(className, new ArrayList<Hook>());
    }
    current = byClass.get(className);
    return this;
  }

  private Hooks entry(String methods, Event event, String... operands) {
    for (String method : methods.split(" ")) {
      current.add(new Hook(method, false, event, operands));
    }
    return this;
  }

  private Hooks exit(String method, Event event, String... operands) {
    current.add(new Hook(method, true, event, operands));
    return this;
  }

  private void around(String method, Event before, Event after, String operand) {
    entry(method, before, operand).exit(method, after, operand);
  }
}
