"""Writes pytorch_answers.safetensors: inputs, and PyTorch's results and gradients for them in float64.

An op's cases are in the order of the `check_stored` calls of its record.
"""

import math
import pathlib
from collections import Counter

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import fft, linalg

torch.manual_seed(0)
STORED = {}
COUNTS = Counter()


def real(*shape, low=-2, high=2):
    return torch.empty(shape).uniform_(low, high)


def regular(*shape):
    """Matrices that are far from singular, and need their rows swapped."""
    return (real(*shape, low=-1, high=1) + 4 * torch.eye(shape[-1])).roll(1, -2)


def triangle(*shape):
    return real(*shape, low=-1, high=1) + 4 * torch.eye(shape[-1])


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def packed(*results):
    return torch.cat([result.flatten() for result in results])


def case(name, f, *inputs, gradients=True):
    """The inputs are stored in float32, so that every precision sees the same numbers."""
    x = [t.double().requires_grad_(gradients) if t.is_floating_point() else t for t in inputs]
    y = f(*x)
    y = torch.view_as_real(y.resolve_conj()) if y.is_complex() else y.int() if y.dtype == torch.int64 else y
    entries = {f"x{i}": t for i, t in enumerate(inputs)} | {"y": y}
    if y.requires_grad:
        entries["dy"] = real(*y.shape).double()
        y.backward(entries["dy"])
        entries |= {f"dx{i}": t.grad for i, t in enumerate(x) if t.requires_grad}
    for key, value in entries.items():
        STORED[f"{name}.{COUNTS[name]}.{key}"] = value.detach().clone().contiguous()
    COUNTS[name] += 1


def symmetric(a):
    return (a + a.mT) / 2


def leading_signs(vectors):
    return vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).sign().detach()


def eigh(a):
    values, vectors = linalg.eigh(symmetric(a))
    return packed(values, vectors * leading_signs(vectors))


def svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    signs = leading_signs(u)
    return packed(u * signs, s, vh * signs.mT)


def qr(a):
    q, r = linalg.qr(a)
    signs = r.diagonal(0, -2, -1).sign().detach()
    return packed(q * signs[..., None, :], r * signs[..., None])


def solvers():
    for prefix in ("", "try_"):
        for a, b in [((4, 4), (4, 2)), ((2, 3, 3), (3,)), ((3, 3), (2, 3, 2)), ((2, 1, 3, 3), (2, 3, 1))]:
            case(prefix + "solve", linalg.solve, regular(*a), real(*b))
        for upper, unit in [(False, False), (True, False), (False, True), (True, True)]:
            case(
                prefix + "solve_triangular",
                lambda a, b, upper=upper, unit=unit: linalg.solve_triangular(
                    a, b, upper=upper, unitriangular=unit
                ),
                triangle(2, 4, 4),
                real(4, 3),
            )
        for shape in [(4, 4), (2, 3, 3), (1, 1)]:
            case(prefix + "cholesky", lambda a: linalg.cholesky(symmetric(a)), triangle(*shape))
            case(prefix + "inv", linalg.inv, regular(*shape))
    for shape in [(5, 3), (2, 3, 5), (3, 3)]:
        a = real(*shape, low=-1, high=1) + 3 * torch.eye(*shape[-2:])
        case("pinv", linalg.pinv, a)
        case("lstsq", lambda a, b: linalg.pinv(a) @ b, a, real(shape[-2], 2))
        spread = real(*shape, low=-0.3, high=0.3) + torch.eye(*shape[-2:]) * torch.arange(1, shape[-1] + 1)
        case("svd", svd, spread)
        case("svdvals", linalg.svdvals, spread)
        case("qr", qr, a)
    deficient = torch.stack([torch.arange(12.0).reshape(3, 4), real(3, 4), torch.zeros(3, 4)])
    case("matrix_rank", linalg.matrix_rank, deficient, gradients=False)
    for shape in [(4, 4), (2, 3, 3)]:
        spread = real(*shape, low=-0.3, high=0.3) + torch.diag(torch.arange(shape[-1]) * -1.5 + 2)
        case("eigh", eigh, spread)
        case("eigvalsh", lambda a: linalg.eigvalsh(symmetric(a)), spread)
        case("slogdet", lambda a: packed(*linalg.slogdet(a)), regular(*shape))
        case("det", linalg.det, regular(*shape))
        case("matrix_exp", linalg.matrix_exp, real(*shape, low=-1, high=1))
    turn = real(3, 3, low=-5, high=5)
    case("matrix_exp", linalg.matrix_exp, turn - turn.T)


