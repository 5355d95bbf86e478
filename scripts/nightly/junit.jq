# The list of checks as JUnit.
def count($verdict): map(select(.verdict == $verdict)) | length;

"<?xml version=\"1.0\" encoding=\"UTF-8\"?>",
"<testsuites>",
(group_by(.suite)[]
  | @html "<testsuite name=\"\(.[0].suite)\" tests=\"\(length)\" failures=\"\(count("failure"))\" errors=\"\(count("error"))\">",
    (.[]
      | @html "<testcase classname=\"\(.suite)\" name=\"\(.name)\">"
        + (if .verdict == "passed" then "" else @html "<\(.verdict) message=\"\(.detail)\"/>" end) + "</testcase>"),
    "</testsuite>"),
"</testsuites>"
