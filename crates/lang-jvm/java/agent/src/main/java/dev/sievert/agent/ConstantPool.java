package dev.sievert.agent;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.objectweb.asm.ClassReader;

/**
 * Adds constants at the end of a class's pool (JVMS 4.4). ASM's writer would first decode all those
 * that it has. Each method that adds one returns its index.
 */
final class ConstantPool {
  private static final int COUNT_AT = 8;
  private static final int UTF8 = 1;
  private static final int INTEGER = 3;
  private static final int CLASS = 7;
  private static final int STRING = 8;
  private static final int METHOD = 10;
  private static final int NAME_AND_TYPE = 12;

  private final ByteArrayOutputStream added = new ByteArrayOutputStream();
  private final byte[] bytes;
  private final int end;
  private int count;

  /** The {@code reader} is that of the {@code bytes}. */
  ConstantPool(byte[] bytes, ClassReader reader) {
    this.bytes = bytes;
    end = reader.header;
    count = reader.getItemCount();
  }

  /** An integer whose value is written later. */
  int addPlaceholder() {
    return add(INTEGER, 0, 0);
  }

  int addString(String value) {
    return add(STRING, addText(value));
  }

  int addClass(String internalName) {
    return add(CLASS, addText(internalName));
  }

  int addMethod(int owner, String name, String descriptor) {
    return add(METHOD, owner, add(NAME_AND_TYPE, addText(name), addText(descriptor)));
  }

  private int add(int tag, int... shorts) {
    added.write(tag);
    for (int value : shorts) {
      added.write(value >> 8);
      added.write(value);
    }
    return count++;
  }

  private int addText(String text) {
    added.write(UTF8);
    try {
      new DataOutputStream(added).writeUTF(text);
    } catch (IOException tooLong) {
      throw new IllegalArgumentException(tooLong);
    }
    return count++;
  }

  /** The whole class, with the new constants. */
  byte[] toByteArray() {
    if (count > Character.MAX_VALUE) {
      throw new IndexOutOfBoundsException("the class has no room for the constants of probes");
    }
    return ByteBuffer.allocate(bytes.length + added.size())
        .put(bytes, 0, end)
        .put(added.toByteArray())
        .put(bytes, end, bytes.length - end)
        .putChar(COUNT_AT, (char) count)
        .array();
  }
}
