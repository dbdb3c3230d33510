<executable>
  <category>nephroloop</category>
  <title>Agree</title>
  <description>Measure how well people agree, from the annotations that each made in this folder or from a table, with the model as one more rater.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Agree</label>
    <description>Measure how well people agree, from the annotations that each made in this folder or from a table, with the model as one more rater.</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>The slide.</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>table</name>
      <longflag>table</longflag>
      <label>Table</label>
      <description>A table with a row for each case and a column for each rater, to use in place of outlines.</description>
      <channel>input</channel>
    </file>
    <string>
      <name>layer</name>
      <longflag>layer</longflag>
      <label>Layer</label>
      <description>The outlines to compare, such as Glomeruli or Tubules.</description>
      <default>IFTA</default>
    </string>
    <string-enumeration>
      <name>scale</name>
      <longflag>scale</longflag>
      <label>Scale</label>
      <description>What kind of value a table's ratings are. Kappa is given for grades, categories and banded percentages. With 'auto', it is given only if the table shows the kind.</description>
      <default>auto</default>
      <element>auto</element>
      <element>percent</element>
      <element>grade</element>
      <element>count</element>
      <element>measurement</element>
      <element>category</element>
    </string-enumeration>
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
      <name>sheet</name>
      <longflag>sheet</longflag>
      <label>Sheet</label>
      <description>The workbook's sheet to read. By default, the only visible one with a table.</description>
      <default />
    </string>
    <string>
      <name>header_row</name>
      <longflag>header-row</longflag>
      <label>Header row</label>
      <description>The number of the row with the columns' titles. By default, it is found by the title of the id column.</description>
      <default />
    </string>
    <string-enumeration>
      <name>hidden_rows</name>
      <longflag>hidden-rows</longflag>
      <label>Hidden rows</label>
      <description>What to do with a workbook's hidden or filtered rows.</description>
      <default>refuse</default>
      <element>refuse</element>
      <element>read</element>
      <element>skip</element>
    </string-enumeration>
    <string>
      <name>columns</name>
      <longflag>columns</longflag>
      <label>Columns</label>
      <description>Your table's titles for the columns that nephroloop looks for, such as patient=MRN.</description>
      <default />
    </string>
    <string>
      <name>missing</name>
      <longflag>missing</longflag>
      <label>Missing</label>
      <description>Codes that stand for a missing value, such as 999, or age=99 for one column. Give 'none' if a value that looks like such a code is real.</description>
      <default />
    </string>
    <string-enumeration>
      <name>decimal</name>
      <longflag>decimal</longflag>
      <label>Decimal mark</label>
      <description>How to read a number such as 1,234.</description>
      <default>auto</default>
      <element>auto</element>
      <element>point</element>
      <element>comma</element>
    </string-enumeration>
    <string-enumeration>
      <name>measure</name>
      <longflag>measure</longflag>
      <label>Measure</label>
      <description>What to compare: the outlines' share of the area, their count, or the share of glomeruli that are globally sclerotic. 'auto' means sclerosis for Glomeruli, and area for other layers.</description>
      <default>auto</default>
      <element>auto</element>
      <element>area</element>
      <element>count</element>
      <element>sclerosis</element>
    </string-enumeration>
    <string>
      <name>classes</name>
      <longflag>classes</longflag>
      <label>Classes</label>
      <description>The layer's classes to count, or to take the area of.</description>
      <default />
    </string>
    <string>
      <name>raters</name>
      <longflag>raters</longflag>
      <label>Raters</label>
      <description>The raters to compare. By default, all of them.</description>
      <default />
    </string>
    <string>
      <name>bands</name>
      <longflag>bands</longflag>
      <label>Bands</label>
      <description>For kappa: the upper limit of each band but the highest, as whole numbers. By default, IFTA and a table's percentages use the bands of Banff ci, 5,25,50.</description>
      <default />
    </string>
    <string>
      <name>categories</name>
      <longflag>categories</longflag>
      <label>Categories</label>
      <description>The categories in order, for ICC and weighted kappa.</description>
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
