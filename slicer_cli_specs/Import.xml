<executable>
  <category>nephroloop</category>
  <title>Import</title>
  <description>Bring in outlines that people drew in ImageScope, QuPath, ASAP, labelme or another plugin. Untouched, it pairs this folder's label files with its slides by name.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Import</label>
    <description>Bring in outlines that people drew in ImageScope, QuPath, ASAP, labelme or another plugin. Untouched, it pairs this folder's label files with its slides by name.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>labels</name>
      <longflag>labels</longflag>
      <label>Label file</label>
      <description>One label file for this slide. By default, all the label files that match a slide by name.</description>
      <channel>input</channel>
    </file>
    <boolean>
      <name>complete</name>
      <longflag>complete</longflag>
      <label>Mark as reviewed</label>
      <description>Only if the files are right and complete for their layers, on the whole slide. The model's own outlines in those layers are then dropped.</description>
      <default>false</default>
    </boolean>
    <string>
      <name>classes</name>
      <longflag>classes</longflag>
      <label>Classes</label>
      <description>What the file's own names mean, such as Normal=glomerulus,GS=sclerotic glomerulus. It adds to the folder's nephroloop-classes.txt. Names with no '=' are the classes of a mask's values, or of ImageScope's unnamed layers, in order from 1.</description>
      <default />
    </string>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <directory reference="_girder_id_">
      <name>labels_folder</name>
      <longflag>labels-folder</longflag>
      <label>Folder of label files</label>
      <description>Where the label files are. By default, the slide's own folder.</description>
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
