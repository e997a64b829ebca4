<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="x.CalcTest" time="0.075" tests="2" errors="0" skipped="0" failures="1">
  <testcase name="target" classname="x.CalcTest" time="0.015">
    <failure message="expected: &lt;5&gt; but was: &lt;4&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <5> but was: <4>
	at x.CalcTest.target(CalcTest.java:6)
]]></failure>
  </testcase>
  <testcase name="first" classname="x.CalcTest" time="0.013"/>
</testsuite>
