package dev.sievert.agent;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Keeps a slow path out of its callers' compiled code. All probes share one profile, so the JIT
 * compiler would take their slow path for a hot one, and copy it into every method. Likewise one
 * frequent event would have it compile the handlers of all events as one large method.
 *
 * <p>The build renames this to HotSpot's own annotation, which counts for classes on the boot class
 * path from Java 9 on. Other JVMs ignore it.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@interface DontInline {}
