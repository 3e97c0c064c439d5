-- oomsim check. The job holds one block, so every expected figure is plain arithmetic.
local t = require("tests.harness")
local MiB = t.MiB

local JOB = [[
local sim = require("sim")
return {
  source = "https://example.org/report?a=1&b=2",
  facts = { "It held one block." },
  assumptions = { "Nothing else ran." },
  options = { { "batch", "blocks of 100 MiB", default = 4 }, { "idle", "", default = false } },
  defaults = { capacity = "1000MiB", outside = "100MiB" },
  run = function(options)
    print("ran")
    sim.alloc(options.idle and 0 or options.batch * 100 * sim.MiB)
  end,
  expectations = { %s },
}]]

local function job(expectations, name)
  local text = JOB:format(expectations):gsub('print%("ran"%)', "")
  return t.write(name or "job.lua", text)
end

local function verdict(expectation)
  local report, status = t.json({ "check", job("{ 'it holds', " .. expectation .. " }") })
  local found = report.scenarios[1].expectations[1]
  t.equal(status, found.status == "failed" and 1 or 0, "exit status")
  return found
end

local CASES = {
  { "measure = 'fits'", "ok" },
  { "measure = 'fits', options = { batch = 10 }", "failed" },
  { "measure = 'fits', options = { batch = 10, idle = true }", "ok" },
  { "measure = 'fits', options = { batch = 10 }, equals = false", "ok" },
  { "measure = 'spare', at_least = '500MiB'", "ok" },
  { "measure = 'spare', at_least = '501MiB'", "failed" },
  { "measure = 'device_memory', equals = '500 MiB'", "ok" },
  { "measure = 'peak_allocated', equals = 400 << 20", "ok" },
  { "measure = 'peak_allocated', equals = (400 << 20) + 1", "failed" },
  { "measure = 'peak_reserved', about = '404MiB', within = 0.01", "ok" },
  { "measure = 'peak_reserved', about = '405MiB', within = '1%'", "failed" },
  { "measure = 'peak_reserved', about = '405MiB', within = '5MiB'", "ok" },
  { "measure = 'peak_reserved', at_least = '1MiB', at_most = '399MiB'", "failed" },
  { "measure = 'tried', options = { batch = 20 }, equals = '1.95 GiB'", "ok" },
  { "measure = 'tried', options = { batch = 20 }, equals = '1.96 GiB'", "failed" },
  { "measure = 'cause', options = { batch = 20 }, equals = 'too_big'", "ok" },
  { "measure = 'step', options = { batch = 20 }, equals = 1", "ok" },
  -- A figure that the run doesn't have meets no bound.
  { "measure = 'peak_reserved', options = { batch = 20 }, at_most = '1GiB'", "failed" },
  { "measure = 'step', at_most = 5", "failed" },
  { "measure = function() return 0 / 0 end, at_most = 5", "failed" },
  { "measure = function() return 'five' end, at_most = 5", "failed" },
  { "measure = 'spare', equals = '480MiB', misses = { by = 0.05, because = 'x' }", "miss" },
  { "measure = 'spare', equals = '480MiB', misses = { by = 0.04, because = 'x' }", "failed" },
  { "measure = 'spare', equals = '500MiB', misses = { by = 0.04, because = 'x' }", "ok" },
  { "measure = 'spare', equals = 1, misses = { simulated = '0.49GiB', because = '' }", "miss" },
  { "measure = 'spare', equals = 1, misses = { simulated = '9GiB', because = '' }", "failed" },
  { "measure = 'fits', equals = false, misses = { because = 'x' }", "miss" },
  { "measure = 'step', equals = 3, misses = { by = 9, because = 'x' }", "failed" },
}

t.test("each kind of expectation holds or fails as stated", function()
  for _, case in ipairs(CASES) do
    t.equal(verdict(case[1]).status, case[2], case[1])
  end
end)

t.test("a verdict has both figures and the error", function()
  local found = verdict("measure = 'peak_reserved', about = '500 MiB', within = 0.01")
  t.equal(found.reported, 500 * MiB)
  t.equal(found.simulated, 400 * MiB)
  t.equal(found.simulated_text, "400 MiB")
  t.near(found.error, -0.2, 1e-9)
end)

t.test("simulate adds to the expectation's options, and equal options run once", function()
  local path = t.write(
    "job.lua",
    JOB:format([[
    { "a", options = { batch = 2, outside = 0 }, equals = "300MiB", measure = function(r, simulate)
      return simulate({ batch = 5 }).ranks[1].peak_reserved - r.ranks[1].peak_reserved
    end },
    { "b", options = { outside = 0, batch = 5.0 }, measure = "spare", equals = "500MiB" }]])
  )
  local ran = t.oomsim({ "check", path })
  t.equal(ran.status, 0, ran.out)
  t.equal(ran.err, "ran\nran\n")
end)

t.test("the text gives the source, the assumptions and each miss", function()
  local path = job([[{ "It leaves 480 MiB", measure = "spare", equals = "480 MiB",
    misses = { by = 0.05, because = "Nobody knows." } }]])
  local out = t.oomsim({ "check", path, "--facts" }).out
  t.contains(out, "Source: https://example.org/report")
  t.contains(out, "Facts: It held one block.")
  t.contains(out, "Assumptions: Nothing else ran.")
  t.contains(out, "miss    480 MiB    500 MiB   +4.17%  It leaves 480 MiB")
  t.contains(out, "Known miss: Nobody knows.")
  t.contains(out, "1 scenario: 0 passed, 1 known miss, 0 failed.")
end)

