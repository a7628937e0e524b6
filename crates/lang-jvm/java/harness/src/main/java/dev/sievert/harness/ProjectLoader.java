package dev.sievert.harness;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Enumeration;

/** Loads the project's classes once more. Its libraries stay those of the JVM, which are warm. */
final class ProjectLoader extends URLClassLoader {
  static {
    registerAsParallelCapable();
  }

  private final Setup setup;

  ProjectLoader(Setup setup) {
    super(setup.projectPath.toArray(new URL[0]), ClassLoader.getSystemClassLoader());
    this.setup = setup;
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!setup.classes.containsKey(name)) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded == null ? findClass(name) : loaded;
    }
  }

  /** The parent has the same files, which must not be listed twice. */
  @Override
  public Enumeration<URL> getResources(String name) throws IOException {
    return getParent().getResources(name);
  }
}
