package sievert_runtime;

/** What the probes call that the harness plants in each class of the project as it is loaded. */
public final class Probes {
  /** Hears of what happens too seldom for its cost to matter. */
  public interface Listener {
    /** A static field is about to be used, for the first time since {@link #TOUCHED} was reset. */
    void touch(Class<?> owner, int reference);

    /** A system property or another default of the JVM is about to be set. */
    void touchDefaults();

    void beginInitialiser(int type);

    void endInitialiser(int type);

    /** The steps that were in {@link #fuel} are spent. It must add more, or throw. */
    void refuel();

    /** It must throw. */
    void exit(int status);
  }

  /** By method: how often it has been entered. */
  public static final int[] ENTERED = new int[takeSize("sievert.methods")];

  /** By reference to a static field. */
  public static final boolean[] TOUCHED = new boolean[takeSize("sievert.references")];

  public static Listener listener;

  /** Threads share it without a lock, so a step may get lost. */
  public static int fuel;

  private Probes() {}

  /** Reads a system property, and hides it from the tests. */
  static int takeSize(String property) {
    String size = System.clearProperty(property);
    if (size == null) {
      throw new IllegalStateException("only Sievert's harness can run its schemata");
    }
    return Integer.parseInt(size);
  }

  public static void enter(int method) {
    ENTERED[method]++;
    step();
  }

  public static void step() {
    if (--fuel < 0) {
      listener.refuel();
    }
  }

  public static void touch(Class<?> owner, int reference) {
    if (!TOUCHED[reference]) {
      listener.touch(owner, reference);
    }
  }

  public static void touchDefaults() {
    listener.touchDefaults();
  }

  public static void beginInitialiser(int type) {
    listener.beginInitialiser(type);
  }

  public static void endInitialiser(int type) {
    listener.endInitialiser(type);
  }

  /** Stands for {@code System.exit}. */
  public static void exit(int status) {
    listener.exit(status);
  }

  /** Stands for {@code exit} and {@code halt} of {@code Runtime}. */
  public static void exit(Runtime runtime, int status) {
    listener.exit(status);
  }
}
