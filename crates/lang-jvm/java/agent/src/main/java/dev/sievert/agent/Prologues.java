package dev.sievert.agent;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;

/**
 * Puts an entry probe in front of methods, without decoding their instructions. Decoding them all
 * with ASM makes its loop hot, and optimising that loop costs the JIT compiler about two seconds.
 *
 * <p>Jumps are relative, and a prologue's length is a multiple of four, which keeps switches
 * aligned. So only the tables that hold offsets change (JVMS 4.7.3).
 *
 * <p>A static initialiser also needs a probe at each return. Those that fill large tables have no
 * branches, and so just one return, at the end.
 */
final class Prologues {
  /** In place of a method's index: it gets no prologue. */
  static final int NONE = -1;

  private static final int LDC_W = 19;
  private static final int MOST_GROWTH = 27;
  private static final String REPORT = "(Ljava/lang/String;)V";
  private static final int SAME_LOCALS_ONE_ITEM = 64;
  private static final int SAME_LOCALS_ONE_ITEM_EXTENDED = 247;
  private static final int SAME_EXTENDED = 251;
  private static final int FULL = 255;
  private static final int OBJECT = 7;
  private static final int UNINITIALIZED = 8;

  private final ClassReader reader;
  private final char[] text;
  private final ByteBuffer in;
  private final ByteBuffer out;
  private final List<Integer> indices;
  private final int number;
  private final int className;
  private final int enter;
  private final int initialising;
  private final int initialised;
  private boolean hasFrames;
  private boolean initialiserMayBranch;

  /**
   * The entry probe's arguments are the pool's constant {@code number}, and one index for each
   * method of the file.
   */
  Prologues(ConstantPool pool, String owner, int number, List<Integer> indices) {
    this.indices = indices;
    this.number = number;
    className = pool.addString(owner.replace('/', '.'));
    int probes = pool.addClass(Instrumenter.PROBES);
    enter = pool.addMethod(probes, "enter", "(II)V");
    initialising = pool.addMethod(probes, "initialising", REPORT);
    initialised = pool.addMethod(probes, "initialised", REPORT);
    in = ByteBuffer.wrap(pool.toByteArray());
    out = ByteBuffer.allocate(in.capacity() + indices.size() * MOST_GROWTH);
    reader = new ClassReader(in.array());
    text = new char[reader.getMaxStringLength()];
  }

  /** The class with its probes, or null if its static initialiser may return in other places. */
  byte[] plant() {
    copy(reader.header + 6);
    copy(2 * copyShort());
    for (int fields = copyShort(); fields > 0; fields--) {
      member(NONE);
    }
    copyShort();
    for (int index : indices) {
      member(index);
    }
    copy(in.remaining());
    return initialiserMayBranch ? null : Arrays.copyOf(out.array(), out.position());
  }

  /** Where the value of the constant {@code number} lies. Planting does not move the pool. */
  int numberOffset() {
    return reader.getItem(number);
  }

  private void member(int index) {
    int nameAt = in.position() + 2;
    copy(6);
    for (int attributes = copyShort(); attributes > 0; attributes--) {
      if (index != NONE && attributeName().equals("Code")) {
        int start = beginAttribute();
        code(index, reader.readUTF8(nameAt, text).equals("<clinit>"));
        fillLength(start);
      } else {
        copy(6 + in.getInt(in.position() + 2));
      }
    }
  }

  private void code(int index, boolean initialiser) {
    int stack = in.getChar();
    out.putChar((char) Math.max(initialiser ? stack + 1 : stack, 2));
    copyShort();
    int start = out.putInt(0).position();
    if (initialiser) {
      report(initialising);
    }
    entryProbe(index);
    final int shift = out.position() - start;
    copy(in.getInt());
    if (initialiser) {
      int last = out.position() - 1;
      initialiserMayBranch |= out.get(last) != (byte) Opcodes.RETURN;
      // The tables may point to either end of the return, so both must stay between instructions.
      out.put(last, (byte) Opcodes.NOP);
      report(initialised);
      out.put((byte) Opcodes.RETURN);
    }
    if (out.position() - start > Character.MAX_VALUE) {
      throw new IndexOutOfBoundsException("the method has no room for a probe");
    }
    fillLength(start);
    table(shift, 3, 1);
    hasFrames = false;
    codeAttributes(shift);
    // From Java 7 on, whatever follows a return or is jumped to has a frame (JVMS 4.10.1.6).
    initialiserMayBranch |= initialiser && (hasFrames || reader.readShort(6) < Opcodes.V1_7);
  }

