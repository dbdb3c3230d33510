<executable>
  <category>nephroloop</category>
  <title>Classify</title>
  <description>Suggest a diagnosis from this slide's glomeruli, with a classifier that TrainClassifier made. For research use only.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Classify</label>
    <description>Suggest a diagnosis from this slide's glomeruli, with a classifier that TrainClassifier made. For research use only.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>classifier</name>
      <longflag>classifier</longflag>
      <label>Classifier</label>
      <description>A .nlclassifier file. In the archive, the default is the folder's newest.</description>
      <channel>input</channel>
    </file>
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
