package dev.sievert.agent;

/**
 * A class with its probes planted, but its methods not yet numbered: the same for every JVM, and so
 * cacheable.
 */
final class Instrumented {
  final byte[] bytes;

  /**
   * Where the constant lies that holds the number of the first method, or 0 for a class without
   * probes.
   */
  final int numberOffset;

  final int methodCount;

  /**
   * The superclass, then each probed method's name and descriptor, separated by dots, which no name
   * holds.
   */
  final String outline;

  /** The methods that must have a hook and have none, separated by spaces. */
  final String missing;

  Instrumented(byte[] bytes, int numberOffset, int methodCount, String outline, String missing) {
    this.missing = missing;
    this.bytes = bytes;
    this.numberOffset = numberOffset;
    this.methodCount = methodCount;
    this.outline = outline;
  }

  byte[] numberedFrom(int firstMethod) {
    for (int i = 0; i < 4; i++) {
      bytes[numberOffset + i] = (byte) (firstMethod >>> (24 - 8 * i));
    }
    return bytes;
  }
}
