<executable>
  <category>nephroloop</category>
  <title>Queue</title>
  <description>List what most needs a look: the objects that the model is least sure of, and places where it may have missed one. Each is one click from the viewer.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Queue</label>
    <description>List what most needs a look: the objects that the model is least sure of, and places where it may have missed one. Each is one click from the viewer.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>scope</name>
      <longflag>scope</longflag>
      <label>Look in</label>
      <description>The slides to list places from.</description>
      <default>the whole folder</default>
      <element>the whole folder</element>
      <element>this slide</element>
    </string-enumeration>
    <string-enumeration>
      <name>layer</name>
      <longflag>layer</longflag>
      <label>Layer</label>
      <description>The layer to list.</description>
      <default>Glomeruli</default>
      <element>Glomeruli</element>
      <element>Cortex</element>
      <element>IFTA</element>
      <element>Glomerular components</element>
      <element>Tubules</element>
      <element>Arteries</element>
      <element>Arterial components</element>
      <element>all</element>
    </string-enumeration>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>length</name>
      <longflag>length</longflag>
      <label>Places</label>
      <description>How many places to list.</description>
      <default>60</default>
    </string>
    <directory reference="_girder_id_">
      <name>folder</name>
      <longflag>folder</longflag>
      <label>Folder</label>
      <description>The folder of slides, without its subfolders. By default, the open slide's folder.</description>
      <channel>input</channel>
    </directory>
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
