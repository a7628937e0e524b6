package dev.sievert.harness;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;

/**
 * Reads a field of any class. It goes through {@code Unsafe}, since opening the JDK's packages to
 * reflection would open them to the tests too.
 */
final class Slot {
  private static final Object UNSAFE = unsafe();
  private static final Map<Class<?>, MethodHandle> GETTERS = new HashMap<>();
  private static final MethodHandle GET_OBJECT = getter(Object.class);

  private final Field field;

  /** Null where {@code Unsafe} refuses, as it does for records and lambdas. */
  private MethodHandle getter;

  private Object base;
  private long offset;

  Slot(Field field) {
    this.field = field;
    try {
      boolean isStatic = Modifier.isStatic(field.getModifiers());
      base = isStatic ? ask("staticFieldBase") : null;
      offset = (Long) ask(isStatic ? "staticFieldOffset" : "objectFieldOffset");
      getter = field.getType().isPrimitive() ? getter(field.getType()) : GET_OBJECT;
    } catch (ReflectiveOperationException refused) {
      getter = null;
    }
  }

  /** The {@code owner} is null for a static field. What cannot be read counts as null. */
  Object read(Object owner) {
    try {
      if (getter == GET_OBJECT) {
        return (Object) GET_OBJECT.invokeExact(owner == null ? base : owner, offset);
      }
      if (getter != null) {
        return (Object) getter.invokeExact(owner == null ? base : owner, offset);
      }
      field.setAccessible(true);
      return field.get(owner);
    } catch (Throwable closed) {
      return null;
    }
  }

  private Object ask(String question) throws ReflectiveOperationException {
    return UNSAFE.getClass().getMethod(question, Field.class).invoke(UNSAFE, field);
  }

  private static synchronized MethodHandle getter(Class<?> type) {
    return GETTERS.computeIfAbsent(type, Slot::findGetter);
  }

  private static MethodHandle findGetter(Class<?> type) {
    String simple = type.getSimpleName();
    String name = "get" + Character.toUpperCase(simple.charAt(0)) + simple.substring(1);
    MethodType signature = MethodType.methodType(type, Object.class, long.class);
    try {
      MethodHandle getter =
          MethodHandles.publicLookup().findVirtual(UNSAFE.getClass(), name, signature);
      return getter.bindTo(UNSAFE).asType(signature.changeReturnType(Object.class));
    } catch (ReflectiveOperationException missing) {
      throw new IllegalStateException(missing);
    }
  }

  private static Object unsafe() {
    try {
      Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      return instance.get(null);
    } catch (ReflectiveOperationException missing) {
      throw new IllegalStateException(missing);
    }
  }
}
