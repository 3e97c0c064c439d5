local t = require("tests.harness")

local TRACE = "run lessons/04-order --trace "

t.test("an output to /dev/stdout adds to the file that it is redirected to", function()
  local log = t.write("log", "earlier\n")
  t.equal(t.oomsim(TRACE .. "/dev/stdout >>" .. t.quote(log)).status, 0)
  t.contains(t.read(log), 'earlier\n{"trace":1,')
  t.contains(t.read(log), "}\nFits: ")
end)

t.test("a file that is replaced keeps its permissions", function()
  local path = t.write("private.jsonl", "")
  t.shell("chmod 600 " .. t.quote(path))
  t.equal(t.oomsim(TRACE .. t.quote(path)).status, 0)
  t.contains(t.read(path), '{"trace":1,')
  t.contains(t.shell("ls -l " .. t.quote(path)).out, "-rw-------")
end)

t.test("an output needs a name", function()
  t.refused(t.oomsim(TRACE .. "''"), "can't write it: No such file")
end)

t.test("names can't steer the terminal from help, errors or explain", function()
  local scenario = t.write("a\27[2J.lua", "return { run = function() end }")
  t.contains(t.oomsim({ "run", scenario, "--help" }).out, "a?[2J.lua")
  t.refused(t.oomsim({ "run", "a\u{9b}2J.lua" }), "a?2J.lua")
  local log = 'File "a\u{9b}2J.py", line 3, in f\nCUDA out of memory. Tried to allocate 2.00 GiB\n'
  t.contains(t.oomsim("explain", log).out, "raised at a?2J.py:3 in f")
end)
