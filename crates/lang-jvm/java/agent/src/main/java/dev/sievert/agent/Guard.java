package dev.sievert.agent;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Finds the methods of a guarded class that reach the file system in a way that no table knows. */
final class Guard extends ClassVisitor {
  private static final String FILE_SYSTEM = "java/io/FileSystem";

  private final String owner;
  private final List<Hook> known;
  private final Set<String> natives = new HashSet<>();
  private final List<Hook> added = new ArrayList<>();

  private Guard(String owner, List<Hook> known) {
    super(Opcodes.ASM9);
    this.owner = owner;
    this.known = known;
  }

  /**
   * A hook for each such method, which makes its callers always run. An unknown native method that
   * other classes can call gets one too: it can never be planted, and so is reported as missing.
   */
  static List<Hook> hooksForUnknown(ClassReader reader, List<Hook> known) {
    Guard guard = new Guard(reader.getClassName(), known);
    // The first pass finds the native methods, and the second the calls to them.
    reader.accept(guard, ClassReader.SKIP_CODE);
    reader.accept(guard, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
    return guard.added;
  }

  @Override
  public MethodVisitor visitMethod(
      int access, String name, String descriptor, String signature, String[] thrown) {
    final String method = name.concat(descriptor);
    if ((access & Opcodes.ACC_NATIVE) != 0) {
      boolean isShared = (access & Opcodes.ACC_PRIVATE) == 0;
      if (natives.add(method) && isShared && !FileHooks.isHarmless(owner, name)) {
        addHook(method);
      }
      return null;
    }
    if (isHooked(known, method)) {
      return null;
    }
    return new MethodVisitor(Opcodes.ASM9) {
      @Override
      public void visitMethodInsn(
          int opcode, String calleeOwner, String callee, String calleeDescriptor, boolean onType) {
        boolean isGuarded =
            calleeOwner.equals(FILE_SYSTEM)
                || calleeOwner.equals(owner) && natives.contains(callee.concat(calleeDescriptor));
        if (isGuarded && !FileHooks.isHarmless(owner, callee) && !isHooked(added, method)) {
          addHook(method);
        }
      }
    };
  }

  private void addHook(String method) {
    String name = owner.replace('/', '.') + "." + method.substring(0, method.indexOf('('));
    String text = "=calls " + name + ", which Sievert does not know";
    added.add(new Hook(method, false, true, Event.UNTRACEABLE, text));
  }

  private static boolean isHooked(List<Hook> hooks, String method) {
    for (Hook hook : hooks) {
      if (!hook.atReturn && method.startsWith(hook.method)) {
        return true;
      }
    }
    return false;
  }
}
