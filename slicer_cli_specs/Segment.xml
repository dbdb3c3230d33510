<executable>
  <category>nephroloop</category>
  <title>Segment</title>
  <description>Outline this slide's glomeruli, arteries, cortex and fibrosis (IFTA), and score it. Your corrections are kept. For research use only.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Segment</label>
    <description>Outline this slide's glomeruli, arteries, cortex and fibrosis (IFTA), and score it. Your corrections are kept. For research use only.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <region shapes="rectangle,polygon,multipolygon">
      <name>region</name>
      <longflag>region</longflag>
      <label>Region</label>
      <description>Segment only the objects whose centre is in this region. Give left,top,width,height or a polygon's x,y pairs, in full-resolution pixels. -1,-1,-1,-1 is the whole slide.</description>
      <default>-1,-1,-1,-1</default>
    </region>
    <boolean>
      <name>components</name>
      <longflag>components</longflag>
      <label>Glomerular components</label>
      <description>Also outline each tuft and Bowman's space.</description>
      <default>false</default>
    </boolean>
    <boolean>
      <name>tubules</name>
      <longflag>tubules</longflag>
      <label>Tubules</label>
      <description>Also outline every tubule.</description>
      <default>false</default>
    </boolean>
    <boolean>
      <name>inflammation</name>
      <longflag>inflammation</longflag>
      <label>Inflammation</label>
      <description>Also count and map the nuclei between the tubules.</description>
      <default>false</default>
    </boolean>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>um_per_px</name>
      <longflag>um-per-px</longflag>
      <label>Pixel size (&#181;m)</label>
      <description>The width of a full-resolution pixel in micrometres, in place of the slide's own.</description>
      <default />
    </string>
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
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model</label>
      <description>A model file. By default, the starter model or, in the archive, the folder's current one.</description>
      <channel>input</channel>
    </file>
    <string>
      <name>layers</name>
      <longflag>layers</longflag>
      <label>Layers</label>
      <description>The layers to find, by name, or all. By default, all but Tubules, Glomerular components and Inflammation.</description>
      <default />
    </string>
    <file reference="_girder_id_">
      <name>coarse_model</name>
      <longflag>coarse-model</longflag>
      <label>Coarse model</label>
      <description>A fast model that looks first, so that a slow model runs only where that one finds something.</description>
      <channel>input</channel>
    </file>
    <string>
      <name>window_um</name>
      <longflag>window-um</longflag>
      <label>Window (&#181;m)</label>
      <description>The width of the largest piece of tissue that a network takes at once, up to 1,024 of its pixels. It changes memory use and speed, but barely the result.</description>
      <default>8200.0</default>
    </string>
    <string>
      <name>more_items</name>
      <longflag>more-items</longflag>
      <label>More slides</label>
      <description>For scripts: the ids of items of this folder to segment in the same job. A bad slide is then named in the log, and does not fail the job.</description>
      <default />
    </string>
    <string>
      <name>fallback_um_per_px</name>
      <longflag>fallback-um-per-px</longflag>
      <label>Pixel size if unknown (&#181;m)</label>
      <description>For scripts: the pixel size of only those slides that do not give their own.</description>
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
