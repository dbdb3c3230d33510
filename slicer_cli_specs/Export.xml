<executable>
  <category>nephroloop</category>
  <title>Export</title>
  <description>Save the outlines as they now stand, with all corrections, for another program.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Export</label>
    <description>Save the outlines as they now stand, with all corrections, for another program.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>format</name>
      <longflag>format</longflag>
      <label>Format</label>
      <description>The program that is to open the files.</description>
      <default>QuPath</default>
      <element>QuPath</element>
      <element>ImageScope</element>
      <element>DSA</element>
      <element>masks</element>
    </string-enumeration>
    <string-enumeration>
      <name>scope</name>
      <longflag>scope</longflag>
      <label>Slides</label>
      <description>The slides to export. A whole folder's files come as a zip.</description>
      <default>this slide</default>
      <element>the whole folder</element>
      <element>this slide</element>
    </string-enumeration>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>classes</name>
      <longflag>classes</longflag>
      <label>Classes</label>
      <description>What the file's own names mean, such as Normal=glomerulus,GS=sclerotic glomerulus. It adds to the folder's nephroloop-classes.txt. Names with no '=' are the classes of a mask's values, or of ImageScope's unnamed layers, in order from 1.</description>
      <default />
    </string>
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
