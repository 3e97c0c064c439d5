-- What a Lua test file uses to drive the program as a user does.
local host = require("host")

local t = { decode = host.decode, program = host.program }
t.KiB, t.MiB, t.GiB = 1 << 10, 1 << 20, 1 << 30

function t.quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

function t.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function t.exists(path)
  local file <close> = io.open(path, "rb")
  return file ~= nil
end

local folder

-- A path in a folder that is removed when the running test ends.
function t.path(name)
  if not folder then
    local made <close> = assert(io.popen("mktemp -d"))
    folder = made:read("l")
  end
  return folder .. "/" .. name
end

function t.write(name, content)
  local file <close> = assert(io.open(t.path(name), "wb"))
  file:write(content)
  return t.path(name)
end

function t.test(name, body)
  host.test(name, function()
    local held, fault = pcall(body)
    if folder then
      os.execute("rm -rf " .. t.quote(folder))
      folder = nil
    end
    assert(held, fault)
  end)
end

-- Runs a shell command. Returns { status, out, err }.
function t.shell(command, input)
  local stdin = input and t.write(".stdin", input) or "/dev/null"
  local redirected = ("(%s) <%s 2>%s"):format(command, t.quote(stdin), t.quote(t.path(".stderr")))
  local pipe = assert(io.popen(redirected))
  local out = pipe:read("a")
  local _, _, status = pipe:close()
  return { status = status, out = out, err = t.read(t.path(".stderr")), command = command }
end

-- Runs oomsim. The arguments are a list of words, or one string as typed in a shell.
function t.oomsim(arguments, input)
  if type(arguments) == "table" then
    local words = {}
    for i, word in ipairs(arguments) do
      words[i] = t.quote(word)
    end
    arguments = table.concat(words, " ")
  end
  return t.shell(t.quote(t.program) .. " " .. arguments, input)
end

-- Runs oomsim with --json. Returns the decoded object and the exit status, which must be 0 or 1.
function t.json(arguments, input)
  if type(arguments) == "table" then
    arguments = table.move(arguments, 1, #arguments, 1, {})
    arguments[#arguments + 1] = "--json"
  else
    arguments = arguments .. " --json"
  end
  local ran = t.oomsim(arguments, input)
  if ran.status > 1 or ran.err ~= "" then
    error(("%s\nexits %d: %s"):format(ran.command, ran.status, ran.err), 2)
  end
  return t.decode(ran.out), ran.status
end

-- Runs a command, typed as in a shell, with --trace. Returns the trace's text and the JSON result.
function t.trace(command)
  local path = t.path("trace.jsonl")
  local result = t.json(command .. " --trace " .. t.quote(path))
  return t.read(path), result
end

function t.equal(got, wanted, what)
  if got ~= wanted then
    error(("%s: got %s, wanted %s"):format(what or "value", got, wanted), 2)
  end
end

function t.near(got, wanted, tolerance, what)
  if math.abs(got - wanted) > tolerance * math.abs(wanted) then
    error(("%s: got %s, wanted %s within %g"):format(what or "value", got, wanted, tolerance), 2)
  end
end

function t.contains(text, wanted)
  if not text:find(wanted, 1, true) then
    error(("wanted %q in:\n%s"):format(wanted, text), 2)
  end
end

-- Asserts that a run was refused as bad input, with an error that holds each given text.
function t.refused(ran, ...)
  if ran.status ~= 2 or ran.out ~= "" then
    error(("%s\nexits %d, not 2:\n%s%s"):format(ran.command, ran.status, ran.out, ran.err), 2)
  end
  for _, wanted in ipairs({ ... }) do
    if not ran.err:find(wanted, 1, true) then
      error(("%s\nwanted %q in: %s"):format(ran.command, wanted, ran.err), 2)
    end
  end
end

-- Two runs that are both refused print the same too, so the command has to give an answer.
function t.same_on_any_threads(command)
  local one = t.oomsim(command .. " --threads 1")
  assert(one.status <= 1 and one.out ~= "", one.err)
  t.equal(t.oomsim(command .. " --threads 7").out, one.out, command)
end

return t
