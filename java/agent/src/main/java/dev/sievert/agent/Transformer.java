package dev.sievert.agent;

import java.io.File;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.net.URISyntaxException;
import java.net.URL;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Decides what each class gets: probes, hooks, or only a line saying that every test depends on it.
 */
final class Transformer implements ClassFileTransformer {
  private static final ClassLoader PLATFORM = platformLoader();
  private static final String[] UNTRACED = {
    "dev.sievert.client.",
    "org.ekstazi.Ekstazi",
    "jdk.internal.reflect.",
    "sun.reflect.",
    "jdk.proxy",
    "com.sun.proxy."
  };

  private final Instrumentation instrumentation;
  private final ClassCache cache;
  private final boolean collect;
  private final Hooks hooks;
  private final AtomicInteger nextMethod = new AtomicInteger();
  private final Set<String> seen = ConcurrentHashMap.newKeySet();
  private final Set<String> libraries = ConcurrentHashMap.newKeySet();
  private final Map<ClassLoader, Boolean> seesProbes =
      Collections.synchronizedMap(new WeakHashMap<ClassLoader, Boolean>());
  private final Map<ProtectionDomain, String> locations =
      Collections.synchronizedMap(new WeakHashMap<ProtectionDomain, String>());

  Transformer(Instrumentation instrumentation, ClassCache cache, boolean collect) {
    this.instrumentation = instrumentation;
    this.cache = cache;
    this.collect = collect;
    this.hooks = new Hooks(collect);
  }

  void install() throws UnmodifiableClassException {
    boolean muted = Dispatch.mute(true);
    // Classes loaded from inside a transformer are not transformed, so load those that it needs
    // first.
    cache.get("", new byte[0]);
    // Retransforming transformers run last, so JaCoCo still sees the class as it is on disk.
    instrumentation.addTransformer(this, true);
    List<Class<?>> loaded = new ArrayList<>();
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      if (hooks.of(type.getName().replace('.', '/')) != null) {
        loaded.add(type);
      }
    }
    if (!loaded.isEmpty()) {
      instrumentation.retransformClasses(loaded.toArray(new Class<?>[0]));
    }
    Dispatch.mute(muted);
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null || isJdkLoader(loader) && hooks.of(name) == null) {
      return null;
    }
    boolean muted = Dispatch.mute(true);
    try {
      return isJdkLoader(loader)
          ? instrument(name, bytes, hooks.of(name), false).bytes
          : transformApplicationClass(loader, name, locationOf(domain), bytes);
    } catch (Throwable fault) {
      Trace.fault = fault;
      return null;
    } finally {
      Dispatch.mute(muted);
    }
  }

  private byte[] transformApplicationClass(
      ClassLoader loader, String name, String location, byte[] bytes) {
    String className = name.replace('/', '.');
    seen.add(className);
    if (Caller.startsWithAny(className, UNTRACED)) {
      return null;
    }
    List<Hook> own = hooks.of(name);
    if (isLibrary(className, location)) {
      noteLibrary(className, location);
      return own != null && seesProbes(loader) ? instrument(name, bytes, own, false).bytes : null;
    }
    if (seesProbes(loader)) {
      try {
        Instrumented result = instrument(name, bytes, own == null ? Hooks.RUNNERS : own, collect);
        if (!collect) {
          return result.bytes;
        }
        int first = nextMethod.getAndAdd(result.methodCount);
        if (first + result.methodCount <= Probes.CAPACITY) {
          Trace.write("class", className, location, Integer.toString(first), result.outline);
          return result.numberedFrom(first);
        }
      } catch (RuntimeException tooLargeOrTooNew) {
        // It runs as it is.
      }
    }
    Trace.unprobed(className, location);
    return null;
  }

  private Instrumented instrument(String name, byte[] bytes, List<Hook> planted, boolean probes) {
    // One class's entries with and without probes must never be mistaken for each other.
    String key = name.concat(probes ? "+" : "-");
    Instrumented result = cache.get(key, bytes);
    if (result == null || (result.numberOffset != 0) != probes) {
      result = Instrumenter.instrument(bytes, planted, probes);
      cache.put(key, bytes, result);
    }
    return result;
  }

  /**
   * Notes the classes that never came by: loaded before the agent, or while it was transforming
   * another.
   */
  void reportUnseen() {
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      String name = type.getName();
      boolean generated =
          type.isArray() || name.indexOf('/') >= 0 || Caller.startsWithAny(name, UNTRACED);
      if (!isJdkLoader(type.getClassLoader()) && !generated && !seen.contains(name)) {
        String location = locationOf(type.getProtectionDomain());
        if (isLibrary(name, location)) {
          noteLibrary(name, location);
        } else {
          Trace.unprobed(name, location);
        }
      }
    }
  }

  private static boolean isLibrary(String className, String location) {
    return location.endsWith(".jar") && Caller.isInfrastructure(className);
  }

  private void noteLibrary(String className, String location) {
    if (libraries.add(location)) {
      Trace.write("library", className, location);
    }
  }

  static boolean isJdkLoader(ClassLoader loader) {
    return loader == null || loader == PLATFORM;
  }

  private static ClassLoader platformLoader() {
    ClassLoader loader = ClassLoader.getSystemClassLoader();
    while (loader.getParent() != null) {
      loader = loader.getParent();
    }
    return loader;
  }

  private boolean seesProbes(ClassLoader loader) {
    Boolean sees = seesProbes.get(loader);
    if (sees == null) {
      try {
        sees = Class.forName(Probes.class.getName(), false, loader) == Probes.class;
      } catch (ClassNotFoundException | LinkageError | RuntimeException hidden) {
        sees = false;
      }
      seesProbes.put(loader, sees);
    }
    return sees;
  }

  /** The jar or folder that classes come from, or the empty string. */
  private String locationOf(ProtectionDomain domain) {
    String location = locations.get(domain);
    if (location == null) {
      File file =
          domain == null || domain.getCodeSource() == null
              ? null
              : toFile(domain.getCodeSource().getLocation());
      location = file == null ? "" : file.getAbsolutePath();
      locations.put(domain, location);
    }
    return location;
  }

  static File toFile(URL url) {
    if (url == null || !url.getProtocol().equals("file")) {
      return null;
    }
    try {
      return new File(url.toURI());
    } catch (URISyntaxException | IllegalArgumentException unescaped) {
      return new File(url.getPath());
    }
  }
}
