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
import java.util.HashSet;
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

  /** Hooked classes that the transformer, or a class loader that it asks, may be first to use. */
  private static final String[] NEEDED_TO_TRANSFORM = {
    "java.io.RandomAccessFile",
    "java.io.FileOutputStream",
    "java.util.zip.ZipFile",
    "sun.nio.fs.UnixNativeDispatcher",
    "sun.nio.fs.UnixFileAttributes",
    "sun.net.www.protocol.jar.JarURLConnection"
  };

  private final Instrumentation instrumentation;
  private final ClassCache cache;
  private final boolean collect;
  private final Hooks hooks;
  private final AtomicInteger nextMethod = new AtomicInteger();
  private final Census census = new Census();

  /** The hooked classes of the JDK whose code another agent may have changed since this one did. */
  private final Set<String> doubtful = ConcurrentHashMap.newKeySet();

  private final Set<String> libraries = ConcurrentHashMap.newKeySet();
  private final Map<ClassLoader, Boolean> seesProbes =
      Collections.synchronizedMap(new WeakHashMap<ClassLoader, Boolean>());
  private final Map<ProtectionDomain, String> locations =
      Collections.synchronizedMap(new WeakHashMap<ProtectionDomain, String>());

  private volatile boolean isInstalled;
  private volatile boolean hasLaterTransformer;
  private volatile boolean hasNewClasses;

  Transformer(Instrumentation instrumentation, ClassCache cache, boolean collect) {
    this.instrumentation = instrumentation;
    this.cache = cache;
    this.collect = collect;
    this.hooks = new Hooks(collect);
  }

  /** Ends when every loaded class has its hooks. */
  void install() throws ClassNotFoundException, UnmodifiableClassException {
    boolean muted = Dispatch.mute(true);
    if (collect) {
      for (String className : NEEDED_TO_TRANSFORM) {
        Class.forName(className, false, null);
      }
    }
    // Retransforming transformers run last, so JaCoCo still sees the class as it is on disk.
    instrumentation.addTransformer(this, true);
    // Transforming some classes may load others, which the JVM then does not offer.
    Set<Class<?>> tried = new HashSet<>();
    for (List<Class<?>> unhooked = unhooked(); tried.addAll(unhooked); unhooked = unhooked()) {
      instrumentation.retransformClasses(unhooked.toArray(new Class<?>[0]));
    }
    isInstalled = true;
    Dispatch.mute(muted);
  }

  private List<Class<?>> unhooked() {
    List<Class<?>> unhooked = new ArrayList<>();
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      String name = type.getName();
      if (hooks.of(name) != null && !census.of(type.getClassLoader()).contains(name)) {
        unhooked.add(type);
      }
    }
    return unhooked;
  }

  /** From now on, another agent has the last word on each class that is loaded. */
  void noteLaterTransformer() {
    hasLaterTransformer = true;
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    hasNewClasses = true;
    if (name == null) {
      return null;
    }
    String className = name.replace('/', '.');
    if (isJdkLoader(loader) && hooks.of(className) == null) {
      return null;
    }
    boolean muted = Dispatch.mute(true);
    long started = System.nanoTime();
    try {
      byte[] transformed =
          isJdkLoader(loader)
              ? transformJdkClass(className, redefined != null, bytes)
              : transformApplicationClass(loader, className, locationOf(domain), bytes);
      census.of(loader).add(className);
      return transformed;
    } catch (Throwable fault) {
      Trace.fault = fault;
      return null;
    } finally {
      Trace.ownNanos.addAndGet(System.nanoTime() - started);
      Dispatch.mute(muted);
    }
  }

  private byte[] transformJdkClass(String className, boolean isRedefined, byte[] bytes) {
    Instrumented result = instrument(className, bytes, hooks.of(className), false);
    if (!result.missing.isEmpty()) {
      Trace.fault = new MissingHook(className, "it has no place for " + result.missing);
    }
    if (isInstalled && (isRedefined || hasLaterTransformer)) {
      doubtful.add(className);
    }
    return result.bytes;
  }

  private byte[] transformApplicationClass(
      ClassLoader loader, String className, String location, byte[] bytes) {
    if (Origins.isUntraced(className, location)) {
      return null;
    }
    List<Hook> own = hooks.of(className);
    if (isLibrary(className, location)) {
      noteLibrary(className, location);
      boolean getsHooks = own != null && seesProbes(loader);
      return getsHooks ? instrument(className, bytes, own, false).bytes : null;
    }
    if (collect && Origins.looksInternal(className)) {
      // The look-up that led here was taken for one of the JDK's.
      Trace.touch("lookup", className, Caller.TEST);
    }
    if (seesProbes(loader)) {
      try {
        Instrumented result =
            instrument(className, bytes, own == null ? Hooks.RUNNERS : own, collect);
        if (!collect) {
          return result.bytes;
        }
        int first = nextMethod.getAndAdd(result.methodCount);
        if (first + result.methodCount <= Probes.CAPACITY) {
          Trace.write("class", className, location, Integer.toString(first), result.outline);
          return result.numberedFrom(first);
        }
      } catch (RuntimeException tooLargeOrTooNew) {
        // It runs as it is, and every test depends on all of it.
      }
      if (own != null) {
        Trace.fault = new MissingHook(className, "the class cannot be instrumented");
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

  /** For the end of each test, whose pass is recorded even if the JVM then crashes. */
  void checkNewClasses() {
    if (hasNewClasses) {
      checkClasses();
    }
  }

  /** Checks that each loaded class has its hooks, and notes those that never got their probes. */
  void checkClasses() {
    hasNewClasses = false;
    boolean muted = Dispatch.mute(true);
    try {
      // The classes of one loader come in a row, and the census takes a lock to find a loader.
      ClassLoader loader = null;
      Set<String> accounted = census.of(null);
      for (Class<?> type : instrumentation.getAllLoadedClasses()) {
        if (type.getClassLoader() != loader) {
          loader = type.getClassLoader();
          accounted = census.of(loader);
        }
        if (isJdkLoader(loader)) {
          if (hooks.of(type.getName()) != null) {
            checkJdkClass(type);
          }
        } else if (!accounted.contains(type.getName())) {
          checkApplicationClass(type, accounted);
        }
      }
    } catch (Throwable fault) {
      // An earlier fault is likely to be the cause of this one.
      if (Trace.fault == null) {
        Trace.fault = fault;
      }
    } finally {
      Dispatch.mute(muted);
    }
  }

  private void checkJdkClass(Class<?> type) throws MissingHook, ReflectiveOperationException {
    String name = type.getName();
    if (!census.of(null).contains(name)) {
      throw new MissingHook(name, "the JVM loaded it without asking the agent");
    }
    if (doubtful.remove(name)) {
      Proof.of(type, hooks.of(name), instrumentation);
    }
  }

  private void checkApplicationClass(Class<?> type, Set<String> accounted) throws MissingHook {
    String name = type.getName();
    boolean isGenerated = type.isArray() || name.indexOf('/') >= 0;
    if (isGenerated || !accounted.add(name)) {
      return;
    }
    if (hooks.of(name) != null) {
      throw new MissingHook(name, "the JVM loaded it without asking the agent");
    }
    String location = locationOf(type.getProtectionDomain());
    if (Origins.isUntraced(name, location)) {
      return;
    }
    if (isLibrary(name, location)) {
      noteLibrary(name, location);
    } else {
      Trace.write("unprobed", name, location);
    }
  }

  private static boolean isLibrary(String className, String location) {
    return Origins.settle(className, location).isInfrastructure() && location.endsWith(".jar");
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
