-- The reader of the manual's examples, which would hide a stale page if it were too lenient.
local examples = require("tests.docs.examples")
local t = require("tests.harness")

local function lines(text)
  return examples.split_lines((text:gsub("|", "\n")))
end

t.test("commands, their output and files are found", function()
  local found = examples.find(lines(
    "<!-- file: a.lua -->|```lua|x|```|```sh|$ no|```|```console|$ one \\|  two|out||$ three|```"
  ))
  t.equal(#found, 3)
  t.equal(found[1].file .. found[1].content, "a.luax\n")
  t.equal(found[2].command, "one \\\n  two")
  t.equal(table.concat(found[2].shown, "|"), "out")
  t.equal(#found[3].shown, 0)
end)

t.test("an elision stands for any lines, and nothing else does", function()
  for shown, agrees in pairs({
    ["a|b|c"] = true,
    ["..."] = true,
    ["a|...|b|...|c"] = true,
    ["...|c"] = true,
    ["a|b"] = false,
    ["...|b"] = false,
    ["a|b|c|d"] = false,
    ["a|...|x|..."] = false,
    [""] = false,
  }) do
    t.equal(examples.agree(lines(shown), lines("a|b|c")), agrees, shown)
  end
end)

t.test("rewritten output keeps its elisions", function()
  local fresh = examples.refreshed(lines("a 1|...|c 1|...|e 1"), lines("a 2|b|c 2|d|e 2"))
  t.equal(table.concat(fresh, "|"), "a 2|...|c 2|...|e 2")
end)
