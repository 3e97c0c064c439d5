-- The progress line starts after a second, on a terminal. Input that comes later than that is sure
-- to get one, however fast the machine is. tests/unit/progress_test.c has the loops of a job.
local t = require("tests.harness")

-- A pipe can't hold all the blank lines, so the wait begins only once the program is reading.
local function on_terminal(arguments, input)
  local blank = t.write("blank", ("\n"):rep(70000))
  local late = ("{ cat %s; sleep 1.1; cat %s; }"):format(blank, t.write("input", input))
  local command = ("%s | %s %s"):format(late, t.quote(t.program), arguments)
  return t.shell(("script -qec %s /dev/null"):format(t.quote(command))).out
end

t.test("reading a log shows its progress", function()
  t.contains(on_terminal("explain -", "CUDA out of memory.\n"), "\rsorting the log")
end)

t.test("reading lengths shows its progress", function()
  local shown = on_terminal("run train --model mlp --lengths -", ("8\n"):rep(2000))
  t.contains(shown, "\rreading lengths, row 1024")
end)
