<executable>
  <category>nephroloop</category>
  <title>Retrain</title>
  <description>Train the model on what was corrected and reviewed in this slide's folder. It replaces the folder's model only if it is no worse on tissue that it did not learn from.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Retrain</label>
    <description>Train the model on what was corrected and reviewed in this slide's folder. It replaces the folder's model only if it is no worse on tissue that it did not learn from.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>how_long</name>
      <longflag>how-long</longflag>
      <label>How long</label>
      <description>Quick takes up to a minute, and thorough up to twenty minutes.</description>
      <default>quick</default>
      <element>quick</element>
      <element>thorough</element>
    </string-enumeration>
    <string-enumeration>
      <name>reviewed</name>
      <longflag>reviewed</longflag>
      <label>Fully reviewed on this slide</label>
      <description>The layers that you have checked on the whole slide: nothing is missing, and every outline and class is right, including segmental sclerosis and arteriosclerosis.</description>
      <default>none</default>
      <element>none</element>
      <element>Glomeruli</element>
      <element>Cortex</element>
      <element>IFTA</element>
      <element>Glomerular components</element>
      <element>Tubules</element>
      <element>Arteries</element>
      <element>Arterial components</element>
      <element>Cortex and IFTA</element>
      <element>Glomeruli, Cortex and IFTA</element>
      <element>all</element>
    </string-enumeration>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>minutes</name>
      <longflag>minutes</longflag>
      <label>Minutes</label>
      <description>An exact time, in place of How long.</description>
      <default />
    </string>
    <directory reference="_girder_id_">
      <name>folder</name>
      <longflag>folder</longflag>
      <label>Folder</label>
      <description>The folder of slides, without its subfolders. By default, the open slide's folder.</description>
      <channel>input</channel>
    </directory>
    <string>
      <name>threads</name>
      <longflag>threads</longflag>
      <label>Threads</label>
      <description>The number of CPU threads. By default, one for each core.</description>
      <default />
    </string>
    <string-enumeration>
      <name>device</name>
      <longflag>device</longflag>
      <label>Device</label>
      <description>Where the networks run. 'auto' takes a CUDA GPU if there is one. 'cpu' runs them in int8, and 'cpu-float' in full precision, which is slower.</description>
      <default>auto</default>
      <element>auto</element>
      <element>cpu</element>
      <element>cuda</element>
      <element>cpu-float</element>
    </string-enumeration>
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
