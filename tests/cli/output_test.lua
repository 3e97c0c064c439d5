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
  t.contains(t.oomsim("explain", log).out, "raised at          a?2J.py:3 in f")
end)

local SMALL = "run train --model mlp --steps 1 "

t.test("an output never replaces a file that the command reads, under any name", function()
  local snapshot = t.write("in.pickle", t.read("tests/fixtures/snapshots/oom.pickle.gz"))
  local before, link = t.read(snapshot), t.path("link.html")
  t.shell(("ln -s %s %s"):format(t.quote(snapshot), t.quote(link)))
  for _, flag in ipairs({ "--html", "--trace", "--snapshot" }) do
    t.refused(t.oomsim({ "replay", snapshot, flag, snapshot }), "in.pickle", "reads that file")
  end
  t.refused(t.oomsim({ "replay", snapshot, "--html", link }), "reads that file")
  t.equal(t.read(snapshot) == before, true, "the snapshot is as it was")
  local lengths = t.write("lengths.csv", "12\n34\n")
  local sweep = "sweep train --model mlp --batch 1,2 --lengths %s --out %s"
  t.refused(t.oomsim(sweep:format(t.quote(lengths), t.quote(lengths))), "reads that file")
  t.equal(t.read(lengths), "12\n34\n")
  local script = t.write("job.py", "pass\n")
  t.refused(t.oomsim({ "record", "--trace", script, "--", "python3", script }), "uses that file")
end)

t.test("two outputs can't have one name", function()
  local path = t.path("both")
  local flags = "--trace %s --html %s"
  local ran = t.oomsim(SMALL .. flags:format(t.quote(path), t.quote(t.path("./both"))))
  t.refused(ran, "--trace and --html would both write")
  t.equal(t.exists(path), false, "a file")
  t.refused(t.oomsim(SMALL .. flags:format("-", "-")), "would both write")
  t.equal(t.oomsim(SMALL .. flags:format("/dev/null", "/dev/null")).status, 0)
end)

t.test("the name - is standard output, and a name that ends in .gz is gzipped", function()
  local plain, packed = t.path("t.jsonl"), t.path("t.jsonl.gz")
  t.oomsim(TRACE .. t.quote(plain))
  t.oomsim(TRACE .. t.quote(packed))
  t.equal(t.shell("gzip -dc " .. t.quote(packed)).out, t.read(plain))
  local ran = t.oomsim(TRACE .. "-")
  t.equal(ran.out, t.read(plain))
  t.contains(ran.err, "Fits: ")
  t.equal(t.exists("-"), false, "a file called -")
end)

t.test("a full disk is an error for every output", function()
  if not t.exists("/dev/full") then
    return
  end
  local outputs = { trace = "full.gz", html = "full.html", snapshot = "full.pickle" }
  outputs.plot = t.shell("command -v gnuplot").status == 0 and "full.svg" or nil
  for flag, name in pairs(outputs) do
    t.shell("ln -s /dev/full " .. t.quote(t.path(name)))
    local ran = t.oomsim(("%s --%s %s"):format(SMALL, flag, t.quote(t.path(name))))
    t.refused(ran, name, "can't write it")
  end
end)
