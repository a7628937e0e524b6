package sievert_runtime;

/** One JSON object, written field by field. No library may join the tests' class path for this. */
public final class Json {
  private final StringBuilder fields = new StringBuilder();

  /**
   * Adds a field, unless the value is null or false. It may be a number, a string, another object,
   * or an {@code Iterable} of any of these.
   */
  public Json put(String name, Object value) {
    if (value != null && !Boolean.FALSE.equals(value)) {
      if (fields.length() > 0) {
        fields.append(',');
      }
      fields.append('"').append(name).append("\":");
      write(value);
    }
    return this;
  }

  private void write(Object value) {
    if (value instanceof String) {
      quote((String) value);
    } else if (value instanceof Iterable) {
      fields.append('[');
      String separator = "";
      for (Object item : (Iterable<?>) value) {
        fields.append(separator);
        write(item);
        separator = ",";
      }
      fields.append(']');
    } else {
      fields.append(value);
    }
  }

  private void quote(String text) {
    fields.append('"');
    for (char character : text.toCharArray()) {
      if (character < ' ' || character == '"' || character == '\\') {
        fields.append("\\u00").append(Character.forDigit(character >> 4, 16));
        fields.append(Character.forDigit(character & 15, 16));
      } else {
        fields.append(character);
      }
    }
    fields.append('"');
  }

  @Override
  public String toString() {
    return "{" + fields + "}";
  }
}
