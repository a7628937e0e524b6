package dev.sievert.agent;

import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which classes have come by the transformer. The JVM passes over it, without a word, for a class
 * that is loaded before the agent, from inside the transformer, or with the stack nearly full.
 */
final class Census {
  private final Set<String> ofJdk = ConcurrentHashMap.newKeySet();
  private final Map<ClassLoader, Set<String>> ofOthers =
      Collections.synchronizedMap(new WeakHashMap<ClassLoader, Set<String>>());

  /** The names of the loader's classes that are accounted for. */
  Set<String> of(ClassLoader loader) {
    if (Transformer.isJdkLoader(loader)) {
      return ofJdk;
    }
    synchronized (ofOthers) {
      Set<String> names = ofOthers.get(loader);
      if (names == null) {
        names = ConcurrentHashMap.newKeySet();
        ofOthers.put(loader, names);
      }
      return names;
    }
  }
}
