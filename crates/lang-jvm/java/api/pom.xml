<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.sievert</groupId>
    <artifactId>sievert-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>sievert-api</artifactId>
  <description>Ekstazi's Java API, and the client through which build tools call the sievert binary.</description>
</project>
