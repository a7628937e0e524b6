package dev.sievert.client;

import java.io.File;
import java.util.Map;

/**
 * A build tool's description of the test JVMs that it is about to start. The keys are those that
 * src/jvm/launch.rs reads. Nothing in this package is public API.
 */
public final class Launch {
  private final StringBuilder lines = new StringBuilder();

  /** Describes the tests named {@code suite} of the module in the folder {@code module}. */
  public Launch(File module, String suite) {
    add("module", module.getAbsolutePath()).add("suite", suite);
  }

  /** Adds one line, unless a value is null. */
  public Launch add(String key, Object... values) {
    StringBuilder line = new StringBuilder(key);
    for (Object value : values) {
      if (value == null) {
        return this;
      }
      line.append('\t')
          .append(value.toString().replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n"));
    }
    lines.append(line).append('\n');
    return this;
  }

  /** Adds a line with no value, if {@code condition} holds. */
  public Launch flag(String key, boolean condition) {
    return condition ? add(key) : this;
  }

  /** Adds a line for each value. */
  public Launch each(String key, Iterable<?> values) {
    if (values != null) {
      for (Object value : values) {
        add(key, value);
      }
    }
    return this;
  }

  /** Adds a line for each entry; a later one replaces an earlier one of the same name. */
  public Launch entries(String key, Map<?, ?> entries) {
    if (entries != null) {
      for (Map.Entry<?, ?> entry : entries.entrySet()) {
        add(key, entry.getKey(), entry.getValue() == null ? "" : entry.getValue());
      }
    }
    return this;
  }

  @Override
  public String toString() {
    return lines.toString();
  }
}
