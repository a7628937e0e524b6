package dev.sievert.javac;

import com.sun.source.tree.Tree;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import javax.lang.model.element.Name;

/** Reads a node through the getters of its interface, whichever version of Java brought that. */
final class Getters {
  private static final Map<Tree.Kind, List<Method>> BY_KIND = new EnumMap<>(Tree.Kind.class);

  private Getters() {}

  /** The name or the label that the node declares or uses, or null. */
  static String nameOf(Tree tree) {
    for (Method getter : gettersOf(tree)) {
      if (getter.getReturnType() == Name.class) {
        Object name = call(getter, tree);
        return name == null ? null : name.toString();
      }
    }
    return null;
  }

  /** What {@code child} is to its parent, such as {@code Condition} for {@code getCondition}. */
  static String roleOf(Tree child, Tree parent) {
    Method onlyList = null;
    int lists = 0;
    for (Method getter : gettersOf(parent)) {
      if (getter.getReturnType() == List.class) {
        onlyList = getter;
        lists++;
      } else if (call(getter, parent) == child) {
        return role(getter);
      }
    }
    // Searching a long list for each of its members would take long.
    if (lists == 1 || parent.getKind() == Tree.Kind.NEW_ARRAY) {
      return lists == 1 ? role(onlyList) : "Elements";
    }
    for (Method getter : gettersOf(parent)) {
      Object members = getter.getReturnType() == List.class ? call(getter, parent) : null;
      if (members != null && ((List<?>) members).contains(child)) {
        return role(getter);
      }
    }
    return null;
  }

  private static String role(Method getter) {
    return getter.getName().substring("get".length());
  }

  private static List<Method> gettersOf(Tree tree) {
    return BY_KIND.computeIfAbsent(tree.getKind(), Getters::find);
  }

  private static List<Method> find(Tree.Kind kind) {
    List<Method> getters = new ArrayList<>();
    Class<?> type = kind.asInterface() == null ? Tree.class : kind.asInterface();
    for (Method method : type.getMethods()) {
      Class<?> result = method.getReturnType();
      boolean isOfUse =
          result == List.class || result == Name.class || Tree.class.isAssignableFrom(result);
      if (isOfUse && method.getParameterCount() == 0) {
        getters.add(method);
      }
    }
    getters.sort(Comparator.comparing(Method::getName));
    return getters;
  }

  private static Object call(Method getter, Tree tree) {
    try {
      return getter.invoke(tree);
    } catch (ReflectiveOperationException fault) {
      throw new IllegalStateException(fault);
    }
  }
}
