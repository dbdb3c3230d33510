<executable>
  <category>nephroloop</category>
  <title>Model</title>
  <description>List this folder's models, roll back to the one before, or use a model file.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Model</label>
    <description>List this folder's models, roll back to the one before, or use a model file.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string-enumeration>
      <name>action</name>
      <longflag>action</longflag>
      <label>Action</label>
      <description>What to do. Rolling back returns to the model that was in use before. No model is ever deleted.</description>
      <default>list the models</default>
      <element>list the models</element>
      <element>roll back</element>
      <element>use a model file</element>
      <element>use the starter</element>
    </string-enumeration>
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model file</label>
      <description>A .nlmodel file to make this folder's model. All who can see the folder can download it.</description>
      <channel>input</channel>
    </file>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <directory reference="_girder_id_">
      <name>folder</name>
      <longflag>folder</longflag>
      <label>Folder</label>
      <description>The folder of slides, without its subfolders. By default, the open slide's folder.</description>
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
