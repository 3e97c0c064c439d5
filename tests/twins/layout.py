"""Views, copies that change the layout, joins, and ops in place."""
import torch
import torch.nn.functional as F

from cases import B, D, T, constant, ids, mask, record, w, x


def gate(a, b):
    return a * b


def assigned(whole, part):
    whole.narrow(1, 0, 50).copy_(part)
    return whole


CASES = {
    "view": lambda: x().view(-1, D),
    "reshape_copy": lambda: x().transpose(0, 1).reshape(-1, D),
    "flatten": lambda: x().transpose(1, 2).flatten(1),
    "view_as": lambda: x().view_as(constant(B * T, D)),
    "squeeze": lambda: x(B, 1, D).squeeze(1).unsqueeze(0).squeeze(),
    "permute": lambda: x().permute(2, 0, 1).contiguous(),
    "transpose": lambda: x(T, D).t() * 2,
    "expand": lambda: x(T, 1).expand(B, T, D) * 2,
    "expand_as": lambda: x(D).expand_as(constant()).contiguous(),
    "slice": lambda: x()[:, 1:],
    "slice_step": lambda: x()[..., ::2] * 2,
    "narrow": lambda: x().narrow(2, 8, 100).contiguous(),
    "select": lambda: x().select(1, 0),
    "split": lambda: torch.cat(x().split(64, 2)[::2], 2),
    "split_sizes": lambda: x().split([60, 100], 2)[1],
    "chunk": lambda: gate(*x().chunk(2, -1)),
    "unbind": lambda: gate(*x(2, T, D).unbind(0)),
    "unbind_partly": lambda: x().unbind(0)[0],
    "cat": lambda: torch.cat([x(), x(B, 7, D)], 1),
    "cat_mixed": lambda: torch.cat([x(), w(B, 7, D)], 1),
    "cat_transposed": lambda: torch.cat([x().transpose(1, 2), constant(B, D, 5)], 2),
    "stack": lambda: torch.stack([x(), x()], 1),
    "stack_last": lambda: torch.stack([x(), x().transpose(0, 1).contiguous().transpose(0, 1)], -1),
    "pad": lambda: F.pad(x(), (0, 5)),
    "pad_both": lambda: F.pad(x(), (1, 2, 3, 0)),
    "tile": lambda: x(T, D).repeat(B, 1, 2),
    "flip": lambda: x().flip(1),
    "roll": lambda: x().roll(1, 1),
    "gather": lambda: x().gather(1, ids(B, 40, D)),
    "index_select": lambda: x().index_select(1, ids(40)),
    "embedding": lambda: F.embedding(ids(B, T), w(300, D)),
    "embedding_transposed": lambda: F.embedding(ids(B, T).t(), w(300, D)).transpose(0, 1),
    "one_hot": lambda: x() * F.one_hot(ids(B, T), D),
    "add_in_place": lambda: x().add_(x(D)),
    "sub_in_place": lambda: x().sub_(x()),
    "mul_in_place": lambda: x().mul_(x()),
    "mul_number_in_place": lambda: x().mul_(2),
    "div_in_place": lambda: x().div_(x(D)),
    "relu_in_place": lambda: x().relu_(),
    "masked_fill_in_place": lambda: x().masked_fill_(mask(T, D), 0),
    "add_in_view": lambda: x().view(-1, D).add_(x(D)),
    "relu_in_view": lambda: x().transpose(0, 1).relu_(),
    "mul_in_slice": lambda: x().narrow(1, 0, 50).mul_(2),
    "copy_in_slice": lambda: assigned(constant(), x(B, 50, D)),
    "zero_in_slice": lambda: x().narrow(1, 0, 50).zero_(),
    "copy_in_own_slice": lambda: assigned(x(), x(D)),
    "relu_after_linear": lambda: F.linear(x(), w(200, D), w(200)).relu_(),
    "relu_after_matmul": lambda: x().matmul(x(B, D, 50)).relu_(),
}

CASES_OF_PYTORCH_2 = {
    "unflatten": lambda: x().unflatten(2, [5, 32]).transpose(1, 2).contiguous(),
    "repeat_interleave": lambda: x().repeat_interleave(3, 1),
}

record(__file__, CASES, CASES_OF_PYTORCH_2)
