<executable>
  <category>nephroloop</category>
  <title>Measure</title>
  <description>Measure every object of this slide, as a table. Glomeruli and tubules also get their figures in a new version of their layer, for the Metadata Plot panel.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Measure</label>
    <description>Measure every object of this slide, as a table. Glomeruli and tubules also get their figures in a new version of their layer, for the Metadata Plot panel.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <boolean>
      <name>nuclei</name>
      <longflag>nuclei</longflag>
      <label>Count nuclei</label>
      <description>Also count the nuclei of each glomerulus and tubule, which takes longer.</description>
      <default>false</default>
    </boolean>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>threads</name>
      <longflag>threads</longflag>
      <label>Threads</label>
      <description>The number of CPU threads. By default, one for each core.</description>
      <default />
    </string>
    <string>
      <name>um_per_px</name>
      <longflag>um-per-px</longflag>
      <label>Pixel size (&#181;m)</label>
      <description>The width of a full-resolution pixel in micrometres, in place of the slide's own.</description>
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
