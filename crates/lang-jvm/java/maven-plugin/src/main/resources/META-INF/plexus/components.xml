<?xml version="1.0" encoding="UTF-8"?>
<component-set>
  <components>
    <component>
      <role>org.apache.maven.AbstractMavenLifecycleParticipant</role>
      <role-hint>sievert</role-hint>
      <implementation>dev.sievert.maven.Extension</implementation>
    </component>
  </components>
</component-set>
