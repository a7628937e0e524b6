package dev.sievert.agent;

/** A loaded class lacks a hook, so the trace may lack anything. */
final class MissingHook extends Exception {
  private static final long serialVersionUID = 1;

  MissingHook(String className, String cause) {
    super("a hook is missing from " + className.replace('/', '.') + ": " + cause);
  }

  @Override
  public String toString() {
    return getMessage();
  }
}
