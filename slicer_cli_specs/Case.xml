<executable>
  <category>nephroloop</category>
  <title>Case</title>
  <description>Write one report for this slide's biopsy, with its stains side by side. Its slides are those of this folder with the same 'biopsy' metadata. For research use only.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Case</label>
    <description>Write one report for this slide's biopsy, with its stains side by side. Its slides are those of this folder with the same 'biopsy' metadata. For research use only.</description>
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
