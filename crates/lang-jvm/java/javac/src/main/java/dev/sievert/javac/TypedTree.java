package dev.sievert.javac;

import com.sun.source.tree.AnnotationTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.ModifiersTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.lang.model.element.Element;
import javax.lang.model.element.Modifier;
import sievert_runtime.Json;

/**
 * The tree of one file, as a list in which each node comes before its children. It names no kind of
 * node that Java 8 lacks, and so serves every later version.
 */
final class TypedTree {
  private static final class Node {
    final Tree tree;
    final Json json = new Json();
    final List<String> modifiers = new ArrayList<>();

    Node(Tree tree) {
      this.tree = tree;
    }
  }

  private final JavacTask task;
  private final CompilationUnitTree unit;
  private final List<Node> nodes = new ArrayList<>();

  /** Notes all that is known once the file is parsed. */
  TypedTree(JavacTask task, CompilationUnitTree unit, ByteOffsets offsets) {
    this.task = task;
    this.unit = unit;
    SourcePositions positions = Trees.instance(task).getSourcePositions();
    TreeScanner<Void, Integer> scanner =
        new TreeScanner<Void, Integer>() {
          @Override
          public Void scan(Tree tree, Integer parent) {
            if (tree == null) {
              return null;
            }
            if (tree instanceof ModifiersTree) {
              addModifiers((ModifiersTree) tree, nodes.get(parent));
              return null;
            }
            Node node = new Node(tree);
            node.json.put("kind", tree.getKind().name()).put("name", Getters.nameOf(tree));
            if (parent != null) {
              node.json
                  .put("parent", parent)
                  .put("role", Getters.roleOf(tree, nodes.get(parent).tree));
            }
            long start = positions.getStartPosition(unit, tree);
            long end = positions.getEndPosition(unit, tree);
            if (start >= 0 && end > start) {
              node.json.put("start", offsets.of(start)).put("end", offsets.of(end));
            }
            nodes.add(node);
            return tree.accept(this, nodes.size() - 1);
          }
        };
    for (Tree declaration : unit.getTypeDecls()) {
      scanner.scan(declaration, null);
    }
  }

  private static void addModifiers(ModifiersTree tree, Node node) {
    for (Modifier modifier : tree.getFlags()) {
      node.modifiers.add(modifier.toString());
    }
    for (AnnotationTree annotation : tree.getAnnotations()) {
      String name = annotation.getAnnotationType().toString();
      node.modifiers.add("@" + name.substring(name.lastIndexOf('.') + 1));
    }
  }

  /** Adds what the analysis has found. */
  Json describe() {
    Typing typing = new Typing(task);
    TreePath top = new TreePath(unit);
    Map<Element, Integer> declarations = new HashMap<>();
    for (int index = 0; index < nodes.size(); index++) {
      Tree tree = nodes.get(index).tree;
      if (tree.getKind() == Tree.Kind.VARIABLE) {
        declarations.put(typing.trees.getElement(new TreePath(top, tree)), index);
      }
    }
    List<Json> described = new ArrayList<>();
    for (Node node : nodes) {
      typing.describe(new TreePath(top, node.tree), declarations, node.json);
      if (node.tree instanceof LiteralTree
          && ((LiteralTree) node.tree).getValue() instanceof Number) {
        node.json.put("value", ((LiteralTree) node.tree).getValue().toString());
      }
      described.add(node.json.put("modifiers", node.modifiers.isEmpty() ? null : node.modifiers));
    }
    Tree name = unit.getPackageName();
    return new Json().put("package", name == null ? "" : name.toString()).put("nodes", described);
  }
}
