"""The networks of networks.cpp in PyTorch, with the same names for their weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLASSES = 1000
VOCABULARY = 8191


def add_conv_norm(
    layers: nn.Sequential, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    layers.append(nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, groups=groups, bias=False))
    return layers.append(nn.BatchNorm2d(outputs))


def add_classifier_head(layers: nn.Sequential, width: int) -> nn.Sequential:
    return layers.append(nn.AdaptiveAvgPool2d(1)).append(nn.Flatten()).append(nn.Linear(width, CLASSES))


class Residual(nn.Module):
    """An empty shortcut is the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential()
        self.shortcut = nn.Sequential()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def resnet18() -> nn.Sequential:
    width = 64
    layers = add_conv_norm(nn.Sequential(), 3, width, 7, stride=2)
    layers.append(nn.ReLU()).append(nn.MaxPool2d(3, stride=2, padding=1))
    for outputs in [64, 64, 128, 128, 256, 256, 512, 512]:
        stride = 1 if outputs == width else 2
        block = Residual()
        add_conv_norm(block.body, width, outputs, 3, stride).append(nn.ReLU())
        add_conv_norm(block.body, outputs, outputs, 3)
        if outputs != width:
            add_conv_norm(block.shortcut, width, outputs, 1, stride)
        layers.append(block).append(nn.ReLU())
        width = outputs
    return add_classifier_head(layers, width)


def add_bottleneck(layers: nn.Sequential, inputs: int, outputs: int, stride: int, expansion: int = 6) -> None:
    hidden = expansion * inputs
    if expansion > 1:
        add_conv_norm(layers, inputs, hidden, 1).append(nn.ReLU6())
    add_conv_norm(layers, hidden, hidden, 3, stride, groups=hidden).append(nn.ReLU6())
    add_conv_norm(layers, hidden, outputs, 1)


def mobilenet_v2() -> nn.Sequential:
    width = 16
    layers = add_conv_norm(nn.Sequential(), 3, 32, 3, stride=2).append(nn.ReLU6())
    add_bottleneck(layers, 32, width, stride=1, expansion=1)
    for outputs, blocks, stride in [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]:
        add_bottleneck(layers, width, outputs, stride)
        width = outputs
        for _ in range(1, blocks):
            block = Residual()
            add_bottleneck(block.body, width, width, stride=1)
            layers.append(block)
    add_conv_norm(layers, width, 1280, 1).append(nn.ReLU6())
    return add_classifier_head(layers, 1280)


class Encoder(nn.Module):
    """A transformer encoder over sequences that end in padding."""

    PADDING_TOKENS = 20

    def __init__(self, depth: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        options = {
            "dim_feedforward": 4 * width,
            "dropout": dropout,
            "activation": "gelu",
            "batch_first": True,
        }
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(width, heads, **options) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.zeros(x.shape[:2], dtype=torch.bool)
        hidden[:, -self.PADDING_TOKENS :] = True
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=hidden)
        return x


def rotary(x: Tensor) -> Tensor:
    """Rotary position embedding of x[..., tokens, depth]: features i and i + depth / 2 turn as a pair."""
    tokens, pairs = x.shape[-2], x.shape[-1] // 2
    angles = (torch.arange(tokens)[:, None] * torch.pow(1e4, -torch.arange(pairs) / pairs)).tile(2)
    first, second = x.chunk(2, dim=-1)
    return x * torch.cos(angles) + torch.cat([-second, first], dim=-1) * torch.sin(angles)


class LlamaBlock(nn.Module):
    """Grouped-query attention with rotary positions, and a gated MLP."""

    WIDTH = 256
    HEAD_WIDTH = 32
    KV_HEADS = 2
    HIDDEN = 704
    EPSILON = 1e-6

    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.RMSNorm(self.WIDTH, eps=self.EPSILON)
        self.norm2 = nn.RMSNorm(self.WIDTH, eps=self.EPSILON)
        self.q = nn.Linear(self.WIDTH, self.WIDTH, bias=False)
        self.k = nn.Linear(self.WIDTH, self.KV_HEADS * self.HEAD_WIDTH, bias=False)
        self.v = nn.Linear(self.WIDTH, self.KV_HEADS * self.HEAD_WIDTH, bias=False)
        self.out = nn.Linear(self.WIDTH, self.WIDTH, bias=False)
        self.gate = nn.Linear(self.WIDTH, self.HIDDEN, bias=False)
        self.up = nn.Linear(self.WIDTH, self.HIDDEN, bias=False)
        self.down = nn.Linear(self.HIDDEN, self.WIDTH, bias=False)

    def heads(self, x: Tensor) -> Tensor:
        """Gives [batch, heads, tokens, HEAD_WIDTH]."""
        return x.reshape(*x.shape[:2], -1, self.HEAD_WIDTH).movedim(1, 2)

    def forward(self, x: Tensor) -> Tensor:
        a = self.norm1(x)
        queries, keys, values = self.heads(self.q(a)), self.heads(self.k(a)), self.heads(self.v(a))
        attended = F.scaled_dot_product_attention(
            rotary(queries), rotary(keys), values, is_causal=True, enable_gqa=True
        )
        y = x + self.out(attended.movedim(2, 1).reshape(x.shape))
        b = self.norm2(y)
        return y + self.down(F.silu(self.gate(b)) * self.up(b))


def llama() -> nn.Sequential:
    return nn.Sequential(
        nn.Embedding(VOCABULARY, LlamaBlock.WIDTH),
        *(LlamaBlock() for _ in range(4)),
        nn.RMSNorm(LlamaBlock.WIDTH, eps=LlamaBlock.EPSILON),
        nn.Linear(LlamaBlock.WIDTH, VOCABULARY, bias=False),
        nn.Flatten(0, 1),
    )


class UNet(nn.Module):
    """A U-Net of `levels` halvings, with a skip connection around each."""

    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        self.down = self.block(width, 2 * width, stride=2)
        if levels > 1:
            self.down.append(UNet(2 * width, levels - 1))
        self.down.append(nn.ConvTranspose2d(2 * width, width, 2, stride=2))
        self.merge = self.block(2 * width, width, stride=1)

    @staticmethod
    def block(inputs: int, outputs: int, stride: int) -> nn.Sequential:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1), nn.GroupNorm(8, outputs), nn.SiLU()
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([x, self.down(x)], dim=1))


def unet() -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), UNet(32, levels=3), nn.Conv2d(32, 3, 3, padding=1))
