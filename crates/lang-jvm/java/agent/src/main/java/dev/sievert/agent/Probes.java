package dev.sievert.agent;

/** The methods that instrumented code calls. */
public final class Probes {
  /** Classes loaded after this many methods have been numbered get no probes. */
  static final int CAPACITY = 1 << 21;

  /** Whether each method has been entered since the last boundary. */
  static final boolean[] ENTERED = new boolean[CAPACITY];

  private Probes() {}

  /** A method was entered. Its number is the sum of the arguments, which the JIT compiler folds. */
  public static void enter(int firstMethod, int index) {
    if (!ENTERED[firstMethod + index]) {
      Trace.entered(firstMethod + index);
    }
  }

  /** A static initialiser starts. */
  public static void initialising(String className) {
    Trace.boundary("init", className);
  }

  /** A static initialiser returns. */
  public static void initialised(String className) {
    Trace.boundary("ready", className);
  }

  /** A framework has worked out whether to leave out a test method. It does so on {@code skip}. */
  public static boolean answer(boolean own, boolean skip) {
    return TestMethods.takeSkip() ? skip : own;
  }

  /** A hook in the JDK or in a test framework was reached. */
  public static void event(Object first, Object second, int event) {
    Dispatch.dispatch(event, first, second);
  }
}
