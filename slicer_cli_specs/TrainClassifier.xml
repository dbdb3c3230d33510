<executable>
  <category>nephroloop</category>
  <title>TrainClassifier</title>
  <description>Train a classifier of this folder's diagnoses on its segmented glomeruli. It is tested on patients that it was not trained on. For research use only.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>TrainClassifier</label>
    <description>Train a classifier of this folder's diagnoses on its segmented glomeruli. It is tested on patients that it was not trained on. For research use only.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>method</name>
      <longflag>method</longflag>
      <label>Method</label>
      <description>'features' is quick, and names the features behind each prediction. The others are networks, whose ImageNet weights are downloaded from huggingface.co. 'network' is the fastest of those.</description>
      <default>features</default>
      <element>features</element>
      <element>network</element>
      <element>vgg16</element>
      <element>vgg19</element>
      <element>inception</element>
    </string-enumeration>
    <string>
      <name>label</name>
      <longflag>label</longflag>
      <label>Label</label>
      <description>The column or metadata key that holds the diagnosis.</description>
      <default>diagnosis</default>
    </string>
    <file reference="_girder_id_">
      <name>table</name>
      <longflag>table</longflag>
      <label>Table</label>
      <description>A table of diagnoses, by slide or by patient. By default, the slides' metadata is used.</description>
      <channel>input</channel>
    </file>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string-enumeration>
      <name>flagged</name>
      <longflag>flagged</longflag>
      <label>Flagged slides</label>
      <description>Whether to use slides that have a flag, such as 'little of it looks like kidney'. If they are kept, each result that uses one says so.</description>
      <default>keep</default>
      <element>keep</element>
      <element>drop</element>
    </string-enumeration>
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
      <name>um_per_px</name>
      <longflag>um-per-px</longflag>
      <label>Pixel size (&#181;m)</label>
      <description>The width of a full-resolution pixel in micrometres, for the slides that state none. A manifest's column um_per_px overrules a slide's own.</description>
      <default />
    </string>
    <string>
      <name>minutes</name>
      <longflag>minutes</longflag>
      <label>Minutes</label>
      <description>How long a network trains for, in all.</description>
      <default>2.8</default>
    </string>
    <string>
      <name>seed</name>
      <longflag>seed</longflag>
      <label>Seed</label>
      <description>Seeds the random choices.</description>
      <default>0</default>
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
