<executable>
  <category>nephroloop</category>
  <title>Report</title>
  <description>Score this slide as it now stands, with your corrections, and write its report. Grades appear once their layers are reviewed. For research use only.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Report</label>
    <description>Score this slide as it now stands, with your corrections, and write its report. Grades appear once their layers are reviewed. For research use only.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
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
    <boolean>
      <name>sign_off</name>
      <longflag>sign-off</longflag>
      <label>Sign off</label>
      <description>Put your name on the report. It stays there until the outlines change.</description>
      <default>false</default>
    </boolean>
    <string-enumeration>
      <name>specimen</name>
      <longflag>specimen</longflag>
      <label>Specimen</label>
      <description>The specimen type, which decides the grades that the report shows. 'unset' uses the 'specimen' metadata of the slide or its folder in the archive, and otherwise shows only general bands.</description>
      <default>unset</default>
      <element>unset</element>
      <element>native</element>
      <element>IgAN</element>
      <element>transplant</element>
      <element>donor</element>
    </string-enumeration>
    <string>
      <name>levels</name>
      <longflag>levels</longflag>
      <label>Levels</label>
      <description>Overrules the grouping of serial sections. List the report's piece numbers level by level, as in '1,2; 3,4', or give 'one' if no piece repeats another. It is remembered until you give 'auto'.</description>
      <default />
    </string>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Rarely needed.</description>
    <string-enumeration>
      <name>stain</name>
      <longflag>stain</longflag>
      <label>Stain</label>
      <description>Overrules the stain that is recognised, as 'stain' metadata in the archive does. It is remembered until you give 'auto'.</description>
      <default>unset</default>
      <element>unset</element>
      <element>auto</element>
      <element>PAS</element>
      <element>H&amp;E</element>
      <element>silver</element>
      <element>trichrome</element>
      <element>other</element>
    </string-enumeration>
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
