<executable>
  <category>nephroloop</category>
  <title>Outline</title>
  <description>For the panel and for scripts: give the outline of the glomerulus at each point. It changes nothing.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Outline</label>
    <description>For the panel and for scripts: give the outline of the glomerulus at each point. It changes nothing.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <string>
      <name>points</name>
      <longflag>points</longflag>
      <label>Points</label>
      <description>The x,y of a point in each glomerulus, in full-resolution pixels.</description>
      <default />
    </string>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>answer_key</name>
      <longflag>answer-key</longflag>
      <label>Answer key</label>
      <description>For the panel: any unique word. The outlines are then put in the job's meta.answer, and not printed. It needs the server plugin.</description>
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
