<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="x.CalcTest" time="0.13" tests="2" errors="0" skipped="1" failures="0">
  <testcase name="target" classname="x.CalcTest" time="0">
    <skipped message="public void x.CalcTest.target() is @Disabled"/>
  </testcase>
  <testcase name="first" classname="x.CalcTest" time="0.083"/>
</testsuite>
