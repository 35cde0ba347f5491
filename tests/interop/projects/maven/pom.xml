<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId>
  <artifactId>shop</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>${antrun.version}</version>
        <dependencies>
          <dependency>
            <groupId>org.postgresql</groupId>
            <artifactId>postgresql</artifactId>
            <version>debian</version>
          </dependency>
        </dependencies>
        <configuration>
          <target>
            <sql driver="org.postgresql.Driver" classpathref="maven.plugin.classpath"
                 url="jdbc:postgresql://${env.PGHOST}:${env.PGPORT}/${env.PGDATABASE}"
                 userid="${env.PGUSER}" password="${env.PGPASSWORD}">
              CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL, price integer);
              INSERT INTO shop_item (name) VALUES ('from Maven');
            </sql>
          </target>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
