package dev.sievert.maven;

import dev.sievert.client.Launch;
import dev.sievert.client.Members;
import dev.sievert.client.MutationOrders;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.AbstractMojoExecutionException;
import org.apache.maven.plugin.Mojo;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** One execution of the compiler plugin that is about to start. */
final class Compile {
  private static final String MANAGER = "org.codehaus.plexus.compiler.manager.CompilerManager";
  private static final String COMPILER = "org.codehaus.plexus.compiler.Compiler";

  private Compile() {}

  static boolean compiles(MojoExecution execution) {
    return Surefire.is(execution, "compiler", "compile")
        || Surefire.is(execution, "compiler", "testCompile");
  }

  /** Keeps warnings from failing it. */
  static void relax(MojoExecution execution) {
    Surefire.configure(execution, "failOnWarning", "false");
    for (String name : new String[] {"compilerArgs", "compilerArguments"}) {
      Xpp3Dom arguments = execution.getConfiguration().getChild(name);
      for (int index = arguments == null ? 0 : arguments.getChildCount(); index-- > 0; ) {
        Xpp3Dom argument = arguments.getChild(index);
        if (argument.getName().equals("Werror") || MutationOrders.isStrict(argument.getValue())) {
          arguments.removeChild(index);
        }
      }
    }
    Xpp3Dom single = execution.getConfiguration().getChild("compilerArgument");
    if (single != null && MutationOrders.isStrict(single.getValue())) {
      Surefire.configure(execution, "compilerArgument", null);
    }
  }

  /**
   * Has a spare copy of the mojo do the work, with a compiler that tells its arguments. If that
   * fails, the execution itself is left to fail in the same way, and to say why.
   */
  static void describe(
      MavenSession session, MavenProject project, MojoExecution execution, MutationOrders orders)
      throws Exception {
    Mojo mojo = Surefire.spareMojo(session, execution);
    ClassLoader realm = mojo.getClass().getClassLoader();
    List<Launch> compiles = new ArrayList<>();
    Object manager = Members.get(mojo, "compilerManager");
    InvocationHandler listening =
        (ignored, getCompiler, compilerId) -> {
          Object compiler = forward(manager, getCompiler, compilerId);
          return proxy(
              realm,
              COMPILER,
              (unused, method, arguments) -> {
                if (method.getName().equals("performCompile") && compilerId[0].equals("javac")) {
                  compiles.add(describe(project, execution, compiler, arguments[0]));
                }
                return forward(compiler, method, arguments);
              });
        };
    Members.set(mojo, "compilerManager", proxy(realm, MANAGER, listening));

    ClassLoader context = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(realm);
    try {
      mojo.execute();
    } catch (AbstractMojoExecutionException failed) {
      return;
    } finally {
      Thread.currentThread().setContextClassLoader(context);
    }
    for (Launch compile : compiles) {
      orders.write("compile", compile);
    }
    Surefire.configure(
        execution, execution.getGoal().equals("compile") ? "skipMain" : "skip", "true");
  }

  private static Launch describe(
      MavenProject project, MojoExecution execution, Object compiler, Object configuration)
      throws ReflectiveOperationException {
    String[] arguments = Members.call(compiler, "createCommandLine", configuration);
    boolean isForked = Members.call(configuration, "isFork");
    String executable = isForked ? Members.call(configuration, "getExecutable") : null;
    return new Launch(project.getBasedir(), execution.getExecutionId())
        .flag("of-tests", execution.getGoal().equals("testCompile"))
        .add("java", executable == null ? System.getProperty("java.home") : executable)
        .each("argument", Arrays.asList(arguments))
        .each("argument", Members.call(configuration, "getSourceFiles"));
  }

  private static Object proxy(ClassLoader realm, String type, InvocationHandler handler)
      throws ClassNotFoundException {
    return Proxy.newProxyInstance(realm, new Class<?>[] {realm.loadClass(type)}, handler);
  }

  private static Object forward(Object target, Method method, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException wrapped) {
      throw wrapped.getCause();
    }
  }
}