t.test("a folder is searched in order, whatever the thread count", function()
  t.shell("mkdir -p " .. t.quote(t.path("team/deep")))
  for _, name in ipairs({ "team/z.lua", "team/a.lua", "team/deep/m.lua" }) do
    job("{ 'fits', measure = 'fits' }", name)
  end
  t.write("team/helper.lua", "return { size = 5 }")
  t.write("team/plain.lua", "return { run = function() end }")
  t.write("team/notes.txt", "expectations")
  t.shell(("ln -s .. %s"):format(t.quote(t.path("team/deep/up"))))
  local report = t.json({ "check", t.path("team") })
  t.equal(#report.scenarios, 3)
  t.equal(report.scenarios[2].name, t.path("team/deep/m.lua"))
  t.same_on_any_threads("check " .. t.quote(t.path("team")))
end)

t.test("JUnit keeps text as text, and a broken file hides no other", function()
  local good = job([[{ "<a> & \"b\" \1\255", measure = "fits", equals = false }]], "good.lua")
  local broken = t.write("broken.lua", "return {\n expectations = = }")
  local ran = t.oomsim({ "check", broken, good, "--junit", t.path("out.xml") })
  t.equal(ran.status, 2)
  t.contains(ran.err, "broken.lua:2:")
  t.contains(ran.out, "0 passed, 0 known misses, 1 failed; 1 more couldn't be run.")
  local xml = t.read(t.path("out.xml"))
  t.contains(xml, '<testsuites name="oomsim check" tests="2" failures="1" errors="1">')
  t.contains(xml, 'name="&#60;a&#62; &#38; &#34;b&#34; ??"')
  t.contains(xml, '<failure message="reported false, simulated true">')
end)

local MALFORMED = {
  { "measure = 'sparre', at_least = 1", "did you mean 'spare'" },
  { "measure = 'spare', atleast = 1", "did you mean 'at_least'" },
  { "measure = 'spare'", "it needs one of" },
  { "measure = 'spare', equals = 1, at_most = 2", "it needs one of" },
  { "measure = 'spare', about = 1", "needs `within`" },
  { "measure = 'spare', about = 100, within = 5", "needs `within`" },
  { "measure = 'spare', at_most = '2 gigs'", "not '2 gigs'" },
  { "measure = 'spare', equals = 1, misses = { because = 'x' }", "needs `by`" },
  { "measure = 'fits', misses = { simulated = 1, because = 'x' }", "with a number or a size" },
  { "measure = 'fits', basis = 'mesured'", "did you mean 'measured'" },
  { "equals = 1", "needs a `measure`" },
  { "measure = 'fits', options = { bacth = 2 }", "did you mean '--batch'" },
  { "measure = 'fits', options = { batch = 'many' }", "--batch many" },
  { "measure = function(r) return r.oom.step end, equals = 1", "job.lua:12:" },
  { "measure = function(r) return r end, equals = 1", "not a table" },
}

t.test("a malformed expectation is named with its fault", function()
  for _, case in ipairs(MALFORMED) do
    local ran = t.oomsim({ "check", job("{ 'it holds', " .. case[1] .. " }") })
    t.refused(ran, 'job.lua: expectation 1 ("it holds")', case[2])
  end
end)

t.test("nothing to check is bad input, not a pass", function()
  t.refused(t.oomsim({ "check", job("") }), "states no `expectations`")
  t.refused(t.oomsim({ "check", t.path("") }), "found no scenario")
  t.refused(t.oomsim({ "check", t.path("absent.lua") }), "no such file")
  t.refused(t.oomsim("check tests/fixtures/allocator/default.jsonl.gz"), "replay --check")
  t.refused(t.oomsim("check --jnuit x"), "did you mean --junit")
end)

t.test("a run that is refused names its options", function()
  local path = job("{ 'x', measure = 'fits', options = { alloc_conf = 'nonsense:1' } }")
  t.refused(t.oomsim({ "check", path }), "job.lua", "with --alloc-conf=nonsense:1: ")
end)

t.test("measured, assumed and pinned rows are counted apart", function()
  local path = job([[
    { "a", measure = "fits", basis = "measured" }, { "b", measure = "fits", basis = "pinned" },
    { "c", measure = "fits", basis = "pinned", equals = false }, { "d", measure = "fits" }]])
  local report = t.json({ "check", path })
  t.equal(report.passed, 3)
  t.equal(report.measured.passed, 1)
  t.equal(report.assumed.passed, 0)
  t.equal(report.pinned.failed, 1)
  t.equal(report.scenarios[1].expectations[2].basis, "pinned")
  local out = t.oomsim({ "check", path }).out
  assert(out:find("nobody reported it%): +1 passed, 0 known misses, 1 failed"), out)
end)

t.test("a measure is called once, may wait inside a C function, and has no coroutines", function()
  local path = job([[{ "sorted", equals = 1, measure = function(_, simulate)
    calls = (calls or 0) + 1
    local batches = { 3, 1, 2 }
    table.sort(batches, function(a, b)
      return simulate({ batch = a }).ranks[1].peak_allocated
        < simulate({ batch = b }).ranks[1].peak_allocated
    end)
    return coroutine == nil and calls * batches[1]
  end }]])
  t.equal(t.json({ "check", path }).passed, 1)
end)

t.test("a measure that asks for runs without end is refused", function()
  local path = job([[{ "endless", equals = 1, measure = function(_, simulate)
    for seed = 1, math.huge do simulate({ seed = seed }) end
  end }]])
  t.refused(t.oomsim({ "check", path }), "job.lua", "limit of 500 runs")
end)
