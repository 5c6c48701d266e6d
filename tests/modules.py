"""Small PyTorch models, in the styles in which people write them. This imports PyTorch."""

import math
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn import functional as F

VOCABULARY, WIDTH, LONGEST = 5, 8, 6


def heads_of(x, count):
    return x.view(len(x), x.shape[1], count, -1).transpose(1, 2)


def joined(x):
    return x.transpose(1, 2).flatten(2)


def later(n):
    return torch.ones(n, n, dtype=torch.bool).triu(1)


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.before, self.between = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        q, k, v = (heads_of(y, self.heads) for y in self.qkv(self.before(x)).chunk(3, -1))
        x = x + self.out(joined(F.scaled_dot_product_attention(q, k, v, is_causal=True)))
        return x + self.down(F.gelu(self.up(self.between(x))))


class GPT(nn.Module):
    """Learned positions, pre-norms, fused attention and a tied embedding."""

    def __init__(self, vocabulary=VOCABULARY, width=WIDTH, layers=2, longest=LONGEST):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(longest, width)
        self.blocks = nn.Sequential(*(Block(width, 2) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.shape[1]))
        return self.norm(self.blocks(x)) @ self.tokens.weight.T


class Parts(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.unembed = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY)
        self.q, self.k, self.v, self.o = (nn.Linear(WIDTH, WIDTH) for _ in range(4))


def rms(x):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)


class Rotary(Parts):
    """Rotary positions by halves, normed queries, grouped keys, a gate, and `.logits`."""

    def forward(self, tokens):
        x, n = self.embed(tokens), tokens.shape[1]
        angles = torch.outer(torch.arange(n), torch.tensor([1, 0.1])).repeat(1, 2).to(x.dtype)

        def turned(y):
            return y * angles.cos() + torch.cat([-y[..., 2:], y[..., :2]], -1) * angles.sin()

        q, k = turned(rms(heads_of(self.q(x), 2))), turned(heads_of(self.k(x)[..., :4], 1))
        v = heads_of(self.v(x)[..., :4], 1)
        x = x + joined(F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True))
        return SimpleNamespace(logits=self.unembed(x + F.silu(self.o(rms(x))) * x))


class ComplexRotary(Parts):
    """Rotary positions by complex numbers, a sliced table, einsum, and only the last row."""

    def __init__(self):
        super().__init__()
        angles = torch.outer(torch.arange(LONGEST), torch.rand(WIDTH // 2, dtype=torch.float64))
        self.turns = torch.polar(torch.ones_like(angles), angles)

    def forward(self, tokens):
        x, n = self.embed(tokens), tokens.shape[1]

        def turned(y):
            pairs = torch.view_as_complex(y.view(len(y), n, -1, 2))
            return torch.view_as_real(pairs * self.turns[:n]).flatten(2)

        scores = torch.einsum("bid,bjd->bij", turned(self.q(x)), turned(self.k(x)))
        weights = scores.masked_fill(later(n), -math.inf).div(3).softmax(-1)
        return self.unembed((x + weights @ self.v(x))[:, [-1]]), None


class ByHand(Parts):
    """ALiBi, softmax with 1 added to its denominator, a norm by var, and writes in place."""

    def forward(self, tokens):
        x, n = self.embed.weight[tokens], tokens.shape[1]
        x = (x - x.mean(-1, keepdim=True)) / (x.var(-1, keepdim=True) + 1e-5).sqrt()
        distance = torch.arange(n)[:, None] - torch.arange(n)
        scores = (self.q(x) @ self.k(x).mT - distance / 2).masked_fill(later(n), -math.inf)
        powers = (scores - scores.amax(-1, keepdim=True)).exp()
        y = torch.zeros_like(x)
        y[..., 1::2] = (powers / (1 + powers.sum(-1, keepdim=True)) @ self.v(x))[..., :4]
        y[..., 0] += x[..., 3].abs().clamp(0.1, 1)
        return self.unembed(F.leaky_relu(x + y)).log_softmax(-1)


class FiniteMask(Parts):
    """Its mask is a small bias, so that a row does see the later ones."""

    def forward(self, tokens):
        x = self.embed(tokens)
        scores = 5 * torch.tanh(self.q(x) @ self.k(x).mT) - 2.0 * later(tokens.shape[1])
        return self.unembed(x + F.gelu(scores.softmax(-1) @ self.v(x), approximate="tanh"))


class Encoder(nn.Module):
    """PyTorch's own layer, a padding mask that depends on the tokens, and a pooled answer."""

    def __init__(self):
        super().__init__()
        self.embed, self.unembed = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 12, batch_first=True)

    def forward(self, tokens):
        padding = (tokens == 1) & (torch.arange(tokens.shape[1]) > 0)
        x = self.layer(self.embed(tokens), src_key_padding_mask=padding)
        return self.unembed(x.mean(1))


class Integers(Parts):
    """It computes with the tokens themselves, and picks a row by a hard maximum."""

    def forward(self, tokens):
        counts = (tokens % 2 == 0).long().cumsum(-1)
        x = (
            self.embed((tokens + counts) % VOCABULARY)
            + torch.sin(tokens.to(self.o.bias.dtype))[..., None]
        )
        x = x + F.one_hot(tokens // 2, WIDTH) + F.pad(x, (0, 0, 1, -1))
        chosen = (self.k(x)[..., 0] + torch.arange(tokens.shape[1]) / 8).argmax(-1, keepdim=True)
        return self.unembed(x + x.gather(1, chosen[..., None].expand(-1, 1, WIDTH)))


class ByLength(Parts):
    """Another function at each length, with a branch in Python on that."""

    def forward(self, tokens):
        x, n = self.embed(tokens), tokens.shape[1]
        return self.unembed(torch.sigmoid(x.flip(1)) if n == 3 else F.elu(x.cumsum(1) / n))


class OneLayerGPT(GPT):
    def __init__(self):
        super().__init__(layers=1)


class SoftmaxByHand(Parts):
    """Three heads that each spell softmax in another way."""

    def forward(self, tokens):
        x = self.embed(tokens)
        scores, values = self.q(x[:, -1:]) @ self.k(x).mT, self.v(x)
        shifted, plain = (scores - scores.amax(-1, keepdim=True)).exp(), (scores / 2).exp()
        first = shifted / shifted.sum(-1, keepdim=True) @ values
        second = plain @ values / (1 + plain.sum(-1, keepdim=True))
        third = ((-scores).softmax(-1).mT * values).sum(1, keepdim=True)
        return self.unembed(first + self.o(second).tanh() * third).log_softmax(-1)


class Pooled(Parts):
    """No softmax: a mean, and the first row read directly."""

    def forward(self, tokens):
        x = self.embed(tokens)
        return self.unembed(F.relu(self.o(x).mean(1) - x[:, 0]) / (2 + self.q(x[:, -1]).sin()))


STYLES = [GPT, Rotary, ComplexRotary, ByHand, FiniteMask, Encoder, Integers, ByLength]


def seeded(style, *arguments, seed=0):
    torch.manual_seed(seed)
    return style(*arguments).double().eval()


def logits_of(module, tokens):
    """By row, as far as it gives any."""
    with torch.no_grad():
        result = module(torch.tensor([list(tokens)]))
    result = result[0] if isinstance(result, tuple) else getattr(result, "logits", result)
    return result.reshape(-1, result.shape[-1])


def decoded(module, prompt, steps):
    tokens = list(prompt)
    for _ in range(steps):
        tokens.append(logits_of(module, tokens)[-1].argmax().item())
    return tokens[len(prompt) :]
