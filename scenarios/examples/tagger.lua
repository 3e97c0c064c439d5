-- A network of your own: a small transformer that gives each token one of 17 tags.
--   oomsim run examples/tagger --batch 32 --precision fp16 --world 2
local torch = require("torch")
local nn, F = torch.nn, torch.nn.functional

local Block = nn.module()
Block.is_layer = true

function Block:init(width, heads)
  self.heads = heads
  self.norm1 = nn.LayerNorm(width)
  self.qkv = nn.Linear(width, 3 * width)
  self.norm2 = nn.LayerNorm(width)
  self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
end

function Block:forward(x)
  local batch, length, width = x:size()
  local qkv = torch.hold(self.qkv(self.norm1(x))) -- a Python local lives until the return
  local q, k, v = qkv:view(batch, length, 3, self.heads, -1):permute(2, 0, 3, 1, 4):unbind(0)
  local weights = torch.hold(F.softmax(q:matmul(k:transpose(-2, -1)) / 8, -1))
  x = x + weights:matmul(v):transpose(1, 2):reshape(batch, length, width)
  return x + self.mlp(self.norm2(x))
end

local Tagger = nn.module()

function Tagger:init(vocabulary, width)
  self.embedding = nn.Embedding(vocabulary, width)
  self.blocks = nn.Sequential(Block(width, 8), Block(width, 8))
  self.head = nn.Linear(width, 17)
end

function Tagger:forward(batch)
  local logits = self.head(self.blocks(self.embedding(batch.input_ids)))
  return { loss = F.cross_entropy(logits:flatten(0, 1), batch.labels:flatten()), logits = logits }
end

return {
  about = "It trains a small tagger, as an example of a network of your own.",
  extends = "train",
  run = function(options)
    require("training").run(options, Tagger(30000, 512))
  end,
}