  private void entryProbe(int index) {
    out.put((byte) LDC_W).putChar((char) number);
    if (index <= Byte.MAX_VALUE) {
      out.put((byte) Opcodes.BIPUSH).put((byte) index);
    } else {
      out.put((byte) Opcodes.SIPUSH).putChar((char) index);
      out.put((byte) Opcodes.NOP).put((byte) Opcodes.NOP).put((byte) Opcodes.NOP);
    }
    out.put((byte) Opcodes.INVOKESTATIC).putChar((char) enter);
  }

  private void report(int probe) {
    out.put((byte) LDC_W).putChar((char) className);
    out.put((byte) Opcodes.INVOKESTATIC).putChar((char) probe);
  }

  /** Those that no JVM reads, such as annotations of casts, are left out. */
  private void codeAttributes(int shift) {
    int countAt = out.position();
    int kept = 0;
    for (int attributes = copyShort(); attributes > 0; attributes--) {
      String name = attributeName();
      int start = beginAttribute();
      if (name.equals("StackMapTable")) {
        hasFrames = true;
        frames(shift);
      } else if (name.equals("LineNumberTable")) {
        table(shift, 1, 1);
      } else if (name.equals("LocalVariableTable") || name.equals("LocalVariableTypeTable")) {
        table(shift, 1, 4);
      } else {
        in.position(in.position() + in.getInt(in.position() - 4));
        out.position(start - 6);
        continue;
      }
      fillLength(start);
      kept++;
    }
    out.putChar(countAt, (char) kept);
  }

  /** A table whose rows are some offsets and then some other shorts. */
  private void table(int shift, int offsets, int others) {
    for (int rows = copyShort(); rows > 0; rows--) {
      for (int column = 0; column < offsets + others; column++) {
        out.putChar((char) (in.getChar() + (column < offsets ? shift : 0)));
      }
    }
  }

  /** Each frame gives its distance from the one before, so only the first moves (JVMS 4.7.4). */
  private void frames(int shift) {
    for (int frame = 0, count = copyShort(); frame < count; frame++) {
      int type = in.get() & 0xff;
      boolean isShort = type < SAME_LOCALS_ONE_ITEM_EXTENDED;
      int distance = isShort ? type % SAME_LOCALS_ONE_ITEM : in.getChar();
      int longType = type < SAME_LOCALS_ONE_ITEM ? SAME_EXTENDED : type;
      longType = Math.max(longType, SAME_LOCALS_ONE_ITEM_EXTENDED);
      if (isShort && frame > 0) {
        out.put((byte) type);
      } else {
        out.put((byte) longType).putChar((char) (distance + (frame == 0 ? shift : 0)));
      }
      if (longType == FULL) {
        types(copyShort(), shift);
        types(copyShort(), shift);
      } else {
        types(longType == SAME_LOCALS_ONE_ITEM_EXTENDED ? 1 : longType - SAME_EXTENDED, shift);
      }
    }
  }

  private void types(int count, int shift) {
    for (int left = count; left > 0; left--) {
      byte tag = in.get();
      out.put(tag);
      if (tag == OBJECT || tag == UNINITIALIZED) {
        out.putChar((char) (in.getChar() + (tag == UNINITIALIZED ? shift : 0)));
      }
    }
  }

  private String attributeName() {
    return reader.readUTF8(in.position(), text);
  }

  private int beginAttribute() {
    copy(6);
    return out.position();
  }

  /** Fills in the length that stands before the given place. */
  private void fillLength(int start) {
    out.putInt(start - 4, out.position() - start);
  }

  private int copyShort() {
    char value = in.getChar();
    out.putChar(value);
    return value;
  }

  private void copy(int length) {
    out.put(in.array(), in.position(), length);
    in.position(in.position() + length);
  }
}
