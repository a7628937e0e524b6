package dev.sievert.maven;

import org.apache.maven.plugins.annotations.Execute;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/** The goal {@code sievert} under Ekstazi's name for it. */
@Mojo(name = "ekstazi", defaultPhase = LifecyclePhase.TEST, threadSafe = true)
@Execute(phase = LifecyclePhase.TEST, lifecycle = "select")
public final class EkstaziMojo extends TestMojo {}
