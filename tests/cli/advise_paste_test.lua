-- A remedy's line is one that does, in the job's own release, what was simulated.
local t = require("tests.harness")

local function pasted(job, name)
  local lines = {}
  for _, remedy in ipairs(t.json("advise " .. job).remedies) do
    if table.concat(remedy.names, "+"):find(name, 1, true) then
      table.insert(lines, table.concat(remedy.paste, "\n"))
    end
  end
  return table.concat(lines, "\n")
end

t.test("emptying the cache after a step isn't spelt as Trainer's argument", function()
  local job = [[train --config '{"n_layer":1}' --seq 256,512,768,1024 --batch 2 --steps 4 ]]
  local lines = pasted(job .. "--outside 0 --capacity 2000MiB", "empty_cache")
  t.contains(lines, "torch.cuda.empty_cache()")
  t.equal(lines:find("torch_empty_cache_steps"), nil)
end)

t.test("sharded_ddp is advised only from transformers 4.2 to 4.34", function()
  local job = [[train --config '{"n_layer":1}' --seq 8 --batch 1 --world 4 --outside 0 ]]
    .. "--capacity 900MiB --torch "
  t.contains(pasted(job .. "1.10", "shard"), "sharded_ddp")
  t.contains(pasted(job .. "2.10", "shard"), "fully_shard")
  for _, torch in ipairs({ "1.7", "2.1", "2.10" }) do
    t.equal(pasted(job .. torch, ""):find("sharded_ddp"), nil, torch)
  end
end)
