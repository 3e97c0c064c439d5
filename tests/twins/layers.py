"""Layers, optimizers, and graphs that backward reaches twice or never."""
import torch
from torch import nn

from cases import B, D, T, constant, ids, lasting, mask, record, x


def layer(module):
    return lasting(module.cuda())


def trained(kind, **options):
    model = layer(nn.Sequential(nn.Linear(D, 400), nn.Linear(400, 300)))
    optimizer = lasting(kind(model.parameters(), lr=0.1, **options))
    for _ in range(2):
        loss = model(constant()).sum()
        with torch.cuda.amp.autocast(enabled=False):
            loss.backward()
            optimizer.step()
        optimizer.zero_grad()
    return x()


def dropped_graph(a):
    a.exp().sin()
    return a.cos()


def unreached_local(a):
    side = (a * 2).sin().exp()
    return a.cos() * side.detach()


def detached_target(a):
    return a.cos() * (a * 2).sin().exp().view(-1).detach().view(B, T, D)


def without_gradients(a):
    with torch.no_grad():
        side = a.sin().exp()
    return a * side


def retained(a):
    trunk = a.sin().exp()
    trunk.sum().backward(retain_graph=True)
    return trunk.cos()


def used_thrice(a):
    return a.sin() + a * a.transpose(0, 1).contiguous().transpose(0, 1)


def attention(**options):
    return layer(nn.MultiheadAttention(D, 5, **options))


def encoder_layer(**options):
    return layer(nn.TransformerEncoderLayer(D, 5, 400, **options))


def on_itself(attend, a, **options):
    return attend(a, a, a, **options)[0]


def across(attend, a, memory, **options):
    return attend(a, memory, memory, **options)[0]


def perceptron(*between):
    return layer(nn.Sequential(nn.Linear(D, 400), *between, nn.Linear(400, D)))


CASES = {
    "activations": lambda: perceptron(nn.GELU(), nn.SiLU(), nn.Tanh(), nn.LeakyReLU())(x()),
    "identity": lambda: perceptron(nn.Identity(), nn.Sigmoid(), nn.Dropout(), nn.ReLU())(x()),
    "relu_in_place": lambda: perceptron(nn.ReLU(inplace=True))(x()),
    "layer_norm": lambda: perceptron(nn.LayerNorm(400), nn.Softmax(-1))(x()),
    "flatten": lambda: layer(nn.Sequential(nn.Embedding(300, D), nn.Flatten()))(ids(B, T)),
    "cross_entropy": lambda: nn.CrossEntropyLoss()(x(T, D), ids(T)),
    "nll_loss": lambda: nn.NLLLoss()(nn.LogSoftmax(-1)(x(T, D)), ids(T)),
    "mse_loss": lambda: nn.MSELoss(reduction="sum")(x(), constant()),
    "binary_cross_entropy": lambda: nn.BCEWithLogitsLoss(reduction="none")(x(), constant()),
    "sgd": lambda: trained(torch.optim.SGD),
    "sgd_momentum": lambda: trained(torch.optim.SGD, momentum=0.9),
    "sgd_decay": lambda: trained(torch.optim.SGD, momentum=0.9, weight_decay=0.1, nesterov=True),
    "adam": lambda: trained(torch.optim.Adam),
    "adam_decay": lambda: trained(torch.optim.Adam, weight_decay=0.1, amsgrad=True),
    "adamw": lambda: trained(torch.optim.AdamW, weight_decay=0.1),
    "dropped_graph": lambda: dropped_graph(x()),
    "unreached_local": lambda: unreached_local(x()),
    "detached_target": lambda: detached_target(x()),
    "without_gradients": lambda: without_gradients(x()),
    "retained": lambda: retained(x()),
    "used_thrice": lambda: used_thrice(x()),
}

CASES_OF_PYTORCH_2 = {
    "batch_norm": lambda: layer(nn.BatchNorm1d(50))(x(T, 50)),
    "adam_single": lambda: trained(torch.optim.Adam, foreach=False),
    "adam_fused": lambda: trained(torch.optim.Adam, fused=True),
    "rms_norm": lambda: perceptron(nn.RMSNorm(400))(x()),
    "attention": lambda: on_itself(attention(dropout=0.1), x(T, B, D)),
    "attention_masked": lambda: on_itself(attention(batch_first=True), x(), attn_mask=mask(T, T)),
    "attention_across": lambda: across(attention(), x(T, B, D), x(70, B, D), need_weights=False),
    "attention_apart": lambda: attention()(x(T, B, D), x(70, B, D), x(70, B, D))[0],
    "encoder_layer": lambda: encoder_layer(batch_first=True)(x(), None, mask(B, T)),
    "encoder_layer_causal": lambda: (
        encoder_layer(norm_first=True, activation="gelu")(x(T, B, D), mask(T, T), None, True)
    ),
}

record(__file__, CASES, CASES_OF_PYTORCH_2)
