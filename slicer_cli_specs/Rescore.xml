<executable>
  <category>nephroloop</category>
  <title>Rescore</title>
  <description>Bring this slide's scores up to date with its outlines, and its report if it has one. The panel does this by itself after each edit.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Rescore</label>
    <description>Bring this slide's scores up to date with its outlines, and its report if it has one. The panel does this by itself after each edit.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>more_items</name>
      <longflag>more-items</longflag>
      <label>More slides</label>
      <description>For scripts: the ids of items of this folder to score too.</description>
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
