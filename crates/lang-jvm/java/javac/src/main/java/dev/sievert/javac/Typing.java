package dev.sievert.javac;

import com.sun.source.tree.ThrowTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.Trees;
import java.util.Locale;
import java.util.Map;
import javax.lang.model.element.Element;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.element.VariableElement;
import javax.lang.model.type.ArrayType;
import javax.lang.model.type.DeclaredType;
import javax.lang.model.type.TypeKind;
import javax.lang.model.type.TypeMirror;
import javax.lang.model.util.ElementFilter;
import javax.lang.model.util.Elements;
import javax.lang.model.util.Types;
import sievert_runtime.Json;

/** What javac's analysis knows of a node: its type, and what it names or calls. */
final class Typing {
  final Trees trees;
  private final Types types;
  private final Elements elements;
  private final TypeMirror runtimeException;
  private final TypeMirror error;

  Typing(JavacTask task) {
    trees = Trees.instance(task);
    types = task.getTypes();
    elements = task.getElements();
    runtimeException = elements.getTypeElement("java.lang.RuntimeException").asType();
    error = elements.getTypeElement("java.lang.Error").asType();
  }

  /** The {@code declarations} are the file's variables, each with the position of its node. */
  void describe(TreePath path, Map<Element, Integer> declarations, Json node) {
    TypeMirror type = trees.getTypeMirror(path);
    switch (path.getLeaf().getKind()) {
      case METHOD:
        node.put("type", resultOf(trees.getElement(path)));
        return;
      case LAMBDA_EXPRESSION:
        node.put("type", resultOf(functionOf(type)));
        return;
      case THROW:
        Tree thrown = ((ThrowTree) path.getLeaf()).getExpression();
        node.put("throws_checked", isChecked(trees.getTypeMirror(new TreePath(path, thrown))));
        return;
      case METHOD_INVOCATION:
      case NEW_CLASS:
        describeCall(trees.getElement(path), node);
        break;
      case VARIABLE:
      case IDENTIFIER:
      case MEMBER_SELECT:
        Element element = trees.getElement(path);
        if (element instanceof VariableElement) {
          node.put("is_variable", true).put("declaration", declarations.get(element));
          node.put("is_constant", ((VariableElement) element).getConstantValue() != null);
        }
        break;
      default:
        break;
    }
    node.put("type", nameOf(type));
  }

  private void describeCall(Element callee, Json node) {
    if (callee instanceof ExecutableElement) {
      node.put(
          "callee", nameOf(callee.getEnclosingElement().asType()) + "." + callee.getSimpleName());
      boolean throwsChecked =
          ((ExecutableElement) callee).getThrownTypes().stream().anyMatch(this::isChecked);
      node.put("throws_checked", throwsChecked);
    }
  }

  private boolean isChecked(TypeMirror type) {
    return type == null
        || !types.isSubtype(type, runtimeException) && !types.isSubtype(type, error);
  }

  /** The method that a lambda of this type implements, as its interface declares it. */
  private Element functionOf(TypeMirror type) {
    if (type == null || type.getKind() != TypeKind.DECLARED) {
      return null;
    }
    TypeElement declared = (TypeElement) ((DeclaredType) type).asElement();
    for (ExecutableElement method : ElementFilter.methodsIn(elements.getAllMembers(declared))) {
      // Comparator declares this method of Object again.
      if (method.getModifiers().contains(Modifier.ABSTRACT)
          && !method.getSimpleName().contentEquals("equals")) {
        return method;
      }
    }
    return null;
  }

  /** A type variable is not erased here, since no value of its bound need fit it. */
  private String resultOf(Element method) {
    if (!(method instanceof ExecutableElement)) {
      return null;
    }
    TypeMirror result = ((ExecutableElement) method).getReturnType();
    return result.getKind() == TypeKind.TYPEVAR ? "?" : nameOf(result);
  }

  /** The erased name, without annotations. It is null for what is no type of a value. */
  private String nameOf(TypeMirror type) {
    if (type == null) {
      return null;
    }
    TypeKind kind = type.getKind();
    if (kind.isPrimitive() || kind == TypeKind.VOID || kind == TypeKind.NULL) {
      return kind.name().toLowerCase(Locale.ROOT);
    }
    switch (kind) {
      case ARRAY:
        return nameOf(((ArrayType) type).getComponentType()) + "[]";
      case DECLARED:
        return ((TypeElement) ((DeclaredType) type).asElement()).getQualifiedName().toString();
      case TYPEVAR:
      case INTERSECTION:
        return nameOf(types.erasure(type));
      default:
        return null;
    }
  }
}
