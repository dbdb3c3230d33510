<executable>
  <category>nephroloop</category>
  <title>Segment</title>
  <description>Outline the glomeruli of this slide, and tell which are globally sclerotic. Your corrections are kept. For research use only.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Segment</label>
    <description>Outline the glomeruli of this slide, and tell which are globally sclerotic. Your corrections are kept. For research use only.</description>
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
      <description>Only the objects whose centre is here. -1,-1,-1,-1 is the whole slide. In full-resolution pixels: left,top,width,height, or a polygon's x,y pairs.</description>
      <default>-1,-1,-1,-1</default>
    </region>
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
    <string-enumeration>
      <name>device</name>
      <longflag>device</longflag>
      <label>Device</label>
      <description>auto takes a CUDA GPU if there is one. cpu is the compiled int8 network; cpu-float is the slower, unrounded one.</description>
      <default>auto</default>
      <element>auto</element>
      <element>cpu</element>
      <element>cuda</element>
      <element>cpu-float</element>
    </string-enumeration>
    <string>
      <name>threads</name>
      <longflag>threads</longflag>
      <label>Threads</label>
      <description>CPU threads. Unset, one for each core.</description>
      <default />
    </string>
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model</label>
      <description>A model file. Unset, the starter model or, in the archive, the folder's current one.</description>
      <channel>input</channel>
    </file>
    <string>
      <name>layers</name>
      <longflag>layers</longflag>
      <label>Layers</label>
      <description>The layers to find, by name. Unset, all that the model has.</description>
      <default />
    </string>
    <string>
      <name>window_um</name>
      <longflag>window-um</longflag>
      <label>Window (&#181;m)</label>
      <description>The widest piece of tissue that the network takes at once. It changes memory and speed, not the result.</description>
      <default>2700.0</default>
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
