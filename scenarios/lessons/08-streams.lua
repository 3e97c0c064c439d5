local sim = require("sim")

local MAIN, COPY = 0, 1

return {
  about = "Each stream has its own pools, and record_stream delays the reuse of a block.",
  options = { { "one-stream", "copy on the main stream too", default = false } },
  defaults = { capacity = "1GiB" },
  run = function(options)
    local stream = options.one_stream and MAIN or COPY
    local function prefetch(name)
      return sim.on_stream(stream, sim.alloc, "100MiB", name)
    end
    sim.free(sim.alloc("100MiB", "scratch"))
    local batch = prefetch("batch1")
    sim.record_stream(batch, MAIN)
    sim.free(batch)
    sim.free(prefetch("batch2"))
    sim.sync(MAIN)
    prefetch("batch3")
  end,

  lesson = {
    [[The CPU runs ahead of the GPU, so a tensor is often freed before the kernels that use it have
    run. Reusing its block on the same stream is safe, since a stream keeps its order. Here stream
    1 copies batches in, and stream 0 computes on the first of them. s0 and s1 mark each segment's
    stream, and ~ a block that waits.]],
    { show = "narration" },
    [[batch1 can't use the free segment of stream 0. batch2 can't use the block of batch1 until
    stream 0 has finished with it. So {peak_reserved} is reserved, although no more than
    {peak_allocated} is ever allocated. Here is the same job on one stream:]],
    { options = { one_stream = true } },
    "Prefetching and FSDP use extra streams to overlap their work, and reserve more for this "
      .. "reason.",
  },

  expectations = {
    { "Two streams need three segments", measure = "peak_reserved", equals = "300MiB" },
    {
      "One stream needs one",
      options = { one_stream = true },
      measure = "peak_reserved",
      equals = "100MiB",
    },
  },
}
