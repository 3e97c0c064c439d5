-- Every link of the manual leads to a file and a heading that exist, and so does every mention of a
-- page in the source.
local t = require("tests.harness")

local function exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local function has_heading(page, anchor)
  for heading in ("\n" .. t.read(page)):gmatch("\n#+ ([^\n]+)") do
    if heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
      return true
    end
  end
  return false
end

local function check_link(page, target)
  local name, anchor = target:match("^([^#]*)#?(.*)$")
  local path = name == "" and page or (page:match("^.*/") or "") .. name
  assert(exists(path), ("%s links to %s, which doesn't exist"):format(page, target))
  assert(anchor == "" or has_heading(path, anchor), ("%s: no heading is %s"):format(page, target))
end

t.test("the manual's links lead somewhere", function()
  local count = 0
  for page in t.shell("ls README.md docs/*.md tests/*/README.md").out:gmatch("[^\n]+") do
    for target in t.read(page):gmatch("%]%(([^):]+)%)") do
      check_link(page, target)
      count = count + 1
    end
  end
  assert(count > 50, "the links weren't found")
end)

t.test("the pages that the source names exist", function()
  local found = t.shell("grep -rIoE ' docs/[a-z-]+\\.md' sim models scenarios plots tests").out
  assert(found ~= "", "no mention was found")
  for file, page in found:gmatch("([^\n]+): ([^\n]+)") do
    assert(exists(page), ("%s names %s, which doesn't exist"):format(file, page))
  end
end)
