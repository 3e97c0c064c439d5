-- A plain multi-layer perceptron, fitted by mean squared error. A batch is --batch rows of
-- features, so lengths mean nothing to it.
local torch = require("torch")

local nn, F = torch.nn, torch.nn.functional

local Layer = nn.module()
Layer.is_layer = true

function Layer:init(inputs, outputs, dropout)
  self.linear = nn.Linear(inputs, outputs)
  self.dropout = nn.Dropout(dropout)
end

function Layer:forward(x)
  return self.dropout(self.linear(x):relu())
end

local MLP = nn.module()

function MLP:init(config)
  local layers, width = {}, config.input_size
  for i = 1, config.num_layers - 1 do
    layers[i], width = Layer(width, config.hidden_size, config.dropout), config.hidden_size
  end
  self.config = config
  self.layers = nn.Sequential(layers)
  self.head = nn.Linear(width, config.output_size)
end

---@param size integer
function MLP:make_batch(size)
  local features = torch.input({ size, self.config.input_size }, self.head.weight.dtype)
  local labels = torch.input({ size, self.config.output_size }, self.head.weight.dtype)
  return { features, labels, features = features, labels = labels }, ("%d rows"):format(size)
end

---@return Outputs
function MLP:forward(batch)
  local outputs = self.head(self.layers(batch.features))
  return { loss = batch.labels and F.mse_loss(outputs, batch.labels), logits = outputs }
end

---@type Architecture
return {
  build = MLP,
  attentions = { "eager" },
  defaults = {
    input_size = 1024,
    hidden_size = 4096,
    output_size = 1024,
    num_layers = 3,
    dropout = 0.0,
  },
}
