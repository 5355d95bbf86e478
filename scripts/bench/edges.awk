# Adds up libFuzzer's -print_coverage by the part of the library. It prints a line for each function:
#   [UN]COVERED_FUNC: hits: 3 edges: 5/9 NAME FILE:LINE
/^(UN)?COVERED_FUNC/ {
  split($5, edges, "/")
  if ($NF ~ /(^|\/)kernels\//) part = "kernels/"
  else if ($NF ~ /(^|\/)xnnpack\/src\// && $NF !~ /xnnpack\/src\/([^\/]*$|(subgraph|operators|configs|xnnpack)\/)/) part = "XNNPACK's microkernels"
  else if ($NF ~ /(^|\/)xnnpack\/src\//) part = "the rest of XNNPACK"
  else if ($NF ~ /delegates\/xnnpack\//) part = "its delegate"
  else part = "all else"
  reached[part] += edges[1]
  all[part] += edges[2]
}
END {
  if (!all["its delegate"]) { print "the fuzzer printed no coverage of XNNPACK" > "/dev/stderr"; exit 3 }
  for (part in all) printf "%-23s %6d of %6d edges\n", part, reached[part], all[part]
}
