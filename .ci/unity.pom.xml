<?xml version="1.0" encoding="UTF-8"?>
<!-- Unity Catalog's server, for the tests. .ci/tools copies these jars. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakedrop</groupId>
  <artifactId>unity</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-server</artifactId>
      <version>0.8.0</version>
    </dependency>
  </dependencies>
</project>
