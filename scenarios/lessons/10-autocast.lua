local sim = require("sim")
local torch = require("torch")

local WIDTH = 4096

return {
  about = "Autocast keeps a half-precision copy of each weight.",
  options = {
    { "layers", "linear layers of 64 MiB", default = 2 },
    {
      "precision",
      "fp32, autocast to fp16, or fp16 weights",
      choices = { "fp32", "mixed", "half" },
      default = "mixed",
    },
  },
  defaults = { gpu = "a100-40", outside = "1GiB" },
  run = function(options)
    local dtype = options.precision == "half" and torch.float16 or torch.float32
    local layers = {}
    for i = 1, options.layers do
      layers[i] = torch.nn.Linear(WIDTH, WIDTH, { bias = false })
    end
    local network = torch.nn.Sequential(layers)
    network:cuda(dtype)
    local input = torch.input({ 256, WIDTH }, dtype)
    torch.no_grad(function()
      torch.autocast(options.precision == "mixed" and torch.float16 or nil, network, input)
    end)
    sim.end_phase("forward")
  end,

  lesson = {
    [[Mixed precision leaves the weights in fp32, and casts each when an op needs it. Here two
    linear layers run under autocast and no_grad. Watch the two allocations of 32 MiB.]],
    { show = "narration", events = "4-14" },
    [[No backward pass needs those copies, and yet the first is still alive when the second layer
    runs. Autocast caches them all until its region ends:]],
    { compare = { { precision = "fp32" }, { precision = "mixed" }, { precision = "half" } } },
    [[The cache takes {autocast_cache@3}, half as much as the fp32 weights. Autocast saves memory
    only where activations outweigh that, and with this small batch they don't: the peak rises by
    {peak_allocated@3 - peak_allocated@2}. For inference, cast the weights themselves.]],
  },

  expectations = {
    {
      "The cache holds every weight, at half its size",
      measure = function(result)
        local alive = result.ranks[1].peak.categories
        return alive.autocast_cache / alive.parameters
      end,
      equals = 0.5,
    },
    {
      "With a small batch, autocast needs more than fp32",
      measure = function(result, simulate)
        local plain = simulate({ precision = "fp32" })
        return result.ranks[1].peak_allocated > plain.ranks[1].peak_allocated
      end,
      equals = true,
    },
  },
}
