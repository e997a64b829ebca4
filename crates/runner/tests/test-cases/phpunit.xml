<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="App\CalcTest" file="/home/dev/project/CalcTest.php" tests="3" assertions="2" errors="0" warnings="0" failures="1" skipped="1" time="0.002223">
    <testsuite name="App\CalcTest::testEquals" tests="2" assertions="2" errors="0" warnings="0" failures="1" skipped="0" time="0.002070">
      <testcase name="testEquals with data set &quot;one&quot;" class="App\CalcTest" classname="App.CalcTest" file="/home/dev/project/CalcTest.php" line="3" assertions="1" time="0.001727"/>
      <testcase name="testEquals with data set &quot;two&quot;" class="App\CalcTest" classname="App.CalcTest" file="/home/dev/project/CalcTest.php" line="3" assertions="1" time="0.000344">
        <failure type="PHPUnit\Framework\ExpectationFailedException">App\CalcTest::testEquals with data set "two" (2)
Failed asserting that 2 is identical to 1.

/home/dev/project/CalcTest.php:3</failure>
      </testcase>
    </testsuite>
    <testcase name="testSkips" class="App\CalcTest" classname="App.CalcTest" file="/home/dev/project/CalcTest.php" line="5" assertions="0" time="0.000152">
      <skipped/>
    </testcase>
  </testsuite>
</testsuites>
