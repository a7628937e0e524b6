<?xml version="1.0" encoding="UTF-8"?>
<antlib>
  <taskdef name="select" classname="dev.sievert.ant.SelectTask"/>
</antlib>