def products():
    for power in (5, 0, -2):
        case(
            "matrix_power",
            lambda a, p=power: linalg.matrix_power(a, p),
            regular(2, 3, 3) / 4,
            gradients=power != 0,
        )
    case("cross", linalg.cross, real(2, 1, 3), real(1, 4, 3))
    case("cross", lambda a, b: linalg.cross(a, b, dim=0), real(3, 2), real(3, 2))
    case("vecdot", linalg.vecdot, real(2, 1, 4), real(3, 4))
    case("tensordot", lambda a, b: torch.tensordot(a, b, ([2, 0], [0, 1])), real(2, 3, 4), real(4, 2, 5))
    case("matrix_transpose", lambda a: a.mT, real(2, 3, 4))
    for offset in (0, 2, -1):
        case("diagonal", lambda a, k=offset: a.diagonal(k, -2, -1), real(2, 3, 4))
        case("diag_embed", lambda a, k=offset: a.diag_embed(k), real(2, 3))
        case("trace", lambda a, k=offset: a.diagonal(k, -2, -1).sum(-1), real(2, 4, 3))


def special():
    odd = torch.tensor([0.0, -0.0, 1, -1, 2, -2, math.inf, -math.inf, math.nan, 1e30, 1e-30])
    for name in ("log2", "log10"):
        case(name, getattr(torch, name), real(9, low=0.1, high=30))
        case(name, getattr(torch, name), odd, gradients=False)
    for name in ("lgamma", "digamma"):
        # PyTorch's gradient of digamma is good to eight digits only.
        f = torch.lgamma if name == "lgamma" else ExactDigamma.apply
        case(name, f, torch.tensor([0.2, 0.7, 1.3, 2.6, 3.5, 4.7, 9.4, 10.9, 25, -0.4, -1.6, -3.3]))
        case(name, f, odd[[2, 4, 6, 8, 9, 10]], gradients=False)
        case(name, f, torch.tensor([0.0, -1, -2, 1e-3, 150.5, -20.25]), gradients=False)
    for name in ("hypot", "logaddexp", "copysign"):
        case(name, getattr(torch, name), real(3, 1), real(4))
        case(name, getattr(torch, name), odd[:, None], odd[:8], gradients=False)
    case(
        "nextafter", torch.nextafter, torch.tensor([[0.3], [-2.5]]), torch.tensor([-4.0, 7]), gradients=False
    )
    case("logaddexp", torch.logaddexp, torch.tensor([0.5, -30]), torch.tensor([0.5, 30]))
    case("trunc", torch.trunc, torch.tensor([-2.5, -0.3, 0.4, 1.7]))
    case("signbit", torch.signbit, odd)
    case("nan_to_num", lambda x: x.nan_to_num(0.5, 7, -9), real(4))
    case("nan_to_num", lambda x: x.nan_to_num(0.5, 7, -9), odd[:9], gradients=False)


