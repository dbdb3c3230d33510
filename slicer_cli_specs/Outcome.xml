<executable>
  <category>nephroloop</category>
  <title>Outcome</title>
  <description>Set this folder's scores against eGFR, its slope, kidney failure and any other outcome in a clinical table.</description>
  <version>0.4.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Outcome</label>
    <description>Set this folder's scores against eGFR, its slope, kidney failure and any other outcome in a clinical table.</description>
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
      <description>A table of clinical data, with a row for each biopsy.</description>
      <channel>input</channel>
    </file>
    <file reference="_girder_id_">
      <name>follow_up</name>
      <longflag>follow-up</longflag>
      <label>Follow-up table</label>
      <description>A table with the columns patient, date and eGFR, for the eGFR slope.</description>
      <channel>input</channel>
    </file>
    <string>
      <name>outcomes</name>
      <longflag>outcomes</longflag>
      <label>Outcomes</label>
      <description>More clinical columns to predict, of numbers or of yes and no, such as 'eGFR 1 year'.</description>
      <default />
    </string>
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
    <string>
      <name>scores</name>
      <longflag>scores</longflag>
      <label>Scores</label>
      <description>The columns to analyse as scores, from either table. By default, ifta_percent, glomerulosclerosis_percent and sclerotic_proportion_percent, if the cohort has them.</description>
      <default />
    </string>
    <string>
      <name>covariates</name>
      <longflag>covariates</longflag>
      <label>Covariates</label>
      <description>Columns to adjust for. By default, any of age, sex, hypertension and UPCR.</description>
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
      <name>categorical</name>
      <longflag>categorical</longflag>
      <label>Categorical</label>
      <description>Covariates whose numbers name categories, such as a site.</description>
      <default />
    </string>
    <string-enumeration>
      <name>biopsies</name>
      <longflag>biopsies</longflag>
      <label>Biopsies</label>
      <description>Which of a patient's biopsies to analyse. The tests need independent cases.</description>
      <default>first</default>
      <element>first</element>
      <element>all</element>
    </string-enumeration>
    <string>
      <name>least_follow_up</name>
      <longflag>least-follow-up</longflag>
      <label>Least follow-up</label>
      <description>A biopsy gets an eGFR slope only if its values span at least this many days.</description>
      <default>365</default>
    </string>
    <string>
      <name>slope_years</name>
      <longflag>slope-years</longflag>
      <label>Slope years</label>
      <description>The eGFR slope is fitted to the values from this many years after the biopsy.</description>
      <default>2</default>
    </string>
    <string>
      <name>stain</name>
      <longflag>stain</longflag>
      <label>Stain</label>
      <description>The stain to take a biopsy's scores from, if it has slides in several.</description>
      <default>PAS</default>
    </string>
    <string>
      <name>follow_up_sheet</name>
      <longflag>follow-up-sheet</longflag>
      <label>Follow-up sheet</label>
      <description>The sheet of the follow-up table's workbook.</description>
      <default />
    </string>
    <string-enumeration>
      <name>date_order</name>
      <longflag>date-order</longflag>
      <label>Date order</label>
      <description>The order of day, month and year in a date such as 03/04/20.</description>
      <default>auto</default>
      <element>auto</element>
      <element>dmy</element>
      <element>mdy</element>
      <element>ymd</element>
    </string-enumeration>
    <string-enumeration>
      <name>censored</name>
      <longflag>censored</longflag>
      <label>Censored values</label>
      <description>How to read a value such as &lt;0.1 or &gt;90: as its limit, or as missing.</description>
      <default>refuse</default>
      <element>refuse</element>
      <element>limit</element>
      <element>missing</element>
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
