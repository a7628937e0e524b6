package dev.sievert.harness;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sievert_runtime.Switches;

/** The first request, which describes the launch and gives numbers to the project's code. */
final class Setup {
  /** A class of the project. */
  static final class ProjectClass {
    final int number;

    /** The number of the probe that says that its class literal was used. */
    final int literal;

    /** By name, which overloads share. */
    final Map<String, Integer> methods = new HashMap<>();

    final Map<String, Integer> staticFields = new HashMap<>();

    ProjectClass(int number, int literal) {
      this.number = number;
      this.literal = literal;
    }
  }

  /** A JVM has only one. */
  static Setup current;

  String framework;
  final List<URL> projectPath = new ArrayList<>();
  final Map<String, String> parameters = new HashMap<>();

  /** By binary name. */
  final Map<String, ProjectClass> classes = new HashMap<>();

  private final Map<String, List<String>> filters = new HashMap<>();

  Setup(List<String[]> lines) throws IOException {
    current = this;
    ProjectClass latest = null;
    for (String[] line : lines) {
      switch (line[0]) {
        case "framework":
          framework = line[1];
          break;
        case "path":
          projectPath.add(new File(line[1]).toURI().toURL());
          break;
        case "property":
          System.setProperty(line[1], line[2]);
          break;
        case "parameter":
          parameters.put(line[1], line[2]);
          break;
        case "filter":
          filters.put(line[1], Arrays.asList(line).subList(2, line.length));
          break;
        case "class":
          latest = new ProjectClass(Integer.parseInt(line[2]), Integer.parseInt(line[3]));
          classes.put(line[1], latest);
          break;
        case "methods":
          enumerate(line, latest.methods);
          break;
        case "fields":
          enumerate(line, latest.staticFields);
          break;
        case "site":
          describeSite(line);
          break;
        default:
          throw new IOException("no such line in a set-up: " + line[0]);
      }
    }
  }

  /** The tags, categories, groups or engines that the filter of this name lists. */
  List<String> filter(String name) {
    return filters.getOrDefault(name, new ArrayList<>());
  }

  /** The line has the first number, and then names. */
  private static void enumerate(String[] line, Map<String, Integer> numbers) {
    int first = Integer.parseInt(line[1]);
    for (int index = 2; index < line.length; index++) {
      numbers.put(line[index], first + index - 2);
    }
  }

  private static void describeSite(String[] line) {
    int[] replacements = new int[line.length - 2];
    for (int index = 0; index < replacements.length; index++) {
      replacements[index] = Integer.parseInt(line[index + 2]);
    }
    Switches.describe(Integer.parseInt(line[1]), replacements);
  }
}