class ExactDigamma(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.digamma()

    @staticmethod
    def backward(ctx, dy):
        (x,) = ctx.saved_tensors
        return dy * torch.special.zeta(2, x)


def updated(x, key, values):
    y = x.clone()
    y[key] = values
    return y


def unfold(x):
    patches = F.unfold(x.permute(0, 3, 1, 2), (2, 3), dilation=(2, 1), padding=(1, 0), stride=(1, 2))
    return patches.reshape(2, 2, 2, 3, 4, 2).permute(0, 4, 5, 2, 3, 1).flatten(3)


def arrays():
    case("roll", lambda x: x.roll((1, -6), (0, -1)), real(3, 2, 4))
    case("repeat", lambda x: x.repeat_interleave(3, 1), real(2, 2, 3))
    case("repeat", lambda x, counts: x.repeat_interleave(counts, -1), real(2, 3), ints(2, 0, 3))
    case("diff", torch.diff, real(2, 5))
    case("diff", lambda x: x.diff(2, 0), real(4, 2))
    case("slice_update", lambda x, v: updated(x, (1, ..., slice(1, None, 2)), v), real(2, 3, 5), real(2))
    case("slice_update", lambda x: updated(x, (slice(None), -1), 7), real(2, 3))
    case("broadcast_arrays", lambda a, b: torch.stack(torch.broadcast_tensors(a, b)), real(2, 1), real(3))
    case("unfold", unfold, real(2, 4, 5, 2))
    case("normalize", lambda x: F.normalize(x, dim=-1), real(3, 4))
    case("normalize", lambda x: F.normalize(x, 1, 0), real(3, 4))
    case("cdist", torch.cdist, real(2, 3, 4), real(5, 4))
    case("cdist", lambda a, b: torch.cdist(a, b, 1), real(3, 4), real(5, 4))
    case("count_nonzero", lambda x: x.count_nonzero(1), real(3, 6).relu())
    case("isin", torch.isin, ints([3, 9, -1], [4, 0, 12]), ints(4, 3, 7, 4, -2))


def signals():
    z = torch.view_as_complex
    case("fftn", lambda x: fft.fftn(z(x)), real(3, 4, 2))
    case("fftn", lambda x: fft.fftn(z(x), (11, 2), (-1, 0)), real(3, 2, 9, 2))
    case("ifftn", lambda x: fft.ifftn(z(x)), real(3, 5, 2))
    case("rfftn", lambda x: fft.rfftn(x, dim=(-2, -1)), real(2, 3, 6))
    case("irfftn", lambda x: fft.irfftn(z(x), (3, 5)), real(3, 3, 2))
    case("hfft", lambda x: fft.hfft(z(x)), real(2, 4, 2))
    case("ihfft", fft.ihfft, real(2, 7))
    case("fftshift", fft.fftshift, real(4, 5))
    case("ifftshift", lambda x: fft.ifftshift(x, -1), real(4, 5))
    for n in (5, 6):
        case("fftfreq", lambda n=n: fft.fftfreq(n, 0.1, dtype=torch.float64))
        case("rfftfreq", lambda n=n: fft.rfftfreq(n, 0.1, dtype=torch.float64))
    window = torch.hann_window(8, dtype=torch.float64)
    case("stft", lambda x: x.stft(8, 2, window=window, return_complex=True).mT, real(2, 13))
    case("istft", lambda x: z(x).mT.istft(8, 2, window=window, length=13), real(2, 7, 5, 2))
    case("istft", lambda x, w: z(x).mT.istft(8, 3, window=w, center=False), real(4, 5, 2), real(8, low=0.5))


def losses():
    case(
        "kl_div", lambda x, y: F.kl_div(x, y, reduction="batchmean"), real(3, 4), real(3, 4, low=0.1, high=1)
    )
    # PyTorch's gradient is right only through a log_softmax.
    case(
        "ctc_loss",
        lambda x, y, steps, labels: F.ctc_loss(
            x.log_softmax(-1).transpose(0, 1), y, steps, labels, reduction="none"
        ),
        real(4, 6, 4),
        ints([1, 2, 2], [3, 1, 0], [0, 0, 0], [1, 2, 3]),
        ints(6, 4, 5, 3),
        ints(3, 2, 0, 3),
    )


def schedules():
    sgd = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    cycle = torch.optim.lr_scheduler.OneCycleLR(sgd, 0.5, total_steps=25, cycle_momentum=False)
    rates = []
    for _ in range(25):
        rates.append(sgd.param_groups[0]["lr"])
        sgd.step()
        cycle.step()
    STORED["one_cycle"] = torch.tensor(rates, dtype=torch.float64)


for part in (solvers, products, special, arrays, signals, losses, schedules):
    part()
save_file(STORED, pathlib.Path(__file__).with_suffix(".safetensors"))
