<executable>
  <category>nephroloop</category>
  <title>Outcome</title>
  <description>Set this folder's scores against eGFR, its slope and kidney failure.</description>
  <version>0.3.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Outcome</label>
    <description>Set this folder's scores against eGFR, its slope and kidney failure.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>clinical</name>
      <longflag>clinical</longflag>
      <label>Clinical table</label>
      <description>A row for each biopsy.</description>
      <channel>input</channel>
    </file>
    <file reference="_girder_id_">
      <name>follow_up</name>
      <longflag>follow-up</longflag>
      <label>Follow-up table</label>
      <description>Rows of patient, date and eGFR, for the two-year slope.</description>
      <channel>input</channel>
    </file>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string>
      <name>scores</name>
      <longflag>scores</longflag>
      <label>Scores</label>
      <description>Columns of either table. Unset, ifta_percent and glomerulosclerosis_percent.</description>
      <default />
    </string>
    <string>
      <name>covariates</name>
      <longflag>covariates</longflag>
      <label>Covariates</label>
      <description>Clinical columns. Unset, any of age, sex, hypertension and UPCR.</description>
      <default />
    </string>
    <string>
      <name>groups</name>
      <longflag>groups</longflag>
      <label>Groups</label>
      <description>Clinical columns of two values, to compare the scores by.</description>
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
