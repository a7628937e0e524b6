package dev.sievert.agent;

import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;

/** The application contexts that Spring keeps from one test to the next. */
final class SpringContexts {
  private static final Map<Object, String> names =
      Collections.synchronizedMap(new WeakHashMap<Object, String>());

  private SpringContexts() {}

  /** Spring has handed this context, and with it its parents, to a test. */
  static void noteUse(Object context) throws ReflectiveOperationException {
    for (Object used = context; used != null; used = Reflection.call(used, "getParent")) {
      Inputs.note("context", nameOf(used));
    }
  }

  /** It is named after its beans, so that it has the same name whichever test comes first. */
  private static String nameOf(Object context) throws ReflectiveOperationException {
    String name = names.get(context);
    if (name == null) {
      String[] beans = ((String[]) Reflection.call(context, "getBeanDefinitionNames")).clone();
      Arrays.sort(beans);
      name = Integer.toHexString(Arrays.hashCode(beans));
      names.put(context, name);
    }
    return name;
  }
}
