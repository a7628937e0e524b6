package dev.sievert.client;

import java.lang.reflect.Field;
import java.lang.reflect.Method;

/** Reaches into a build tool's objects, whose classes differ between versions and class loaders. */
public final class Members {
  private Members() {}

  /** The value of a field, or null if this version has no such field. */
  @SuppressWarnings("unchecked")
  public static <T> T get(Object target, String name) throws ReflectiveOperationException {
    Field field = field(target, name);
    return field == null ? null : (T) field.get(target);
  }

  /** Sets a field, which must exist. */
  public static void set(Object target, String name, Object value)
      throws ReflectiveOperationException {
    Field field = field(target, name);
    if (field == null) {
      throw new NoSuchFieldException(name);
    }
    field.set(target, value);
  }

  /** Calls the method that has this name and this many parameters, which must exist. */
  @SuppressWarnings("unchecked")
  public static <T> T call(Object target, String name, Object... arguments)
      throws ReflectiveOperationException {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      for (Method method : type.getDeclaredMethods()) {
        if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
          method.setAccessible(true);
          return (T) method.invoke(target, arguments);
        }
      }
    }
    throw new NoSuchMethodException(target.getClass().getName() + "." + name);
  }

  private static Field field(Object target, String name) {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name)) {
          field.setAccessible(true);
          return field;
        }
      }
    }
    return null;
  }
}
