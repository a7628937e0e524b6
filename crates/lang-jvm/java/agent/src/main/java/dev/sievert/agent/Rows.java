package dev.sievert.agent;

import java.util.ArrayList;
import java.util.List;

/**
 * The hooks of one class, while a table is written.
 *
 * <p>Methods are separated by spaces. The JDK's must exist, unless marked: {@code name@9} must
 * exist from Java 9 on, and {@code name?} is one that only some releases have.
 */
final class Rows {
  /** The feature release of this JVM, such as 8 or 17. */
  static final int JAVA = javaVersion();

  final List<Hook> hooks = new ArrayList<>();
  private final boolean ofJdk;

  Rows(boolean ofJdk) {
    this.ofJdk = ofJdk;
  }

  Rows entry(String methods, Event event, String... operands) {
    return add(methods, false, event, operands);
  }

  Rows exit(String methods, Event event, String... operands) {
    return add(methods, true, event, operands);
  }

  Rows around(String method, Event before, Event after, String operand) {
    return entry(method, before, operand).exit(method, after, operand);
  }

  private Rows add(String methods, boolean atReturn, Event event, String[] operands) {
    for (String marked : methods.split(" ")) {
      String method = marked;
      boolean required = ofJdk;
      int since = marked.indexOf('@');
      if (marked.endsWith("?")) {
        method = marked.substring(0, marked.length() - 1);
        required = false;
      } else if (since >= 0) {
        method = marked.substring(0, since);
        required = JAVA >= Integer.parseInt(marked.substring(since + 1));
      }
      hooks.add(new Hook(method, atReturn, required, event, operands));
    }
    return this;
  }

  private static int javaVersion() {
    String version = System.getProperty("java.specification.version");
    return Integer.parseInt(version.startsWith("1.") ? version.substring(2) : version);
  }
}
