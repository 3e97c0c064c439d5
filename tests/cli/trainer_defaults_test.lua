-- Defaults of Trainer that change the order of examples or the kind of checkpointing.
local t = require("tests.harness")

local TINY = [[run trainer --config '{"n_layer":2,"n_embd":64,"n_head":2,"vocab_size":500}' ]]

-- The order was recorded from Trainer of transformers 5.27.
t.test("group_by_length sorts over the examples of a whole step", function()
  local lengths = t.write("lengths.txt", "11 12 13 14 15 16 17 18 19 20 21 22")
  local flags = " --batch 1 --gradient_accumulation_steps 4 --group_by_length --num_train_epochs 1"
  local order = {}
  local trace = t.trace(TINY .. "--lengths " .. lengths .. flags)
  for size in trace:gmatch('"size":(%d+)[^\n]*"label":"input"') do
    local length = tonumber(size) // 8
    if length ~= order[#order] then
      table.insert(order, length)
    end
  end
  t.equal(table.concat(order, " "), "22 16 15 11 21 17 14 13 19 20 18 12")
end)

t.test("checkpointing is reentrant by default on transformers 4.57, and not on 5", function()
  local function trace(release, is_reentrant)
    local kwargs = [[ --gradient_checkpointing_kwargs '{"use_reentrant": %s}']]
    local job = TINY .. "--seq 64 --steps 1 --gradient_checkpointing --transformers " .. release
    return (t.trace(job .. (is_reentrant ~= nil and kwargs:format(is_reentrant) or "")))
  end
  for release, is_reentrant in pairs({ ["4.57"] = true, ["5.27"] = false }) do
    assert(trace(release) == trace(release, is_reentrant), release)
    assert(trace(release) ~= trace(release, not is_reentrant), release)
  end
end)
