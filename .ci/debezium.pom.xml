<!-- Debezium's embedded engine, which captures a PostgreSQL for the tests. .ci/tools copies its jars to one folder. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakedrop</groupId>
  <artifactId>debezium-for-tests</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <!-- Debezium names a second repository. All that is needed is in Maven Central. -->
  <repositories>
    <repository>
      <id>confluent</id>
      <url>https://repo.maven.apache.org/maven2</url>
    </repository>
  </repositories>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>3.4.3.Final</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>3.4.3.Final</version>
    </dependency>
  </dependencies>
</project>
