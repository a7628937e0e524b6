package dev.sievert.javac;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import sievert_runtime.Channel;
import sievert_runtime.Json;

/** Runs javac on request, in one JVM, so that compiling the schemata finds it warm. */
public final class FrontEnd {
  private final List<String> options = new ArrayList<>();
  private final List<File> sources = new ArrayList<>();

  /** By source: the file that its tree is to be written to. */
  private final Map<File, String> treeFiles = new HashMap<>();

  /** By source: the file whose text is to be compiled in its place. */
  private final Map<File, String> schemaFiles = new HashMap<>();

  private Charset charset = Charset.defaultCharset();

  private FrontEnd(List<String[]> request) {
    for (String[] line : request) {
      if (line[0].equals("option")) {
        options.add(line[1]);
      } else if (line[0].equals("encoding")) {
        charset = Charset.forName(line[1]);
      } else {
        sources.add(new File(line[1]));
        (line[0].equals("schema") ? schemaFiles : treeFiles).put(new File(line[1]), line[2]);
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    Channel channel = new Channel(arguments);
    for (List<String[]> request = channel.receive(); request != null; request = channel.receive()) {
      List<Json> errors = new ArrayList<>();
      try {
        new FrontEnd(request).compile(errors);
      } catch (IOException | RuntimeException | LinkageError | StackOverflowError fault) {
        StringWriter trace = new StringWriter();
        fault.printStackTrace(new PrintWriter(trace));
        errors.add(new Json().put("message", trace.toString()));
      }
      channel.send(new Json().put("errors", errors));
    }
  }

  private void compile(List<Json> errors) throws IOException {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
    try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, charset)) {
      List<JavaFileObject> units = new ArrayList<>();
      for (File source : sources) {
        units.add(unit(source));
      }
      JavacTask task =
          (JavacTask)
              compiler.getTask(new StringWriter(), files, diagnostics, options, null, units);
      if (treeFiles.isEmpty()) {
        task.call();
      } else {
        writeTrees(task, diagnostics);
      }
    }
    for (Diagnostic<? extends JavaFileObject> diagnostic : diagnostics.getDiagnostics()) {
      if (diagnostic.getKind() == Diagnostic.Kind.ERROR) {
        errors.add(describe(diagnostic));
      }
    }
  }

  /** A schema has the place of its source, by which Lombok finds its settings. */
  private JavaFileObject unit(File source) throws IOException {
    String text = new String(bytesOf(source), charset);
    return new SimpleJavaFileObject(source.toURI(), JavaFileObject.Kind.SOURCE) {
      @Override
      public CharSequence getCharContent(boolean ignoresErrors) {
        return text;
      }
    };
  }

  private byte[] bytesOf(File source) throws IOException {
    return Files.readAllBytes(Paths.get(schemaFiles.getOrDefault(source, source.getPath())));
  }

  private void writeTrees(JavacTask task, DiagnosticCollector<JavaFileObject> diagnostics)
      throws IOException {
    // The trees are listed as they were parsed, before a processor such as Lombok adds to them.
    Map<File, TypedTree> trees = new HashMap<>();
    for (CompilationUnitTree unit : task.parse()) {
      File source = new File(unit.getSourceFile().toUri());
      trees.put(source, new TypedTree(task, unit, offsets(source)));
    }
    task.analyze();
    if (diagnostics.getDiagnostics().stream()
        .anyMatch(it -> it.getKind() == Diagnostic.Kind.ERROR)) {
      return;
    }
    for (Map.Entry<File, String> wanted : treeFiles.entrySet()) {
      String json = trees.get(wanted.getKey()).describe().toString();
      Files.write(Paths.get(wanted.getValue()), json.getBytes(StandardCharsets.UTF_8));
    }
  }

  private ByteOffsets offsets(File source) throws IOException {
    return new ByteOffsets(bytesOf(source), charset);
  }

  private Json describe(Diagnostic<? extends JavaFileObject> diagnostic) throws IOException {
    Json error = new Json().put("message", diagnostic.getMessage(Locale.ROOT));
    JavaFileObject source = diagnostic.getSource();
    if (source != null
        && source.getKind() == JavaFileObject.Kind.SOURCE
        && diagnostic.getPosition() >= 0) {
      File file = new File(source.toUri());
      error.put("file", file.getPath()).put("offset", offsets(file).of(diagnostic.getPosition()));
    }
    return error;
  }
}
