-- Which Python `record trainer` takes. Each Python here is a script that only prints its name.
local t = require("tests.harness")

if t.oomsim("record -- true").err:find("x86-64 Linux", 1, true) then
  return
end

local INSTALL = [[
mkdir -p env/bin other && cp %s env/bin/oomsim && ln -s ../env/bin/oomsim other/oomsim
for folder in env/bin other; do
  printf '#!/bin/sh\necho %%s' $folder >$folder/python3 && chmod +x $folder/python3
done
]]
local PYTORCH = "env/lib/python3.12/site-packages/torch"

local function python_taken(folders, flags)
  local script = ("cd %s && rm -rf env other\n%s mkdir -p %s && PATH=$PWD/other %s"):format(
    t.quote(t.path("")),
    INSTALL:format(t.quote(t.program)),
    folders,
    "oomsim record trainer --seq 8 " .. (flags or "")
  )
  return t.shell(script).out
end

t.test("record trainer takes the Python of oomsim's environment, if that has PyTorch", function()
  t.equal(python_taken("env/pyvenv.cfg " .. PYTORCH), "env/bin\n")
  t.equal(python_taken("env/conda-meta " .. PYTORCH), "env/bin\n")
  t.equal(python_taken("env/pyvenv.cfg " .. PYTORCH, "--python python3"), "other\n")
end)

t.test("record trainer otherwise takes the python3 on PATH", function()
  t.equal(python_taken("env/pyvenv.cfg env/lib/python3.12/site-packages"), "other\n", "pipx")
  t.equal(python_taken(PYTORCH), "other\n", "/usr/local")
end)
