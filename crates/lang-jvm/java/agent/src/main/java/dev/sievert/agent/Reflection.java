package dev.sievert.agent;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Calls test frameworks, whose classes the boot loader cannot see. */
final class Reflection {
  private static final ClassValue<Map<String, Method>> METHODS =
      new ClassValue<Map<String, Method>>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private Reflection() {}

  /**
   * Calls the public method that has this name and takes exactly the classes of these arguments.
   */
  @DontInline
  static Object call(Object target, String name, Object... arguments)
      throws ReflectiveOperationException {
    Map<String, Method> known = METHODS.get(target.getClass());
    Method method = known.get(name);
    if (method == null) {
      Class<?>[] parameters = new Class<?>[arguments.length];
      for (int i = 0; i < arguments.length; i++) {
        parameters[i] = arguments[i].getClass();
      }
      method = find(target.getClass(), name, parameters);
      if (method == null) {
        throw new NoSuchMethodException(target.getClass().getName() + "." + name);
      }
      known.put(name, method);
    }
    return method.invoke(target, arguments);
  }

  /** Calls the public method that has this name and one parameter of the type named. */
  static void callWith(Object target, String name, String parameter, Object argument)
      throws ReflectiveOperationException {
    Class<?> type = Class.forName(parameter, false, target.getClass().getClassLoader());
    find(target.getClass(), name, new Class<?>[] {type}).invoke(target, argument);
  }

  /**
   * Calls a getter without listing the methods of its class, some of which may need an absent
   * library.
   */
  static Object get(Object target, String name, String returnType)
      throws ReflectiveOperationException {
    Class<?> type = target.getClass();
    MethodType signature =
        MethodType.methodType(Class.forName(returnType, false, type.getClassLoader()));
    try {
      return MethodHandles.publicLookup().findVirtual(type, name, signature).invoke(target);
    } catch (Throwable thrown) {
      throw new ReflectiveOperationException(thrown);
    }
  }

  /** Finds the topmost declaration: on the module path, only that one is sure to be exported. */
  private static Method find(Class<?> type, String name, Class<?>[] parameters) {
    if (type == null) {
      return null;
    }
    Method method = find(type.getSuperclass(), name, parameters);
    for (Class<?> implemented : type.getInterfaces()) {
      method = method != null ? method : find(implemented, name, parameters);
    }
    if (method != null || !Modifier.isPublic(type.getModifiers())) {
      return method;
    }
    try {
      return type.getMethod(name, parameters);
    } catch (NoSuchMethodException absent) {
      return null;
    }
  }
}
