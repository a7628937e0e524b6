package dev.sievert.agent;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Optional;

/**
 * Tells apart the methods of JUnit Jupiter. Other engines, suites and class templates have their
 * own ways to pass things from one method to the next, so their classes stay whole.
 */
final class JupiterMethods {
  private static final String DESCRIPTORS = "org.junit.jupiter.engine.descriptor.";
  private static final String PARALLEL = "junit.jupiter.execution.parallel.enabled";

  /** The set-up of a nested class could then run during another's method. */
  private static volatile boolean isParallel;

  private JupiterMethods() {}

  /** For an engine that is about to execute {@code request}. */
  static void readConfiguration(Object request) throws ReflectiveOperationException {
    if (TestMethods.areFollowed) {
      Object configuration = Reflection.call(request, "getConfigurationParameters");
      Optional<?> value = (Optional<?>) Reflection.call(configuration, "get", PARALLEL);
      isParallel |= value.isPresent() && Boolean.parseBoolean(value.get().toString().trim());
    }
  }

  static boolean isMethod(Object node) {
    switch (node.getClass().getName()) {
      case DESCRIPTORS + "TestMethodTestDescriptor":
      case DESCRIPTORS + "TestFactoryTestDescriptor":
      case DESCRIPTORS + "TestTemplateTestDescriptor":
        return true;
      default:
        return false;
    }
  }

  /** Whether it is one run of a parameterised or repeated method. */
  static boolean isInvocation(Object node) {
    return node.getClass().getName().equals(DESCRIPTORS + "TestTemplateInvocationTestDescriptor");
  }

  /** For a method's {@code task}, which is about to prepare it. */
  static void begin(Object node, Object task) throws ReflectiveOperationException {
    if (isParallel || !TestMethods.mayBegin()) {
      return;
    }
    Object holder = JunitPlatform.parentOf(node);
    Object outermost = holder;
    while (is(outermost, "NestedClassTestDescriptor")) {
      outermost = JunitPlatform.parentOf(outermost);
    }
    String test = is(outermost, "ClassTestDescriptor") ? JunitPlatform.testOf(outermost) : null;
    if (test == null) {
      return;
    }
    String name = ((Method) Reflection.call(node, "getTestMethod")).getName();
    String method = JunitPlatform.className(holder) + "#" + name;
    if (TestMethods.isToBeSkipped(test, method) && Skipper.takeOver(task)) {
      TestMethods.noteSkipped(test, method);
    } else {
      TestMethods.begin(node, test, method);
    }
  }

  private static boolean is(Object node, String kind) {
    return node != null && node.getClass().getName().equals(DESCRIPTORS.concat(kind));
  }

  /**
   * Stands in for the node of a method that is left out. The node itself would make an instance of
   * the class before it asked whether to skip.
   */
  private static final class Skipper implements InvocationHandler {
    private final Object node;
    private final Object skipResult;

    private Skipper(Object node, Object skipResult) {
      this.node = node;
      this.skipResult = skipResult;
    }

    /** Where the task's field cannot be reached, the method runs. */
    static boolean takeOver(Object task) {
      try {
        Field field = task.getClass().getDeclaredField("node");
        field.setAccessible(true);
        Class<?> type = field.getType();
        Object skipResult =
            FailFast.skipResult(task, "Sievert: nothing that it depends on has changed");
        Skipper skipper = new Skipper(field.get(task), skipResult);
        field.set(
            task, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, skipper));
        return true;
      } catch (ReflectiveOperationException | RuntimeException inaccessible) {
        return false;
      }
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      switch (method.getName()) {
        case "prepare":
          return arguments[0];
        case "shouldBeSkipped":
          return skipResult;
        case "cleanUp":
        case "nodeSkipped":
          return null;
        default:
          try {
            return method.invoke(node, arguments);
          } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
          }
      }
    }
  }
}
