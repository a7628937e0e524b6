package dev.sievert.client;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The {@code sievert} executable, which makes every decision. */
public final class Binary {
  private final List<String> command = new ArrayList<>();
  private final Consumer<String> log;

  /** Calls it for the project in {@code root}, with the default store if {@code store} is null. */
  public Binary(File root, File store, Consumer<String> log) {
    command.addAll(Arrays.asList(program(), "-C", root.getPath()));
    if (store != null) {
      command.addAll(Arrays.asList("--store", store.getPath()));
    }
    command.add("jvm");
    this.log = log;
  }

  /** Its path, or its name on the PATH. */
  public static String program() {
    String named = System.getProperty("sievert.binary", System.getenv("SIEVERT_BINARY"));
    return named == null ? "sievert" : named;
  }

  /** Warns on standard error, which even a quiet build shows. */
  public static void warn(String message) {
    System.err.println("warning: Sievert: " + message);
  }

  /**
   * Runs {@code sievert jvm ARGUMENTS}, shows its messages, and returns its other lines as key and
   * value.
   */
  public List<String[]> call(String input, String... arguments) throws IOException {
    List<String> line = new ArrayList<>(command);
    line.addAll(Arrays.asList(arguments));
    Process process;
    try {
      process = new ProcessBuilder(line).redirectErrorStream(true).start();
    } catch (IOException missing) {
      throw new IOException(
          "no `sievert` binary was found; put it on the PATH or set SIEVERT_BINARY", missing);
    }
    try (OutputStream in = process.getOutputStream()) {
      in.write(input.getBytes(StandardCharsets.UTF_8));
    } catch (IOException closed) {
      // It has ended early, and its output says why.
    }
    List<String[]> reply = new ArrayList<>();
    StringBuilder complaint = new StringBuilder();
    try (BufferedReader out =
        new BufferedReader(
            new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8))) {
      for (String text = out.readLine(); text != null; text = out.readLine()) {
        String[] field = text.split("\t", 2);
        if (field.length < 2) {
          complaint.append(text).append(' ');
        } else if (field[0].equals("warn")) {
          warn(field[1]);
        } else if (field[0].equals("say")) {
          log.accept(field[1]);
        } else {
          reply.add(field);
        }
      }
      if (process.waitFor() != 0) {
        throw new IOException(
            complaint.length() == 0 ? "the binary failed" : complaint.toString().trim());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    }
    return reply;
  }
}
