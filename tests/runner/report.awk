# Summarises the TAP output of one spec file. See `run` for the variables.

function show(line) { details = details "    " line "\n" }
function fail(reason) { failed++; show("not ok - " reason) }

/^ok .*# SKIP/ {
  skipped++
  show($0)
  if (ENVIRON["TNP_REQUIRE_GPU"] && tolower(file $0) ~ /vulkan|gpu/) fail("a GPU test was skipped")
  next
}
/^ok [0-9]+ / { passed++; next }
/^not ok [0-9]+ / { failed++ }
/^1\.\.[0-9]+$/ { finished = 1; next }
/Validation (Error|Warning)|VUID-|SYNC-HAZARD/ && ++complaints > 10 { next }
{ show($0) }

END {
  if (complaints) fail("the Vulkan validation layer printed " complaints " complaints")
  if (status == 124) fail("timed out")
  else if (!finished || status > 128 || (status && !failed)) fail("ended with status " status)
  printf "%s %s (%d passed in %d s)\n%s", failed ? "FAIL" : "ok  ", file, passed, seconds, details
  print passed + 0, failed + 0, skipped + 0 >>counts
}
