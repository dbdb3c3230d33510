<executable>
  <category>nephroloop</category>
  <title>Agree</title>
  <description>Measure how well people agree, from the annotations that each made in this folder or from a table, with the model as one more rater.</description>
  <version>0.3.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Agree</label>
    <description>Measure how well people agree, from the annotations that each made in this folder or from a table, with the model as one more rater.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>layer</name>
      <longflag>layer</longflag>
      <label>Layer</label>
      <description>The outlines to compare.</description>
      <default>IFTA</default>
      <element>IFTA</element>
      <element>Glomeruli</element>
      <element>Cortex</element>
    </string-enumeration>
    <file reference="_girder_id_">
      <name>table</name>
      <longflag>table</longflag>
      <label>Table</label>
      <description>A row for each case and a column for each rater, in place of outlines.</description>
      <channel>input</channel>
    </file>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>girderApiUrl</name>
      <longflag>girderApiUrl</longflag>
      <label>Archive address</label>
      <description>Leave it empty: the archive fills it in.</description>
      <default />
    </string>
    <string>
      <name>girderToken</name>
      <longflag>girderToken</longflag>
      <label>Archive token</label>
      <description>Leave it empty: the archive fills it in.</description>
      <default />
    </string>
  </parameters>
</executable>
