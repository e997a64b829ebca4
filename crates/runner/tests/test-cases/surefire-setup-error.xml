<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="x.CalcTest" time="0.166" tests="1" errors="1" skipped="0" failures="0">
  <testcase name="target" classname="x.CalcTest" time="0.131">
    <error message="no fixture" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no fixture
	at x.CalcTest.setUp(CalcTest.java:5)
</error>
  </testcase>
</testsuite>
