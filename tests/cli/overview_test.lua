-- What a new user sees first.
local t = require("tests.harness")

t.test("without arguments, the first lines show the four ways in", function()
  local ran = t.oomsim("")
  t.equal(ran.status, 2)
  t.equal(ran.err, t.oomsim("--help").out)
  local commands = {}
  for command in ran.err:match("^(.-)Usage:"):gmatch("  oomsim (%l+) ") do
    commands[#commands + 1] = command
  end
  t.equal(table.concat(commands, " "), "run record explain replay")
end)
