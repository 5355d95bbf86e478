# From the answers of doctor, run, prune and each shard to one list of checks. The arguments are the verified bundles.
# A verdict is passed, skipped (a known fault), failure (a new or changed fault) or error (something did not run).
def check($suite; $name; $verdict; $detail): { $suite, $name, $verdict, $detail };
def ran($suite; $holds; $detail):
  check($suite; "it ran"; if .error or ($holds | not) then "error" else "passed" end; .error // $detail);

[
  (.[0] | ran("doctor"; [.profiles[]?.status] == ["ok"]; [.profiles[]?.detail] | join("; "))),
  (.[1]
    | [.results[]? | select(.outcome != "not_applicable")] as $results
    | ran("regressions"; $results != []; "\($results | length) cases"),
      ($results[]
        | check("regressions"; .case | split("/")[-1]; if .as_expected then "passed" else "failure" end;
            if .as_expected then .outcome else "it has changed, and is now: \(.signature // .outcome)" end))),
  (.[3:] | to_entries[] | "shard-\(.key + 1)" as $shard | .value
    | ran($shard; .executions > 0; "\(.executions) inputs in \(.seconds) s, \(.edges) edges"),
      (.findings[]?
        | "\($shard)/bundles/\(.id).zip" as $bundle
        | if .known then check($shard; .id; "skipped"; "known as \(.known_as)")
          else check($shard; .id; "failure";
            "NEW: \(.signature); \(if $bundle | IN($ARGS.positional[]) then $bundle else "no bundle was verified" end)")
          end)),
  (.[2] | ran("corpus"; true; "\(.inputs_before) inputs pruned to \(.inputs_after)"))
]
| map((.name, .detail) |= gsub("[[:cntrl:]]"; " "))
