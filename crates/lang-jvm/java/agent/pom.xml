<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.sievert</groupId>
    <artifactId>sievert-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>sievert-agent</artifactId>
  <description>Plants probes in a tested JVM and writes down what each test touches.</description>

  <dependencies>
    <dependency>
      <groupId>org.ow2.asm</groupId>
      <artifactId>asm</artifactId>
      <version>9.9</version>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Premain-Class>dev.sievert.agent.Agent</Premain-Class>
              <Can-Retransform-Classes>true</Can-Retransform-Classes>
              <!-- The JDK's own classes call the probes. The second name is the jar's in a Maven repository. -->
              <Boot-Class-Path>sievert-agent.jar sievert-agent-${project.version}.jar</Boot-Class-Path>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <configuration>
          <relocations>
            <relocation>
              <pattern>org.objectweb.asm</pattern>
              <shadedPattern>dev.sievert.agent.asm</shadedPattern>
            </relocation>
            <relocation>
              <pattern>dev.sievert.agent.DontInline</pattern>
              <shadedPattern>jdk.internal.vm.annotation.DontInline</shadedPattern>
            </relocation>
          </relocations>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
