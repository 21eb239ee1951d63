"""The Muon optimiser (Keller Jordan and others), in float32: bfloat16 is slow on most CPUs."""

import torch

_MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made nearly orthogonal and scaled to be like Adam's."""

    def __init__(self, matrices: list[torch.Tensor], *, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        for weight in group["params"]:
            velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
            velocity.lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonal(weight.grad.lerp(velocity, _MOMENTUM).flatten(1))
            weight *= 1 - group["lr"] * group["weight_decay"]
            weight -= group["lr"] * 0.2 * max(update.shape) ** 0.5 * update.view(weight.shape)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz steps, which push every singular value towards 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
