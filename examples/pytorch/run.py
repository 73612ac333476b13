#!/usr/bin/env python3
"""Builds the operator as a PyTorch extension, checks it against PyTorch, and times it beside torch.compile."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

torch = importlib.import_module("torch")

HERE = Path(__file__).resolve().parent
CAP = 30.0

Loss = Callable[[Any, Any], Any]


def build() -> None:
    flags = ["-std=c++20", "-O3"]
    extensions = importlib.import_module("torch.utils.cpp_extension")
    extensions.load(
        "capped_loss",
        [str(HERE / "capped_loss.cu"), str(HERE / "torch_binding.cpp")],
        extra_include_paths=[str(HERE.parents[1] / "include"), f"{extensions.CUDA_HOME}/include/cccl"],
        extra_cflags=flags,
        extra_cuda_cflags=flags,
        is_python_module=False,
    )

    def remember(ctx: Any, inputs: Any, output: Any) -> None:
        logits, labels, ctx.cap = inputs
        ctx.save_for_backward(logits, labels, output[1])
        ctx.mark_non_differentiable(output[1])

    def backward(ctx: Any, slope: Any, _: Any) -> tuple[Any, None, None]:
        logits, labels, log_total = ctx.saved_tensors
        return torch.ops.capped_loss.backward(logits, labels, ctx.cap, log_total, slope), None, None

    torch.library.register_autograd("capped_loss::forward", backward, setup_context=remember)


def with_ingot(logits: Any, labels: Any) -> Any:
    return torch.ops.capped_loss.forward(logits, labels, CAP)[0]


def with_torch(logits: Any, labels: Any) -> Any:
    return torch.nn.functional.cross_entropy(CAP * torch.tanh(logits.float() / CAP), labels, reduction="none")


def both_ways(loss_of: Loss, logits: Any, labels: Any, slope: Any) -> tuple[Any, Any]:
    loss = loss_of(logits, labels)
    return loss, torch.autograd.grad(loss, logits, slope)[0]


def milliseconds(loss_of: Loss, *operands: Any) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(7):
        start.record()
        for _ in range(10):
            both_ways(loss_of, *operands)
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)) / 10)
    return sorted(times)[3]


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This example needs a GPU, and a PyTorch that is built for CUDA.")
    build()
    tokens, classes = 8192, 32000
    with torch.cuda.stream(torch.cuda.Stream()):
        logits = (8 * torch.randn(tokens, classes, device="cuda")).bfloat16().requires_grad_()
        operands = logits, torch.randint(classes, (tokens,), device="cuda"), torch.rand(tokens, device="cuda")
        torch.testing.assert_close(both_ways(with_ingot, *operands), both_ways(with_torch, *operands))
        print(f"The loss and its gradient are PyTorch's. Both together, on {torch.cuda.get_device_name()}:")
        ways = {"Ingot": with_ingot, "torch.compile": torch.compile(with_torch), "PyTorch": with_torch}
        for name, loss_of in ways.items():
            print(f"{name:14}{milliseconds(loss_of, *operands):.3f} ms")


if __name__ == "__main__":
    main()
