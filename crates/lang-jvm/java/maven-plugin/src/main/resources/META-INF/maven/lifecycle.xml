<?xml version="1.0" encoding="UTF-8"?>
<lifecycles>
  <lifecycle>
    <id>select</id>
    <phases>
      <phase>
        <id>process-test-classes</id>
        <executions>
          <execution>
            <goals>
              <goal>select</goal>
            </goals>
          </execution>
        </executions>
      </phase>
    </phases>
  </lifecycle>
</lifecycles>
