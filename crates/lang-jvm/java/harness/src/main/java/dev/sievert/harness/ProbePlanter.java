package dev.sievert.harness;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Plants probes in the project's classes, those of its tests too. A probe is one call and no
 * branch, so the stack maps stay as they are, and nothing is added that reflection could see.
 */
final class ProbePlanter implements ClassFileTransformer {
  private static final String PROBES = "sievert_runtime/Probes";

  private static final List<String> SETTERS_OF_DEFAULTS =
      Arrays.asList(
          "java/lang/System.setProperty",
          "java/lang/System.clearProperty",
          "java/lang/System.setProperties",
          "java/lang/System.getProperties",
          "java/util/Locale.setDefault",
          "java/util/TimeZone.setDefault");

  private final Setup setup;
  private final References references;

  /** By class: its bytes without probes and with them, since each generation loads it again. */
  private final Map<String, byte[][]> planted = new ConcurrentHashMap<>();

  ProbePlanter(Setup setup, References references) {
    this.setup = setup;
    this.references = references;
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    Setup.ProjectClass known = name == null ? null : known(name);
    if (known == null || redefined != null) {
      return null;
    }
    byte[][] earlier = planted.get(name);
    if (earlier == null || !Arrays.equals(earlier[0], bytes)) {
      earlier = new byte[][] {bytes, plantOrRefuse(bytes, known)};
      planted.put(name, earlier);
    }
    return earlier[1];
  }

  private Setup.ProjectClass known(String internalName) {
    return setup.classes.get(internalName.replace('/', '.'));
  }

  /** The JVM would pass over an exception, and the class would run unseen. So it fails to load. */
  private byte[] plantOrRefuse(byte[] bytes, Setup.ProjectClass known) {
    Set<String> tooLarge = new HashSet<>();
    while (true) {
      try {
        return plant(bytes, known, tooLarge);
      } catch (MethodTooLargeException large) {
        if (!tooLarge.add(large.getMethodName())) {
          return new byte[1];
        }
      } catch (RuntimeException unreadable) {
        return new byte[1];
      }
    }
  }

  /** The methods that are {@code tooLarge} get probes only at their start and end. */
  private byte[] plant(byte[] bytes, Setup.ProjectClass known, Set<String> tooLarge) {
    ClassReader reader = new ClassReader(bytes);
    ClassWriter writer = new ClassWriter(reader, 0);
    reader.accept(
        new ClassVisitor(Opcodes.ASM9, writer) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] thrown) {
            MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
            return new Probed(next, known, name, !tooLarge.contains(name));
          }
        },
        0);
    return writer.toByteArray();
  }

  private final class Probed extends MethodVisitor {
    private final Setup.ProjectClass owner;
    private final String name;
    private final boolean hasRoom;
    private final Set<Label> passed = new HashSet<>();

    Probed(MethodVisitor next, Setup.ProjectClass owner, String name, boolean hasRoom) {
      super(Opcodes.ASM9, next);
      this.owner = owner;
      this.name = name;
      this.hasRoom = hasRoom;
    }

    private void call(String probe, int argument) {
      mv.visitLdcInsn(argument);
      mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, probe, "(I)V", false);
    }

    @Override
    public void visitCode() {
      super.visitCode();
      if (name.equals("<clinit>")) {
        call("beginInitialiser", owner.number);
      }
      call("enter", owner.methods.getOrDefault(name, owner.literal));
    }

    @Override
    public void visitInsn(int opcode) {
      if (opcode == Opcodes.RETURN && name.equals("<clinit>")) {
        call("endInitialiser", owner.number);
      }
      super.visitInsn(opcode);
    }

    @Override
    public void visitLabel(Label label) {
      passed.add(label);
      super.visitLabel(label);
    }

    /** Every loop has a jump backwards. */
    @Override
    public void visitJumpInsn(int opcode, Label target) {
      if (hasRoom && passed.contains(target)) {
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "step", "()V", false);
      }
      super.visitJumpInsn(opcode, target);
    }

    /** Reflection may take over from a class literal, as it does for an enum's constants. */
    @Override
    public void visitLdcInsn(Object value) {
      super.visitLdcInsn(value);
      if (hasRoom && value instanceof Type && ((Type) value).getSort() == Type.OBJECT) {
        Setup.ProjectClass named = known(((Type) value).getInternalName());
        if (named != null) {
          call("enter", named.literal);
        }
      }
    }

    @Override
    public void visitFieldInsn(int opcode, String type, String field, String descriptor) {
      boolean isStatic = opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC;
      Setup.ProjectClass named = isStatic && hasRoom ? known(type) : null;
      if (named == null
          || named == owner && name.equals("<clinit>") && owner.staticFields.containsKey(field)) {
        super.visitFieldInsn(opcode, type, field, descriptor);
        return;
      }
      // The read comes first, so that the field's class is initialised when the probe looks.
      mv.visitFieldInsn(Opcodes.GETSTATIC, type, field, descriptor);
      mv.visitLdcInsn(Type.getObjectType(type));
      mv.visitLdcInsn(references.numberOf(type, field));
      mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "touch", "(Ljava/lang/Class;I)V", false);
      if (opcode == Opcodes.PUTSTATIC) {
        mv.visitInsn(Type.getType(descriptor).getSize() == 2 ? Opcodes.POP2 : Opcodes.POP);
        super.visitFieldInsn(opcode, type, field, descriptor);
      }
    }

    @Override
    public void visitMethodInsn(
        int opcode, String type, String method, String descriptor, boolean isInterface) {
      String callee = type + "." + method;
      if (callee.equals("java/lang/System.exit")) {
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "exit", "(I)V", false);
        return;
      }
      if (callee.equals("java/lang/Runtime.exit") || callee.equals("java/lang/Runtime.halt")) {
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "exit", "(Ljava/lang/Runtime;I)V", false);
        return;
      }
      if (SETTERS_OF_DEFAULTS.contains(callee)) {
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "touchDefaults", "()V", false);
      }
      super.visitMethodInsn(opcode, type, method, descriptor, isInterface);
    }

    /** The largest probe has a field's value, a class and a number on the stack. */
    @Override
    public void visitMaxs(int stack, int locals) {
      super.visitMaxs(stack + 4, locals);
    }
  }
}
