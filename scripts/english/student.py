"""The built-in model's network: a small transformer over the teacher's frozen table of pieces."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, INNER, LAYERS, HEADS = 256, 640, 4, 4
FARTHEST = 12  # Pieces further apart than this all count as equally far.
# Penn Treebank tags. Any other is "".
TAGS = [
    "",
    "NN",
    "NNS",
    "NNP",
    "VB",
    "VBZ",
    "VBG",
    "VBD",
    "VBN",
    "JJ",
    "JJR",
    "JJS",
    "RB",
    "RBR",
    "RBS",
]


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_feed = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feed = nn.Sequential(nn.Linear(WIDTH, INNER), nn.ReLU(), nn.Linear(INNER, WIDTH))
        # Each head starts out looking at another place: just before, just after, near, anywhere.
        offsets = torch.arange(-FARTHEST, FARTHEST + 1.0)
        starts = [
            -2 * (offsets + 1).abs(),
            -2 * (offsets - 1).abs(),
            -offsets.abs() / 2,
            0 * offsets,
        ]
        self.nearness = nn.Parameter(torch.stack(starts))  # (heads, offsets)

    def forward(self, states, offsets, places=None):
        """(sentences, pieces, WIDTH) states, for all pieces or only those at `places`."""
        seen = asking = self.before_attention(states)
        if places is not None:
            states, asking, offsets = states[:, places], seen[:, places], offsets[places]

        def heads(rows):
            return rows.reshape(len(rows), -1, HEADS, WIDTH // HEADS).transpose(1, 2)

        scores = heads(self.query(asking)) @ heads(self.key(seen)).transpose(2, 3)
        scores = scores * (WIDTH // HEADS) ** -0.5 + self.nearness[:, offsets].to(scores.dtype)
        mixed = (scores.softmax(dim=-1) @ heads(self.value(seen))).transpose(1, 2)
        states = states + self.mix(mixed.reshape(len(states), -1, WIDTH))
        return states + self.feed(self.before_feed(states))


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Linear(WIDTH, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.leave = nn.LayerNorm(WIDTH)
        self.state, self.tag = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, len(TAGS))
        nn.init.zeros_(self.state.weight)  # States are centred, and far smaller than 1.
        nn.init.zeros_(self.state.bias)

    def forward(self, rows, places=None):
        """From (sentences, pieces, WIDTH) rows of the table: states, and the tags' logits."""
        order = torch.arange(rows.shape[1])
        offsets = (order[None] - order[:, None]).clamp(-FARTHEST, FARTHEST) + FARTHEST
        states = self.enter(rows)
        for layer in self.layers[:-1]:
            states = layer(states, offsets)
        states = self.leave(self.layers[-1](states, offsets, places))
        return self.state(states), self.tag(states)


def near_loss(error, near_rows):
    """Of (n, WIDTH) errors: how they reorder each word's (n, near, WIDTH) likely substitutes."""
    shifts = (near_rows * error[:, None]).sum(dim=-1).float()
    return functional.mse_loss(shifts, shifts.mean(dim=1, keepdim=True).expand_as(shifts))
