package dev.sievert.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.FieldVisitor;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Plants probes and hooks. It adds no member, branch or handler, so stack map frames stay as they
 * are. Most methods without hooks are left to {@link Prologues}.
 */
final class Instrumenter extends ClassVisitor {
  static final String PROBES = "dev/sievert/agent/Probes";

  /** Two operands, of which the second may be an array that is being filled. */
  private static final int STACK_OF_HOOK = 5;

  private final List<Hook> hooks;
  private final Set<Hook> planted = new HashSet<>();
  private final Integer placeholder;
  private final boolean decodeInitialiser;
  private final Map<String, String> fields = new HashMap<>();
  private final StringBuilder outline = new StringBuilder();
  private final List<Integer> prologues = new ArrayList<>();
  private String owner;
  private int methodCount;

  /** Whether some method needs more than a prologue. */
  private boolean needsRewriting;

  private Instrumenter(
      ClassWriter writer, List<Hook> hooks, Integer placeholder, boolean decodeInitialiser) {
    super(Opcodes.ASM9, writer);
    this.hooks = hooks;
    this.placeholder = placeholder;
    this.decodeInitialiser = decodeInitialiser;
  }

  static Instrumented instrument(byte[] original, List<Hook> known, boolean probes) {
    ClassReader reader = new ClassReader(original);
    List<Hook> hooks = known;
    if (FileHooks.isGuarded(reader.getClassName())) {
      hooks = new ArrayList<>(known);
      hooks.addAll(Guard.hooksForUnknown(reader, known));
    }
    if (!probes) {
      return rewrite(reader, hooks, false, false);
    }
    // Without a writer, this only looks at the methods.
    Instrumenter survey = new Instrumenter(null, hooks, 0, false);
    reader.accept(survey, ClassReader.SKIP_CODE | ClassReader.SKIP_DEBUG);
    Instrumented result;
    if (survey.needsRewriting) {
      result = rewrite(reader, hooks, true, false);
    } else {
      ConstantPool pool = new ConstantPool(original, reader);
      result = survey.addPrologues(pool, pool.addPlaceholder());
    }
    return result != null ? result : rewrite(reader, hooks, true, true);
  }

  /** Null if the static initialiser turns out to need decoding. */
  private static Instrumented rewrite(
      ClassReader reader, List<Hook> hooks, boolean probes, boolean decodeInitialiser) {
    ClassWriter writer = new ClassWriter(reader, 0);
    // The constant is overwritten later, so it must be one that the class does not use itself.
    int placeholder = Integer.MIN_VALUE / 3;
    while (probes && writer.newConst(placeholder) < reader.getItemCount()) {
      placeholder++;
    }
    Instrumenter instrumenter =
        new Instrumenter(writer, hooks, probes ? placeholder : null, decodeInitialiser);
    reader.accept(instrumenter, 0);
    byte[] bytes = writer.toByteArray();
    if (!probes) {
      return new Instrumented(bytes, 0, 0, instrumenter.outline.toString(), instrumenter.missing());
    }
    ConstantPool pool = new ConstantPool(bytes, new ClassReader(bytes));
    return instrumenter.addPrologues(pool, writer.newConst(placeholder));
  }

  /** The pool's constant {@code number} is to hold the number of the first method. */
  private Instrumented addPrologues(ConstantPool pool, int number) {
    Prologues planter = new Prologues(pool, owner, number, prologues);
    byte[] bytes = planter.plant();
    if (bytes == null) {
      return null;
    }
    int offset = planter.numberOffset();
    return new Instrumented(bytes, offset, methodCount, outline.toString(), missing());
  }

  private String missing() {
    StringBuilder methods = new StringBuilder();
    for (Hook hook : hooks) {
      if (hook.required && !planted.contains(hook)) {
        methods.append(hook.method).append(' ');
      }
    }
    return methods.toString().trim();
  }

  /** The JVM does not verify its own classes, so an operand that is not there would crash it. */
  private boolean hasFieldsOf(Hook hook, boolean isStatic) {
    for (String operand : hook.operands) {
      if (operand.startsWith(".") && (isStatic || !fields.containsKey(operand))) {
        return false;
      }
    }
    return true;
  }

  @Override
  public void visit(
      int version, int access, String name, String signature, String parent, String[] interfaces) {
    owner = name;
    outline.append(parent);
    super.visit(version, access, name, signature, parent, interfaces);
  }

  @Override
  public FieldVisitor visitField(
      int access, String name, String descriptor, String signature, Object value) {
    fields.put("." + name, descriptor);
    return super.visitField(access, name, descriptor, signature, value);
  }

  @Override
  public MethodVisitor visitMethod(
      int access, String name, String descriptor, String signature, String[] thrown) {
    MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
    prologues.add(Prologues.NONE);
    if ((access & (Opcodes.ACC_ABSTRACT | Opcodes.ACC_NATIVE)) != 0) {
      return next;
    }
    String method = name.concat(descriptor);
    boolean isStatic = (access & Opcodes.ACC_STATIC) != 0;
    List<Hook> matching = hooksFor(method, isStatic);
    if (placeholder == null) {
      return matching.isEmpty()
          ? next
          : new Planter(next, matching, -1, false, descriptor, isStatic);
    }
    outline.append('.').append(method);
    int index = methodCount++;
    boolean initialiser = name.equals("<clinit>");
    if (matching.isEmpty() && !(initialiser && decodeInitialiser) && index <= Short.MAX_VALUE) {
      prologues.set(prologues.size() - 1, index);
      return next;
    }
    needsRewriting = true;
    return new Planter(next, matching, index, initialiser, descriptor, isStatic);
  }

