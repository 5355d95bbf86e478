# The list of checks as Markdown. Names and messages stand in an indented block, where Markdown does nothing.
{ passed: "ok     ", skipped: "known  ", failure: "FAULT  ", error: "NOT RUN" } as $words
| if any(.verdict == "failure") then "## Red: a new finding, or a known fault that changed"
  elif any(.verdict == "error") then "## Red: something did not run"
  else "## Green" end,
  "",
  (.[] | select(.verdict != "passed" or .name == "it ran")
    | "    \($words[.verdict]) \(.suite)\(if .name == "it ran" then "" else " \(.name)" end): \(.detail)")
