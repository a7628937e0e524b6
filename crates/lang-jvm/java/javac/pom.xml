<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.sievert</groupId>
    <artifactId>sievert-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>sievert-javac</artifactId>
  <description>Hands over javac's typed trees, and compiles schemata.</description>

  <properties>
    <!-- The API that `release` stands for lacks the compiler's trees. -->
    <maven.compiler.release></maven.compiler.release>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.sievert</groupId>
      <artifactId>sievert-runtime</artifactId>
      <version>${project.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>java-8-compiler</id>
      <activation>
        <jdk>1.8</jdk>
      </activation>
      <dependencies>
        <dependency>
          <groupId>com.sun</groupId>
          <artifactId>tools</artifactId>
          <version>8</version>
          <scope>system</scope>
          <systemPath>${java.home}/../lib/tools.jar</systemPath>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