  /**
   * In its caller, this loop would have the JIT compiler optimise all of ASM's set-up of a method.
   */
  @DontInline
  private List<Hook> hooksFor(String method, boolean isStatic) {
    List<Hook> matching = new ArrayList<>(0);
    for (Hook hook : hooks) {
      boolean needsRunner = hook.event == Event.RUN || hook.event == Event.RAN;
      if (method.startsWith(hook.method)
          && hasFieldsOf(hook, isStatic)
          && !(needsRunner && isStatic)) {
        matching.add(hook);
        planted.add(hook);
      }
    }
    return matching;
  }

  private final class Planter extends MethodVisitor {
    private final List<Hook> matching;
    private final int index;
    private final boolean initialiser;
    private final String descriptor;
    private final boolean isStatic;

    Planter(
        MethodVisitor next,
        List<Hook> matching,
        int index,
        boolean initialiser,
        String descriptor,
        boolean isStatic) {
      super(Opcodes.ASM9, next);
      this.matching = matching;
      this.index = index;
      this.initialiser = initialiser;
      this.descriptor = descriptor;
      this.isStatic = isStatic;
    }

    @Override
    public void visitCode() {
      super.visitCode();
      plant(false, "initialising");
      if (index >= 0) {
        mv.visitLdcInsn(placeholder);
        push(index);
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "enter", "(II)V", false);
      }
    }

    @Override
    public void visitInsn(int opcode) {
      if (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN) {
        plant(true, "initialised");
      }
      super.visitInsn(opcode);
    }

    @Override
    public void visitMaxs(int stack, int locals) {
      super.visitMaxs(
          initialiser || !matching.isEmpty() ? stack + STACK_OF_HOOK : Math.max(stack, 2), locals);
    }

    private void plant(boolean atReturn, String initialiserProbe) {
      if (initialiser) {
        load(Hook.OWNER);
        mv.visitMethodInsn(
            Opcodes.INVOKESTATIC, PROBES, initialiserProbe, "(Ljava/lang/String;)V", false);
      }
      for (Hook hook : matching) {
        if (hook.atReturn != atReturn) {
          continue;
        }
        if (hook.event == Event.ANSWER_TRUE || hook.event == Event.ANSWER_FALSE) {
          push(hook.event == Event.ANSWER_TRUE ? 1 : 0);
          mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, "answer", "(ZZ)Z", false);
        } else {
          load(hook.operands[0]);
          load(hook.operands.length > 1 ? hook.operands[1] : null);
          push(hook.event.ordinal());
          mv.visitMethodInsn(
              Opcodes.INVOKESTATIC,
              PROBES,
              "event",
              "(Ljava/lang/Object;Ljava/lang/Object;I)V",
              false);
        }
      }
    }

    private void load(String operand) {
      if (operand == null) {
        mv.visitInsn(Opcodes.ACONST_NULL);
      } else if (operand.equals(Hook.RESULT)) {
        mv.visitInsn(Opcodes.DUP);
        box(Type.getReturnType(descriptor));
      } else if (operand.startsWith("=")) {
        mv.visitLdcInsn(operand.substring(1));
      } else if (operand.contains("/")) {
        loadArray(operand.split("/"));
      } else if (operand.equals(Hook.OWNER)) {
        mv.visitLdcInsn(owner.replace('/', '.'));
      } else if (operand.startsWith(".")) {
        mv.visitVarInsn(Opcodes.ALOAD, 0);
        mv.visitFieldInsn(Opcodes.GETFIELD, owner, operand.substring(1), fields.get(operand));
        box(Type.getType(fields.get(operand)));
      } else {
        loadSlot(Integer.parseInt(operand));
      }
    }

    private void loadArray(String[] operands) {
      push(operands.length);
      mv.visitTypeInsn(Opcodes.ANEWARRAY, "java/lang/Object");
      for (int i = 0; i < operands.length; i++) {
        mv.visitInsn(Opcodes.DUP);
        push(i);
        load(operands[i]);
        mv.visitInsn(Opcodes.AASTORE);
      }
    }

    /** No parameter before it may be a long or a double, which take two slots. */
    private void loadSlot(int slot) {
      int parameter = isStatic ? slot : slot - 1;
      Type type =
          parameter < 0 ? Type.getObjectType(owner) : Type.getArgumentTypes(descriptor)[parameter];
      mv.visitVarInsn(type.getOpcode(Opcodes.ILOAD), slot);
      box(type);
    }

    private void box(Type type) {
      if (type.getSort() == Type.BOOLEAN) {
        mv.visitMethodInsn(
            Opcodes.INVOKESTATIC, "java/lang/Boolean", "valueOf", "(Z)Ljava/lang/Boolean;", false);
      } else if (type.getSort() == Type.INT) {
        mv.visitMethodInsn(
            Opcodes.INVOKESTATIC, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;", false);
      }
    }

    private void push(int value) {
      if (value <= 5) {
        mv.visitInsn(Opcodes.ICONST_0 + value);
      } else if (value <= Short.MAX_VALUE) {
        mv.visitIntInsn(value <= Byte.MAX_VALUE ? Opcodes.BIPUSH : Opcodes.SIPUSH, value);
      } else {
        mv.visitLdcInsn(value);
      }
    }
  }
}
