<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.sievert</groupId>
    <artifactId>sievert-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>sievert-runtime</artifactId>
  <description>What schemata and probes call. It stands on the boot class path, where every class can see it.</description>
</project>
