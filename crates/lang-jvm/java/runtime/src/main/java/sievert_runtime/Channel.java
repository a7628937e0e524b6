package sievert_runtime;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * The two pipes to Sievert. A request is some lines of tab-separated fields, and then an empty one.
 * An answer is one line of JSON.
 */
public final class Channel {
  private final BufferedReader requests;
  private final OutputStream answers;

  /** The last two arguments of the program are the paths of the pipes. */
  public Channel(String[] arguments) throws IOException {
    FileInputStream in = new FileInputStream(arguments[arguments.length - 2]);
    requests = new BufferedReader(new InputStreamReader(in, StandardCharsets.UTF_8));
    answers = new FileOutputStream(arguments[arguments.length - 1]);
  }

  /** Returns null once Sievert has no more to ask. */
  public List<String[]> receive() throws IOException {
    List<String[]> lines = new ArrayList<>();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      if (line.isEmpty()) {
        return lines;
      }
      String[] fields = line.split("\t", -1);
      for (int index = 0; index < fields.length; index++) {
        fields[index] = unescape(fields[index]);
      }
      lines.add(fields);
    }
    return null;
  }

  public void send(Json answer) throws IOException {
    answers.write((answer + "\n").getBytes(StandardCharsets.UTF_8));
  }

  private static String unescape(String field) {
    if (field.indexOf('\\') < 0) {
      return field;
    }
    StringBuilder text = new StringBuilder();
    for (int index = 0; index < field.length(); index++) {
      char character = field.charAt(index);
      if (character == '\\') {
        index++;
        character = "\t\n\r\\".charAt("tnr\\".indexOf(field.charAt(index)));
      }
      text.append(character);
    }
    return text.toString();
  }
}
